"""The graph that every layer works on."""

import dataclasses
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, Self

import numpy as np

from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Flags, Ints, Rows, Strings
from noisygraph.snapshots.support.errors import InputError

UNKNOWN = -1


class Split(IntEnum):
    """The part of the experiment that a node or a held-out pair belongs to."""

    TRAIN = 0
    VAL = 1
    TEST = 2
    NONE = 3


SPLIT_NAMES = tuple(part.name.lower() for part in Split)
SPLIT_SPELLINGS = {
    **dict.fromkeys(("train", "training", "trn"), Split.TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "validate", "dev"), Split.VAL),
    **dict.fromkeys(("test", "testing", "tst"), Split.TEST),
    **dict.fromkeys(("none", "unlabelled", "unlabeled", "unused"), Split.NONE),
}
"""What users call the parts, in lower case."""


@dataclass(frozen=True, eq=False)
class HeldOutLinks:
    """Node pairs kept back for link prediction. None of them is an observed edge."""

    pairs: Ints
    """(M, 2), a set as in `noisygraph.snapshots.pairs`."""
    split: Ints
    """(M,) `Split.VAL` or `Split.TEST`."""
    is_edge: Flags
    """(M,) True for an edge of the clean graph, False for a stored negative."""


@dataclass(frozen=True, eq=False)
class Graph:
    """An undirected graph with node features, labels and a split.

    Its arrays are never changed in place: `replace` makes a new graph.
    """

    keys: Strings
    """(N,) The user's id or the ASIN of each node."""
    features: Rows
    """(N, F), as `noisygraph.snapshots.arrays.as_rows` gives it."""
    edges: Ints
    """(E, 2), a set as in `noisygraph.snapshots.pairs`."""
    labels: Ints
    """(N,) As observed on train and validation nodes, true elsewhere; -1 if unknown."""
    split: Ints
    """(N,) `Split` values."""
    class_names: tuple[str, ...]
    vocabulary: tuple[str, ...] | None = None
    """The word or column name of each feature."""
    public_split: Ints | None = None
    """(N,) The split that came with the source, kept so that it can be restored."""
    links: HeldOutLinks | None = None
    review_words: Rows | None = None
    """(R, F) The 0/1 word row of each real review."""
    purchases: Ints | None = None
    """(P, 2) Reviewer number and node. Private: outside the content hash, and never published."""

    def __post_init__(self) -> None:
        if fault := self._find_fault():
            raise InputError(f"The graph is not valid: {fault}.")

    def _find_fault(self) -> str | None:
        if self.num_nodes == 0:
            return "it has no node"
        if not self.num_nodes == self.features.shape[0] == len(self.labels) == len(self.split):
            return "keys, features, labels and split must have one entry for each node"
        if self.features.dtype != np.float32 or not np.isfinite(self.features.data).all():
            return "features must be finite float32 numbers"
        if not self.features.has_canonical_format:
            return "each row's feature indices must be sorted and distinct"
        if self.vocabulary is not None and len(self.vocabulary) != self.num_features:
            return "the vocabulary must name each feature"
        if self.labels.min() < UNKNOWN or self.labels.max() >= self.num_classes:
            return f"labels must lie between -1 and {self.num_classes - 1}"
        if self.split.min() < Split.TRAIN or self.split.max() > Split.NONE:
            return f"each node's split must be one of {', '.join(SPLIT_NAMES)}"
        if not (self._is_set(self.edges) and self._is_set(self.held_out_pairs)):
            return "edges must join known nodes and be sorted, distinct and smaller node first"
        if pairs.contains(self.edges, self.held_out_pairs).any():
            return "a held-out link pair is among the observed edges"
        return None

    def _is_set(self, members: Ints) -> bool:
        if members.dtype != np.int64 or members.ndim != 2 or members.shape[1] != 2:
            return False
        first, second = members.T
        in_range = (first >= 0) & (first < second) & (second < self.num_nodes)
        return bool(in_range.all() and (np.diff(pairs.encode(members)) > 0).all())

    def __repr__(self) -> str:
        return (
            f"Graph({self.num_nodes:,} nodes, {self.num_edges:,} edges, "
            f"{self.num_features:,} features, {self.num_classes} classes)"
        )

    @property
    def num_nodes(self) -> int:
        return len(self.keys)

    @property
    def num_edges(self) -> int:
        return len(self.edges)

    @property
    def num_features(self) -> int:
        return self.features.shape[1]

    @property
    def num_classes(self) -> int:
        return len(self.class_names)

    @property
    def held_out_pairs(self) -> Ints:
        """The pairs of the link split, or none."""
        return np.empty((0, 2), dtype=np.int64) if self.links is None else self.links.pairs

    @cached_property
    def adjacency(self) -> Rows:
        """(N, N) symmetric 0/1 matrix of the observed edges."""
        return pairs.adjacency(self.edges, self.num_nodes)

    def labelled(self, *parts: Split) -> Ints:
        """The nodes in those parts of the split whose label is known."""
        return np.flatnonzero(np.isin(self.split, parts) & (self.labels != UNKNOWN))

    def replace(self, **fields: Any) -> Self:
        """A graph with some fields exchanged."""
        return dataclasses.replace(self, **fields)
