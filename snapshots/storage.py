"""Snapshots on disk: a folder of Parquet files and a manifest."""

import json
import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from noisygraph.snapshots.features import FeatureBlocks
from noisygraph.snapshots.provenance import Provenance
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import (
    PathLike,
    as_path,
    read_manifest,
    write_manifest,
)
from noisygraph.snapshots.support.outputs import write_folder
from noisygraph.snapshots.tables import (
    FEATURE_COLUMNS,
    PRIVATE_TABLES,
    changes_from_tables,
    graph_from_tables,
    rows_of,
    to_tables,
)

FORMAT_VERSION = 2

_FEATURISER = "featuriser.json"
_PRIVATE_FILES = (*(f"{name}.parquet" for name in PRIVATE_TABLES), _FEATURISER)
_BUFFER_BYTES = 1 << 20
_ROWS_PER_BATCH = 1 << 12

SnapshotLike = Snapshot | PathLike


def save(snapshot: Snapshot, out: PathLike, *, force: bool = False) -> Path:
    """Write a snapshot as a folder of Parquet files, atomically.

    Args:
        snapshot: The snapshot to write.
        out: A new or empty folder.
        force: Replace an earlier snapshot in `out`, unless its files were edited or added to.

    Returns:
        The folder.

    Example:
        >>> ng.save(ng.planted(), "clean").name
        'clean'
    """
    graph = snapshot.graph
    dense_width = graph.feature_blocks.dense.shape[1]
    with write_folder(out, "snapshot", force=force) as folder:
        for name, runs in to_tables(graph, snapshot.changes).items():
            _write_table(iter(runs), folder / f"{name}.parquet", dense_width > 0)
        if graph.featuriser is not None:
            (folder / _FEATURISER).write_text(json.dumps(graph.featuriser), encoding="utf-8")
        fields = {
            "content_hash": snapshot.content_hash,
            "num_nodes": graph.num_nodes,
            "num_edges": graph.num_edges,
            "feature_width": graph.num_features,
            "dense_width": dense_width,
            "inductive": graph.inductive,
            "class_names": list(graph.class_names),
            "noise_stages": [change.cause for change in snapshot.changes],
            **snapshot.provenance.model_dump(mode="json"),
        }
        write_manifest(folder, "snapshot", FORMAT_VERSION, fields)
    return as_path(out)


def save_if_asked(snapshot: Snapshot, out: PathLike | None, force: bool) -> Snapshot:
    """Return a snapshot, after writing it to `out` if there is one."""
    if out is not None:
        save(snapshot, out, force=force)
    return snapshot


def load(snapshot: SnapshotLike) -> Snapshot:
    """Read a snapshot's folder, checking its files against the manifest.

    A `Snapshot` is returned as it is, so functions can take either.
    """
    if isinstance(snapshot, Snapshot):
        return snapshot
    if not isinstance(snapshot, str | os.PathLike):
        raise InputError(
            f"A {type(snapshot).__name__} is neither a snapshot nor a folder. "
            "Make a snapshot of it with noisygraph.from_pyg or noisygraph.from_networkx."
        )
    folder = as_path(snapshot)
    manifest = read_manifest(folder, "snapshot", FORMAT_VERSION, _PRIVATE_FILES)
    try:
        snapshot = _read(folder, manifest)
    except (KeyError, TypeError, ValueError, pa.ArrowException) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{folder} is not a valid snapshot ({cause}). Build it again.") from error
    pa.default_memory_pool().release_unused()  # Arrow would keep the tables' memory for itself.
    return snapshot


def _write_table(runs: Iterator[pa.Table], file: Path, is_dense: bool) -> None:
    first = next(runs)
    # Dense values seldom repeat, so a dictionary of them would only cost time and space.
    coded = [*first.column_names, "feature_index.list.element"] if is_dense else True
    with pq.ParquetWriter(file, first.schema, compression="zstd", use_dictionary=coded) as writer:
        for run in chain([first], runs):
            writer.write_table(run)


def _read(folder: Path, manifest: dict[str, Any]) -> Snapshot:
    files, width = manifest["files"], manifest["feature_width"]
    tables = {Path(name).stem: _read_table(folder / name) for name in files if name != _FEATURISER}
    featuriser = json.loads((folder / _FEATURISER).read_bytes()) if _FEATURISER in files else None
    graph = graph_from_tables(
        tables,
        width,
        features=_read_features(folder / "nodes.parquet", width, manifest.get("dense_width", 0)),
        class_names=tuple(manifest["class_names"]),
        inductive=manifest.get("inductive", False),
        featuriser=featuriser,
    )
    changes = changes_from_tables(tables, width, manifest["noise_stages"])
    return Snapshot(graph, Provenance.model_validate(manifest), changes)


def _read_table(file: Path) -> pa.Table:
    """Read in batches, since decoding a column of lists at once takes several times its size."""
    with pq.ParquetFile(file, buffer_size=_BUFFER_BYTES) as stored:
        skipped = FEATURE_COLUMNS if file.stem == "nodes" else ()
        schema = pa.schema(field for field in stored.schema_arrow if field.name not in skipped)
        batches = stored.iter_batches(4 * _ROWS_PER_BATCH, columns=schema.names)
        return pa.Table.from_batches(batches, schema)


def _read_features(file: Path, width: int, dense_width: int) -> FeatureBlocks:
    with pq.ParquetFile(file, buffer_size=_BUFFER_BYTES) as stored:
        batches = stored.iter_batches(_ROWS_PER_BATCH, columns=FEATURE_COLUMNS)
        chunks = (rows_of(pa.table(batch), width) for batch in batches)
        blocks = FeatureBlocks.from_chunks(chunks, stored.metadata.num_rows, dense_width)
    return FeatureBlocks.of(
        blocks if dense_width else blocks.sparse
    )  # Format 1 has no dense_width.
