"""GSNN-M's hidden layer, summed over the draws without being stored for each."""

from noisygraph.zoo.kernels import Array
from noisygraph.zoo.kernels.simd import compiled, load, maximum, store, zeros

LANES = 64


@compiled
def sum_over_draws(
    first: int,
    last: int,
    parts: Array,
    mixes: Array,
    reaches: Array,
    shifts: Array,
    bias: Array,
    sums: Array,
) -> None:
    """sums[i] = Σ_d ReLU(Σ_r mixes[d, r]·parts[r, i] + reaches[i, d]·shifts[d] + bias).

    It handles the rows `first` to `last`. The width is a multiple of `LANES`.
    """
    (draws, rank), (size, tiles) = mixes.shape, (len(sums), len(bias) // LANES)
    for i in range(first, last):
        for tile in range(tiles):
            total = zeros(LANES)
            for d in range(draws):
                unit = load(bias, tile, LANES) + reaches[i, d] * load(
                    shifts, d * tiles + tile, LANES
                )
                for r in range(rank):
                    unit = unit + mixes[d, r] * load(parts, (r * size + i) * tiles + tile, LANES)
                total = total + maximum(unit, 0)
            store(sums, i * tiles + tile, total)
