"""Weigh the views by how well they predict the hidden labels."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor, nn

from noisygraph.snapshots.arrays import Floats
from noisygraph.zoo.functional import softmax
from noisygraph.zoo.stacking.folds import FEW_LABELS, Folds, normalised

_MOST_FITTED = 8192
_MINOR_WEIGHT = 0.04
# The precisions of the Gaussian priors, on the logarithms of the weights.
_ON_WEIGHT, _ON_SCALE, _ON_SHARES, _ON_SLOPE, _ON_COMMON_SLOPE = 1, 0.25, 25, 100, 10
_EM_STEPS, _FEWEST_UNLABELLED, _DEVIATIONS = 100, 20, 6
_SOFTENING = 0.7

Views = Mapping[str, Tensor]
"""By name, (N, copies, C) evidence for each class, on about the scale of a log likelihood ratio."""


@dataclass(frozen=True, eq=False)
class Likelihood:
    """That of labels of which a share says nothing about its node."""

    folds: Folds
    weights: Tensor
    """(n,) How much each label counts."""
    least_noise: float

    def noise(self, parameter: Tensor) -> Tensor:
        """The share, from a free parameter. At 0 it is 5% above the least."""
        return self.least_noise + (1 - self.least_noise) * (parameter - 3).sigmoid()

    def losses(self, logits: Tensor, positions: Tensor, noise: Tensor | float) -> Tensor:
        """The weighted negative log likelihood of some labels, given (..., labels, C) logits."""
        folds = self.folds
        right = ((logits * folds.given[positions]).sum(-1) - logits.logsumexp(-1)).exp()
        by_chance = folds.shares[folds.targets[positions]]
        return -self.weights[positions] * ((1 - noise) * right + noise * by_chance + 1e-12).log()

    def temperature(self, logits: Tensor) -> Tensor:
        """The `calibrated` temperature for the (n, C) held-out logits. Few labels keep it mild."""
        positions = self.folds.hidden[:_MOST_FITTED]
        fitted, precisions = logits[positions], logits.new_tensor([1, 5])

        def loss(temperature: Tensor) -> Tensor:
            losses = self.losses(calibrated(fitted, temperature), positions, self.least_noise)
            return losses.sum() + (precisions * temperature.square()).sum()

        return _minimise(loss, [(2,)], logits.device, len(positions))[0]


def calibrated(logits: Tensor, temperature: Tensor) -> Tensor:
    """logits · exp(a + b · (confidence − ¾)). A vote is too sure at the top, and not below."""
    confidence = softmax(logits).amax(-1, keepdim=True)
    return logits * (temperature[0] + temperature[1] * (confidence - 0.75)).exp()


class Vote(nn.Module):
    """logits = Σ_v w_v(node) · view_v + (Σ_main w_v(node) + b) · log shares.

    A weight's logarithm is linear in the node's context, such as its degree. The shares go with
    the main views' weights, so that trusting those more or less changes no predicted class.
    """

    log_weights: Tensor
    slopes: Tensor
    is_main: Tensor
    bias: Tensor
    log_shares: Tensor
    centre: Tensor
    spread: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name in ("log_weights", "slopes", "is_main", "bias", "log_shares", "centre", "spread"):
            self.register_buffer(name, torch.zeros(0))

    def fit(
        self, views: Views, context: Tensor, likelihood: Likelihood, main: Mapping[str, float]
    ) -> None:
        """Start from the `main` views' weights. The others must earn theirs on the labels."""
        folds, device = likelihood.folds, context.device
        chosen, self.log_shares = folds.hidden[:_MOST_FITTED], folds.shares.log()
        self.centre = context[folds.nodes].mean(0)
        self.spread = context[folds.nodes].std(0, correction=0) + 0.1
        around = self._standardised(context[folds.nodes[chosen]])
        evidence = torch.stack([folds.held_out(view, chosen) for view in views.values()], 1)
        minor = _MINOR_WEIGHT * min(len(folds.nodes) / FEW_LABELS, 1)
        start = torch.tensor([main.get(name, minor) for name in views], device=device).log()
        self.is_main = torch.tensor([name in main for name in views], device=device)

        def assign(free: _Free) -> None:
            self.log_weights = start + free.weights + free.scale
            self.slopes = free.slopes + free.common_slopes
            self.bias = free.shares

        def loss(*parameters: Tensor) -> Tensor:
            assign(free := _Free(*parameters))
            weights = torch.addmm(self.log_weights, around, self.slopes).exp()
            logits = (weights[:, :, None] * evidence).sum(1) + self._prior(weights)
            fit = likelihood.losses(logits, chosen, likelihood.noise(free.noise)).sum()
            precisions = _ON_WEIGHT, _ON_SCALE, _ON_SHARES, _ON_SLOPE, _ON_COMMON_SLOPE, 0.1
            priors = [k * each.square().sum() for k, each in zip(precisions, free, strict=True)]
            return fit + torch.stack(priors).sum() / 2

        kinds = context.shape[1]
        shapes = [(len(views),), (), (), (kinds, len(views)), (kinds, 1), ()]
        assign(_Free(*_minimise(loss, shapes, device, len(chosen))))

    def forward(self, views: Views, context: Tensor) -> Tensor:
        """(N, copies, C) logits, from the views in the order of the fit."""
        weights = torch.addmm(self.log_weights, self._standardised(context), self.slopes).exp()
        logits = self._prior(weights)[:, None].expand_as(next(iter(views.values()))).clone()
        for weight, view in zip(weights.T, views.values(), strict=True):
            logits.addcmul_(weight[:, None, None], view)
        return logits

    def _prior(self, weights: Tensor) -> Tensor:
        return ((weights * self.is_main).sum(1, keepdim=True) + self.bias) * self.log_shares

    def _standardised(self, context: Tensor) -> Tensor:
        return ((context - self.centre) / self.spread).clamp(-3, 3)


