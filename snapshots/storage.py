"""Snapshots on disk: a folder of Parquet files and a manifest."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from noisygraph.snapshots.provenance import Provenance
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import (
    PathLike,
    read_manifest,
    write_folder,
    write_manifest,
)
from noisygraph.snapshots.tables import (
    PRIVATE_TABLE,
    changes_from_tables,
    graph_from_tables,
    to_tables,
)

FORMAT_VERSION = 1

_BUFFER_BYTES = 1 << 20
_ROWS_PER_BATCH = 1 << 14

SnapshotLike = Snapshot | PathLike


def save(snapshot: Snapshot, out: PathLike, *, force: bool = False) -> Path:
    """Write a snapshot atomically. `force` replaces a folder that noisygraph wrote."""
    graph = snapshot.graph
    with write_folder(out, force) as folder:
        for name, table in to_tables(graph, snapshot.changes).items():
            pq.write_table(table, folder / f"{name}.parquet", compression="zstd")
        fields = {
            "content_hash": snapshot.content_hash,
            "num_nodes": graph.num_nodes,
            "num_edges": graph.num_edges,
            "feature_width": graph.num_features,
            "class_names": list(graph.class_names),
            "noise_stages": [change.cause for change in snapshot.changes],
            **snapshot.provenance.model_dump(mode="json"),
        }
        write_manifest(folder, "snapshot", FORMAT_VERSION, fields)
    return Path(out)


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
    folder = Path(snapshot)
    manifest = read_manifest(folder, "snapshot", FORMAT_VERSION, [f"{PRIVATE_TABLE}.parquet"])
    try:
        snapshot = _read(folder, manifest)
    except (KeyError, TypeError, ValueError, pa.ArrowException) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{folder} is not a valid snapshot ({cause}). Build it again.") from error
    pa.default_memory_pool().release_unused()  # Arrow would keep the tables' memory for itself.
    return snapshot


def _read(folder: Path, manifest: dict[str, Any]) -> Snapshot:
    tables = {Path(name).stem: _read_table(folder / name) for name in manifest["files"]}
    width = manifest["feature_width"]
    return Snapshot(
        graph_from_tables(tables, width, manifest["class_names"]),
        Provenance.model_validate(manifest),
        changes_from_tables(tables, width, manifest["noise_stages"]),
    )


def _read_table(file: Path) -> pa.Table:
    """In batches, since decoding a column of lists at once takes several times its size."""
    with pq.ParquetFile(file, buffer_size=_BUFFER_BYTES) as stored:
        return pa.Table.from_batches(stored.iter_batches(_ROWS_PER_BATCH), stored.schema_arrow)
