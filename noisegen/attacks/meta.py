"""Metattack: Zügner and Günnemann, "Adversarial Attacks on Graph Neural Networks via Meta
Learning", ICLR 2019.

For each flip, train the surrogate Â²XW₁W₂ by momentum descent from the same initial weights,
differentiate the attack loss through that training, and flip the pair with the best gradient.
No pair flips twice.

Departures: there is no test of the degree distribution, which the authors' demo leaves off too.
Features on which the surrogate's fixed step size would diverge or stall are rescaled for it.
"""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from noisygraph.noisegen.attacks.pair_gradient import PairGradient
from noisygraph.noisegen.attacks.propagation import Propagation
from noisygraph.noisegen.networks import LinearGCN, fit_gcn, predicted_classes, torch_seed
from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Floats, Ints
from noisygraph.snapshots.graph import Graph, Split
from noisygraph.snapshots.support.progress import track
from noisygraph.zoo.devices import choose_device, require_memory, seeded
from noisygraph.zoo.fitting import check_task
from noisygraph.zoo.functional import cross_entropy, softmax
from noisygraph.zoo.sparse import Matrix, as_matrix

_LEARNING_RATE, _MOMENTUM = 0.1, 0.9
# The surrogate trains well while the top eigenvalue of MᵀM/|L| lies here. Cora's is about 1.
_CURVATURE = 0.5, 4.0


@dataclass(frozen=True)
class Surrogate:
    """The linear GCN's data, and the nodes and classes whose loss the attacker raises."""

    x: Matrix
    train_nodes: Tensor
    train_labels: Tensor
    attacked_nodes: Tensor
    attacked_labels: Tensor
    steps: int
    scale: float = 1.0

    def train_rows(self, propagation: Propagation) -> Tensor:
        """M = (Â²X)[L], from the |L| columns of Â² that training depends on."""
        columns = torch.zeros(
            self.x.shape[0], len(self.train_nodes), device=self.train_nodes.device
        )
        columns[self.train_nodes, torch.arange(len(self.train_nodes))] = self.scale
        return (self.x.T @ (propagation @ (propagation @ columns))).T

    def meta_gradient(
        self, propagation: Propagation, first: Tensor, second: Tensor
    ) -> PairGradient:
        """The gradient of the attack loss after training from the weights W₁ and W₂."""
        weights = self._train(self.train_rows(propagation), first, second)
        logits = propagation @ (propagation @ (self.x @ (self.scale * weights)))
        return propagation.gradient(
            cross_entropy(logits[self.attacked_nodes], self.attacked_labels)
        )

    def _train(self, rows: Tensor, first: Tensor, second: Tensor) -> Tensor:
        """The product W₁W₂ after training.

        Every update of W₁ is Mᵀ times something, so W₁ = first − MᵀZ, and the loop runs on
        Z, which has one row for each training node and not one for each feature.
        """
        size, width = rows.shape
        gram = rows @ rows.T if size < 2 * width else None
        start, wanted = rows @ first, one_hot(self.train_labels, second.shape[1]).to(rows.dtype)
        step = _LEARNING_RATE / size
        z = z_velocity = torch.zeros_like(start)
        second_velocity = torch.zeros_like(second)
        for _ in range(self.steps):
            factors = (rows, rows.T @ z) if gram is None else (gram, z)
            hidden = start.addmm(*factors, alpha=-1)
            error = softmax(hidden @ second) - wanted
            z_velocity = z_velocity.addmm(error, second.T, beta=_MOMENTUM)
            second_velocity = second_velocity.addmm(hidden.T, error, beta=_MOMENTUM)
            z = z.add(z_velocity, alpha=step)
            second = second.sub(second_velocity, alpha=step)
        return (first - rows.T @ z) @ second


def meta_flips(
    graph: Graph,
    budget: int,
    *,
    rng: np.random.Generator,
    self_training: bool,
    hidden: int,
    steps: int,
    device: str,
) -> Ints:
    """The pairs to flip, in the order chosen: `budget` of them, unless none is left to flip."""
    where = choose_device(device)
    surrogate = _make_surrogate(graph, rng, self_training, hidden, steps, device)
    edges, flips = graph.edges, np.empty((0, 2), dtype=np.int64)
    with seeded(torch_seed(rng), where):
        first, second = (
            torch.nn.init.xavier_uniform_(torch.empty(shape, device=where))
            for shape in ((graph.num_features, hidden), (hidden, graph.num_classes))
        )
    with torch.enable_grad():
        for _ in track(range(budget), "Flipping pairs"):
            propagation = Propagation(edges, np.ones(len(edges)), graph.num_nodes, where)
            gradient = surrogate.meta_gradient(propagation, first, second)
            flip = best_flip(gradient, edges, pairs.union(flips, graph.held_out_pairs))
            if len(flip) == 0:
                break
            flips = np.concatenate([flips, flip])
            is_edge = pairs.contains(edges, flip).any()
            edges = pairs.difference(edges, flip) if is_edge else pairs.union(edges, flip)
    return flips


def best_flip(gradient: PairGradient, edges: Ints, barred: Ints) -> Ints:
    """The flip that gains most and isolates no node, as one row; no row if there is none."""
    best, best_gain = edges[:0], -math.inf

    def consider(candidates: Ints, gains: Floats) -> None:
        nonlocal best, best_gain
        if len(gains) and gains.max() > best_gain:
            best, best_gain = candidates[[gains.argmax()]], float(gains.max())

    degrees = np.bincount(edges.ravel())
    removable = pairs.difference(edges[(degrees[edges] > 1).all(axis=1)], barred)
    consider(removable, -gradient.at(removable))
    taken = pairs.union(edges, barred)
    for candidates, gains in gradient.above(lambda: best_gain):
        free = ~pairs.contains(taken, candidates)
        consider(candidates[free], gains[free])
    return best


def _make_surrogate(
    graph: Graph,
    rng: np.random.Generator,
    self_training: bool,
    hidden: int,
    steps: int,
    device: str,
) -> Surrogate:
    check_task(graph.replace(links=None), LinearGCN)
    where, train = choose_device(device), graph.labelled(Split.TRAIN)
    floats = len(train) * (24 * graph.num_nodes + 6 * graph.num_features)
    floats += steps * 4 * len(train) * (hidden + graph.num_classes)
    require_memory(4 * floats, where, "Metattack", "Use minmax, or fewer training nodes.")
    attacked, labels = train, graph.labels[train]
    if self_training and len(train) < graph.num_nodes:
        model = fit_gcn(graph, train, rng, device, LinearGCN, hidden=hidden, input_dropout=0.5)
        attacked = np.setdiff1d(np.arange(graph.num_nodes), train)
        labels = predicted_classes(model)[attacked]
    surrogate = Surrogate(
        x=as_matrix(graph.features, where),
        train_nodes=torch.as_tensor(train, device=where),
        train_labels=torch.as_tensor(graph.labels[train], device=where),
        attacked_nodes=torch.as_tensor(attacked, device=where),
        attacked_labels=torch.as_tensor(labels, device=where),
        steps=steps,
    )

    with torch.no_grad():
        propagation = Propagation(graph.edges, np.ones(graph.num_edges), graph.num_nodes, where)
        curvature = float(torch.linalg.matrix_norm(surrogate.train_rows(propagation), 2)) ** 2
    curvature /= len(train)
    scale = math.sqrt(np.clip(curvature, *_CURVATURE) / curvature) if curvature else 1.0
    return dataclasses.replace(surrogate, scale=scale)
