"""How often edges join nodes of one class. Edges with an unlabelled end do not count."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisygraph.snapshots.arrays import Ints
from noisygraph.snapshots.graph import UNKNOWN, Graph


def homophily(edges: Ints, labels: Ints) -> float | None:
    """Of the edges whose two classes are known, the share within one class."""
    first, second = end_classes(edges, labels)
    return float(np.count_nonzero(first == second) / len(first)) if len(first) else None


def chance_homophily(edges: Ints, labels: Ints) -> float | None:
    """The homophily expected if the edges' ends were paired at random: Σ (class's share)²."""
    ends = np.bincount(np.concatenate(end_classes(edges, labels)))
    return float(np.square(ends / ends.sum()).sum()) if len(ends) else None


def ends_by_class(graph: Graph) -> tuple[Ints, Ints]:
    """For each class, its edge ends that lead to its own class, and those that lead to any."""
    first, second = end_classes(graph.edges, graph.labels)
    return (
        2 * np.bincount(first[first == second], minlength=graph.num_classes),
        np.bincount(np.concatenate([first, second]), minlength=graph.num_classes),
    )


def end_classes(edges: Ints, labels: Ints) -> tuple[NDArray[Any], NDArray[Any]]:
    """The classes at the two ends of each edge where both are known."""
    narrow = labels.astype(np.min_scalar_type(-labels.max() - 2))  # Small enough to stay in cache.
    first, second = narrow[edges[:, 0]], narrow[edges[:, 1]]
    known = (first != UNKNOWN) & (second != UNKNOWN)
    return first[known], second[known]
