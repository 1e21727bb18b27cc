"""Ways to corrupt train and validation labels."""

from typing import Literal

import numpy as np

from noisygraph.noisegen.noisy import Noisy
from noisygraph.noisegen.steps.sampling import choose_columns, choose_share
from noisygraph.snapshots.arrays import as_rows
from noisygraph.snapshots.graph import UNKNOWN, Split
from noisygraph.snapshots.support.errors import InputError


def flip_labels(
    noisy: Noisy, rng: np.random.Generator, share: float, kind: Literal["uniform", "pair"]
) -> Noisy:
    """Move that share of the train labels, and of the validation labels, to another class.

    The class is any other ("uniform") or the next in order ("pair").
    """
    graph = noisy.graph
    parts = [choose_share(graph.labelled(part), share, rng) for part in (Split.TRAIN, Split.VAL)]
    nodes = np.concatenate(parts)
    if share and (graph.num_classes < 2 or len(graph.labelled(Split.TRAIN, Split.VAL)) == 0):
        raise InputError(
            "Label noise needs labelled train or validation nodes, and two classes. "
            "Build the graph with labels, or choose another noise."
        )
    if len(nodes) == 0:
        return noisy
    shifts = rng.integers(1, graph.num_classes, graph.num_nodes)[nodes] if kind == "uniform" else 1
    labels = graph.labels.copy()
    labels[nodes] = (labels[nodes] + shifts) % graph.num_classes
    return noisy.change(f"{kind}-labels", labels=labels)


def relabel_from_neighbours(
    noisy: Noisy, rng: np.random.Generator, share: float, cause: str
) -> Noisy:
    """Give train and validation nodes the true class of a random neighbour that has one.

    It applies to `share` of those whose features or edges this noise has changed.
    """
    graph, true_labels = noisy.graph, noisy.clean.labels
    touched = np.zeros(graph.num_nodes, dtype=bool)
    for change in noisy.changes:
        touched[change.feature_nodes] = touched[change.added_edges] = True
    nodes = graph.labelled(Split.TRAIN, Split.VAL)
    chosen = touched[nodes] & (rng.random(len(nodes)) < share)

    voters = as_rows(graph.adjacency[nodes].multiply(true_labels != UNKNOWN))
    rows, neighbours = choose_columns(voters, rng)
    labels = graph.labels.copy()
    labels[nodes[rows[chosen[rows]]]] = true_labels[neighbours[chosen[rows]]]
    return noisy.change(cause, labels=labels)
