"""The min-max attack: Xu et al., "Topology Attack and Defense for Graph Neural Networks: An
Optimization Perspective", IJCAI 2019.

Each pair has a share s in [0, 1] by which it is flipped, and Σs is at most the budget. A GCN
takes a step down its training loss, s takes a projected step up, and at last s is rounded.
Every pair takes part, but only those with s > 0 are stored.

Departures: the authors' script attacks a fixed network, so the retraining follows DeepRobust's
version: the GCN steps down its loss on the training nodes. As in the authors' script, the attack
raises the loss on all nodes, with predicted classes where there is no training label; DeepRobust
attacks the training nodes only, which is `self_training=False`. Roundings are compared by that
loss, where the authors use test accuracy. A rounding that exceeds the budget is drawn again.
"""

import math

import numpy as np
import torch
from torch import Tensor

from noisygraph.noisegen.attacks.pair_gradient import PairGradient
from noisygraph.noisegen.attacks.propagation import Propagation
from noisygraph.noisegen.networks import fit_gcn, torch_seed
from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Flags, Floats, Ints
from noisygraph.snapshots.graph import Graph, Split
from noisygraph.snapshots.support.progress import track
from noisygraph.zoo.devices import seeded
from noisygraph.zoo.functional import cross_entropy
from noisygraph.zoo.optimizer import Adam

_LEARNING_RATE = 0.01
_ROUNDINGS = 20
_TOLERANCE = 1e-5


def minmax_flips(
    graph: Graph,
    budget: int,
    *,
    rng: np.random.Generator,
    self_training: bool,
    hidden: int,
    steps: int,
    step_size: float,
    device: str,
) -> Ints:
    """At most `budget` pairs to flip."""
    model = fit_gcn(graph, graph.labelled(Split.TRAIN), rng, device, hidden=hidden)
    optimizer, where = Adam(model.parameters(), _LEARNING_RATE), model.graph.device
    nodes, classes = model.labelled, model.targets
    if self_training:
        nodes = torch.arange(graph.num_nodes, device=where)
        classes = model.labels.where(model.labels >= 0, model.predict().logits.argmax(dim=1))

    def attack_loss(propagation: Propagation) -> Tensor:
        return cross_entropy(model.eval().network(model.x, propagation).logits[nodes], classes)

    # The edges stay first among the candidates, whether or not their share is 0.
    candidates = graph.edges
    shares: Floats = np.zeros(graph.num_edges)
    with seeded(torch_seed(rng), where), torch.enable_grad():
        for step in track(range(steps), "Min-max rounds"):
            propagation = flipped(graph, candidates, shares, where)
            optimizer.zero_grad()
            model.supervised_loss(model.train().network(model.x, propagation).logits).backward()
            optimizer.step()
            propagation.forget()
            gradient = propagation.gradient(attack_loss(propagation))
            size = step_size / math.sqrt(step + 1)
            candidates, shares = ascend(graph, candidates, shares, gradient, size, budget)

    roundings = [_round(shares, budget, rng) for _ in range(_ROUNDINGS)]
    with torch.no_grad():
        losses = [
            attack_loss(flipped(graph, candidates, chosen.astype(float), where)).item()
            for chosen in roundings
        ]
    return candidates[roundings[np.argmax(losses)]]


def flipped(graph: Graph, candidates: Ints, shares: Floats, device: torch.device) -> Propagation:
    """The propagation of A + (1 − 2A) ⊙ S."""
    weights = np.concatenate([1 - shares[: graph.num_edges], shares[graph.num_edges :]])
    return Propagation(candidates, weights, graph.num_nodes, device)


def ascend(
    graph: Graph, candidates: Ints, shares: Floats, gradient: PairGradient, size: float, budget: int
) -> tuple[Ints, Floats]:
    """One step of all pairs: s ← clip(s + size·∂loss/∂s − μ, 0, 1), with μ set by the budget.

    More candidates can only raise μ. So μ for the stored pairs is a floor below which no other
    pair needs to be looked at.
    """
    edges = graph.num_edges
    signs = np.where(np.arange(len(candidates)) < edges, -1, 1)
    values: Floats = shares + size * signs * gradient.at(candidates)
    shift = _shift(values, budget, 0.0)
    barred = pairs.union(candidates, graph.held_out_pairs)
    for found, slopes in gradient.above(lambda: shift / size):  # noqa: B023 (it must rise)
        free = ~pairs.contains(barred, found)
        candidates = np.concatenate([candidates, found[free]])
        values = np.concatenate([values, size * slopes[free]])
        shift = _shift(values, budget, shift)
        candidates, values = _without_idle(candidates, values, shift, edges)
    candidates, values = _without_idle(candidates, values, shift, edges)
    return candidates, (values - shift).clip(0, 1)


def _without_idle(
    candidates: Ints, values: Floats, shift: float, edges: int
) -> tuple[Ints, Floats]:
    kept = values > shift
    kept[:edges] = True
    return candidates[kept], values[kept]


def _shift(values: Floats, budget: int, low: float) -> float:
    """The least μ ≥ low with Σ clip(values − μ, 0, 1) ≤ budget, by bisection."""
    values = values[values > low]

    def fits(shift: float) -> bool:
        return bool((values - shift).clip(0, 1).sum() <= budget)

    if fits(low):
        return low
    high = float(values.max())
    for _ in range(math.ceil(math.log2((high - low) / _TOLERANCE))):
        middle = (low + high) / 2
        low, high = (low, middle) if fits(middle) else (middle, high)
    return high


def _round(shares: Floats, budget: int, rng: np.random.Generator) -> Flags:
    """A Bernoulli draw within the budget. Σs is within it, so at least half of all draws are."""
    while True:
        chosen = rng.random(len(shares)) < shares
        if chosen.sum() <= budget:
            return chosen
