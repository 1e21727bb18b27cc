"""The product of a sparse matrix's transpose, without transposing it."""

import numpy as np
from torch import Tensor
from torch.nn.functional import pad

from noisygraph.zoo.kernels import Array, flat_arrays
from noisygraph.zoo.kernels.simd import compiled, load, store

_LANES = 16


def transposed_product(
    offsets: Tensor, columns: Tensor, values: Tensor, dense: Tensor, height: int
) -> Tensor:
    """(height, width) Mᵀ·dense, for a CSR matrix M."""
    width = dense.shape[1]
    padded = pad(dense, (0, -width % _LANES)) if width % _LANES else dense
    sums = dense.new_zeros(height, padded.shape[1])
    _scatter(padded.shape[1] // _LANES, *flat_arrays(offsets, columns, values, padded, sums))
    return sums[:, :width].contiguous()


@compiled
def _scatter(
    tiles: int, offsets: Array, columns: Array, values: Array, dense: Array, sums: Array
) -> None:
    for i in range(len(offsets) - 1):
        for entry in range(offsets[i], offsets[i + 1]):
            e = np.uint32(entry)
            source, target, value = i * tiles, columns[e] * tiles, values[e]
            for tile in range(tiles):
                term = value * load(dense, source + tile, _LANES)
                store(sums, target + tile, load(sums, target + tile, _LANES) + term)
