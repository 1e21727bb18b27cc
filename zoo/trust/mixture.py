"""Observed things are a mixture of real ones and ones that look like random negatives."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

_NEWTON_STEPS = 8
_MOST_FITTED = 50_000
_LARGEST_SCORE = 15.0
_LARGEST_SHARE = 0.95
_BENEFIT_OF_THE_DOUBT = 0.1


class Mixture(NamedTuple):
    trust: Tensor
    """The chance that each observed thing is real."""
    noise_share: float
    negative_scores: Tensor
    """The log density ratio at each negative."""


def contrast(observed: Tensor, negatives: Tensor) -> tuple[Tensor, Tensor]:
    """The log density ratio of observed rows to negatives, at both, by logistic regression."""
    real, fake = (rows[:: len(rows) // _MOST_FITTED + 1] for rows in (observed, negatives))
    evidence = torch.cat([real, fake])
    centre, spread = evidence.mean(0), evidence.std(0, correction=0) + 1e-6
    evidence = pad((evidence - centre) / spread, (0, 1), value=1)
    is_observed = (torch.arange(len(evidence), device=evidence.device) < len(real)).float()
    weights, ridge = evidence.new_zeros(len(centre) + 1), torch.eye(len(centre) + 1).to(evidence)
    for _ in range(_NEWTON_STEPS):
        p = (evidence @ weights).sigmoid()
        curvature = (evidence.T * (p * (1 - p))) @ evidence + ridge
        weights -= torch.linalg.solve(curvature, evidence.T @ (p - is_observed) + weights)
    slopes, offset = weights[:-1] / spread, weights[-1] + math.log(len(fake) / len(real))
    first, second = (
        ((rows - centre) @ slopes + offset).clamp(-_LARGEST_SCORE, _LARGEST_SCORE)
        for rows in (observed, negatives)
    )
    return first, second


def noise_share(observed: Tensor, negatives: Tensor) -> float:
    """Half of the noise scores below the negatives' median, and hardly anything real does."""
    return min(2 * float((observed < negatives.median()).float().mean()), _LARGEST_SHARE)


def chance_of_real(scores: Tensor, share: float) -> Tensor:
    """1 − share / density ratio, softened so that nothing is ruled out by a misfit alone."""
    ratio = scores.exp()
    real = (ratio - share).clamp_min(0) + _BENEFIT_OF_THE_DOUBT * ratio
    return real / (real + share)


def unmix(observed: Tensor, negatives: Tensor) -> Mixture:
    """Each observed row's chance of being real, from (count, kinds) evidence on both sides."""
    if len(observed) == 0 or len(negatives) == 0:
        return Mixture(observed.new_ones(len(observed)), 0.0, negatives.new_zeros(len(negatives)))
    scores, negative_scores = contrast(observed, negatives)
    share = noise_share(scores, negative_scores)
    return Mixture(chance_of_real(scores, share), share, negative_scores)
