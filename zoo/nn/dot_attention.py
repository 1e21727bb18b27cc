"""Graph attention by scaled dot products, whose scores can also be trained to predict edges."""

import math
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from noisygraph.zoo.features import Features
from noisygraph.zoo.functional import dropout
from noisygraph.zoo.nn.layers import Linear
from noisygraph.zoo.sparse import Pattern, SparseMatrix


class DotAttention(nn.Module):
    """Σ_j α_ij·h_j for each head, with h = drop(X)·W and α_i = softmax_j LeakyReLU(h_i·h_j / √d).

    The heads are joined or averaged, and then get a bias. An entry's value in the looped adjacency
    multiplies its term in the softmax. Dropout also acts on α.
    """

    def __init__(self, inputs: int, width: int, heads: int, dropout: float, *, join: bool) -> None:
        super().__init__()
        self.linear = Linear(inputs, heads * width, bias=False, glorot=True)
        self.bias = nn.Parameter(torch.zeros(heads * width if join else width))
        self.width, self.heads, self.dropout, self.join = width, heads, dropout, join

    def forward(self, x: Features, looped: SparseMatrix) -> tuple[Tensor, Tensor]:
        """The layer's output, and (N, heads·d) h."""
        heads, width, pattern = self.heads, self.width, looped.pattern.tile(self.heads)
        h = self.linear(dropout(x, self.dropout, self.training))
        by_head = h.view(-1, heads, width).transpose(0, 1).flatten(0, 1).contiguous()
        scores = leaky_relu(pattern.sddmm(by_head / math.sqrt(width), by_head), 0.2)
        largest = torch.segment_reduce(scores.detach(), "max", offsets=pattern.offsets, unsafe=True)
        # The floor keeps out subnormal numbers, which are very slow, and sums of exactly 0.
        terms = (scores - pattern.at_rows(largest)).clamp_min(-40).exp()
        weights = (terms.view(heads, -1) * looped.values).flatten()
        sums = SparseMatrix(pattern, dropout(weights, self.dropout, self.training)) @ by_head
        mixed = (sums / pattern.row_sums(weights)[:, None]).view(heads, -1, width)
        return (mixed.transpose(0, 1).flatten(1) if self.join else mixed.mean(0)) + self.bias, h

    if TYPE_CHECKING:
        __call__ = forward

    def edge_logits(self, h: Tensor, pairs: Pattern) -> Tensor:
        """The heads' mean of h_i·h_j / √d for each pair."""
        return pairs.sddmm(h, h) / (self.heads * math.sqrt(self.width))
