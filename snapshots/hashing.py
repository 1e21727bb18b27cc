"""The content hash. Stored snapshots depend on every byte that goes into it."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisygraph.snapshots.arrays import Rows
from noisygraph.snapshots.features import FeatureBlocks
from noisygraph.snapshots.graph import Graph
from noisygraph.snapshots.truth import Change

_Part = tuple[str, int, Iterable[NDArray[Any]]]
"""A name, the number of values, and the values in one or more runs."""


def content_hash(graph: Graph, changes: Sequence[Change]) -> str:
    """SHA-256 over each part's name, length and little-endian values."""
    digest = hashlib.sha256()
    for name, size, runs in _parts(graph, changes):
        digest.update(f"{name}:{size}:".encode())
        for values in runs:
            digest.update(values.reshape(-1).data)
    return digest.hexdigest()


def _parts(graph: Graph, changes: Sequence[Change]) -> Iterator[_Part]:
    yield _text("keys", graph.keys.tolist())
    yield from _features(graph.feature_blocks)
    yield _integers("edges", graph.edges)
    yield _integers("labels", graph.labels)
    yield _integers("split", graph.split)
    yield _text("class_names", graph.class_names)
    if graph.vocabulary is not None:
        yield _text("vocabulary", graph.vocabulary)
    if graph.public_splits is not None:
        yield _integers("public_split", graph.public_splits)
    if graph.links is not None:
        yield _integers("link_pairs", graph.links.pairs)
        yield _integers("link_split", graph.links.split)
        yield _integers("link_is_edge", graph.links.is_edge)
    if graph.review_words is not None:
        yield from _rows("review_words", graph.review_words)
    if graph.edge_weights is not None:
        yield _floats("edge_weights", graph.edge_weights)
    if graph.links is not None and graph.links.weights is not None:
        yield _floats("link_weights", graph.links.weights)
    if graph.inductive:
        yield _text("inductive", [])
    for change in changes:
        if not change.alters_graph:
            continue
        yield _text("cause", [change.cause])
        yield _integers("feature_nodes", change.feature_nodes)
        yield from _rows("old_rows", change.old_rows)
        yield _integers("added_edges", change.added_edges)
        yield _integers("removed_edges", change.removed_edges)
        yield _integers("label_nodes", change.label_nodes)
        yield _integers("old_labels", change.old_labels)
        if change.old_weights is not None:
            yield _floats("old_weights", change.old_weights)


def _text(name: str, values: Sequence[str]) -> _Part:
    encoded = np.frombuffer(json.dumps(values).encode(), dtype=np.uint8)
    return name, encoded.size, [encoded]


def _integers(name: str, values: NDArray[Any]) -> _Part:
    return name, np.size(values), [np.ascontiguousarray(values, dtype="<i8")]


def _floats(name: str, values: NDArray[Any]) -> _Part:
    return name, values.size, [np.ascontiguousarray(values, dtype="<f4")]


def _rows(name: str, rows: Rows) -> Iterator[_Part]:
    return _csr(name, rows.shape, rows.indptr, lambda: [rows])


def _features(blocks: FeatureBlocks) -> Iterator[_Part]:
    """The parts of the features as one CSR matrix, which is read in chunks and never built."""
    if blocks.dense.size == 0:
        return _rows("features", blocks.sparse)
    offsets = np.concatenate([[0], blocks.row_counts().cumsum()])
    return _csr("features", blocks.shape, offsets, blocks.chunks)


def _csr(
    name: str, shape: tuple[int, int], offsets: NDArray[Any], chunks: Callable[[], Iterable[Rows]]
) -> Iterator[_Part]:
    yield _integers(f"{name}.shape", np.array(shape))
    yield _integers(f"{name}.offsets", offsets)
    size = int(offsets[-1])
    yield f"{name}.indices", size, (np.ascontiguousarray(c.indices, "<i4") for c in chunks())
    yield f"{name}.values", size, (np.ascontiguousarray(c.data, "<f4") for c in chunks())
