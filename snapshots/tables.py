"""The Parquet tables of a snapshot, to and from its arrays."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp
from numpy.typing import NDArray

from noisygraph.snapshots.arrays import Floats, Ints, Rows, Strings
from noisygraph.snapshots.features import FeatureKind
from noisygraph.snapshots.graph import SPLIT_NAMES, Graph, HeldOutLinks
from noisygraph.snapshots.truth import Change

PRIVATE_TABLES = ("purchases", "texts", "feature_origins")
FEATURE_COLUMNS = ["feature_index", "feature_value"]

_ROWS_PER_CHUNK = 1 << 16
_KIND_NAMES = tuple(kind.name.lower() for kind in FeatureKind)

_Columns = dict[str, Any]


def to_tables(graph: Graph, changes: Sequence[Change]) -> dict[str, Iterable[pa.Table]]:
    """Each table by its file's stem, in runs of rows. One with nothing to hold is left out."""
    tables: dict[str, list[pa.Table]] = {}
    for name, columns in (*_graph_columns(graph), *_truth_columns(changes)):
        present = {column: values for column, values in columns.items() if values is not None}
        tables.setdefault(name, []).append(pa.table(present))
    # Joined, since `datasets` cannot read a file that starts with an empty row group.
    joined = {name: [pa.concat_tables(stages)] for name, stages in tables.items()}
    return {"nodes": _node_tables(graph), **joined}


def _node_tables(graph: Graph) -> Iterator[pa.Table]:
    start = 0
    for rows in graph.feature_blocks.chunks():
        nodes = np.arange(start, start := start + rows.shape[0])
        columns = {
            "node_id": nodes,
            "key": pa.array(graph.keys[nodes], pa.string()),
            "label": graph.labels[nodes],
            "split": _names(graph.split[nodes]),
        }
        yield pa.table(columns | _row_columns(rows))


def _graph_columns(graph: Graph) -> Iterator[tuple[str, _Columns]]:
    node_id = {"node_id": np.arange(graph.num_nodes)}
    yield "edges", _pair_columns(graph.edges) | {"weight": graph.edge_weights}
    if graph.vocabulary is not None:
        words = pa.array(graph.vocabulary, pa.string())
        yield "vocabulary", {"feature_index": np.arange(len(words)), "word": words}
    if graph.public_splits is not None:
        names = ["split", *(f"split_{i}" for i in range(1, len(graph.public_splits)))]
        splits = zip(names, map(_names, graph.public_splits), strict=True)
        yield "public_split", node_id | dict(splits)
    if (links := graph.links) is not None:
        held = {"split": _names(links.split), "is_edge": links.is_edge, "weight": links.weights}
        yield "links", _pair_columns(links.pairs) | held
    if graph.review_words is not None:
        yield "reviews", {"feature_index": _row_columns(graph.review_words)["feature_index"]}
    if graph.purchases is not None:
        yield "purchases", _pair_columns(graph.purchases, ("reviewer", "node_id"))
    if graph.texts is not None:
        yield "texts", node_id | {"text": pa.array(graph.texts, pa.large_string())}
    if graph.feature_kinds is not None or graph.feature_reviewers is not None:
        kinds = None if graph.feature_kinds is None else _names(graph.feature_kinds, _KIND_NAMES)
        origins = {"kind": kinds, "reviewers": graph.feature_reviewers}
        yield "feature_origins", {"feature_index": np.arange(graph.num_features), **origins}


def graph_from_tables(tables: Mapping[str, pa.Table], width: int, **fields: Any) -> Graph:
    """The graph that `to_tables` wrote. `fields` holds its features, and what no table does."""
    if "vocabulary" in tables:
        fields["vocabulary"] = tuple(tables["vocabulary"]["word"].to_pylist())
    if "public_split" in tables:
        splits = tables["public_split"].drop_columns("node_id").columns
        fields["public_splits"] = np.stack([_numbers(split) for split in splits])
    if (links := tables.get("links")) is not None:
        is_edge = _array_of(links["is_edge"], np.bool_)
        fields["links"] = HeldOutLinks(
            _pairs_of(links), _numbers(links["split"]), is_edge, _weights_of(links)
        )
    if "reviews" in tables:
        fields["review_words"] = rows_of(tables["reviews"], width)
    if "purchases" in tables:
        fields["purchases"] = _pairs_of(tables["purchases"], ("reviewer", "node_id"))
    if "texts" in tables:
        fields["texts"] = _strings_of(tables["texts"]["text"])
    if (origins := tables.get("feature_origins")) is not None:
        if "kind" in origins.column_names:
            fields["feature_kinds"] = _numbers(origins["kind"], _KIND_NAMES)
        if "reviewers" in origins.column_names:
            fields["feature_reviewers"] = _array_of(origins["reviewers"])
    nodes = tables["nodes"]
    return Graph(
        keys=_strings_of(nodes["key"]),
        edges=_pairs_of(tables["edges"]),
        edge_weights=_weights_of(tables["edges"]),
        labels=_array_of(nodes["label"]),
        split=_numbers(nodes["split"]),
        **fields,
    )


