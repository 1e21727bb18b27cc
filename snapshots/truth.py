"""The ground truth of the noise: what each stage changed, and how to undo it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, cast

import numpy as np

from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Ints, Rows, replace_rows
from noisygraph.snapshots.graph import Graph


@dataclass(frozen=True, eq=False)
class Change:
    """All that one stage of a noise did to a graph, with the values from before it."""

    cause: str
    feature_nodes: Ints
    old_rows: Rows
    added_edges: Ints
    removed_edges: Ints
    label_nodes: Ints
    old_labels: Ints

    @classmethod
    def between(cls, before: Graph, after: Graph, cause: str) -> Self:
        """Compare two graphs. Fields that are the same object cost nothing."""
        feature_nodes = np.empty(0, dtype=np.int64)
        added = removed = np.empty((0, 2), dtype=np.int64)
        if after.features is not before.features:
            differing = cast(Rows, before.features != after.features)
            feature_nodes = np.flatnonzero(np.diff(differing.indptr))
        if after.edges is not before.edges:
            added = pairs.difference(after.edges, before.edges)
            removed = pairs.difference(before.edges, after.edges)
        label_nodes = np.flatnonzero(before.labels != after.labels)
        return cls(
            cause=cause,
            feature_nodes=feature_nodes,
            old_rows=before.features[feature_nodes],
            added_edges=added,
            removed_edges=removed,
            label_nodes=label_nodes,
            old_labels=before.labels[label_nodes],
        )

    def __bool__(self) -> bool:
        parts = self.feature_nodes, self.added_edges, self.removed_edges, self.label_nodes
        return any(len(part) for part in parts)

    def undo(self, graph: Graph) -> Graph:
        """The graph from before this stage, given the one after it."""
        features, edges, labels = graph.features, graph.edges, graph.labels.copy()
        if len(self.feature_nodes):
            features = replace_rows(features, self.feature_nodes, self.old_rows)
        if len(self.added_edges) or len(self.removed_edges):
            edges = pairs.union(pairs.difference(edges, self.added_edges), self.removed_edges)
        labels[self.label_nodes] = self.old_labels
        return graph.replace(features=features, edges=edges, labels=labels)


def undo(graph: Graph, changes: Sequence[Change]) -> Graph:
    """The clean graph behind a noisy one."""
    for change in reversed(changes):
        graph = change.undo(graph)
    return graph
