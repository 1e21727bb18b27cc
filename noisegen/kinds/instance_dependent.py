"""Label noise that falls on the ambiguous nodes, and gives them a plausible wrong class.

Kim, Kang, Kim, Ok and Yu, "Delving into Instance-Dependent Label Noise in Graph Data" (BeGIN),
KDD 2025. Each noise defines a distribution q_i over the classes. Nodes are drawn without
replacement with weights 1 − q_i(y_i), and each gets a class drawn from q_i without y_i.

Departures: as for all label noise here, the rate is met among the training labels and among
the validation labels, to the nearest node. The authors draw among all nodes and round down.
"""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from pydantic import PositiveInt
from scipy.special import logsumexp

from noisygraph.noisegen.noise import Noise
from noisygraph.noisegen.noisy import Noisy
from noisygraph.noisegen.steps.labels import LabelSettings, relabel, require_labels
from noisygraph.snapshots.arrays import Floats, Ints, incidence
from noisygraph.snapshots.graph import Graph, Split
from noisygraph.snapshots.statistics import degrees
from noisygraph.snapshots.support.errors import InputError

_TEMPERATURE = 0.01
_RESTART = 0.9
_FOLDS = 3


class ConfidenceSettings(LabelSettings):
    epochs: PositiveInt = 100
    """The epochs that each GraphSAGE network trains for."""
    device: str = "cpu"
    """Where the networks train: cpu, cuda or auto."""


def labels_feature(noisy: Noisy, rng: np.random.Generator, settings: LabelSettings) -> Noisy:
    """Move labels to the classes that the nodes' features resemble.

    q_i = softmax_c(cos(x_i, μ_c) / 0.01), where μ_c is the sum of the features of class c.

    Departures: μ_c is not divided by the sum of its entries, which only flips its sign on
    some signed features.
    """
    if not noisy.clean.feature_blocks.row_counts().any():
        raise InputError("The graph has no features. Choose another `noise`.")
    return _mislabel(noisy, rng, feature_logits, "feature-labels", settings)


def labels_topology(noisy: Noisy, rng: np.random.Generator, settings: LabelSettings) -> Noisy:
    """Move labels to the classes of nearby nodes.

    q_i = softmax_c(Σ_{j≠i} S_ij·[y_j = c] / 0.01), where S is personalised PageRank with a
    restart probability of 0.9 on the row-normalised A + I. No isolated node is chosen.

    Departures: S holds the walks of up to two steps, which carry 99.9% of its mass. The authors
    compute all of the N x N matrix, and then keep its 64N largest entries.
    """
    linked = np.flatnonzero(degrees(noisy.clean))
    return _mislabel(noisy, rng, topology_logits, "topology-labels", settings, linked)


def labels_confidence(
    noisy: Noisy, rng: np.random.Generator, settings: ConfidenceSettings
) -> Noisy:
    """Move labels to the classes that a trained GraphSAGE confuses them with.

    q_i is the network's predicted distribution.

    Departures: the authors ship stored predictions. Here three networks each learn two thirds of
    the true training labels, and a node's q_i comes from a network that did not see its label.
    """

    def held_out_logits(clean: Graph, nodes: Ints) -> Floats:
        from noisygraph.noisegen.networks import sage_logits

        folds = np.empty(len(nodes), dtype=np.int64)
        is_train = clean.split[nodes] == Split.TRAIN
        for part in (is_train, ~is_train):
            folds[part] = rng.permutation(np.count_nonzero(part)) % _FOLDS
        logits = np.empty((len(nodes), clean.num_classes))
        for fold in range(_FOLDS):
            held = folds == fold
            taught = nodes[is_train & ~held]
            predicted = sage_logits(clean, taught, rng, settings.device, settings.epochs)
            logits[held] = predicted[nodes[held]]
        return logits

    return _mislabel(noisy, rng, held_out_logits, "confidence-labels", settings)


def feature_logits(clean: Graph, nodes: Ints) -> Floats:
    """(nodes, C) log q of the feature noise, up to a constant in each row."""
    members, blocks = _one_hot(clean).T, clean.feature_blocks
    centroids = np.hstack([(members @ blocks.sparse).toarray(), members @ blocks.dense])
    rows = blocks.take(nodes).astype(np.float64)
    products = rows @ centroids.T
    lengths = np.outer(sp.linalg.norm(rows, axis=1), np.linalg.norm(centroids, axis=1))
    logits: Floats = products / lengths.clip(min=1e-300) / _TEMPERATURE
    return logits


def topology_logits(clean: Graph, nodes: Ints) -> Floats:
    """(nodes, C) log q of the topology noise, up to a constant in each row."""
    looped = clean.adjacency.astype(np.float64) + sp.eye_array(clean.num_nodes)
    step = sp.csr_array(sp.diags_array((1 - _RESTART) / looped.sum(axis=1)) @ looped)
    one_step = step @ _one_hot(clean)
    mass = (one_step[nodes] + step[nodes] @ one_step).toarray()
    returning = step.diagonal() + step.multiply(step.T).sum(axis=1)
    mass[np.arange(len(nodes)), clean.labels[nodes]] -= returning[nodes]
    logits: Floats = _RESTART * mass / _TEMPERATURE
    return logits


def _one_hot(graph: Graph) -> "sp.csr_array[np.float64, tuple[int, int]]":
    known = graph.labelled(*Split)
    shape = graph.num_nodes, graph.num_classes
    return incidence(known, graph.labels[known], shape).astype(np.float64)


def _mislabel(
    noisy: Noisy,
    rng: np.random.Generator,
    logits_of: Callable[[Graph, Ints], Floats],
    cause: str,
    settings: LabelSettings,
    eligible: Ints | None = None,
) -> Noisy:
    """Draw in logarithms, by Gumbel top-k: at this temperature 1 − q_i(y_i) can round to 0."""
    if settings.rate == 0:
        return noisy
    clean = noisy.snapshot.clean_graph
    require_labels(clean)
    nodes = clean.labelled(Split.TRAIN, Split.VAL)
    logits = logits_of(clean, nodes)
    wrong = np.where(clean.labels[nodes, None] == np.arange(clean.num_classes), -np.inf, logits)
    log_weights = logsumexp(wrong, axis=1) - logsumexp(logits, axis=1)
    order = np.argsort(-(log_weights + rng.gumbel(size=len(nodes))), kind="stable")
    classes = (wrong + rng.gumbel(size=wrong.shape)).argmax(axis=1)
    if eligible is not None:
        order = order[np.isin(nodes[order], eligible)]
    parts = clean.split[nodes]
    counts = {
        part: round(settings.rate * np.sum(parts == part)) for part in (Split.TRAIN, Split.VAL)
    }
    chosen = np.concatenate([order[parts[order] == part][:count] for part, count in counts.items()])
    if shortfall := sum(counts.values()) - len(chosen):
        noisy = noisy.note(shortfall=shortfall)
    return relabel(noisy, cause, nodes[chosen], classes[chosen], settings)


LABELS_FEATURE = Noise("labels-feature", labels_feature, LabelSettings)
LABELS_TOPOLOGY = Noise("labels-topology", labels_topology, LabelSettings)
LABELS_CONFIDENCE = Noise(
    "labels-confidence", labels_confidence, ConfidenceSettings, portable=False
)
