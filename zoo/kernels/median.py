"""Weighted medians of neighbours' messages, sixteen dimensions at a time and without sorting."""

import numpy as np

from noisygraph.zoo.kernels import Array
from noisygraph.zoo.kernels.simd import (
    compiled,
    fold,
    greater,
    load,
    maximum,
    minimum,
    store,
    zeros,
)

LANES = 16
_FAR = 1e30  # Added to a value or taken from it, it rules the value out of a minimum or maximum.


@compiled
def weighted_medians(
    first: int, last: int, columns: Array, weights: Array, messages: Array, sources: Array
) -> None:
    """Fill (N, 16) `sources` with the place in each row of `columns` that holds the median.

    `columns` and `weights` are (N, k), and each row of weights sums to 1. A bisection narrows
    [low, high] in every lane, and moves each end onto a message, so that the two meet exactly.
    """
    count, gap = columns.shape[1], np.empty(1, np.float32)
    for row in range(first, last):
        low, high = zeros(LANES) + _FAR, zeros(LANES) - _FAR
        for place in range(count):
            value = load(messages, columns[row, place], LANES)
            low, high = minimum(low, value), maximum(high, value)
        for _ in range(count):
            middle = low + (high - low) * 0.49  # It never rounds up to `high`.
            mass, below, above = zeros(LANES), low, high
            for place in range(count):
                value = load(messages, columns[row, place], LANES)
                is_above = greater(value, middle)
                mass = mass + is_above * weights[row, place]
                below = maximum(below, value - is_above * _FAR)
                above = minimum(above, value + (1 - is_above) * _FAR)
            rises = greater(mass, 0.5)
            low = maximum(low, above - (1 - rises) * _FAR)
            high = minimum(high, below + rises * _FAR)
            store(gap, 0, fold(high - low, 1))
            if gap[0] == 0:
                break
        source = zeros(LANES)
        for place in range(count):
            value = load(messages, columns[row, place], LANES)
            is_median = 1 - greater(value, low) - greater(low, value)
            source = maximum(source, is_median * place)
        store(sources, row, source)
