"""The content hash. Stored snapshots depend on every byte that goes into it."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisygraph.snapshots.arrays import Rows
from noisygraph.snapshots.graph import Graph
from noisygraph.snapshots.truth import Change

_Part = tuple[str, NDArray[Any]]


def content_hash(graph: Graph, changes: Sequence[Change]) -> str:
    """SHA-256 over each part's name, length and little-endian values."""
    digest = hashlib.sha256()
    for name, values in _parts(graph, changes):
        digest.update(f"{name}:{values.size}:".encode())
        digest.update(values.reshape(-1).data)
    return digest.hexdigest()


def _parts(graph: Graph, changes: Sequence[Change]) -> Iterator[_Part]:
    yield _text("keys", graph.keys.tolist())
    yield from _rows("features", graph.features)
    yield _integers("edges", graph.edges)
    yield _integers("labels", graph.labels)
    yield _integers("split", graph.split)
    yield _text("class_names", graph.class_names)
    if graph.vocabulary is not None:
        yield _text("vocabulary", graph.vocabulary)
    if graph.public_split is not None:
        yield _integers("public_split", graph.public_split)
    if graph.links is not None:
        yield _integers("link_pairs", graph.links.pairs)
        yield _integers("link_split", graph.links.split)
        yield _integers("link_is_edge", graph.links.is_edge)
    if graph.review_words is not None:
        yield from _rows("review_words", graph.review_words)
    for change in changes:
        yield _text("cause", [change.cause])
        yield _integers("feature_nodes", change.feature_nodes)
        yield from _rows("old_rows", change.old_rows)
        yield _integers("added_edges", change.added_edges)
        yield _integers("removed_edges", change.removed_edges)
        yield _integers("label_nodes", change.label_nodes)
        yield _integers("old_labels", change.old_labels)


def _text(name: str, values: Sequence[str]) -> _Part:
    return name, np.frombuffer(json.dumps(values).encode(), dtype=np.uint8)


def _integers(name: str, values: NDArray[Any]) -> _Part:
    return name, np.ascontiguousarray(values, dtype="<i8")


def _rows(name: str, rows: Rows) -> Iterator[_Part]:
    yield _integers(f"{name}.shape", np.array(rows.shape))
    yield _integers(f"{name}.offsets", rows.indptr)
    yield f"{name}.indices", np.ascontiguousarray(rows.indices, dtype="<i4")
    yield f"{name}.values", np.ascontiguousarray(rows.data, dtype="<f4")
