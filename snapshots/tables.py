"""The Parquet tables of a snapshot, to and from its arrays."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp
from numpy.typing import NDArray

from noisygraph.snapshots.arrays import Ints, Rows
from noisygraph.snapshots.graph import SPLIT_NAMES, Graph, HeldOutLinks
from noisygraph.snapshots.truth import Change

PRIVATE_TABLE = "purchases"

_ROWS_PER_CHUNK = 1 << 16


def to_tables(graph: Graph, changes: Sequence[Change]) -> dict[str, pa.Table]:
    """Each table by its file's stem. A table with nothing to hold is left out."""
    node_id = np.arange(graph.num_nodes)
    columns: dict[str, dict[str, Any]] = {
        "nodes": {
            "node_id": node_id,
            "key": pa.array(graph.keys, pa.string()),
            "label": graph.labels,
            "split": _split_names(graph.split),
            **_row_columns(graph.features),
        },
        "edges": _pair_columns(graph.edges),
    }
    if graph.vocabulary is not None:
        words = pa.array(graph.vocabulary, pa.string())
        columns["vocabulary"] = {"feature_index": np.arange(len(words)), "word": words}
    if graph.public_split is not None:
        columns["public_split"] = {"node_id": node_id, "split": _split_names(graph.public_split)}
    if graph.links is not None:
        columns["links"] = {
            **_pair_columns(graph.links.pairs),
            "split": _split_names(graph.links.split),
            "is_edge": graph.links.is_edge,
        }
    if graph.review_words is not None:
        columns["reviews"] = {"feature_index": _row_columns(graph.review_words)["feature_index"]}
    if graph.purchases is not None:
        columns[PRIVATE_TABLE] = _pair_columns(graph.purchases, ("reviewer", "node_id"))
    return {name: pa.table(table) for name, table in columns.items()} | _truth_tables(changes)


def graph_from_tables(
    tables: Mapping[str, pa.Table], width: int, class_names: Sequence[str]
) -> Graph:
    """The graph that `to_tables` wrote."""
    nodes = tables["nodes"]
    extras: dict[str, Any] = {}
    if "vocabulary" in tables:
        extras["vocabulary"] = tuple(tables["vocabulary"]["word"].to_pylist())
    if "public_split" in tables:
        extras["public_split"] = _split_of(tables["public_split"])
    if "links" in tables:
        links = tables["links"]
        extras["links"] = HeldOutLinks(
            _pairs_of(links), _split_of(links), _array_of(links["is_edge"], np.bool_)
        )
    if "reviews" in tables:
        extras["review_words"] = _rows_of(tables["reviews"], width)
    if PRIVATE_TABLE in tables:
        extras["purchases"] = _pairs_of(tables[PRIVATE_TABLE], ("reviewer", "node_id"))
    return Graph(
        keys=np.array(nodes["key"].to_pylist(), dtype=object),
        features=_rows_of(nodes, width),
        edges=_pairs_of(tables["edges"]),
        labels=_array_of(nodes["label"]),
        split=_split_of(nodes),
        class_names=tuple(class_names),
        **extras,
    )


def changes_from_tables(
    tables: Mapping[str, pa.Table], width: int, causes: Sequence[str]
) -> tuple[Change, ...]:
    """The ground truth that `to_tables` wrote, one change for each of `causes`."""
    if not causes:
        return ()
    parts = features, edges, labels = [
        tables[f"noise_{part}"] for part in ("features", "edges", "labels")
    ]
    stages = [_array_of(table["stage"]) for table in parts]
    old_rows, changed_edges = _rows_of(features, width), _pairs_of(edges)
    added = _array_of(edges["added"], np.bool_)
    changes = []
    for stage, cause in enumerate(causes):
        of_features, of_edges, of_labels = (numbers == stage for numbers in stages)
        changes.append(
            Change(
                cause=cause,
                feature_nodes=_array_of(features["node_id"])[of_features],
                old_rows=old_rows[np.flatnonzero(of_features)],
                added_edges=changed_edges[of_edges & added],
                removed_edges=changed_edges[of_edges & ~added],
                label_nodes=_array_of(labels["node_id"])[of_labels],
                old_labels=_array_of(labels["old_label"])[of_labels],
            )
        )
    return tuple(changes)


