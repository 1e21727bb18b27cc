"""The graph that every layer works on."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, Self, cast

import numpy as np

from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Flags, Floats, Ints, Rows, Strings
from noisygraph.snapshots.features import FeatureBlocks
from noisygraph.snapshots.support.errors import InputError

UNKNOWN = -1
PRIVATE_FIELDS = ("purchases", "texts", "featuriser", "feature_kinds", "feature_reviewers")


class Split(IntEnum):
    """The part of the experiment that a node or a held-out pair belongs to.

    `graph.split` holds these as numbers, so compare it with `ng.Split.TRAIN` and not with "train".

    Example:
        >>> int((ng.planted().graph.split == ng.Split.TRAIN).sum())
        30
    """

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
    """(M, 2) Each pair once, sorted, with the smaller node first."""
    split: Ints
    """(M,) `Split.VAL` or `Split.TEST`."""
    is_edge: Flags
    """(M,) True for an edge of the clean graph, False for a stored negative."""
    weights: Floats | None = None
    """(M,) In a weighted graph, each held-out edge's weight, and 0 for a negative."""


class _Features:
    """`Graph.features`: set as any matrix, held as `feature_blocks`, and read as CSR."""

    def __set__(self, graph: "Graph", matrix: Any) -> None:
        blocks = vars(graph)["feature_blocks"] = FeatureBlocks.of(matrix)
        if blocks.dense.size == 0:
            vars(graph)["features"] = blocks.sparse

    def __get__(self, graph: "Graph | None", owner: type) -> Rows:
        if graph is None:
            raise AttributeError  # This tells `dataclass` that the field has no default.
        if "features" not in vars(graph):
            vars(graph)["features"] = graph.feature_blocks.tocsr()
        return cast(Rows, vars(graph)["features"])


