"""The robust-max likelihood of Gaussian process classification (Hernández-Lobato et al., 2011).

The label is the class with the largest latent value, except with probability ε.
"""

import math
from functools import cache

import numpy as np
import torch
from torch import Tensor

_EPSILON = 1e-3
_QUADRATURE_POINTS = 20
# Keeps a product of distribution functions, and so its gradient, away from zero.
_CDF_MARGIN = 1e-4


def chance_of_largest(means: Tensor, variances: Tensor, classes: Tensor) -> Tensor:
    """(n,) Pr(h_c is the largest) for each row's class c, of independent (n, C) Gaussians h."""
    points, weights = _quadrature(means.device)
    chosen, widths = classes[:, None], (2 * variances).sqrt()
    values = means.gather(1, chosen) + widths.gather(1, chosen) * points
    below = torch.erf((values[:, None] - means[:, :, None]) / widths[:, :, None])
    below = 0.5 + (0.5 - _CDF_MARGIN) * below
    is_chosen = chosen == torch.arange(means.shape[1], device=means.device)
    return below.masked_fill(is_chosen[:, :, None], 1).log().sum(1).exp() @ weights


def expected_log_likelihood(means: Tensor, variances: Tensor, labels: Tensor) -> Tensor:
    """(n,) E[log p(y | h)]."""
    chance = chance_of_largest(means, variances, labels)
    return chance * math.log(1 - _EPSILON) + (1 - chance) * math.log(_slip(means.shape[1]))


def class_probabilities(means: Tensor, variances: Tensor) -> Tensor:
    """(n, C) E[p(y | h)]."""
    size, count = means.shape
    classes = torch.arange(count, device=means.device)[:, None].expand(count, size)
    chances = torch.stack([chance_of_largest(means, variances, each) for each in classes], 1)
    return chances * (1 - _EPSILON) + (1 - chances) * _slip(count)


def _slip(classes: int) -> float:
    return _EPSILON / max(classes - 1, 1)


@cache
def _quadrature(device: torch.device) -> tuple[Tensor, Tensor]:
    points, weights = torch.as_tensor(
        np.stack(np.polynomial.hermite.hermgauss(_QUADRATURE_POINTS)), device=device
    ).float()
    return points, weights / math.sqrt(math.pi)
