"""Graphs over all pairs of nodes, learned as a mean of weighted cosines."""

import torch
from torch import Tensor, nn

from noisygraph.zoo.nn.blocks import transposed_rows
from noisygraph.zoo.sparse import Matrix, Operator, Pattern, SparseMatrix

# A row sums to 0 if its node has no features, and otherwise to at least its diagonal's 1.
_SMALLEST_SUM = 1e-6


class CosineLearner(nn.Module):
    """G(X) = the row-normalised [S]₊, where S_ij = mean_h cos(w_h ⊙ x_i, w_h ⊙ x_j)."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(heads, width)))
        self._tiled: Pattern | None = None

    def scales(self, x: Matrix) -> Tensor:
        """(N, m) 1 / (√m·‖w_h ⊙ x_i‖)."""
        squares = x.square() if isinstance(x, Tensor) else x.with_values(x.values.square())
        return (squares @ (self.weight.square().T * len(self.weight))).clamp_min(1e-24).rsqrt()

    def dense_views(self, x: Tensor) -> Tensor:
        """(N, m·F) V, the heads' normalised views side by side, so that S = VVᵀ."""
        return (self.scales(x)[:, :, None] * self.weight).mul_(x[:, None]).flatten(1)

    def views(self, x: Matrix) -> Matrix:
        """V, as sparse as `x`, which must be the same matrix at every call."""
        if isinstance(x, Tensor):
            return self.dense_views(x)
        heads, pattern = len(self.weight), x.pattern
        if self._tiled is None:
            head = torch.arange(heads, dtype=torch.int32, device=x.values.device)
            columns = (pattern.columns[:, None] * heads + head).flatten()
            shape = x.shape[0], x.shape[1] * heads
            self._tiled = Pattern(pattern.offsets * heads, columns, shape)
        values = pattern.at_rows(self.scales(x)) * pattern.at_columns(self.weight.T.contiguous())
        return SparseMatrix(self._tiled, (values * x.values[:, None]).flatten())

    def graph(self, x: Matrix, signed: bool) -> Operator:
        """G(X). It is an N × N array only if `x` is `signed`, since then clipping has an effect."""
        if signed:
            return graph_rows(self.views(x), slice(0, x.shape[0])).T
        return _FactoredGraph(x, self.scales(x), self.weight.square().T)


def graph_rows(views: Matrix, block: slice) -> Tensor:
    """(N, rows) Some rows of G, transposed."""
    similarities = (views @ transposed_rows(views, block)).relu_()
    return similarities * similarities.sum(0).clamp_min(_SMALLEST_SUM).reciprocal()


class _FactoredGraph:
    """G(X) for X ≥ 0, by S·Z = Σ_h D_h X W_h² Xᵀ D_h Z with diagonal D_h and W_h."""

    def __init__(self, x: Matrix, scales: Tensor, squared_weights: Tensor) -> None:
        self.x, self.scales, self.squared_weights = x, scales, squared_weights
        sums = (scales * (x @ (squared_weights * (x.T @ scales)))).sum(1, keepdim=True)
        self.row_scales = scales / sums.clamp_min(_SMALLEST_SUM)

    def __matmul__(self, dense: Tensor) -> Tensor:
        by_head = (-1, dense.shape[1], self.scales.shape[1])
        by_word = self.x.T @ (dense[:, :, None] * self.scales[:, None]).flatten(1)
        by_node = self.x @ (by_word.view(by_head) * self.squared_weights[:, None]).flatten(1)
        return (by_node.view(by_head) * self.row_scales[:, None]).sum(2)
