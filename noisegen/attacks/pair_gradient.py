"""A loss's gradient with respect to every node pair, without an N x N array."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from noisygraph.snapshots.arrays import Floats, Ints
from noisygraph.snapshots.support.errors import InputError
from noisygraph.zoo.sparse import Pattern

_FIRST_BLOCK_ROWS = 16
_BLOCK_ENTRIES = 1 << 20


class PairGradient:
    """g_ij = Σ_t (U_t[i]·V_t[j] + U_t[j]·V_t[i]) + c_i + c_j, for factors (U_t, V_t), offsets c.

    Each node has a ceiling u with g_ij ≤ u_i + u_j. A few nodes carry most of the gradient, so
    a search from the highest ceilings down can stop early and still miss nothing.
    """

    def __init__(self, factors: Sequence[tuple[Tensor, Tensor]], offsets: Tensor) -> None:
        self._factors, self._offsets = factors, offsets
        # Either factor can be the one whose node is charged for a term. Take the tighter.
        self._ceilings = offsets + sum(
            min(_ceiling(first, second), _ceiling(second, first), key=lambda u: float(u.sum()))
            for first, second in factors
        )
        if not self._ceilings.isfinite().all():
            raise InputError("The attacked network diverged. Scale the features down.")

    def at(self, pairs: Ints) -> Floats:
        """The gradient at each of (M, 2) distinct pairs, which may come in any order."""
        ends = torch.tensor(pairs, device=self._offsets.device)
        size = len(self._offsets)
        order = (ends[:, 0] * size + ends[:, 1]).argsort()
        pattern = Pattern.from_sorted(ends[order, 0], ends[order, 1], (size, size))
        pattern = replace(pattern, canonical=True)
        values = self._offsets[ends].sum(dim=1)
        for first, second in self._factors:
            values[order] += pattern.sddmm(first, second) + pattern.sddmm(second, first)
        return values.cpu().numpy()

    def above(self, floor: Callable[[], float]) -> Iterator[tuple[Ints, Floats]]:
        """Batches of pairs (smaller node first) and gradients: all that exceed the floor.

        The caller may raise the floor between batches, which shortens the search.
        """
        ceilings, order = self._ceilings.sort(descending=True, stable=True)
        start, height = 0, _FIRST_BLOCK_ROWS
        while True:
            reach = int((ceilings[start:] + ceilings[start : start + 1] > floor()).sum())
            if reach < 2:
                return
            columns = order[start : start + reach]
            rows = columns[: max(1, min(height, _BLOCK_ENTRIES // reach))]
            block = self._block(rows, columns)
            i, j = (block > floor()).triu_(1).nonzero(as_tuple=True)
            pairs = torch.stack([rows[i], columns[j]], dim=1).sort(dim=1).values
            yield pairs.cpu().numpy(), block[i, j].cpu().numpy()
            start, height = start + len(rows), 2 * len(rows)

    def _block(self, rows: Tensor, columns: Tensor) -> Tensor:
        block = self._offsets[rows, None] + self._offsets[columns]
        for first, second in self._factors:
            block.addmm_(first[rows], second[columns].T).addmm_(second[rows], first[columns].T)
        return block


def _ceiling(own: Tensor, other: Tensor) -> Tensor:
    """For each i, a bound on own[i]·other[j] that holds for all j."""
    return own.clamp(min=0) @ other.amax(dim=0) + own.clamp(max=0) @ other.amin(dim=0)