class _Free(NamedTuple):
    weights: Tensor
    scale: Tensor
    shares: Tensor
    slopes: Tensor
    common_slopes: Tensor
    noise: Tensor


def graph_shares(logits: Tensor, folds: Folds) -> Tensor:
    """(C,) The classes' shares of the unlabelled nodes, by EM (Saerens et al., 2002).

    They stay those of the labels unless a χ² test finds the two sets of nodes predicted otherwise.
    """
    is_unlabelled = torch.ones_like(logits[:, 0, 0], dtype=torch.bool)
    # The same copies predict both sets, so that only the nodes can differ.
    others = softmax(logits[is_unlabelled.index_fill(0, folds.nodes, False), :-1])
    labelled = softmax(folds.held_out(logits, folds.hidden))
    if min(len(others), len(labelled)) < _FEWEST_UNLABELLED:
        return folds.shares
    others, count = others.flatten(0, 1), len(others)
    variances = (others.var(0) + 1e-4) * (1 / len(labelled) + 1 / count)
    statistic = float(((others.mean(0) - labelled.mean(0)).square() / variances).sum())
    critical = len(variances) + _DEVIATIONS * (2 * len(variances)) ** 0.5
    if statistic <= critical:
        return folds.shares
    if folds.are_few:  # They miss parts of a large class, whose nodes then go too surely elsewhere.
        others, labelled = normalised(others**_SOFTENING), normalised(labelled**_SOFTENING)
    shares, ratios = folds.shares, others / labelled.mean(0).clamp_min(1e-9)
    for _ in range(_EM_STEPS):
        shares = normalised(ratios * shares + 1e-30).mean(0)
    return normalised(shares + 1 / count).lerp(folds.shares, (critical / statistic) ** 2)


def _minimise(
    loss: Callable[..., Tensor], shapes: list[tuple[int, ...]], device: torch.device, labels: int
) -> list[Tensor]:
    """The minimum of a sum over `labels`, by L-BFGS from zeros of these shapes."""
    sizes, scale = [int(np.prod(shape)) for shape in shapes], 1 / max(labels, 1)

    def unpacked(flat: Tensor) -> list[Tensor]:
        return [part.view(shape) for part, shape in zip(flat.split(sizes), shapes, strict=True)]

    @torch.enable_grad()
    def with_gradient(values: Floats) -> tuple[float, Floats]:
        flat = torch.tensor(values, dtype=torch.float32, device=device, requires_grad=True)
        mean = loss(*unpacked(flat)) * scale
        return mean.item(), torch.autograd.grad(mean, flat)[0].cpu().double().numpy()

    start = np.zeros(sum(sizes))
    best = minimize(
        with_gradient,
        start,
        jac=True,
        method="L-BFGS-B",
        bounds=[(-8, 8)] * len(start),
        options={"maxiter": 40, "ftol": 1e-6},
    )
    return unpacked(torch.tensor(best.x, dtype=torch.float32, device=device))
