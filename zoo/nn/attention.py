"""The graph attention layer."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd import Function
from torch.nn.functional import leaky_relu, pad

from noisygraph.zoo import kernels
from noisygraph.zoo.features import Features
from noisygraph.zoo.functional import drop_by, dropout, lowest_kept, random_bits
from noisygraph.zoo.kernels import flat_arrays
from noisygraph.zoo.nn.layers import Linear
from noisygraph.zoo.observed import Observed
from noisygraph.zoo.sparse import SparseMatrix

_WIDEST_FUSED_SCORES = 100
_FAINTEST = 70  # Against scores within ±50, a factor under e⁻⁷⁰ never gives the larger term.
_MOST_BACKWARD_THREADS = 4  # Each needs its own copy of the gradients.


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
        messages = self.linear(x, bias=False)
        scores = messages @ torch.block_diag(*self.attention.unbind())
        own, other = scores.view(-1, heads, 2).unbind(2)
        edges = AttendedEdges.of(graph, heads, self.dropout if self.training else 0)
        mixed = attend(edges, own, other, messages.view(-1, heads, width))
        return self.linear.add_bias(mixed.flatten(1))

    if TYPE_CHECKING:
        __call__ = forward


@dataclass(frozen=True)
class AttendedEdges:
    """The edges and self-loops, with one pass's dropout of their attention weights."""

    matrix: SparseMatrix
    weighted: bool
    rate: float
    bits: Tensor | None
    """(heads, entries) The draws of dropout, if there is any and it is on the CPU."""

    @classmethod
    def of(cls, graph: Observed, heads: int, rate: float) -> Self:
        matrix = graph.looped_adjacency
        draws = rate > 0 and matrix.values.is_cpu
        bits = random_bits((heads, len(matrix.pattern))) if draws else None
        return cls(matrix, graph.balanced_weights is not None, rate, bits)

    def drop(self, weights: Tensor) -> Tensor:
        if self.bits is None:
            return dropout(weights, self.rate)
        return drop_by(weights, self.bits.flatten(), self.rate)

    def arrays(self) -> tuple[Any, ...]:
        """As the kernels take them."""
        pattern = self.matrix.pattern
        bits = np.empty((0, 0), np.int16) if self.bits is None else self.bits.numpy()
        index = pattern.offsets.numpy(), pattern.columns.numpy().view(np.uint32)
        return *index, self.matrix.values.numpy(), bits, lowest_kept(self.rate)


def attend(edges: AttendedEdges, own: Tensor, other: Tensor, messages: Tensor) -> Tensor:
    """(N, heads, width) Σ_j α_ij·messages_j, given each node's two (N, heads) scores."""
    weights, (size, heads, width) = edges.matrix.values, messages.shape
    is_large = len(weights) - size >= 2 * kernels.FEWEST_EDGES
    fuses = is_large and kernels.suits(messages) and not weights.requires_grad
    if not (fuses and other.max() - other.min() < _WIDEST_FUSED_SCORES):
        return attend_by_steps(edges, own, other, messages)
    # The kernels have two fixed shapes. Any other is cut into them, and padded.
    at_once, wide = (1, 16) if heads == 1 else (8, 8)
    groups = []
    for first in range(0, heads, at_once):
        group = slice(first, first + at_once)
        bits = None if edges.bits is None else _padded(edges.bits[group], at_once, len(weights))
        scores = [_padded(each[:, group], at_once) for each in (own, other)]
        blocks = [
            _fused(replace(edges, bits=bits), *scores, _padded(block, at_once, wide))
            for block in messages[:, group].split(wide, 2)
        ]
        groups.append(_joined(blocks, 2))
    return _joined(groups, 1)[:, :heads, :width]


def attend_by_steps(edges: AttendedEdges, own: Tensor, other: Tensor, messages: Tensor) -> Tensor:
    """`attend` on any device, with gradients of any order, also to the edges' weights."""
    size, heads, width = messages.shape
    pattern, own, other = edges.matrix.pattern.tile(heads), own.T.flatten(), other.T.flatten()
    scores = leaky_relu(pattern.at_rows(own) + pattern.at_columns(other), 0.2)
    largest = torch.segment_reduce(scores.detach(), "max", offsets=pattern.offsets, unsafe=True)
    weights = (scores - pattern.at_rows(largest)).exp()
    if edges.weighted:
        weights = weights * edges.matrix.values.repeat(heads)
    sums = SparseMatrix(pattern, edges.drop(weights)) @ messages.transpose(0, 1).flatten(0, 1)
    return (sums / pattern.row_sums(weights)[:, None]).view(heads, size, width).transpose(0, 1)


class _FusedAttention(Function):
    @staticmethod
    def forward(
        ctx: Any, edges: AttendedEdges, own: Tensor, other: Tensor, messages: Tensor
    ) -> Tensor:
        from noisygraph.zoo.kernels.attention import passes

        # Measured from the middle of their range, the exponentials stay within float32's.
        middle = (other.max() + other.min()) / 2
        mine, theirs = own + middle, other - middle
        # (p, q) is scaled so that the larger is 1, which the softmax cancels.
        own_factors = torch.stack([0.8 * mine, -0.8 * mine], 1).clamp_(-_FAINTEST, 0).exp_()
        other_factors = torch.stack([theirs, 0.2 * theirs], 1).exp_()
        mixed = torch.empty_like(messages)
        nodes = own_factors, other_factors, messages, mixed, torch.empty_like(own)
        kernel, arrays = passes(*messages.shape[1:])[0], (edges.arrays(), flat_arrays(*nodes))
        kernels.over_rows(
            lambda _, *rows: kernel(*rows, *arrays), len(own), torch.get_num_threads()
        )
        ctx.edges = edges
        ctx.save_for_backward(own, other, *nodes)
        return mixed / (1 - edges.rate) if edges.rate else mixed

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        from noisygraph.zoo.kernels.attention import passes

        edges, (own, other, *nodes) = ctx.edges, ctx.saved_tensors
        inputs = own, other, nodes[2]
        if torch.is_grad_enabled():  # For a gradient of this gradient.
            copies = [each.clone().requires_grad_() for each in inputs]
            again = attend_by_steps(edges, *copies)
            return None, *torch.autograd.grad(again, copies, gradient, create_graph=True)
        threads = min(torch.get_num_threads(), _MOST_BACKWARD_THREADS)
        sums = [[torch.zeros_like(each) for each in inputs] for _ in range(threads)]
        kernel, arrays = passes(*gradient.shape[1:])[1], (edges.arrays(), flat_arrays(*nodes))
        incoming = (gradient / (1 - edges.rate) if edges.rate else gradient).contiguous()

        def work(thread: int, first: int, last: int) -> None:
            kernel(first, last, *arrays, flat_arrays(incoming, *sums[thread]))

        kernels.over_rows(work, len(own), threads)
        return None, *(reduce(torch.add, parts) for parts in zip(*sums, strict=True))


_fused: Callable[..., Tensor] = _FusedAttention.apply


def _padded(values: Tensor, *sizes: int) -> Tensor:
    """Contiguous, and with zeros added so that the last dimensions have these sizes."""
    spare = []
    for size, present in zip(reversed(sizes), reversed(values.shape), strict=False):
        spare += [0, size - present]
    return (pad(values, spare) if any(spare) else values).contiguous()


def _joined(parts: list[Tensor], dimension: int) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts, dimension)
