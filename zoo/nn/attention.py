"""The graph attention layer."""

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from noisygraph.zoo.functional import dropout
from noisygraph.zoo.nn.layers import Linear
from noisygraph.zoo.sparse import Matrix, Pattern, SparseMatrix


class GraphAttention(nn.Module):
    """‖_heads Σ_j α_ij W x_j + b, with α_i = softmax_j LeakyReLU(a·Wx_i + a′·Wx_j).

    `pattern` must hold the self-loops. Dropout acts on the attention weights α.
    """

    def __init__(
        self, pattern: Pattern, inputs: int, width: int, heads: int, dropout: float
    ) -> None:
        super().__init__()
        self.pattern = pattern.tile(heads)
        self.linear = Linear(inputs, heads * width, glorot=True)
        bound = (6 / (heads + width)) ** 0.5
        self.attention = nn.Parameter(torch.empty(heads, width, 2).uniform_(-bound, bound))
        self.dropout = dropout

    def __call__(self, x: Matrix) -> Tensor:
        heads, width, _ = self.attention.shape
        pattern = self.pattern
        messages = self.linear.multiply(x).view(-1, heads, width).transpose(0, 1).contiguous()
        own, other = (self.attention.mT @ messages.mT).transpose(0, 1).reshape(2, -1)
        scores = leaky_relu(pattern.at_rows(own) + pattern.at_columns(other), 0.2)
        largest = torch.segment_reduce(scores.detach(), "max", offsets=pattern.offsets)
        weights = (scores - pattern.at_rows(largest)).exp()
        kept = SparseMatrix(pattern, dropout(weights, self.dropout, self.training))
        mixed = (kept @ messages.view(-1, width)) / pattern.row_sums(weights)[:, None]
        return self.linear.add_bias(mixed.view(heads, -1, width).transpose(0, 1).flatten(1))
