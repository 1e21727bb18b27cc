"""The ground truth of the noise: what each stage changed, and how to undo it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Floats, Ints, Rows
from noisygraph.snapshots.graph import Graph


@dataclass(frozen=True, eq=False)
class Change:
    """All that one stage of a noise did to a graph, with the values from before it.

    An edge whose weight changed counts as removed and added again.
    """

    cause: str
    feature_nodes: Ints
    old_rows: Rows
    added_edges: Ints
    removed_edges: Ints
    label_nodes: Ints
    old_labels: Ints
    old_weights: Floats | None = None
    """In a weighted graph, the weight of each of `removed_edges`."""
    fake_reviews: Ints | None = None
    """(R, 2) A fraudster's account number, from 0, and a node that it reviewed."""

    @classmethod
    def between(cls, before: Graph, after: Graph, cause: str) -> Self:
        """Compare two graphs. Fields that are the same object cost nothing."""
        feature_nodes = np.empty(0, dtype=np.int64)
        added = removed = np.empty((0, 2), dtype=np.int64)
        if after.feature_blocks is not before.feature_blocks:
            feature_nodes = before.feature_blocks.differing_rows(after.feature_blocks)
        if after.edges is not before.edges or after.edge_weights is not before.edge_weights:
            added, removed = _edges_only_in(after, before), _edges_only_in(before, after)
        label_nodes = np.flatnonzero(before.labels != after.labels)
        return cls(
            cause=cause,
            feature_nodes=feature_nodes,
            old_rows=before.feature_blocks.take(feature_nodes),
            added_edges=added,
            removed_edges=removed,
            label_nodes=label_nodes,
            old_labels=before.labels[label_nodes],
            old_weights=before.weights_of(removed),
        )

    @property
    def alters_graph(self) -> bool:
        parts = self.feature_nodes, self.added_edges, self.removed_edges, self.label_nodes
        return any(len(part) for part in parts)

    def __bool__(self) -> bool:
        """Whether there is anything to record."""
        return self.alters_graph or self.fake_reviews is not None

    def undo(self, graph: Graph) -> Graph:
        """The graph from before this stage, given the one after it."""
        features, labels = graph.feature_blocks, graph.labels.copy()
        if len(self.feature_nodes):
            features = features.replace_rows(self.feature_nodes, self.old_rows)
        labels[self.label_nodes] = self.old_labels
        if len(self.added_edges) or len(self.removed_edges):
            edges = self.removed_edges, self.added_edges, self.old_weights
            return graph.with_edges(*edges, features=features, labels=labels)
        return graph.replace(features=features, labels=labels)


def _edges_only_in(graph: Graph, other: Graph) -> Ints:
    shared = pairs.contains(other.edges, graph.edges)
    if graph.edge_weights is not None:
        shared[shared] = graph.edge_weights[shared] == other.weights_of(graph.edges[shared])
    return graph.edges[~shared]


def undo(graph: Graph, changes: Sequence[Change]) -> Graph:
    """The clean graph behind a noisy one."""
    for change in reversed(changes):
        graph = change.undo(graph)
    return graph
