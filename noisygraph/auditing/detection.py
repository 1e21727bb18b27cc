"""How suspect each label, edge and feature row is. It sees a graph, never its ground truth."""

from dataclasses import dataclass

import numpy as np
import torch

from noisygraph.classifying.cross_validation import Learner
from noisygraph.snapshots.arrays import Flags, Floats, Ints
from noisygraph.snapshots.graph import Graph, Split
from noisygraph.zoo.fitting import train_on_all_labels
from noisygraph.zoo.metrics import share
from noisygraph.zoo.model import Model

FEWEST_IN_CLASS = 5


@dataclass(frozen=True, eq=False)
class Suspicion:
    """The scores and flags of the labels, the edges or the feature rows."""

    scores: Floats
    """From 0 to 1. Higher is more suspect."""
    flags: Flags
    rate: float | None
    """The estimated share that is wrong, which is the share flagged. None without evidence."""


@dataclass(frozen=True, eq=False)
class Findings:
    nodes: Ints
    """The nodes with a known label, in the order of `labels` and `probabilities`."""
    probabilities: Floats
    """Their out-of-sample class probabilities."""
    labels: Suspicion
    edges: Suspicion
    rows: Suspicion


def detect(
    graph: Graph, learner: Learner, trusted: Ints, probabilities: Floats | None = None
) -> Findings:
    """Score every known label, whatever its split, and every edge and feature row.

    The labels are scored by (N, C) `probabilities` or else by `learner`, and those of the
    `trusted` nodes are never flagged. Edges and rows are scored by Sieve.
    """
    graph = train_on_all_labels(graph)
    nodes = graph.labelled(Split.TRAIN)
    given = graph.labels[nodes]
    sieve = learner.as_sieve().fit(graph)
    if probabilities is not None:
        probabilities = probabilities[nodes]
    elif len(nodes) > 1:
        probabilities = learner.held_out(graph, sieve if isinstance(sieve, learner.model) else None)
    else:
        probabilities = np.full((len(nodes), graph.num_classes), 1 / max(graph.num_classes, 1))
    labels = score_labels(probabilities, given, np.isin(nodes, trusted))
    return Findings(nodes, probabilities, labels, *_score_edges_and_rows(sieve))


def score_labels(probabilities: Floats, given: Ints, trusted: Flags) -> Suspicion:
    """Rank the labels, and flag as many as are estimated to be wrong."""
    scores = _score(probabilities[np.arange(len(given)), given], probabilities.shape[1])
    flags, common = np.zeros(len(given), dtype=bool), np.bincount(given)[given] >= FEWEST_IN_CLASS
    learnable = len(np.unique(given[common])) > 1
    if learnable:
        wrong = round(label_noise_rate(probabilities[common], given[common]) * common.sum())
        disputed = np.flatnonzero(common & (probabilities.argmax(1) != given))
        flags[disputed[np.argsort(-scores[disputed], kind="stable")[:wrong]]] = True
    # Trusted labels leave the list only now, so that a review shortens it and does not refill it.
    scores[trusted], flags[trusted] = 0, False
    return Suspicion(scores, flags, share(flags) if learnable else None)


def label_noise_rate(probabilities: Floats, given: Ints) -> float:
    """How often the label differs in the more confident half of each predicted class.

    There the model seldom errs, so what remains is the labels' own error.
    """
    predicted, confidence = probabilities.argmax(1), probabilities.max(1)
    sure = np.zeros(len(given), dtype=bool)
    for label in np.unique(predicted):
        members = predicted == label
        sure[members] = confidence[members] >= np.median(confidence[members])
    return float((predicted != given)[sure].mean())


@torch.no_grad()
def _score_edges_and_rows(sieve: Model) -> list[Suspicion]:
    edges = sieve.edge_scores()
    trusts = edges.scores["trust"] if edges else torch.ones(0), sieve.node_scores()["row_trust"]
    scores = [_score(trust.cpu().double().numpy(), outcomes=2) for trust in trusts]
    return [Suspicion(each, each > 0.5, share(each > 0.5)) for each in scores]


def _score(probability: Floats, outcomes: int) -> Floats:
    """s / (s + log outcomes), for the surprise s = -log probability. A blind guess scores 0.5.

    Unlike 1 - probability, it does not round to 1 for the most suspect.
    """
    surprise = np.abs(np.log(probability.clip(1e-300, 1)))
    scores: Floats = surprise / (surprise + np.log(max(outcomes, 2)))
    return scores
