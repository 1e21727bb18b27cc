"""Links between products that share reviewers, counted in bounded memory."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Flags, Ints, incidence
from noisygraph.snapshots.support.memory import require_memory
from noisygraph.snapshots.support.progress import track

PAIRS_PER_BLOCK = 1 << 23
HEAVY_REVIEWS = 1_000
_BYTES_PER_EDGE = 100  # Its copies on the way into a snapshot included.
_FEWER_EDGES = "Raise `min_shared`, or limit the heaviest reviewers with `reviewer_cap`."


def link_products(product: Ints, reviewer: Ints, min_shared: int) -> Ints:
    """The set of product pairs that share at least `min_shared` reviewers.

    With B the 0/1 matrix of products by reviewers, the counts are BBᵀ. It is formed a block of
    rows at a time, and only the pairs that pass are kept. No (product, reviewer) may repeat.
    """
    if len(product) == 0:
        return pairs.as_set([])
    written = np.bincount(reviewer)
    if min_shared == 1:
        require_room(int(written.max() * (written.max() - 1) // 2), _FEWER_EDGES)
    heavy = _HeavyReviewers(product, reviewer, written, min_shared)
    shape = int(product.max()) + 1, len(written)
    bought = incidence(product[~heavy.is_skipped], reviewer[~heavy.is_skipped], shape)
    by_reviewer = incidence(reviewer, product, shape[::-1])
    found, total = [], 0
    for start, stop in track(row_blocks(bought @ written), "Linking products"):
        shared = bought[start:stop] @ by_reviewer
        first, second = np.repeat(np.arange(start, stop), np.diff(shared.indptr)), shared.indices
        counts = shared.data + heavy.skipped_counts(first, second)
        passed = (counts >= min_shared) & (first < second)
        found.append(pairs.as_set(np.stack([first[passed], second[passed]], axis=1)))
        total += len(found[-1])
        require_room(total, _FEWER_EDGES)
    return np.concatenate(found)


class _HeavyReviewers:
    """Spares the quadratically many pairs of the 64 heaviest reviewers, with the same result.

    A product may skip `min_shared` - 1 of its reviewers while it looks for partners, since a true
    partner shares at least one more. Bit masks then add the skipped ones to the pairs found.
    """

    def __init__(self, product: Ints, reviewer: Ints, written: Ints, min_shared: int) -> None:
        heavy = np.flatnonzero(written >= HEAVY_REVIEWS)
        heavy = heavy[np.argsort(-written[heavy])[:64]]
        bit = np.zeros(len(written), dtype=np.uint64)
        bit[heavy] = 1 << np.arange(len(heavy), dtype=np.uint64)
        self._reviewed_by = np.zeros(product.max() + 1, dtype=np.uint64)
        np.add.at(self._reviewed_by, product, bit[reviewer])
        rest = self._reviewed_by.copy()
        for _ in range(min(min_shared - 1, len(heavy))):
            rest &= rest - 1  # Clears the lowest bit, which is the heaviest reviewer.
        self._skipped = self._reviewed_by ^ rest
        self.is_skipped: Flags = (bit[reviewer] & self._skipped[product]) != 0
        self._skips_any = bool(self.is_skipped.any())

    def skipped_counts(self, first: Ints, second: NDArray[np.int32]) -> NDArray[np.uint8] | int:
        """How many reviewers of each `second` product its `first` skipped."""
        if not self._skips_any:
            return 0
        return np.bitwise_count(self._skipped[first] & self._reviewed_by[second])


def row_blocks(work: ArrayLike) -> list[tuple[int, int]]:
    """Runs of rows that have a few million pairs between them. `work` is each row's number."""
    total = np.cumsum(work)
    starts = np.flatnonzero(np.diff(total // PAIRS_PER_BLOCK, prepend=-1))
    return list(pairwise([*starts.tolist(), len(total)]))


def require_room(edges: int, fix: str) -> None:
    """Refuse a graph of more edges than memory holds."""
    require_memory(edges * _BYTES_PER_EDGE, f"A graph of at least {edges:,} edges", fix)