def _truth_tables(changes: Sequence[Change]) -> dict[str, pa.Table]:
    stages: dict[str, list[pa.Table]] = {}
    for stage, change in enumerate(changes):
        for name, columns in _change_columns(change):
            size = len(next(iter(columns.values())))
            origin = {"stage": np.full(size, stage), "cause": pa.repeat(change.cause, size)}
            stages.setdefault(name, []).append(pa.table(origin | columns))
    return {name: pa.concat_tables(tables) for name, tables in stages.items()}


def _change_columns(change: Change) -> Iterator[tuple[str, dict[str, Any]]]:
    edges = np.concatenate([change.added_edges, change.removed_edges])
    added = np.arange(len(edges)) < len(change.added_edges)
    yield "noise_features", {"node_id": change.feature_nodes, **_row_columns(change.old_rows)}
    yield "noise_edges", {**_pair_columns(edges), "added": added}
    yield "noise_labels", {"node_id": change.label_nodes, "old_label": change.old_labels}


def _array_of(column: pa.ChunkedArray, dtype: type[np.generic] = np.int64) -> NDArray[Any]:
    """A copy that NumPy owns, made in one step."""
    chunks = [np.empty(0, dtype), *map(np.asarray, column.chunks)]
    return np.concatenate(chunks, dtype=dtype, casting="unsafe")


def _split_names(split: Ints) -> pa.Array:
    return pa.array(SPLIT_NAMES).take(split)


def _split_of(table: pa.Table) -> Ints:
    return _array_of(pc.index_in(table["split"], pa.array(SPLIT_NAMES)).fill_null(-1))


def _pair_columns(pairs: Ints, names: tuple[str, str] = ("source", "target")) -> dict[str, Ints]:
    return dict(zip(names, np.ascontiguousarray(pairs.T), strict=True))


def _pairs_of(table: pa.Table, names: tuple[str, str] = ("source", "target")) -> Ints:
    return np.stack([_array_of(table[name]) for name in names], axis=1)


def _row_columns(rows: Rows) -> dict[str, pa.ChunkedArray]:
    def lists(values: NDArray[Any]) -> pa.ChunkedArray:
        # Chunks keep the offsets of Arrow's plain list type within 32 bits.
        chunks = []
        for start in range(0, max(rows.shape[0], 1), _ROWS_PER_CHUNK):
            offsets = rows.indptr[start : start + _ROWS_PER_CHUNK + 1]
            local = pa.array(offsets - offsets[0], pa.int32())
            chunks.append(pa.ListArray.from_arrays(local, values[offsets[0] : offsets[-1]]))
        return pa.chunked_array(chunks)

    return {
        "feature_index": lists(rows.indices.astype(np.int32, copy=False)),
        "feature_value": lists(rows.data),
    }


def _rows_of(table: pa.Table, width: int) -> Rows:
    indices = _array_of(pc.list_flatten(table["feature_index"]), np.int32)
    offsets: NDArray[Any] = np.zeros(
        len(table) + 1, dtype=np.int32 if len(indices) < 2**31 else np.int64
    )
    np.cumsum(_array_of(pc.list_value_length(table["feature_index"])), out=offsets[1:])
    if "feature_value" in table.column_names:
        values = _array_of(pc.list_flatten(table["feature_value"]), np.float32)
    else:
        values = np.ones(len(indices), dtype=np.float32)
    rows: Rows = sp.csr_array((values, indices, offsets), shape=(len(table), width))
    rows.check_format(full_check=True)  # Compiled kernels trust these indices.
    return rows
