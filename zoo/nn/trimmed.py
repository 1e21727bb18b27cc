"""Training a two-layer GCN on only the rows that reach its loss and its validation."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from noisygraph.snapshots.arrays import Ints
from noisygraph.zoo.features import Features
from noisygraph.zoo.functional import dropout, lowest_kept, random_bits
from noisygraph.zoo.nn.layers import TwoLayerGCN
from noisygraph.zoo.prediction import Prediction
from noisygraph.zoo.sparse import SparseMatrix


class Hidden(NamedTuple):
    """The first layer's output, for two sets of nodes."""

    near: Tensor
    """The training nodes and their neighbours."""
    rest: Tensor
    """The other validation nodes and their neighbours. It has no gradient."""


class TrimmedGCN:
    """Gives the logits that `network(x, adjacency)` has at the training and validation nodes.

    It draws the same dropout masks, so a fit differs from the whole network's only by rounding.
    """

    def __init__(
        self,
        network: TwoLayerGCN,
        x: Features,
        adjacency: SparseMatrix,
        training: Tensor,
        validation: Ints,
    ) -> None:
        whole, device = adjacency.to_scipy(), training.device
        to_training, to_validation = whole[training.cpu().numpy()], whole[validation]
        is_near, is_needed = (
            np.bincount(rows.indices, minlength=x.shape[0]) > 0
            for rows in (to_training, to_validation)
        )
        parts = near, _ = np.flatnonzero(is_near), np.flatnonzero(is_needed & ~is_near)
        self.network, self.x = network, x
        self.near, self.validation = (torch.as_tensor(n, device=device) for n in (near, validation))
        self.first = [SparseMatrix.from_scipy(whole[part], device) for part in parts]
        self.propagated = [each @ x for each in self.first] if isinstance(x, Tensor) else None
        self.to_training = SparseMatrix.from_scipy(to_training[:, near], device)
        self.to_validation = [SparseMatrix.from_scipy(to_validation[:, p], device) for p in parts]
        self.logits = torch.zeros(x.shape[0], network.second.linear.weight.shape[1], device=device)

    def hidden(self) -> Hidden:
        """The first layer. It serves a validation pass and the next training pass."""
        linear = self.network.first.linear
        projected = None if self.propagated else linear(self.x, bias=False)

        def part(number: int) -> Tensor:
            if self.propagated:
                return linear(self.propagated[number]).relu_()
            assert projected is not None and linear.bias is not None
            return (self.first[number] @ projected).add_(linear.bias).relu_()

        near = part(0)
        with torch.no_grad():
            return Hidden(near, part(1))

    def training_logits(self, hidden: Hidden) -> Tensor:
        """(training nodes, C) With dropout, which may overwrite `hidden`."""
        near, rate, linear = hidden.near, self.network.dropout, self.network.second.linear
        if rate == 0 or not near.is_cpu:
            return linear(self.to_training @ dropout(near, rate))
        bits = random_bits((len(self.logits), near.shape[1])).index_select(0, self.near)
        # ReLU passes gradients where its output is positive. So zeroing that output, unseen by
        # autograd, drops the unit in both directions without a product in either.
        near.data.mul_(bits.to(near.dtype).ge_(lowest_kept(rate)))
        return linear((self.to_training @ near) / (1 - rate))

    @torch.no_grad()
    def validation_prediction(self, hidden: Hidden) -> Prediction:
        """Logits that are right at the validation nodes, and 0 elsewhere."""
        from_near, from_rest = self.to_validation
        logits = self.network.second.linear(from_near @ hidden.near + from_rest @ hidden.rest)
        return Prediction(self.logits.index_copy_(0, self.validation, logits))
