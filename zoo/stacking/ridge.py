"""Ridge regression on one-hot labels, for all folds and classes at once."""

import torch
from torch import Tensor, nn

from noisygraph.zoo.features import BlockMatrix
from noisygraph.zoo.sparse import Matrix
from noisygraph.zoo.stacking.folds import Folds
from noisygraph.zoo.trust.encoding import transposed_product

_STEPS = 16
_CONVERGED = 1e-9


class Ridge(nn.Module):
    """Scores each class by x·W + b, less its share of the labels."""

    weight: Tensor
    bias: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.weight, self.bias = nn.Buffer(torch.zeros(0)), nn.Buffer(torch.zeros(0))

    def fit(self, x: Matrix | BlockMatrix, folds: Folds, weights: Tensor, penalty: float) -> None:
        """Solve by conjugate gradients, which need only products with `x`.

        `x` holds the labelled nodes' rows, and `weights` is (n, copies).
        """
        roots, shares = weights.sqrt()[:, :, None], weights / weights.sum(0).clamp_min(1e-9)

        def centred(values: Tensor) -> Tensor:
            return roots * (values - (shares[:, :, None] * values).sum(0))

        def primal(dual: Tensor) -> Tensor:
            return transposed_product(x, (roots * dual).flatten(1))

        # The coefficients stay in the span of the rows, so each is held as one number a label.
        residual = centred(folds.given[:, None])
        dual, direction, image = (torch.zeros_like(residual) for _ in range(3))
        before, first = residual.new_ones(()), None
        for _ in range(_STEPS):
            gradient = centred((x @ primal(residual)).view_as(dual))
            error = (gradient * residual).sum(0).clamp_min(1e-20)
            direction.mul_(error / before).add_(residual)
            image.mul_(error / before).add_(gradient)
            change = image.add(direction, alpha=penalty)
            step, before = error / (image * change).sum(0).clamp_min(1e-12), error
            # With few columns it converges early, and further steps would blow up rounding errors.
            first = error if first is None else first
            step *= error > _CONVERGED * first
            dual.addcmul_(step, direction)
            residual.addcmul_(step, change, value=-1)
        self.weight = primal(dual).view(x.shape[1], *dual.shape[1:])
        self.bias = -(shares[:, :, None] * (x @ self.weight.flatten(1)).view_as(dual)).sum(0)

    def forward(self, x: Matrix | BlockMatrix) -> Tensor:
        """(N, copies, C)"""
        return (x @ self.weight.flatten(1)).view(x.shape[0], *self.bias.shape) + self.bias

    def keep_last_copy(self) -> None:
        if len(self.bias):
            self.weight, self.bias = self.weight[:, -1:].clone(), self.bias[-1:].clone()

    def add_inputs(self, count: int) -> None:
        """Append inputs whose weights are 0."""
        self.weight = torch.cat([self.weight, self.weight.new_zeros(count, *self.weight.shape[1:])])
