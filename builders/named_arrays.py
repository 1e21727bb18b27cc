"""A graph from arrays under their usual names, as an `.npz` file or a PyG `Data` holds them."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from noisygraph.builders.assembly import Origins, RawGraph
from noisygraph.builders.labels import Labels, read_labels
from noisygraph.builders.splits import (
    GivenSplits,
    member_fields,
    read_split_members,
    read_split_names,
)
from noisygraph.builders.values import display_texts, numbered
from noisygraph.snapshots.arrays import Floats, Ints, as_rows
from noisygraph.snapshots.graph import UNKNOWN
from noisygraph.snapshots.support.errors import InputError, unknown_name

FEATURES = ("x", "features", "node_features", "node_feat", "attr_matrix", "attr")
LABELS = ("y", "labels", "label", "node_labels", "node_label")
EDGES = ("edge_index", "edges", "adj_matrix", "adj", "adj_t")
KEYS = ("key", "node_names")
TEXTS = ("title", "text", "raw_text", "raw_texts", "name")
WEIGHTS = ("edge_weight", "edge_weights", "weight", "weights")


class Fields:
    """Named values that remember which of them were read."""

    def __init__(self, values: Mapping[str, Any], kind: str) -> None:
        self._values, self._kind = values, kind
        self.unread: dict[str, str | None] = dict.fromkeys(values)
        """The names that nothing has taken, each with the reason if there is one."""

    def __contains__(self, name: str) -> bool:
        return name in self._values

    def peek(self, name: str) -> Any:
        """A value, which does not count as read."""
        return self._values[name]

    def take(self, name: str | None) -> Any:
        """A value, or None if there is none of that name."""
        if name is None or name not in self._values:
            return None
        self.unread.pop(name, None)
        return self._values[name]

    def find(self, usual: Sequence[str], asked: str | None = None) -> str | None:
        """The name that was asked for ('' for none), or else a usual one in any letter case."""
        if asked is None:
            exact = (name for name in usual if name in self._values)
            alike = (name for one in usual for name in self._values if name.lower() == one)
            return next(chain(exact, alike), None)
        if asked and asked not in self._values:
            raise unknown_name(self._kind, asked, self._values)
        return asked or None


def count_nodes(fields: Fields) -> int:
    """The number of nodes. The edges are asked last, as they miss isolated nodes at the end."""
    if (stated := fields.take("num_nodes")) is not None:
        return int(stated)
    for name in map(fields.find, (FEATURES, LABELS, KEYS)):
        if name and (shape := np.shape(fields.peek(name))):
            return int(shape[0])
    if not (found := fields.find(EDGES)):
        return 0
    edges = fields.peek(found)
    return int(edges.shape[0] if _is_adjacency(found) else np.max(edges, initial=-1) + 1)


def read_splits(fields: Fields, num_nodes: int) -> GivenSplits | None:
    """The masks or node numbers of each part, or else a field `split` that names the parts."""
    if names := member_fields(fields.unread):
        return read_split_members({name: fields.take(name) for name in names}, num_nodes)
    if (name := fields.find(("split",))) and np.shape(fields.peek(name)) == (num_nodes,):
        return read_split_names({name: fields.take(name)})
    return None


def read_named_arrays(
    fields: Fields,
    num_nodes: int,
    *,
    weight: str | None,
    class_names: Sequence[str] | None = None,
    unknown_labels: Sequence[object] | None = None,
) -> RawGraph:
    """All but the split. It is the caller's last read, because it records what is still unread."""
    key, feature, label = fields.find(KEYS), fields.find(FEATURES), fields.find(LABELS)
    text = next((name for name in TEXTS if _is_column(fields, name, num_nodes)), None)
    if key and len(fields.peek(key)) != num_nodes:
        raise InputError(
            f"{key} does not name each of the {num_nodes:,} nodes. Give one name each."
        )
    ends, weights, weight = _read_edges(fields, num_nodes, weight)
    labels = None
    if label:
        names = fields.take("class_names") if class_names is None else class_names
        labels = _read_labels(label, fields.take(label), num_nodes, names, unknown_labels)
    vocabulary = fields.take(fields.find(("vocabulary", "attr_names"))) if feature else None
    return RawGraph(
        keys=fields.take(key) if key else numbered(num_nodes),
        ends=ends,
        weights=weights,
        features=_as_matrix(feature, fields.take(feature)) if feature else None,
        vocabulary=vocabulary,
        labels=labels,
        texts=display_texts(fields.take(text)) if text else None,
        origins=Origins(
            ids=listed(key),
            numbers=listed(feature),
            weights=listed(weight),
            texts=listed(text),
            unread=fields.unread,
        ),
    )


