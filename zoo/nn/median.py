"""Aggregation by the soft median, over a matrix that stores k values in every row."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from noisygraph.zoo import kernels
from noisygraph.zoo.nn.blocks import row_blocks
from noisygraph.zoo.sparse import SparseMatrix

_SORTED_ENTRIES = 1 << 24


def soft_median(matrix: SparseMatrix, messages: Tensor, temperature: float) -> Tensor:
    """(N, d) Each row's weighted mean of messages, in which those far from its median fade."""
    pattern, (size, width) = matrix.pattern, messages.shape
    columns, weights = pattern.columns.view(size, -1), matrix.values.view(size, -1)
    fuses = kernels.suits(messages) and len(pattern) > 16 * kernels.FEWEST_EDGES
    places = (places_by_bisection if fuses else places_by_sorting)(
        columns, weights, messages.detach()
    )
    medians = messages.gather(0, columns.gather(1, places).long())
    lengths = pattern.at_columns(messages.square().sum(1)).view(size, -1) + medians.square().sum(
        1, keepdim=True
    )
    squares = lengths.sub(pattern.sddmm(medians, messages).view(size, -1), alpha=2)
    # Below this floor a squared distance is rounding error, and its root's slope is unbounded.
    distances = squares.clamp_min(1e-6 * lengths.detach() + 1e-20).sqrt()
    shares = (weights.log() - distances / (temperature * width**0.5)).softmax(1)
    return matrix.with_values(shares.flatten()) @ messages


def places_by_sorting(columns: Tensor, weights: Tensor, messages: Tensor) -> Tensor:
    """(N, d) Where in each row of `columns` each dimension's lower weighted median stands."""
    places = []
    for block in row_blocks(
        len(columns), _SORTED_ENTRIES // messages.shape[1] // columns.shape[1] + 1
    ):
        order = messages[columns[block]].argsort(1)
        below = weights[block, :, None].expand_as(order).gather(1, order).cumsum(1)
        places.append(order.gather(1, (below < 0.5).sum(1, keepdim=True)).squeeze(1))
    return torch.cat(places)


def places_by_bisection(columns: Tensor, weights: Tensor, messages: Tensor) -> Tensor:
    """The same as `places_by_sorting`, by a compiled loop on the CPU."""
    from noisygraph.zoo.kernels.median import LANES, weighted_medians

    size, width = messages.shape
    parts = pad(messages, (0, -width % LANES)).view(size, -1, LANES).transpose(0, 1).contiguous()
    places = torch.empty_like(parts)

    def work(_: int, first: int, last: int) -> None:
        for part, out in zip(parts.numpy(), places.numpy(), strict=True):
            weighted_medians(first, last, columns.numpy(), weights.numpy(), part, out)

    kernels.over_rows(work, size, torch.get_num_threads())
    return places.transpose(0, 1).flatten(1)[:, :width].long()
