"""Personalised PageRank of a matrix too large for the processor's cache.

There, a hop waits for memory. So a few columns at a time take all their hops, in buffers that are
used again, and each row is asked for some edges before it is needed.
"""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor

from noisygraph.zoo.kernels import Array, flat_arrays, over_rows
from noisygraph.zoo.kernels.simd import compiled, load, prefetch, store

_LANES, _CACHE_LINE, _AHEAD = 32, 16, 32


def pagerank(matrix: Sequence[Tensor], start: Tensor, hops: int, alpha: float) -> Tensor:
    """Repeat Z ← MZ + α·H from Z = H, where `matrix` is M's CSR offsets, columns and values."""
    result, threads = start.new_empty(start.shape), torch.get_num_threads()
    home, *buffers = start.new_zeros(3, len(start), _LANES)
    for columns, out in zip(start.split(_LANES, 1), result.split(_LANES, 1), strict=True):
        home[:, : out.shape[1]], spread = columns, home
        for hop in range(hops):
            before, spread = spread, buffers[hop % 2]
            arrays = flat_arrays(*matrix, home, before, spread)
            over_rows(partial(_hop, *arrays, alpha), len(start), threads)
        out.copy_(spread[:, : out.shape[1]])
    return result


@compiled
def _hop(
    offsets: Array,
    columns: Array,
    values: Array,
    start: Array,
    before: Array,
    after: Array,
    alpha: float,
    _thread: int,
    first: int,
    last: int,
) -> None:
    for i in range(first, last):
        total = alpha * load(start, i, _LANES)
        for entry in range(offsets[i], offsets[i + 1]):
            line = 2 * columns[min(entry + _AHEAD, len(columns) - 1)]
            prefetch(before, line, _CACHE_LINE)
            prefetch(before, line + 1, _CACHE_LINE)
            total = total + values[entry] * load(before, columns[entry], _LANES)
        store(after, i, total)
