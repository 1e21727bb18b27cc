"""How suspect each label, edge and feature row is. It sees a graph, never its ground truth."""

from dataclasses import dataclass

import numpy as np

from noisygraph.classifying.cross_validation import Learner
from noisygraph.snapshots.arrays import Flags, Floats, Ints
from noisygraph.snapshots.graph import UNKNOWN, Graph, Split
from noisygraph.zoo.fitting import train_on_all_labels
from noisygraph.zoo.metrics import share
from noisygraph.zoo.model import Model
from noisygraph.zoo.models.sieve import Sieve

FEWEST_IN_CLASS = 5
_ALWAYS_FLAGGED_ODDS = 100


@dataclass(frozen=True, eq=False)
class Suspicion:
    """The scores and flags of the labels, the edges or the feature rows."""

    scores: Floats
    """From 0 to 1. Higher is more suspect."""
    flags: Flags
    rate: float | None
    """The estimated share that is wrong, which is the share flagged. None without evidence."""
    judged: bool = True
    """If not, every score is 0."""


@dataclass(frozen=True, eq=False)
class Findings:
    nodes: Ints
    """The nodes with a known label, in the order of `labels` and `probabilities`."""
    probabilities: Floats
    """Their out-of-sample class probabilities."""
    labels: Suspicion
    edges: Suspicion
    rows: Suspicion
    homophilous: bool
    """Whether linked nodes tend to share a class. If not, only the labels are judged."""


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
    by_sieve = probabilities is None and issubclass(learner.model, Sieve)
    sieve = (learner if by_sieve else learner.brief_sieve()).fit(graph)
    if probabilities is not None:
        probabilities = probabilities[nodes]
    elif len(nodes) > 1:
        probabilities = learner.held_out(graph, sieve if by_sieve else None)
    else:
        probabilities = np.full((len(nodes), graph.num_classes), 1 / max(graph.num_classes, 1))
    labels = score_labels(probabilities, given, np.isin(nodes, trusted))
    edges, rows = _edges_and_rows(sieve, graph)
    return Findings(nodes, probabilities, labels, edges, rows, bool(sieve.notes["homophilous"]))


def score_labels(probabilities: Floats, given: Ints, trusted: Flags) -> Suspicion:
    """Rank the labels, and flag as many as are estimated to be wrong, and any at long odds."""
    of_given = probabilities[np.arange(len(given)), given]
    scores = _score(of_given, probabilities.shape[1])
    flags, common = np.zeros(len(given), dtype=bool), np.bincount(given)[given] >= FEWEST_IN_CLASS
    learnable = len(np.unique(given[common])) > 1
    if learnable:
        wrong = round(label_noise_rate(probabilities[common], given[common]) * common.sum())
        disputed = np.flatnonzero(common & (probabilities.argmax(1) != given))
        flags[disputed[np.argsort(-scores[disputed], kind="stable")[:wrong]]] = True
        flags |= common & (probabilities.max(1) > _ALWAYS_FLAGGED_ODDS * of_given)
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


def weigh_by_labels(trust: Floats, ends: Ints) -> Floats:
    """Update each edge's trust by whether the (E, 2) labels of its ends agree, by Bayes' rule.

    The trust itself tells how often real edges agree, and how often wrong ones do.
    """
    known, agree = (ends != UNKNOWN).all(1), ends[:, 0] == ends[:, 1]
    real, wrong = ((w[known & agree].sum() + 1) / (w[known].sum() + 2) for w in (trust, 1 - trust))
    if real <= wrong:
        return trust
    weighed = trust * np.select([~known, agree], [1, real / wrong], (1 - real) / (1 - wrong))
    updated: Floats = weighed / (weighed + (1 - trust))
    return updated


def _edges_and_rows(sieve: Model, graph: Graph) -> tuple[Suspicion, Suspicion]:
    """Sieve trusts fully what it does not judge, which is no evidence of a clean graph."""
    assert isinstance(sieve, Sieve)
    settings, homophilous = sieve.settings, bool(sieve.notes["homophilous"])
    trusts = sieve.edge_scores().scores["trust"], sieve.node_scores()["row_trust"]
    edges, rows = (trust.cpu().double().numpy().clip(0, 1) for trust in trusts)
    edges = weigh_by_labels(edges, graph.labels[graph.edges])
    return (
        _score_trust(edges, homophilous and settings.judge_edges),
        _score_trust(rows, homophilous and settings.judge_rows and graph.num_features > 0),
    )


def _score_trust(trust: Floats, judged: bool) -> Suspicion:
    scores = _score(trust, outcomes=2)
    flags = scores > 0.5
    return Suspicion(scores, flags, share(flags) if judged else None, judged)


def _score(probability: Floats, outcomes: int) -> Floats:
    """s / (s + log outcomes), for the surprise s = -log probability. A blind guess scores 0.5.

    Unlike 1 - probability, it does not round to 1 for the most suspect.
    """
    surprise = np.abs(np.log(probability.clip(1e-300, 1)))
    scores: Floats = surprise / (surprise + np.log(max(outcomes, 2)))
    return scores
