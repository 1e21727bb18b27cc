"""Trust in labels, and what a classifier's own beliefs can teach it."""

import torch
from torch import Tensor

_BALANCING_STEPS = 3
_RIDGE = 5


def label_trust(believed: Tensor, by_chance: Tensor, doubt: float) -> Tensor:
    """The chance that a label follows its node's belief, and not just the class shares."""
    follows = (1 - doubt) * believed + 1e-12
    return follows / (follows + doubt * by_chance)


def own_targets(beliefs: Tensor, shares: Tensor) -> Tensor:
    """(N, C) Beliefs sharpened, balanced to the class shares, and weighed by confidence.

    A row's weights sum to 1 on average.
    """
    targets = beliefs.square() + 1e-12
    for _ in range(_BALANCING_STEPS):
        targets /= targets.sum(1, keepdim=True)
        targets *= shares / targets.mean(0)
    targets /= targets.sum(1, keepdim=True)
    targets *= targets.amax(1, keepdim=True)
    return targets * (len(targets) / targets.sum())


def row_opinions(rows: Tensor, trust: Tensor, beliefs: Tensor, shares: Tensor) -> Tensor:
    """(N, C) What each row alone says of its class, by ridge regression, less the shares."""
    trusted, ridge = rows * trust[:, None], _RIDGE * torch.eye(rows.shape[1]).to(rows)
    fitted = torch.linalg.solve(trusted.T @ rows + ridge, trusted.T @ (beliefs - shares))
    opinions = (rows @ fitted + shares).clamp_min(0.01).square()
    centred: Tensor = opinions / opinions.sum(1, keepdim=True) - shares
    return 1.5 * centred
