"""Suspicion of each label, edge and feature row. It sees a graph, never its ground truth."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor

from noisygraph.snapshots.arrays import Flags, Floats, Ints
from noisygraph.snapshots.graph import UNKNOWN, Graph
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.progress import track
from noisygraph.zoo.devices import seeded
from noisygraph.zoo.fitting import predict
from noisygraph.zoo.models.sieve import Sieve
from noisygraph.zoo.observed import Observed

FOLDS = 5
FEWEST_IN_CLASS = 5


@dataclass(frozen=True, eq=False)
class Suspicion:
    """The verdict on one kind of thing."""

    scores: Floats
    """From 0 to 1. Higher is more suspect."""
    flags: Flags
    rate: float | None
    """The estimated share that is wrong, or None where nothing supports an estimate."""


@dataclass(frozen=True, eq=False)
class Findings:
    nodes: Ints
    """The nodes with a known label, in the order of `labels` and `beliefs`."""
    beliefs: Floats
    """Their class probabilities, each from a fit that did not see that node's label."""
    labels: Suspicion
    edges: Suspicion
    rows: Suspicion


def judge(graph: Graph, seed: int, device: torch.device) -> Findings:
    """Fit Sieve without each fold of the known labels in turn, whatever their split."""
    if graph.num_features == 0:
        raise InputError("An audit needs features. Build the graph with a feature or text column.")
    observed = Observed(graph.features, graph.edges, max(graph.num_classes, 1), "nodes", device)
    nodes = np.flatnonzero(graph.labels != UNKNOWN)
    given = graph.labels[nodes]
    # The folds ignore the labels' values, or a label would help to choose the fit that scores it.
    folds = np.random.default_rng(seed).permutation(len(nodes)) % FOLDS
    beliefs, trusts = np.zeros((len(nodes), observed.num_classes)), []
    unlabelled = np.full(graph.num_nodes, UNKNOWN)
    with seeded(seed, device):
        blind = _untrained(observed, unlabelled, Sieve.Settings(rounds=1))
        ground = blind.groundwork()
    for fold in track(range(min(FOLDS, len(nodes))), "Cross-fitting"):
        held = folds == fold
        labels = graph.labels.copy()
        labels[nodes[held]] = UNKNOWN
        with seeded(seed, device), torch.enable_grad():
            model = _untrained(observed, labels, Sieve.Settings())
            model.sift(ground)
            model.fit_network(None)
        logits = predict(model, seed).logits.cpu().numpy()[nodes[held]]
        beliefs[held] = softmax(logits.astype(np.float64), axis=1)
        trusts.append((model.edge_trust, model.row_trust))

    learnable = np.bincount(given)[given] >= FEWEST_IN_CLASS
    if len(np.unique(given[learnable])) < 2:
        # Beliefs from so few labels would mislead, and Sieve's first round uses none.
        learnable[:] = False
        with seeded(seed, device), torch.enable_grad():
            blind.sift(ground)
        trusts = [(blind.edge_trust, blind.row_trust)]
    edge_scores, row_scores = (_distrust(list(each)) for each in zip(*trusts, strict=True))
    edges, rows = _suspicion(edge_scores), _suspicion(row_scores)
    return Findings(nodes, beliefs, _label_suspicion(beliefs, given, learnable), edges, rows)


def _untrained(observed: Observed, labels: Ints, settings: Sieve.Settings) -> Sieve:
    model = Sieve(settings)
    model.prepare(observed, torch.as_tensor(labels, device=observed.device))
    return model


def _distrust(trusts: list[Tensor]) -> Floats:
    return (1 - torch.stack(trusts).cpu().double().mean(0)).numpy()


def _suspicion(scores: Floats) -> Suspicion:
    return Suspicion(scores, scores > 0.5, float(scores.mean()) if len(scores) else None)


def _label_suspicion(beliefs: Floats, given: Ints, learnable: Flags) -> Suspicion:
    """Flag as many of the least believed labels as are estimated to be wrong."""
    scores = 1 - beliefs[np.arange(len(given)), given]
    flags = np.zeros(len(given), dtype=bool)
    if not learnable.any():
        return Suspicion(scores, flags, None)
    rate = label_noise_rate(beliefs[learnable], given[learnable])
    disputed = np.flatnonzero(learnable & (beliefs.argmax(1) != given))
    ranked = disputed[np.argsort(-scores[disputed], kind="stable")]
    flags[ranked[: round(rate * np.count_nonzero(learnable))]] = True
    return Suspicion(scores, flags, rate)


def label_noise_rate(beliefs: Floats, given: Ints) -> float:
    """How often the label differs in the surer half of each predicted class.

    There the model seldom errs, so what remains is the labels' own error.
    """
    predicted, certainty = beliefs.argmax(1), beliefs.max(1)
    sure = np.zeros(len(given), dtype=bool)
    for label in np.unique(predicted):
        members = predicted == label
        sure[members] = certainty[members] >= np.median(certainty[members])
    return float((predicted != given)[sure].mean())
