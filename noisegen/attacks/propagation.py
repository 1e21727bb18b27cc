"""GCN propagation that can be differentiated with respect to pairs that are not edges."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from noisygraph.noisegen.attacks.pair_gradient import PairGradient
from noisygraph.snapshots.arrays import Floats, Ints
from noisygraph.zoo.sparse import SparseMatrix


class Propagation:
    """Â = D^-½ (A + I) D^-½, where A holds `weights` on the (M, 2) `pairs`.

    A loss depends on A through the degrees and through products Y = (A + I)V. Each product
    adds (∂loss/∂Y)·Vᵀ to the gradient, so keeping each V and Y gives the gradient in factors.
    """

    def __init__(self, pairs: Ints, weights: Floats, num_nodes: int, device: torch.device) -> None:
        nodes, (first, second) = np.arange(num_nodes), pairs.T
        entries = np.concatenate([second, nodes, first]), np.concatenate([first, nodes, second])
        values = np.concatenate([weights, np.ones(num_nodes), weights])
        looped = sp.csr_array((values, entries), shape=(num_nodes, num_nodes))
        self._looped = SparseMatrix.from_scipy(looped, device, symmetric=True)
        self._degrees = self._looped.row_sums().requires_grad_()
        self._sent: list[Tensor] = []
        self._received: list[Tensor] = []

    def __matmul__(self, dense: Tensor) -> Tensor:
        scale = self._degrees.rsqrt()[:, None]
        self._sent.append(scale * dense)
        self._received.append(self._looped @ self._sent[-1])
        return scale * self._received[-1]

    def forget(self) -> None:
        """Drop the products made so far."""
        self._sent, self._received = [], []

    def gradient(self, loss: Tensor) -> PairGradient:
        """The derivative of `loss` by each pair's weight, changed in both directions at once."""
        by_degree, *by_received = torch.autograd.grad(loss, [self._degrees, *self._received])
        factors = list(zip(by_received, map(Tensor.detach, self._sent), strict=True))
        return PairGradient(factors, by_degree)
