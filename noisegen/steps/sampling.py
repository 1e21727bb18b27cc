"""Draws that several steps share."""

import numpy as np

from noisygraph.snapshots.arrays import Ints, Rows


def choose_share(items: Ints, share: float, rng: np.random.Generator) -> Ints:
    """That share of the items, sorted. A larger share of the same draw holds a smaller one."""
    return np.sort(rng.permutation(items)[: round(share * len(items))])


def choose_columns(pattern: Rows, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """The rows that have an entry, and the column of one random entry of each."""
    sizes = np.diff(pattern.indptr)
    # Every row draws, so that one row's choice does not depend on which others are empty.
    offsets = (rng.random(len(sizes)) * sizes).astype(np.int64)
    rows = np.flatnonzero(sizes)
    return rows, pattern.indices[pattern.indptr[rows] + offsets[rows]].astype(np.int64)
