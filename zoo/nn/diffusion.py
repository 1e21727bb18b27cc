"""Products with the personalised PageRank matrix Π = α(I − (1 − α)Â)⁻¹, which is never formed."""

import math

import torch
from torch import Tensor

from noisygraph.snapshots.support.progress import track
from noisygraph.zoo.nn.blocks import row_blocks
from noisygraph.zoo.sparse import Pattern, SparseMatrix

_TOLERANCE = 1e-4
_TIE = 1e-4
_BLOCK_COLUMNS, _DEVICE_BLOCK_ENTRIES = 64, 1 << 26


@torch.no_grad()
def diffuse(adjacency: SparseMatrix, start: Tensor, alpha: float) -> Tensor:
    """Π·start, for a symmetric Â with eigenvalues within ±1.

    Chebyshev's iteration reaches the tolerance in under a third of power iteration's products.
    """
    damping = 1 - alpha
    rate = damping / (1 + math.sqrt(1 - damping**2))
    damped, restart = adjacency.with_values(damping * adjacency.values), alpha * start
    previous, current, momentum = start, (damped @ start).add_(restart), 2.0
    for _ in range(math.ceil(math.log(_TOLERANCE, rate))):
        momentum = 1 / (1 - damping**2 * momentum / 4)
        previous, current = current, (damped @ current).add_(restart).lerp_(previous, 1 - momentum)
    return current


def strongest_diffusion(adjacency: SparseMatrix, alpha: float, k: int) -> SparseMatrix:
    """The `k` largest entries in each row of Π, scaled to sum to 1. Every row stores `k` values.

    Entries that tie with the first one left out are 0, so the numbering of nodes does not matter.
    """
    size, like = adjacency.shape[0], adjacency.values
    k, found = min(k, size), []
    step = _BLOCK_COLUMNS if like.is_cpu else max(_BLOCK_COLUMNS, _DEVICE_BLOCK_ENTRIES // size)
    for block in track(row_blocks(size, step), "Personalised PageRank"):
        start = like.new_zeros(size, block.stop - block.start)
        start[block].fill_diagonal_(1)
        rows = torch.nn.functional.pad(diffuse(adjacency, start, alpha).T, (0, 1), value=-1)
        values, columns = rows.topk(k + 1)
        bar = ((1 + _TIE) * values[:, -1:]).clamp_min(0).minimum((1 - _TIE) * values[:, :1])
        columns, order = columns[:, :k].sort()
        found.append((columns, (values * (values > bar)).gather(1, order)))
    columns, values = (torch.cat(parts) for parts in zip(*found, strict=True))
    offsets = torch.arange(0, size * k + 1, k, dtype=torch.int32, device=like.device)
    pattern = Pattern(offsets, columns.int().flatten(), (size, size), canonical=True)
    return SparseMatrix(pattern, (values / values.sum(1, keepdim=True)).flatten())
