"""The graph attention layer."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from noisygraph.zoo.features import Features
from noisygraph.zoo.functional import dropout
from noisygraph.zoo.nn.layers import Linear
from noisygraph.zoo.observed import Observed
from noisygraph.zoo.sparse import SparseMatrix


class GraphAttention(nn.Module):
    """‖_heads Σ_j α_ij W x_j + b, with α_i = softmax_j LeakyReLU(a·Wx_i + a′·Wx_j).

    j runs over i's neighbours and i itself, and an edge's weight multiplies its term in the
    softmax. Dropout acts on the attention weights α.
    """

    def __init__(self, inputs: int, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.linear = Linear(inputs, heads * width, glorot=True)
        bound = (6 / (heads + width)) ** 0.5
        self.attention = nn.Parameter(torch.empty(heads, width, 2).uniform_(-bound, bound))
        self.dropout = dropout

    def forward(self, x: Features, graph: Observed) -> Tensor:
        heads, width, _ = self.attention.shape
        pattern = graph.looped_adjacency.pattern.tile(heads)
        messages = self.linear(x, bias=False).view(-1, heads, width).transpose(0, 1).contiguous()
        own, other = (self.attention.mT @ messages.mT).transpose(0, 1).reshape(2, -1)
        scores = leaky_relu(pattern.at_rows(own) + pattern.at_columns(other), 0.2)
        largest = torch.segment_reduce(scores.detach(), "max", offsets=pattern.offsets)
        weights = (scores - pattern.at_rows(largest)).exp()
        if graph.balanced_weights is not None:
            weights = weights * graph.looped_adjacency.values.repeat(heads)
        kept = SparseMatrix(pattern, dropout(weights, self.dropout, self.training))
        mixed = (kept @ messages.view(-1, width)) / pattern.row_sums(weights)[:, None]
        return self.linear.add_bias(mixed.view(heads, -1, width).transpose(0, 1).flatten(1))

    if TYPE_CHECKING:
        __call__ = forward
