"""The `.npz` layout of Shchur et al. (2018): CSR adjacency and attributes, and labels."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from noisygraph.builders.assembly import Built, drops, numbered, undirected
from noisygraph.builders.published.errors import reading
from noisygraph.snapshots.arrays import Ints, Rows, Strings, as_rows
from noisygraph.snapshots.graph import UNKNOWN, Graph
from noisygraph.snapshots.provenance import Source
from noisygraph.snapshots.splits import split_by_ratio
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.settings import Settings

_Arrays = Mapping[str, NDArray[Any]]


class NpzSettings(Settings):
    """How a graph in the `.npz` layout is built."""

    largest_component: bool = True
    """Keep only the largest connected component."""


def read_npz(file: Path, role: str, settings: NpzSettings, rng: np.random.Generator) -> Built:
    """The undirected graph in `file`, split 1:1:8. Arrays of Python objects are never loaded."""
    if not file.is_file():
        raise InputError(f"{file} is not a file. Name an .npz file.")
    if not zipfile.is_zipfile(file):
        raise InputError(f"{file} is cut short, or is not an .npz file. Get it again.")
    with reading(file, "npz"), np.load(file, allow_pickle=False) as arrays:
        if missing := [name for name in ("adj_indptr", "labels") if name not in arrays]:
            raise InputError(
                f"{file} has no array {missing[0]!r}. It needs adj_data, adj_indices, adj_indptr, "
                "adj_shape, the same four for attr (or attr_matrix), and labels."
            )
        adjacency, features = _matrix(arrays, "adj"), _matrix(arrays, "attr")
        labels, class_names = _labels(arrays)
        keys = _names(arrays, "node_names")
        size = len(labels)
        if adjacency.shape != (size, size) or features.shape[0] != size:
            raise ValueError(f"{size} labels, adj is {adjacency.shape}, attr is {features.shape}")
        if keys is None or len(keys) != size or len(set(keys)) != size:
            keys = numbered(size)
        words = _names(arrays, "attr_names")

    edges, dropped = undirected(np.stack(adjacency.nonzero(), axis=1).astype(np.int64))
    if settings.largest_component and size:
        _, component = sp.csgraph.connected_components(adjacency, directed=False)
        kept = component == np.bincount(component).argmax()
        inside = kept[edges[:, 0]]
        for unit, flags in (("nodes", kept), ("edges", inside)):
            dropped += drops(unit, {"outside the largest component": np.count_nonzero(~flags)})
        edges = (np.cumsum(kept) - 1)[edges[inside]]
        keys, features, labels = keys[kept], features[np.flatnonzero(kept)], labels[kept]
    graph = Graph(
        keys=keys,
        features=features,
        edges=edges,
        labels=labels,
        split=split_by_ratio(labels, rng),
        class_names=class_names,
        vocabulary=None if words is None else tuple(words),
    )
    return Built(graph, [Source.of(role, file)], dropped)


def _matrix(arrays: _Arrays, name: str) -> Rows:
    if f"{name}_matrix" in arrays:
        return as_rows(arrays[f"{name}_matrix"])
    data, indices, indptr, shape = (
        arrays[f"{name}_{part}"] for part in ("data", "indices", "indptr", "shape")
    )
    matrix = sp.csr_array((data.astype(np.float32), indices, indptr), shape=tuple(shape))
    matrix.check_format(full_check=True)
    return as_rows(matrix)


def _labels(arrays: _Arrays) -> tuple[Ints, tuple[str, ...]]:
    stored, names = arrays["labels"], _names(arrays, "class_names")
    if stored.ndim == 2 and stored.shape[1] == 1:
        stored = stored[:, 0]
    if stored.ndim != 1 or not (stored % 1 == 0).all():
        raise ValueError("labels must hold one class number for each node")
    labels = stored.astype(np.int64)
    if names is not None:
        return labels, tuple(names)
    known = labels != UNKNOWN
    numbers, labels[known] = np.unique(labels[known], return_inverse=True)
    return labels, tuple(map(str, numbers))


def _names(arrays: _Arrays, name: str) -> Strings | None:
    try:
        return arrays[name].reshape(-1).astype(str).astype(object)
    except (KeyError, ValueError):  # Absent, or pickled. The graph does without.
        return None