@dataclass(frozen=True, eq=False, kw_only=True)
class Graph:
    """An undirected graph with node features, labels and a split.

    Its arrays are never changed in place: `replace` makes a new graph.

    Example:
        >>> graph = ng.planted().graph
        >>> graph.replace(edges=graph.edges[:100], features=graph.features[:, :10])
        Graph(300 nodes, 100 edges, 10 features, 3 classes)
    """

    keys: Strings
    """(N,) The user's id or the ASIN of each node."""
    features: _Features = _Features()
    """(N, F) float32 SciPy CSR. Give an array, a sparse matrix or `FeatureBlocks`."""
    feature_blocks: FeatureBlocks = dataclasses.field(init=False)
    """The features as they are held. Dense columns get CSR indices only if `features` is read."""
    edges: Ints
    """(E, 2) Each undirected edge once, sorted, with the smaller node first."""
    labels: Ints
    """(N,) As observed on train and validation nodes, true elsewhere; -1 if unknown."""
    split: Ints
    """(N,) `Split` values."""
    class_names: tuple[str, ...]
    vocabulary: tuple[str, ...] | None = None
    """The word or column name of each feature."""
    edge_weights: Floats | None = None
    """(E,) float32 above 0, in the order of `edges`; None if the graph is not weighted."""
    public_splits: Ints | None = None
    """(K, N) The splits that came with the source, kept so that they can be restored."""
    public_split: Ints | None = None
    """(N,) The first of `public_splits`."""
    inductive: bool = False
    """Whether the test nodes and their edges are hidden while a model is fitted."""
    links: HeldOutLinks | None = None
    review_words: Rows | None = None
    """(R, F) The 0/1 word row of each real review."""

    # The rest is private: outside the content hash, and never published.
    purchases: Ints | None = None
    """(P, 2) Reviewer number and node."""
    texts: Strings | None = None
    """(N,) What to show a person for each node, such as its title; "" if there is nothing."""
    featuriser: dict[str, Any] | None = None
    """JSON values with which the builder turns new rows of a table into these features."""
    feature_kinds: Ints | None = None
    """(F,) `FeatureKind` values."""
    feature_reviewers: Ints | None = None
    """(F,) Where words come from reviews, the number of distinct reviewers who used each."""

    def __post_init__(self) -> None:
        if self.public_splits is None and self.public_split is not None:
            vars(self)["public_splits"] = self.public_split[None]
        if self.public_splits is not None:
            vars(self)["public_split"] = self.public_splits[0]
        if fault := next(self._faults(), None):
            raise InputError(f"The graph is not valid: {fault}.")

    def _faults(self) -> Iterator[str]:
        if self.num_nodes == 0:
            yield "it has no node"
        per_node = self.feature_blocks.dense, self.labels, self.split, self.texts
        if any(part is not None and len(part) != self.num_nodes for part in per_node):
            yield "keys, features, labels, split and texts must have one entry for each node"
        per_feature = self.vocabulary, self.feature_kinds, self.feature_reviewers
        if any(part is not None and len(part) != self.num_features for part in per_feature):
            yield "the vocabulary, kinds and reviewer counts must have one entry for each feature"
        if self.labels.min() < UNKNOWN or self.labels.max() >= self.num_classes:
            yield f"labels must lie between -1 and {self.num_classes - 1}"
        public = self.split[None] if self.public_splits is None else self.public_splits
        if public.shape[1:] != (self.num_nodes,) or len(public) == 0:
            yield "each public split must have one entry for each node"
        if any(s.min() < Split.TRAIN or s.max() > Split.NONE for s in (self.split, public)):
            yield f"each node's split must be one of {', '.join(SPLIT_NAMES)}"
        if not (self._is_set(self.edges) and self._is_set(self.held_out_pairs)):
            yield "edges must join known nodes and be sorted, distinct and smaller node first"
        if pairs.contains(self.edges, self.held_out_pairs).any():
            yield "a held-out link pair is among the observed edges"
        if (weights := self.edge_weights) is not None:
            if weights.shape != (self.num_edges,) or weights.dtype != np.float32:
                yield "edge_weights must hold one float32 number for each edge"
            if not (np.isfinite(weights) & (weights > 0)).all():
                yield "edge weights must be finite and above 0"
        if self.links is not None and self.inductive:
            yield "a link split cannot be inductive"
        if self.links is not None and (self.links.weights is None) != (weights is None):
            yield "held-out links must have weights if, and only if, the edges do"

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
        return self.feature_blocks.shape[1]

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
        """Find the nodes whose label is known.

        Args:
            *parts: The parts of the split to look in, such as `Split.TRAIN`.

        Returns:
            The nodes' numbers, sorted.
        """
        return np.flatnonzero(np.isin(self.split, parts) & (self.labels != UNKNOWN))

    def weights_of(self, edges: Ints) -> Floats | None:
        """Look up the weights of some edges.

        Args:
            edges: (M, 2) Edges of this graph, each with its smaller node first.

        Returns:
            (M,) Their weights, or None if the graph is not weighted.
        """
        if self.edge_weights is None:
            return None
        if not pairs.contains(self.edges, edges).all():
            raise InputError("A new edge of a weighted graph needs a weight. Give `edge_weights`.")
        return self.edge_weights[np.searchsorted(pairs.encode(self.edges), pairs.encode(edges))]

    def replace(self, **fields: Any) -> Self:
        """Make a graph with other values in some fields.

        Args:
            **fields: The new values, by name. Edges that stay keep their weights, and new edges of
                a weighted graph need `edge_weights`.

        Returns:
            A new graph. This one stays as it is.
        """
        if "edges" in fields and "edge_weights" not in fields:
            fields["edge_weights"] = self.weights_of(fields["edges"])
        if "public_split" in fields or "public_splits" in fields:
            fields = {"public_split": None, "public_splits": None} | fields
        return dataclasses.replace(self, **{"features": self.feature_blocks, **fields})

    def subgraph(self, nodes: Ints) -> Self:
        """Make the subgraph that some nodes induce.

        Args:
            nodes: The nodes' numbers, sorted.

        Returns:
            A graph whose node i is `nodes[i]`. It has no held-out links, public splits or reviews.
        """
        number = np.full(self.num_nodes, -1)
        number[nodes] = np.arange(len(nodes))
        inside = (number[self.edges] >= 0).all(axis=1)
        blocks = self.feature_blocks
        return self.replace(
            keys=self.keys[nodes],
            features=FeatureBlocks(blocks.sparse[nodes], blocks.dense[nodes]),
            edges=number[self.edges[inside]],
            edge_weights=None if self.edge_weights is None else self.edge_weights[inside],
            labels=self.labels[nodes],
            split=self.split[nodes],
            texts=None if self.texts is None else self.texts[nodes],
            **dict.fromkeys(("public_splits", "links", "review_words", "purchases")),
        )

    def with_edges(
        self, added: Ints, removed: Ints, weights: Floats | None = None, **fields: Any
    ) -> Self:
        """Make a graph with some edges removed, and then others added.

        Args:
            added: (A, 2) Pairs in the form of `edges`: distinct, sorted, and smaller node first.
            removed: (R, 2) Pairs in the same form.
            weights: (A,) In a weighted graph, the weights of `added`. An edge that is already there
                keeps its own.
            **fields: Other new values, as for `replace`.

        Returns:
            A new graph. This one stays as it is.
        """
        stays = ~pairs.contains(removed, self.edges)
        kept = self.edges[stays]
        is_new = ~pairs.contains(kept, added)
        new = added[is_new]
        places = np.searchsorted(pairs.encode(kept), pairs.encode(new))
        if self.edge_weights is not None and weights is not None:
            fields["edge_weights"] = np.insert(self.edge_weights[stays], places, weights[is_new])
        return self.replace(edges=np.insert(kept, places, new, axis=0), **fields)
