"""Weighted links between products that share buyers, in bounded time and memory.

The weight of two products is (Σ 1/|B|)² over the baskets B that hold both, where a basket is all
that one buyer bought. So one small basket says more than a large one, and several say far more.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from noisygraph.builders.amazon.filters import over_the_cap
from noisygraph.builders.amazon.links import require_room, row_blocks
from noisygraph.snapshots.arrays import Flags, Floats, Ints, Rows, as_rows
from noisygraph.snapshots.provenance import Drop
from noisygraph.snapshots.support.progress import track

BASKET_CAP = 1_000
"""A larger basket would add under a millionth to a weight, at the price of half a million pairs."""


def within_cap(baskets: Rows, cap: int | None) -> tuple[Rows, list[Drop]]:
    """The baskets of at most `cap` products, and the record of the others."""
    if cap is None:
        return baskets, []
    is_small = np.diff(baskets.indptr) <= cap
    return baskets[is_small], [over_the_cap(cap, int(np.count_nonzero(~is_small)))]


def neighbour_limit(baskets: Rows, max_edges: int) -> int | None:
    """How many links each product may keep, or None if all links together are few enough."""
    products, sizes = baskets.shape[1], np.diff(baskets.indptr).astype(np.int64)
    most = min(int(sizes @ (sizes - 1)), products * (products - 1)) // 2
    return None if most <= max_edges else max(1, max_edges // products)


def weigh_links(
    baskets: Rows, min_shared: int, limit: int | None, first: int = 0
) -> tuple[Ints, Floats]:
    """The set of linked pairs and their weights.

    Args:
        baskets: The 0/1 matrix of buyers by products.
        min_shared: The buyers that a pair needs.
        limit: A pair must be among this many strongest of one of its two products.
        first: Only the pairs with a product of this number or above are wanted.
    """
    sizes = np.diff(baskets.indptr)
    shares = sp.csr_array(
        (np.repeat(1 / sizes.clip(min=1), sizes), baskets.indices, baskets.indptr), baskets.shape
    )
    buyers = baskets[:, first:].T.tocsr()
    blocks, total = [as_rows(sp.csr_array((first, baskets.shape[1])))], 0
    for start, stop in track(row_blocks(buyers @ sizes.astype(np.int64)), "Linking products"):
        sums = buyers[start:stop] @ shares
        if min_shared > 1:
            sums = sums.multiply(buyers[start:stop] @ baskets >= min_shared).tocsr()
        own = np.arange(first + start, first + stop, dtype=np.int32).repeat(np.diff(sums.indptr))
        if limit is None:
            sums.data *= sums.indices < own
        else:
            sums.data *= sums.indices != own
            sums.data *= _strongest(sums.indptr.tolist(), sums.indices, sums.data, limit)
        sums.eliminate_zeros()
        squares = np.square(sums.data).astype(np.float32)
        blocks.append(sp.csr_array((squares, sums.indices.copy(), sums.indptr), sums.shape))
        require_room(total := total + sums.nnz, "Lower `max_edges`.")
    chosen = sp.vstack(blocks, format="csr")
    upper = chosen.T.tocsr()  # Transposing sorts in linear time.
    if limit is not None:
        upper = sp.triu(upper.maximum(chosen), format="csr")
        upper.sort_indices()
    return np.stack(upper.nonzero(), axis=1, dtype=np.int64), upper.data


def _strongest(
    offsets: Sequence[int], columns: NDArray[np.int32], values: Floats, limit: int
) -> Flags:
    """The `limit` largest entries of each row. Ties go to the lower column."""
    kept = np.ones(len(values), dtype=bool)
    for start, stop in pairwise(offsets):
        if stop - start > limit:
            row, others = values[start:stop], columns[start:stop]
            least = np.partition(row, -limit)[-limit]
            is_above, is_tied = row > least, row == least
            room = limit - int(np.count_nonzero(is_above))
            last = np.partition(others[is_tied], room - 1)[room - 1]
            kept[start:stop] = is_above | (is_tied & (others <= last))
    return kept
