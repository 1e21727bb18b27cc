"""Exact sums over all pairs of nodes, a block of rows at a time, in memory linear in N."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function
from torch.autograd.function import once_differentiable

from noisygraph.zoo.functional import unit_rows
from noisygraph.zoo.sparse import Matrix, SparseMatrix

_BLOCK_ROWS = 128


def row_blocks(size: int, rows: int = _BLOCK_ROWS) -> list[slice]:
    """Slices that cover `size` rows."""
    return [slice(start, min(start + rows, size)) for start in range(0, size, rows)]


def transposed_rows(matrix: Matrix, block: slice) -> Tensor:
    """`matrix[block].T`, dense and differentiable."""
    if isinstance(matrix, Tensor):
        return matrix[block].T
    pattern, height = matrix.pattern, block.stop - block.start
    entries = slice(int(pattern.offsets[block.start]), int(pattern.offsets[block.stop]))
    positions = pattern.columns[entries].long() * height + (pattern.rows[entries] - block.start)
    dense = matrix.values.new_zeros(matrix.shape[1] * height)
    return dense.scatter_(0, positions, matrix.values[entries]).view(-1, height)


def sum_over_blocks(
    term: Callable[[Sequence[Matrix], slice], Tensor], inputs: Sequence[Matrix]
) -> Tensor:
    """Σ term(inputs, block) over the blocks of the inputs' rows, with gradients to the inputs.

    Each block is differentiated at once and then freed, so nothing is kept or computed twice.
    So only first-order gradients are there.
    """
    detached = [each.detach() for each in inputs]
    leaves = [_values(each).requires_grad_() for each in detached]
    total = leaves[0].new_zeros(())
    for block in row_blocks(inputs[0].shape[0]):
        part = term(detached, block)
        part.backward()
        total += part.detach()
    for source, leaf in zip(inputs, leaves, strict=True):
        if leaf.grad is not None:
            tangent = _values(source).flatten().dot(leaf.grad.flatten())
            total = total + (tangent - tangent.detach())
    return total


def contrastive_loss(first: Tensor, second: Tensor, temperature: float) -> Tensor:
    """The mean of −log softmax_j(cos(a_i, b_j)/τ) at j = i, and the same with a and b swapped.

    Cosines are bounded, so the exponentials need no shift for a temperature of 0.02 or more.
    """
    first, second = unit_rows(first) / temperature, unit_rows(second)
    row_sums, column_sums = _ExponentialSums.apply(first, second)  # type: ignore[no-untyped-call]
    loss: Tensor = ((row_sums.log() + column_sums.log()) / 2 - (first * second).sum(1)).mean()
    return loss


def _values(matrix: Matrix) -> Tensor:
    return matrix.values if isinstance(matrix, SparseMatrix) else matrix


def _exponentials(left: Tensor, right: Tensor) -> Tensor:
    return (left / math.log(2) @ right.T).exp2_()  # Twice as fast as exp.


class _ExponentialSums(Function):
    """The row and column sums of exp(left·rightᵀ)."""

    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(left, right)
        row_sums, column_sums = left.new_empty(len(left)), right.new_zeros(len(right))
        for block in row_blocks(len(left)):
            entries = _exponentials(left[block], right)
            row_sums[block] = entries.sum(1)
            column_sums += entries.sum(0)
        return row_sums, column_sums

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, by_row: Tensor, by_column: Tensor) -> tuple[Tensor, Tensor]:
        left, right = ctx.saved_tensors
        to_left, to_right = torch.empty_like(left), torch.zeros_like(right)
        for block in row_blocks(len(left)):
            weights = _exponentials(left[block], right).mul_(by_row[block, None] + by_column)
            to_left[block] = weights @ right
            to_right.addmm_(weights.T, left[block])
        return to_left, to_right
