"""Poisoning attacks on the edges, as used in the GSNN paper. They see training labels only."""

import hashlib
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from noisygraph.noisegen.noise import Noise
from noisygraph.noisegen.noisy import Noisy
from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Ints
from noisygraph.snapshots.graph import Split
from noisygraph.snapshots.support.settings import Settings, Share
from noisygraph.zoo.settings import Width


class AttackSettings(Settings):
    rate: Share = 0.05
    """The budget of flipped pairs, as a share of the clean graph's edges."""
    hidden: Width = 16
    """The width of the attacked network."""
    device: str = "cpu"
    """Where the attack runs: cpu, cuda or auto."""


class MetaSettings(AttackSettings):
    steps: PositiveInt = 100
    """The training steps that each flip's gradient passes through."""


class MinmaxSettings(AttackSettings):
    steps: PositiveInt = 200
    """The number of rounds between the network and the attacker."""
    step_size: PositiveFloat = 200.0
    """The attacker's first step size. It falls with the square root of the round."""
    self_training: bool = True
    """Attack all nodes, by their predicted classes, and not the training nodes alone."""


def meta_self(noisy: Noisy, rng: np.random.Generator, settings: MetaSettings) -> Noisy:
    """Metattack: flip the pairs that most raise the loss on self-labelled nodes after training."""
    return _meta(noisy, rng, settings, self_training=True)


def meta_train(noisy: Noisy, rng: np.random.Generator, settings: MetaSettings) -> Noisy:
    """Metattack: flip the pairs that most raise the loss on training nodes after training."""
    return _meta(noisy, rng, settings, self_training=False)


def minmax(noisy: Noisy, rng: np.random.Generator, settings: MinmaxSettings) -> Noisy:
    """The min-max attack: projected gradient ascent on the edges of a GCN that retrains."""
    from noisygraph.noisegen.attacks.minmax import minmax_flips

    attack = partial(minmax_flips, noisy.writable_graph(), rng=rng, **_passed_on(settings))
    return flip_within_budget(noisy, settings, "minmax-edges", attack)


def _meta(
    noisy: Noisy, rng: np.random.Generator, settings: MetaSettings, *, self_training: bool
) -> Noisy:
    from noisygraph.noisegen.attacks.meta import meta_flips

    options: dict[str, Any] = _passed_on(settings) | {"self_training": self_training}
    attack = partial(meta_flips, noisy.writable_graph(), rng=rng, **options)
    return flip_within_budget(
        noisy, settings, f"meta-{'self' if self_training else 'train'}-edges", attack
    )


def _passed_on(settings: AttackSettings) -> dict[str, Any]:
    return settings.model_dump(exclude={"rate"})


def flip_within_budget(
    noisy: Noisy, settings: AttackSettings, cause: str, attack: Callable[[int], Ints]
) -> Noisy:
    """Flip the pairs that `attack` picks within the budget, and note the split it was made for."""
    graph = noisy.graph
    budget = math.floor(round(settings.rate * noisy.clean.num_edges, 6))
    flips = attack(budget) if budget else graph.edges[:0]
    linked = pairs.contains(graph.edges, flips)
    return noisy.change(cause, add_edges=flips[~linked], remove_edges=flips[linked]).note(
        budget=budget,
        flips=len(flips),
        train_nodes=len(graph.labelled(Split.TRAIN)),
        split_sha256=hashlib.sha256(graph.split.astype(np.uint8).tobytes()).hexdigest(),
    )


META_SELF = Noise("meta-self", meta_self, MetaSettings, portable=False)
META_TRAIN = Noise("meta-train", meta_train, MetaSettings, portable=False)
MINMAX = Noise("minmax", minmax, MinmaxSettings, portable=False)
