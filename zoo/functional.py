"""Dense operations whose stock CPU kernels would dominate an epoch."""

from typing import TypeVar

import torch
from torch import Tensor

from noisygraph.zoo.features import BlockMatrix, Features
from noisygraph.zoo.sparse import SparseMatrix

M = TypeVar("M", Tensor, SparseMatrix, Features)

_FEW_CLASSES = 16


def dropout(x: M, rate: float, training: bool = True) -> M:
    """Inverted dropout, of a tensor or of the stored entries of the features."""
    if not training or rate == 0:
        return x
    if isinstance(x, SparseMatrix):
        return x.with_values(dropout(x.values, rate))
    if isinstance(x, BlockMatrix):
        return BlockMatrix(dropout(x.sparse, rate), dropout(x.dense, rate), x.means)
    if x.is_cuda:
        return torch.dropout(x, rate, train=True)
    # Sixteen random bits an entry, four to a draw, are ten times as fast as Bernoulli draws.
    words = torch.empty((x.numel() + 3) // 4, dtype=torch.int64).random_(-(1 << 63), None)
    uniform = words.view(torch.int16)[: x.numel()].view(x.shape).to(x.dtype)
    return x * uniform.ge_(round(rate * 65536) - 32768).mul_(1 / (1 - rate))


def log_softmax(logits: Tensor) -> Tensor:
    """Over the classes of (N, C) logits. Short rows are faster as columns."""
    if logits.shape[1] >= _FEW_CLASSES:
        return logits.log_softmax(1)
    return logits.T.log_softmax(0).T


def softmax(logits: Tensor) -> Tensor:
    """Over the classes of (N, C) logits."""
    if logits.shape[1] >= _FEW_CLASSES:
        return logits.softmax(1)
    return logits.T.softmax(0).T


def gumbel_softmax(logits: Tensor, hard: bool = False) -> Tensor:
    """A relaxed sample at temperature 1; with `hard`, one-hot with straight-through gradients."""
    noisy = logits - torch.rand_like(logits).clamp_min_(1e-20).log_().neg_().log_()
    soft = softmax(noisy)
    if not hard:
        return soft
    one_hot = torch.zeros_like(soft).scatter_(1, noisy.argmax(1, keepdim=True), 1.0)
    return one_hot + (soft - soft.detach())


def unit_rows(x: Tensor) -> Tensor:
    """Rows scaled to length 1. A zero row stays zero."""
    return x * ((x * x).sum(-1, keepdim=True) + 1e-20).rsqrt()


def mean(values: Tensor) -> Tensor:
    """The mean, or 0 for no values."""
    return values.sum() / max(values.numel(), 1)


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """Mean cross-entropy against class numbers, or 0 for no rows."""
    return torch.nn.functional.cross_entropy(logits, labels) if len(labels) else logits.sum()
