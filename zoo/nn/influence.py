"""ICGNN's detector: a label is doubted if other classes' training nodes reach it strongly."""

from collections.abc import Callable

import torch
from torch import Tensor

from noisygraph.zoo.functional import unit_rows
from noisygraph.zoo.nn.propagation import personalised_pagerank
from noisygraph.zoo.sparse import Pattern, SparseMatrix

RESTART = 0.15
_NEIGHBOURS, _HOPS, _BLOCK_ROWS = 5, 40, 1024
_EM_STEPS, _SMALLEST_VARIANCE = 20, 1e-6


def contradiction(spread: Callable[[Tensor], Tensor], one_hot: Tensor) -> Tensor:
    """(L,) Σ_{c≠y_i} mean_{k: y_k = c} Π_ki, scaled to [0, 1]. `spread` multiplies by Πᵀ."""
    influence = spread(one_hot / one_hot.sum(0).clamp_min(1))
    conflict = (influence * (1 - one_hot)).sum(1)
    return (conflict - conflict.min()) / (conflict.max() - conflict.min()).clamp_min(1e-12)


def contradiction_among_similar(hidden: Tensor, one_hot: Tensor) -> Tensor:
    """The `contradiction` on the graph from each row of `hidden` to itself and its 5 nearest."""
    unit, size = unit_rows(hidden), len(hidden)
    k, nearest = min(_NEIGHBOURS + 1, size), []
    for start in range(0, size, _BLOCK_ROWS):
        cosines = unit[start : start + _BLOCK_ROWS] @ unit.T
        cosines.diagonal(start).fill_(2)
        nearest.append(cosines.topk(k, sorted=False).indices)
    rows = torch.arange(size, device=unit.device).repeat_interleave(k)
    pattern = Pattern.from_sorted(rows, torch.cat(nearest).flatten(), (size, size))
    walk = SparseMatrix(pattern, unit.new_full((len(pattern),), 1 / k)).T
    return contradiction(lambda start: personalised_pagerank(walk, start, _HOPS, RESTART), one_hot)


def chance_of_low(scores: Tensor, one_hot: Tensor) -> Tensor:
    """(L,) The posterior of the lower of two Gaussians, fitted to the scores of each class.

    EM starts from a split at the class's mean. A class whose scores are all equal gets 1.
    """
    values = scores[:, None]

    def class_means(shares: Tensor, of: Tensor) -> Tensor:
        return one_hot @ ((one_hot.T @ (shares * of)) / (one_hot.T @ shares).clamp_min(1e-12))

    high = (values > class_means(torch.ones_like(values), values) + 1e-6).to(values.dtype)
    shares = torch.cat([1 - high, high], 1)
    for _ in range(_EM_STEPS):
        means = class_means(shares, values)
        squares = (values - means).square()
        variances = class_means(shares, squares) + _SMALLEST_VARIANCE
        sizes = one_hot @ (one_hot.T @ shares)
        shares = (sizes.log() - (variances.log() + squares / variances) / 2).softmax(1)
    swapped = (means[:, 1] < means[:, 0]) & (sizes[:, 1] > 0)
    return torch.where(swapped, shares[:, 1], shares[:, 0])
