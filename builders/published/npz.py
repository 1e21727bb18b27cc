"""Graphs in `.npz` files, such as those of Shchur et al. (2018) and Platonov et al. (2023)."""

import re
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from noisygraph.builders.assembly import RawGraph, drops
from noisygraph.builders.edges import merge_edges
from noisygraph.builders.named_arrays import (
    EDGES,
    FEATURES,
    KEYS,
    LABELS,
    Fields,
    count_nodes,
    read_named_arrays,
    read_splits,
)
from noisygraph.builders.published.errors import reading
from noisygraph.builders.settings import NpzSettings
from noisygraph.builders.splits import member_fields
from noisygraph.builders.values import display_texts, distinct_names
from noisygraph.snapshots import pairs
from noisygraph.snapshots.provenance import Source
from noisygraph.snapshots.support.errors import InputError

_CSR_PARTS = ("data", "indices", "indptr", "shape")


def read_npz(file: Path, role: str, settings: NpzSettings) -> RawGraph:
    """The graph in `file`. Arrays of Python objects are never loaded."""
    if not file.is_file():
        raise InputError(f"{file} is not a file. Name an .npz file.")
    if not zipfile.is_zipfile(file):
        raise InputError(f"{file} is cut short, or is not an .npz file. Get it again.")
    with reading(file, "npz"):
        arrays, unread = _load(file)
        fields = Fields(arrays, "array")
        fields.unread |= unread
        if not fields.find(EDGES):
            raise InputError(
                f"{file} has no edges. It needs the array edges or edge_index, or else adj_data, "
                f"adj_indices, adj_indptr and adj_shape. It has: {', '.join(fields.unread):.300}."
            )
        num_nodes = count_nodes(fields)
        if (key := fields.find(KEYS)) and len(set(display_texts(arrays[key]))) != num_nodes:
            del arrays[key]
            fields.unread[key] = "not one name for each node"
        splits = read_splits(fields, num_nodes) if settings.public_split else None
        raw = read_named_arrays(fields, num_nodes, weight=settings.weight)
        raw = replace(raw, public_splits=splits, sources=[Source.of(role, file)])
        is_cut = not splits if settings.largest_component is None else settings.largest_component
        return _largest_component(raw) if is_cut and num_nodes else raw


def _load(file: Path) -> tuple[dict[str, Any], dict[str, str]]:
    """The arrays, with the four parts of each CSR matrix joined, and why some were not loaded."""
    arrays: dict[str, Any] = {}
    unread = {}
    with np.load(file, allow_pickle=False) as stored:
        for name in stored:
            try:
                arrays[name] = stored[name]
            except ValueError:
                if name.lower() in (*EDGES, *FEATURES, *LABELS):
                    raise
                unread[name] = "pickled"
    if pickled := member_fields(unread):
        raise InputError(f"{file}: the split in {pickled[0]} is pickled. Save it as numbers.")
    for prefix in {match[1] for name in arrays if (match := re.fullmatch("(.+[._])indptr", name))}:
        data, indices, indptr, shape = (arrays.pop(prefix + part) for part in _CSR_PARTS)
        matrix = sp.csr_array((data.astype(np.float32), indices, indptr), shape=tuple(shape))
        matrix.check_format(full_check=True)
        arrays.setdefault(prefix[:-1], matrix)
    for name in arrays.keys() & {*KEYS, "class_names", "attr_names"}:
        arrays[name] = arrays[name].reshape(-1)
    return arrays, unread


def _largest_component(raw: RawGraph) -> RawGraph:
    keys = distinct_names(raw.keys, "nodes")
    adjacency = pairs.adjacency(merge_edges(raw.ends, raw.weights, keys).pairs, len(keys))
    _, component = sp.csgraph.connected_components(adjacency, directed=False)
    kept = component == np.bincount(component).argmax()
    nodes, inside = np.flatnonzero(kept), kept[raw.ends].all(axis=1)
    reason = "outside the largest component"
    labels, splits = raw.labels, raw.public_splits
    return replace(
        raw,
        keys=keys[nodes],
        ends=(np.cumsum(kept) - 1)[raw.ends[inside]],
        weights=None if raw.weights is None else raw.weights[inside],
        features=None if raw.features is None else raw.features[nodes],
        labels=labels and replace(labels, numbers=labels.numbers[nodes]),
        public_splits=splits and replace(splits, parts=splits.parts[:, nodes]),
        texts=None if raw.texts is None else raw.texts[nodes],
        dropped=drops("nodes", {reason: np.sum(~kept)}) + drops("edges", {reason: np.sum(~inside)}),
    )
