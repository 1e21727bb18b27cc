"""What passes between a model and those who score it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor


@dataclass(frozen=True)
class Prediction:
    """A model's output. A subclass can carry more from `forward` to `loss`.

    Example:
        >>> import torch
        >>> ng.Prediction(torch.zeros(1, 2)).logits.softmax(1)
        tensor([[0.5000, 0.5000]])
    """

    logits: Tensor
    """(N, C) Their softmax is the predicted distribution."""
    embedding: Tensor | None = None
    """(N, d) A link is scored by the cosine of its two ends."""


class Score(NamedTuple):
    """How a prediction does on the validation set."""

    value: float
    """Accuracy, or AUC for links."""
    loss: float


Validator = Callable[[Prediction], Score]


@dataclass(frozen=True)
class EdgeScores:
    """What a model learned about node pairs. NaN marks a score that a pair does not have."""

    source: Tensor
    target: Tensor
    scores: Mapping[str, Tensor]
