"""GraphGLOW's learned graph, in which messages go from nodes to a few pivot nodes and back."""

from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy

_SMALLEST_SUM = 1e-6
_SAMPLES = 5


class PivotGraph:
    """M = rownorm(Γ)·colnorm(Γ)ᵀ, where Γ = [V·V_pᵀ]₊ and V_p holds the pivots' rows of V.

    Unless V is `signed`, clipping has no effect, and not even the (N, P) matrix Γ is formed.
    """

    def __init__(self, views: Tensor, pivots: Tensor, signed: bool) -> None:
        self.pivot_views = views.index_select(0, pivots)
        self.signed = signed
        self.factor = (views @ self.pivot_views.T).relu_() if signed else views
        self.column_sums = self.to_pivots(views.new_ones(len(views), 1)).clamp_min(_SMALLEST_SUM)
        self.row_sums = self.to_nodes(views.new_ones(len(pivots), 1)).clamp_min(_SMALLEST_SUM)

    def to_pivots(self, values: Tensor) -> Tensor:
        """Γᵀ·values."""
        gathered = (values.T @ self.factor).T
        return gathered if self.signed else self.pivot_views @ gathered

    def to_nodes(self, values: Tensor) -> Tensor:
        """Γ·values."""
        return self.factor @ (values if self.signed else self.pivot_views.T @ values)

    def __matmul__(self, dense: Tensor) -> Tensor:
        return self.to_nodes(self.to_pivots(dense) / self.column_sums) / self.row_sums

    @cached_property
    def sample(self) -> Tensor:
        """(P, P) The pivots' own rows of Γ, without gradient."""
        views = self.pivot_views.detach()
        return (views @ views.T).relu_()

    def change_from(self, earlier: "PivotGraph") -> float:
        """‖Γ − Γ′‖² / ‖Γ‖², estimated on the pivots' rows."""
        moved, size = (self.sample - earlier.sample).square().sum(), self.sample.square().sum()
        return float(moved / size.clamp_min(_SMALLEST_SUM))

    def between_pivots(self) -> Tensor:
        """(P, P) B = Γᵀ·rownorm(Γ)."""
        inner = self.to_pivots(self.factor / self.row_sums)
        return inner if self.signed else inner @ self.pivot_views.T


def penalty(b: Tensor, z: Tensor, smoothness: float, sparsity: float) -> Tensor:
    """[smoothness·tr(Zᵀ(D_B − B)Z) + sparsity·‖B‖²] / P², for the pivots' embeddings Z."""
    total = sparsity * b.square().sum()
    if smoothness:
        total = total + smoothness * (z * (b.sum(1, keepdim=True) * z - b @ z)).sum()
    return total / b.numel()


def sampled_penalty(b: Tensor, z: Tensor, smoothness: float, sparsity: float) -> Tensor:
    """A term whose gradient is REINFORCE's estimate of the penalty's, over 0/1 samples of B."""
    chances = (b / b.amax(1, keepdim=True).clamp_min(_SMALLEST_SUM)).clamp(1e-6, 1 - 1e-6)
    with torch.no_grad():
        samples = [chances.bernoulli() for _ in range(_SAMPLES)]
        costs = torch.stack([penalty(sample, z, smoothness, sparsity) for sample in samples])
    surprises = [binary_cross_entropy(chances, sample, reduction="sum") for sample in samples]
    estimate = -((costs - costs.mean()) * torch.stack(surprises)).mean()
    return estimate - estimate.detach()
