"""Noise in features, edges or labels that causes no other: the PRINGLE paper's Appendix D.4."""

from typing import Literal

import numpy as np

from noisygraph.noisegen.noise import Noise
from noisygraph.noisegen.noisy import Noisy
from noisygraph.noisegen.steps.edges import add_random_edges, remove_random_edges
from noisygraph.noisegen.steps.features import FeatureSettings, corrupt_rows
from noisygraph.noisegen.steps.labels import LabelSettings, flip_labels
from noisygraph.noisegen.steps.sampling import choose_share
from noisygraph.snapshots.support.settings import Settings, Share


class EdgeSettings(Settings):
    rate: Share = 0.3
    """The number of edges, as a share of the clean graph's."""
    mode: Literal["add", "remove", "rewire"] = "add"
    """add, remove, or rewire, which removes that many edges and adds as many others."""


class SimultaneousSettings(LabelSettings, FeatureSettings):
    rate: Share = 0.3
    """The rate of each of the three noises."""
    labels: Literal["uniform", "pair"] = "uniform"
    """The kind of label noise: uniform or pair."""


def features(noisy: Noisy, rng: np.random.Generator, settings: FeatureSettings) -> Noisy:
    """Corrupt the features of random nodes."""
    nodes = choose_share(np.arange(noisy.graph.num_nodes), settings.rate, rng)
    return corrupt_rows(noisy, rng, nodes, settings, "random-features")


def edges(noisy: Noisy, rng: np.random.Generator, settings: EdgeSettings) -> Noisy:
    """Add, remove or rewire random edges."""
    removal_rng, addition_rng = rng.spawn(2)
    if settings.mode != "add":
        noisy = remove_random_edges(noisy, removal_rng, settings.rate)
    if settings.mode != "remove":
        noisy = add_random_edges(noisy, addition_rng, settings.rate)
    return noisy


def labels_uniform(noisy: Noisy, rng: np.random.Generator, settings: LabelSettings) -> Noisy:
    """Move random train and validation labels to any other class."""
    return flip_labels(noisy, rng, "uniform", settings)


def labels_pair(noisy: Noisy, rng: np.random.Generator, settings: LabelSettings) -> Noisy:
    """Move random train and validation labels to the next class."""
    return flip_labels(noisy, rng, "pair", settings)


def simultaneous(noisy: Noisy, rng: np.random.Generator, settings: SimultaneousSettings) -> Noisy:
    """Feature, edge and label noise at once, each independent of the others."""
    feature_rng, edge_rng, label_rng = rng.spawn(3)
    noisy = features(noisy, feature_rng, settings)
    noisy = add_random_edges(noisy, edge_rng, settings.rate)
    return flip_labels(noisy, label_rng, settings.labels, settings)


FEATURES = Noise("features", features, FeatureSettings)
EDGES = Noise("edges", edges, EdgeSettings)
LABELS_UNIFORM = Noise("labels-uniform", labels_uniform, LabelSettings)
LABELS_PAIR = Noise("labels-pair", labels_pair, LabelSettings)
SIMULTANEOUS = Noise("simultaneous", simultaneous, SimultaneousSettings)
