"""Cross-fitting: several copies of the labels, each with one fold hidden.

Every prediction is an (N, copies, C) tensor, so one product serves all copies. The last copy hides
nothing, and gives the answer.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from noisygraph.zoo.sparse import Operator

_SCARCE_LABELS, FEW_LABELS = 250, 1000


@dataclass(frozen=True, eq=False)
class Folds:
    num_nodes: int
    nodes: Tensor
    """(n,) The labelled nodes, in order."""
    given: Tensor
    """(n, C) Their labels, one-hot."""
    fold: Tensor
    """(n,) The copy that hides each label, or -1 if none does."""
    known: Tensor
    """(n, copies) 1 where a copy has the label, and 0 where it is hidden."""
    shares: Tensor
    """(C,) The classes' shares of the labels, smoothed so that none is 0."""

    @classmethod
    def deal(cls, labels: Tensor, classes: int, count: int, hidden: int) -> Self:
        """Deal each class evenly into `count` folds. The first `hidden` each get a copy."""
        nodes = (labels >= 0).nonzero().squeeze(1)
        targets, device = labels[nodes], labels.device
        order = (targets + torch.rand(len(nodes), device=device) / 2).argsort()
        fold = order.argsort() % count
        fold = fold.where(fold < hidden, -1)
        known = (fold[:, None] != torch.arange(hidden + 1, device=device)).float()
        given = (targets[:, None] == torch.arange(classes, device=device)).float()
        return cls(len(labels), nodes, given, fold, known, normalised(given.sum(0) + 1))

    @property
    def copies(self) -> int:
        return self.known.shape[1]

    @property
    def are_few(self) -> bool:
        """Whether the labels are too few to weigh views by themselves."""
        return len(self.nodes) < FEW_LABELS

    @property
    def scarcity(self) -> float:
        """1 up to 250 labels, and falling with more. Very many unlabelled nodes count a little."""
        labels = max(len(self.nodes), 1)
        return min(_SCARCE_LABELS / math.sqrt(labels * max(labels, self.num_nodes / 10)), 1)

    @cached_property
    def targets(self) -> Tensor:
        return self.given.argmax(1)

    @cached_property
    def hidden(self) -> Tensor:
        """The positions in `nodes` of the labels that a copy hides, shuffled."""
        positions = (self.fold >= 0).nonzero().squeeze(1)
        return positions[torch.randperm(len(positions), device=positions.device)]

    def labels(self, weights: Tensor) -> Tensor:
        """(N, copies, C) The one-hot labels times their (n, copies) `weights`; 0 elsewhere."""
        placed = self.given.new_zeros(self.num_nodes, self.copies, self.given.shape[1])
        return placed.index_copy_(0, self.nodes, weights[:, :, None] * self.given[:, None])

    def held_out(self, values: Tensor, positions: Tensor | slice = slice(None)) -> Tensor:
        """For some or all of `nodes`, the value in the copy that hides the node's label."""
        return values[self.nodes[positions], self.fold[positions]]

    def unseen(self, values: Tensor) -> Tensor:
        """(N, ...) For each node, a value that did not see its own label, if there is one."""
        return values[:, -1].index_copy(0, self.nodes, self.held_out(values))


def propagate(adjacency: Operator, values: Tensor) -> Tensor:
    """One hop for every copy of (N, copies, C) values."""
    return (adjacency @ values.flatten(1)).view_as(values)


def normalised(weights: Tensor) -> Tensor:
    """Scaled to sum to 1 over the last dimension."""
    return weights / weights.sum(-1, keepdim=True)
