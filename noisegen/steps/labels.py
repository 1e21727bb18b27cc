"""Ways to corrupt train and validation labels."""

import math
import operator
from typing import Literal

import numpy as np
from pydantic import Field

from noisygraph.noisegen.noisy import Noisy
from noisygraph.noisegen.steps.sampling import choose_columns, choose_share
from noisygraph.snapshots.arrays import Ints, as_rows
from noisygraph.snapshots.graph import UNKNOWN, Graph, Split
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.settings import Settings, Share


class RelabelSettings(Settings):
    """The settings of every noise that changes labels."""

    clean_validation: bool = Field(False, exclude_if=operator.not_)
    """Leave the validation labels as they are. The training labels get the same noise."""


class LabelSettings(RelabelSettings):
    rate: Share = 0.3
    """The share of the train labels, and of the validation labels, that change."""


def relabel(
    noisy: Noisy, cause: str, nodes: Ints, classes: Ints, settings: RelabelSettings
) -> Noisy:
    """Give each node its new class, unless it is a validation node that must stay clean."""
    graph = noisy.graph
    labels = graph.labels.copy()
    labels[nodes] = classes
    if settings.clean_validation:
        labels = np.where(graph.split == Split.VAL, graph.labels, labels)
    return noisy.change(cause, labels=labels)


def require_labels(graph: Graph) -> None:
    """Refuse a graph on which no label can be made wrong."""
    if graph.num_classes < 2 or len(graph.labelled(Split.TRAIN, Split.VAL)) == 0:
        raise InputError(
            "Label noise needs labelled train or validation nodes, and two classes. "
            "Build the graph with labels, or choose another noise."
        )


def flip_labels(
    noisy: Noisy,
    rng: np.random.Generator,
    kind: Literal["uniform", "pair"],
    settings: LabelSettings,
) -> Noisy:
    """Move random labels to any other class ("uniform") or to the next in order ("pair")."""
    if settings.rate == 0:
        return noisy
    graph = noisy.graph
    require_labels(graph)
    parts = graph.labelled(Split.TRAIN), graph.labelled(Split.VAL)
    nodes = np.concatenate([choose_share(part, settings.rate, rng) for part in parts])
    shifts = rng.integers(1, graph.num_classes, graph.num_nodes)[nodes] if kind == "uniform" else 1
    classes = (graph.labels[nodes] + shifts) % graph.num_classes
    return relabel(noisy, f"{kind}-labels", nodes, classes, settings)


def relabel_from_neighbours(
    noisy: Noisy, rng: np.random.Generator, draws: float, cause: str, settings: RelabelSettings
) -> Noisy:
    """Give train and validation nodes the true class of a random neighbour that has one.

    It applies to the nodes whose features or edges this noise has changed. Each draws `draws`
    neighbours on average, and keeps the first wrong class. So while wrong labels are rare,
    their number is proportional to `draws`.
    """
    graph, true_labels = noisy.graph, noisy.clean.labels
    touched = np.zeros(graph.num_nodes, dtype=bool)
    for change in noisy.changes:
        touched[change.feature_nodes] = touched[change.added_edges] = True
    nodes = graph.labelled(Split.TRAIN, Split.VAL)
    draws_left = np.where(touched[nodes], draws - rng.random(len(nodes)), 0)

    neighbours = as_rows(graph.adjacency[nodes].multiply(true_labels != UNKNOWN))
    classes = graph.labels[nodes]
    for _ in range(math.ceil(draws)):
        rows, drawn = choose_columns(neighbours, rng)
        drawing = draws_left[rows] > 0
        classes[rows[drawing]] = true_labels[drawn[drawing]]
        draws_left = np.where(classes == true_labels[nodes], draws_left - 1, 0)
    return relabel(noisy, cause, nodes, classes, settings)