def changes_from_tables(
    tables: Mapping[str, pa.Table], width: int, causes: Sequence[str]
) -> tuple[Change, ...]:
    """The ground truth that `to_tables` wrote, one change for each of `causes`."""
    return tuple(_change_of(tables, width, stage, cause) for stage, cause in enumerate(causes))


def _change_of(tables: Mapping[str, pa.Table], width: int, stage: int, cause: str) -> Change:
    def rows(name: str) -> pa.Table:
        return tables[name].filter(pc.equal(tables[name]["stage"], stage))

    features, edges, labels = rows("noise_features"), rows("noise_edges"), rows("noise_labels")
    removed = edges.filter(pc.invert(edges["added"]))
    reviews = rows("noise_reviews") if "noise_reviews" in tables else ()
    return Change(
        cause=cause,
        feature_nodes=_array_of(features["node_id"]),
        old_rows=rows_of(features, width),
        added_edges=_pairs_of(edges.filter(edges["added"])),
        removed_edges=_pairs_of(removed),
        label_nodes=_array_of(labels["node_id"]),
        old_labels=_array_of(labels["old_label"]),
        old_weights=_weights_of(removed, "old_weight"),
        fake_reviews=_pairs_of(reviews, ("account", "node_id")) if len(reviews) else None,
    )


def _truth_columns(changes: Sequence[Change]) -> Iterator[tuple[str, _Columns]]:
    for stage, change in enumerate(changes):
        for name, columns in _change_columns(change):
            size = len(next(iter(columns.values())))
            origin = {"stage": np.full(size, stage), "cause": pa.repeat(change.cause, size)}
            yield name, origin | columns


def _change_columns(change: Change) -> Iterator[tuple[str, _Columns]]:
    edges = np.concatenate([change.added_edges, change.removed_edges])
    added, weights = np.arange(len(edges)) < len(change.added_edges), change.old_weights
    if weights is not None:
        weights = np.pad(weights, (len(change.added_edges), 0))
    yield "noise_features", {"node_id": change.feature_nodes, **_row_columns(change.old_rows)}
    yield "noise_edges", {**_pair_columns(edges), "added": added, "old_weight": weights}
    yield "noise_labels", {"node_id": change.label_nodes, "old_label": change.old_labels}
    if change.fake_reviews is not None:
        yield "noise_reviews", _pair_columns(change.fake_reviews, ("account", "node_id"))


def _array_of(column: pa.ChunkedArray, dtype: type[np.generic] = np.int64) -> NDArray[Any]:
    """A copy that NumPy owns, made in one step."""
    chunks = [np.empty(0, dtype), *map(np.asarray, column.chunks)]
    return np.concatenate(chunks, dtype=dtype, casting="unsafe")


def _strings_of(column: pa.ChunkedArray) -> Strings:
    return np.array(column.to_pylist(), dtype=object)


def _weights_of(table: pa.Table, name: str = "weight") -> Floats | None:
    return _array_of(table[name], np.float32) if name in table.column_names else None


def _names(numbers: Ints, names: Sequence[str] = SPLIT_NAMES) -> pa.Array:
    return pa.array(names).take(numbers)


def _numbers(column: pa.ChunkedArray, names: Sequence[str] = SPLIT_NAMES) -> Ints:
    return _array_of(pc.index_in(column, pa.array(names)).fill_null(-1))


def _pair_columns(pairs: Ints, names: tuple[str, str] = ("source", "target")) -> _Columns:
    return dict(zip(names, np.ascontiguousarray(pairs.T), strict=True))


def _pairs_of(table: pa.Table, names: tuple[str, str] = ("source", "target")) -> Ints:
    return np.stack([_array_of(table[name]) for name in names], axis=1)


def _row_columns(rows: Rows) -> _Columns:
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


def rows_of(table: pa.Table, width: int) -> Rows:
    """The matrix in a table's feature columns."""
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
