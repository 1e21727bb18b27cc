"""How well a linear output layer reconstructs the features, without an (N, F) array."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function
from torch.autograd.function import once_differentiable
from torch.nn.functional import softplus

from noisygraph.zoo.nn.layers import Linear
from noisygraph.zoo.sparse import Matrix

_BLOCK_ROWS, _BLOCK_COLUMNS = 4096, 256
_FACTORS_PER_LOG = 8


def feature_loss(x: Matrix, is_binary: bool, hidden: Tensor, output: Linear) -> Tensor:
    """The mean loss of `output(hidden)` against `x`: cross-entropy if binary, else squared."""
    # With the bias as one more row of the weights, the output is the product `left @ right.T`.
    left = torch.cat([hidden, hidden.new_ones(len(hidden), 1)], 1)
    bias = output.add_bias(torch.zeros_like(output.weight[0]))
    right = torch.cat([output.weight.T, bias[:, None]], 1)
    agreement = (left * (x @ right)).sum()
    total: Tensor
    if is_binary:
        total = _SoftplusSum.apply(left, right) - agreement  # type: ignore[no-untyped-call]
    else:
        own = ((left.T @ left) * (right.T @ right)).sum()
        total = own - 2 * agreement + (x if isinstance(x, Tensor) else x.values).square().sum()
    return total / (len(left) * len(right))


class _SoftplusSum(Function):
    """Σ softplus(left @ right.T). Each block gives its gradients while it is still in the cache."""

    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor) -> Tensor:
        total, one, block = left.new_zeros(()), left.new_ones(()), left.new_empty(0)
        # Stored by column, so that the long side is the one that BLAS vectorises.
        left_gradient, right_gradient = (side.new_zeros(side.T.shape).T for side in (left, right))
        scale = 16 if left.is_cuda else 1
        height, width = scale * _BLOCK_ROWS, scale * _BLOCK_COLUMNS
        for rows, row_gradient in zip(left.split(height), left_gradient.split(height), strict=True):
            negated = -rows
            for columns, gradient in zip(
                right.split(width), right_gradient.split(width), strict=True
            ):
                # softplus(x) = −log σ(−x), and its slope is 1 − σ(−x).
                torch.mm(negated, columns.T, out=block.resize_(len(rows), len(columns)))
                part = -_log_product(block.sigmoid_())
                total += part if part.isfinite() else softplus(rows @ columns.T).sum()
                slope = torch.sub(one, block, out=block)
                row_gradient.T.addmm_(columns.T, slope.T)
                gradient.T.addmm_(rows.T, slope)
        ctx.save_for_backward(left_gradient, right_gradient)
        return total

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        left_gradient, right_gradient = ctx.saved_tensors
        return gradient * left_gradient, gradient * right_gradient


def _log_product(block: Tensor) -> Tensor:
    """Σ log(block), with one logarithm for several entries. It is -inf if a product underflows."""
    whole = len(block) // _FACTORS_PER_LOG * _FACTORS_PER_LOG
    products = block[:whole].view(_FACTORS_PER_LOG, whole // _FACTORS_PER_LOG * block.shape[1])
    return products.prod(0).log_().sum() + block[whole:].log().sum()