def listed(name: str | None) -> list[str]:
    """A list of the one name, or an empty list."""
    return [name] if name else []


def _is_column(fields: Fields, name: str, num_nodes: int) -> bool:
    values: Any = fields.peek(name) if name in fields else None
    is_sequence = isinstance(values, list | tuple) or getattr(values, "ndim", 0) == 1
    return is_sequence and len(values) == num_nodes and all(isinstance(v, str) for v in values[:1])


def _is_adjacency(name: str) -> bool:
    return name.lower().startswith("adj")


def _as_matrix(name: str, values: Any) -> Any:
    matrix: Any = values if sp.issparse(values) else np.asarray(values)
    if matrix.ndim not in (1, 2) or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"{name} holds {matrix.dtype} in the shape {matrix.shape}. "
            "Give one row of numbers for each node."
        )
    return matrix if matrix.ndim == 2 else matrix.reshape(-1, 1)


def _read_edges(
    fields: Fields, num_nodes: int, asked: str | None
) -> tuple[Ints, Floats | None, str | None]:
    """The edges' ends, their weights, and the name of the field that held those."""
    name = fields.find(EDGES)
    if name and _is_adjacency(name) and not asked:
        adjacency = as_rows(_as_matrix(name, fields.take(name))).tocoo()
        if adjacency.shape != (num_nodes, num_nodes):
            raise InputError(
                f"{name} has the shape {adjacency.shape}, and there are {num_nodes:,} nodes. "
                "Give one row and one column for each node."
            )
        ends = np.stack(adjacency.coords, axis=1).astype(np.int64)
        return (ends, adjacency.data, name) if asked is None else (ends, None, None)
    ends = as_pairs(name, fields.take(name)) if name else np.empty((0, 2), dtype=np.int64)
    if not (weight := fields.find(WEIGHTS, asked)):
        return ends, None, None
    weights = _as_matrix(weight, fields.take(weight))
    return ends, weights[:, 0] if weights.shape[1] == 1 else weights, weight


def as_pairs(name: str, values: Any) -> Ints:
    """(M, 2) node numbers. An `index` is (2, M), as in PyG, and other lists may be either."""
    ends: NDArray[Any] = np.asarray(values)
    if "index" in name.lower() or ends.shape[1:] != (2,):
        ends = ends.T
    if ends.size and (ends.shape[1:] != (2,) or ends.dtype.kind not in "iu"):
        raise InputError(
            f"{name} holds {ends.dtype} in the shape {np.shape(values)}. "
            "Give integers in the shape (2, edges)."
        )
    return ends.reshape(-1, 2).astype(np.int64)


def _read_labels(
    name: str,
    values: Any,
    num_nodes: int,
    class_names: Sequence[str] | None,
    unknown: Sequence[object] | None,
) -> Labels:
    if not isinstance(values, list | tuple):
        values = values.toarray() if hasattr(values, "toarray") else np.asarray(values)
        if values.ndim == 2 and values.shape[1] == 1:
            values = values[:, 0]
        elif values.ndim == 2 and np.isin(values, (0, 1)).all() and values.sum(axis=1).max() <= 1:
            values = np.where(values.any(axis=1), values.argmax(axis=1), UNKNOWN)
    if (shape := getattr(values, "shape", None)) not in (None, (num_nodes,)):
        raise InputError(
            f"{name} has the shape {shape}. Give one class for each of the {num_nodes:,} nodes."
        )
    return read_labels(values, name, class_names=class_names, unknown=unknown)
