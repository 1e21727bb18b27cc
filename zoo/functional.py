"""Dense operations whose stock CPU kernels would dominate an epoch."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import nll_loss

from noisygraph.zoo.features import BlockMatrix, Features, PackedMatrix
from noisygraph.zoo.sparse import SparseMatrix

M = TypeVar("M", Tensor, SparseMatrix, Features)

_FEW_CLASSES = 16
_CACHED_ENTRIES, _LARGEST_BLOCK = 1 << 17, 1 << 26


def dropout(x: M, rate: float, training: bool = True) -> M:
    """Inverted dropout, of a tensor or of the stored entries of the features.

    Args:
        x: A tensor, or a model's `graph.x`, which stays sparse if it is.
        rate: The probability that an entry is set to 0.
        training: If false, `x` is returned as it is.

    Returns:
        A matrix like `x`, whose other entries are divided by 1 − `rate`.

    Example:
        >>> import torch
        >>> ng.dropout(torch.ones(1000), 0.5).unique()
        tensor([0., 2.])
    """
    if not training or rate == 0:
        return x
    if isinstance(x, SparseMatrix):
        return x.with_values(dropout(x.values, rate))
    if isinstance(x, BlockMatrix):
        return BlockMatrix(dropout(x.sparse, rate), dropout(x.dense, rate), x.means)
    if isinstance(x, PackedMatrix):
        return replace(x.unpacked, sparse=_thinned(x.unpacked.sparse, rate))
    if not x.is_cpu:
        return torch.dropout(x, rate, train=True)
    return drop_by(x, random_bits(x.shape), rate)


def _thinned(x: SparseMatrix, rate: float) -> SparseMatrix:
    """Dropout that removes the dropped entries, which pays where the rows are long."""
    if not x.values.is_cpu:
        return dropout(x, rate)
    is_kept = random_bits(x.values.shape).numpy() >= lowest_kept(rate)
    kept = torch.from_numpy(np.flatnonzero(is_kept))
    return SparseMatrix(x.pattern.select(kept), x.values.index_select(0, kept).div_(1 - rate))


def random_bits(shape: Sequence[int]) -> Tensor:
    """Uniform int16 values, on the CPU. Four to a draw are ten times as fast as Bernoulli draws."""
    count = math.prod(shape)
    words = torch.empty((count + 3) // 4, dtype=torch.int64).random_(-(1 << 63), None)
    return words.view(torch.int16)[:count].view(shape)


def lowest_kept(rate: float) -> int:
    """The smallest of the `random_bits` that dropout at this rate keeps."""
    return round(rate * 65536) - 32768


def drop_by(x: Tensor, bits: Tensor, rate: float) -> Tensor:
    """Dropout, with the draws given: one of the `random_bits` for each entry."""
    lowest, gain = lowest_kept(rate), 1 / (1 - rate)
    if x.requires_grad or x.numel() <= _CACHED_ENTRIES:
        return x * bits.to(x.dtype).ge_(lowest).mul_(gain)
    dropped = x.new_empty(x.shape)
    chunks = (each.reshape(-1).split(_CACHED_ENTRIES) for each in (dropped, bits, x))
    for out, draws, values in zip(*chunks, strict=True):  # Each stays in the cache for all passes.
        out.copy_(draws).ge_(lowest).mul_(gain).mul_(values)
    return dropped


def block_rows(x: Tensor, entries_per_row: int) -> int:
    """How many rows of `x` to work on at once, so that several passes find them in the cache."""
    entries = _CACHED_ENTRIES if x.is_cpu and not x.requires_grad else _LARGEST_BLOCK
    return max(1, entries // entries_per_row)


def log_softmax(logits: Tensor) -> Tensor:
    """Over the classes of (N, C) logits. Short rows are faster as columns."""
    if logits.shape[1] >= _FEW_CLASSES:
        return logits.log_softmax(1)
    return logits.T.log_softmax(0).T


def softmax(logits: Tensor) -> Tensor:
    """Over the classes of (..., C) logits. The result need not be contiguous."""
    if logits.shape[-1] >= _FEW_CLASSES:
        return logits.softmax(-1)
    return logits.movedim(-1, 0).softmax(0).movedim(0, -1)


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
    return nll_loss(log_softmax(logits), labels) if len(labels) else logits.sum()
