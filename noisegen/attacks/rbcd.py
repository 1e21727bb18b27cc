"""PR-BCD and GR-BCD: Geisler et al., "Robustness of Graph Neural Networks at Scale", NeurIPS 2021.

PyG's implementations choose the flips. This module gives them the model and the loss.

Departures: the authors' attacker knows the test labels, and ours only the victim's predicted
probabilities. Overturning a prediction that was wrong gains nothing, so the default loss is the
expected error under those probabilities. PR-BCD's relaxation is bent as the steps go by, so that
less is lost in rounding. On a weighted graph an addition is planned at the mean weight, and
`Noisy.change` draws its real weight afterwards.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from noisygraph.noisegen.networks import torch_seed
from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Flags, Floats, Ints
from noisygraph.snapshots.graph import Graph, Split
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.progress import progress_bar
from noisygraph.zoo import fitting
from noisygraph.zoo.devices import seeded
from noisygraph.zoo.model import Model

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "'torch_geometric.contrib' contains experimental code")
    from torch_geometric.contrib.nn import GRBCDAttack, PRBCDAttack

_RESAMPLING_SHARE = 0.8


class Relaxation(nn.Module):
    """A fitted model as PyG's attacks call it: log-probabilities, given partly flipped pairs.

    A pair that is flipped by the share p acts as if flipped by p − b·p(1 − p). The bend b rises
    from 0 to `bend` over `steps` gradient steps. Without it, the budget stays spread over many
    half-flipped pairs that stand in for each other. Whole flips are unaffected.
    """

    def __init__(
        self, model: Model, graph: Graph, bend: float, steps: int, on_step: Callable[[float], None]
    ) -> None:
        super().__init__()
        self._logits_on, self._graph = model.logits_on, graph
        self._bend, self._steps, self._on_step, self._step = bend, steps, on_step, 0

    def forward(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor) -> Tensor:
        kept = edge_index[0] < edge_index[1]
        if edge_weight.requires_grad:
            self._step += 1
            self._on_step(1)
        else:
            kept &= edge_weight > 0
        edges, shares = edge_index.T[kept].cpu().numpy(), edge_weight[kept]
        is_edge = pairs.contains(self._graph.edges, edges)
        bend = self._bend * min(self._step / self._steps, 1)
        signed_bend, full_weights = (
            torch.as_tensor(values, dtype=shares.dtype, device=shares.device)
            for values in (np.where(is_edge, bend, -bend), self._full_weights(edges, is_edge))
        )
        weights = (shares + signed_bend * shares * (1 - shares)) * full_weights
        return self._logits_on(edges, weights).log_softmax(dim=1)

    def _full_weights(self, edges: Ints, is_edge: Flags) -> Floats:
        """The weight of each pair when it is an edge. A held-out pair never becomes one."""
        graph, weights = self._graph, np.ones(len(edges))
        if graph.edge_weights is not None and graph.num_edges:
            weights[:] = graph.edge_weights.mean()
            weights[is_edge] = graph.weights_of(edges[is_edge])
        weights[pairs.contains(graph.held_out_pairs, edges)] = 0
        return weights


def has_edge_gradients(model: Model) -> bool:
    """Whether the model can be attacked directly. A user's module may ignore its `edge_weight`."""
    if not model.differentiable_in_edges:
        return False
    edges, device = model.graph.edges, model.graph.device
    with seeded(0, device), torch.enable_grad():
        weights = torch.ones(len(edges), device=device, requires_grad=True)
        # The first term keeps the loss differentiable whatever the model does.
        loss = 0 * weights.sum() + model.logits_on(edges, weights).square().sum()
        (gradient,) = torch.autograd.grad(loss, weights)
    return bool(gradient.any() and gradient.isfinite().all())


def expected_error(
    scores: Tensor, classes: Tensor, nodes: Tensor, *, probabilities: Tensor, temperature: float
) -> Tensor:
    """−mean_i Σ_c p_ic·tanh(m_ic / T), where m_ic is class c's lead over the best other class.

    As T falls, it tends to twice the error rate less 1, if the labels follow `probabilities`.
    """
    scores = scores[nodes]
    best, second = scores.topk(2, dim=1).values.split(1, dim=1)
    margins = scores - torch.where(scores == best, second, best)
    return -(probabilities[nodes] * (margins / temperature).tanh()).sum(dim=1).mean()


def rbcd_flips(
    graph: Graph,
    budget: int,
    *,
    model: Model,
    probabilities: Tensor,
    rng: np.random.Generator,
    greedy: bool,
    steps: int,
    block_size: int,
    loss: str,
    bend: float = 0.0,
    **options: Any,
) -> Ints:
    """At most `budget` pairs to flip, against `model` on the test nodes.

    `probabilities` are (N, C), and stand in for the labels. `options` go to PyG's PR-BCD.
    """
    num_pairs = graph.num_nodes * (graph.num_nodes - 1) // 2
    if 2 * budget > num_pairs:
        raise InputError(
            f"The attack cannot choose {budget:,} flips among {num_pairs:,} pairs. Lower `rate`."
        )
    # A block is drawn with replacement, so 8 draws a pair cover a small graph.
    block_size = min(max(block_size, 4 * budget), 8 * num_pairs)
    device, is_test = model.graph.device, graph.split == Split.TEST
    targets = is_test if is_test.any() else np.ones_like(is_test)
    nodes = torch.as_tensor(np.flatnonzero(targets), device=device)
    objective, metric = _objectives(loss, model, probabilities)
    resampling_steps = max(1, round(_RESAMPLING_SHARE * steps))
    if greedy:
        kind, steps = GRBCDAttack, min(steps, budget)
    else:
        kind = partial(PRBCDAttack, epochs_resampling=resampling_steps, metric=metric, **options)
    edge_index = torch.as_tensor(np.stack(graph.adjacency.tocoo().coords), dtype=torch.int64)
    no_features = torch.empty(graph.num_nodes, 0, device=device)  # The model holds its own.
    with (
        seeded(torch_seed(rng), device),
        torch.enable_grad(),
        progress_bar("Attacking", steps) as advance,
    ):
        relaxation = Relaxation(model, graph, bend, resampling_steps, advance)
        attacked, _ = kind(relaxation, block_size, steps, loss=objective, log=False).attack(
            no_features, edge_index, probabilities.argmax(dim=1), budget, nodes
        )
    # PyG's own list of flips holds a pair twice if the greedy attack flipped it back.
    edges = pairs.as_set(attacked.T.cpu().numpy())
    added = pairs.difference(pairs.difference(edges, graph.edges), graph.held_out_pairs)
    return pairs.union(added, pairs.difference(graph.edges, edges))


def _objectives(loss: str, model: Model, probabilities: Tensor) -> tuple[Any, Any]:
    """PyG's `loss`, and the `metric` by which PR-BCD picks its best step and its rounding."""
    if loss != "expected_error":
        return loss, None
    best, second = fitting.predict(model, seed=0).logits.topk(2, dim=1).values.T
    margin = max(float((best - second).median()), 1e-6)
    error = partial(expected_error, probabilities=probabilities)
    return partial(error, temperature=margin / 2), partial(error, temperature=margin / 100)
