"""Sets of unordered node pairs.

A set is an (M, 2) int64 array: each pair once, smaller node first, in sorted order.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from noisygraph.snapshots.arrays import Flags, Ints, Rows
from noisygraph.snapshots.support.errors import InputError

_SHIFT = 32


def encode(pairs: Ints) -> Ints:
    """One integer for each ordered pair. Sorting the integers sorts the pairs."""
    return (pairs[:, 0] << _SHIFT) | pairs[:, 1]


def decode(codes: Ints) -> Ints:
    """The inverse of `encode`."""
    return np.stack([codes >> _SHIFT, codes & ((1 << _SHIFT) - 1)], axis=1)


def as_set(pairs: ArrayLike) -> Ints:
    """Any (M, 2) pairs as a set: direction, repeats and loops are dropped."""
    first, second = np.asarray(pairs, dtype=np.int64).reshape(-1, 2).T
    codes = (np.minimum(first, second) << _SHIFT) | np.maximum(first, second)
    codes = np.sort(codes[first != second])
    return decode(codes[np.diff(codes, prepend=-1) != 0])


def contains(members: Ints, pairs: Ints) -> Flags:
    """Which of `pairs` (smaller node first, in any order) are in the set `members`."""
    if len(members) == 0:
        return np.zeros(len(pairs), dtype=bool)
    known, asked = encode(members), encode(pairs)
    found: Flags = known[np.searchsorted(known, asked).clip(max=len(known) - 1)] == asked
    return found


def union(*sets: Ints) -> Ints:
    """The pairs that are in any of the sets."""
    return as_set(np.concatenate(sets))


def difference(pairs: Ints, removed: Ints) -> Ints:
    """The pairs of the first set that are not in the second."""
    return pairs[~contains(removed, pairs)]


def adjacency(pairs: Ints, num_nodes: int) -> Rows:
    """The symmetric 0/1 matrix of a set."""
    matrix: Rows = symmetric(pairs, num_nodes, np.ones(len(pairs), dtype=np.float32))
    return matrix


def symmetric(pairs: Ints, num_nodes: int, values: ArrayLike) -> Any:
    """The CSR matrix with each pair's value in both directions, and of the values' type."""
    first, second = pairs.T
    entries = np.concatenate([second, first]), np.concatenate([first, second])
    return sp.csr_array((np.tile(values, 2), entries), shape=(num_nodes, num_nodes))


def sample_absent(taken: Ints, num_nodes: int, count: int, rng: np.random.Generator) -> Ints:
    """A uniformly random set of `count` pairs outside the set `taken`."""
    free = num_nodes * (num_nodes - 1) // 2 - len(taken)
    if count > free:
        raise InputError(
            f"{count:,} unlinked node pairs are needed, and the graph has only {free:,}. "
            "Ask for fewer."
        )
    # Number all pairs in sorted order, draw among the free numbers, and step over the taken ones.
    nodes = np.arange(num_nodes)
    row_start = nodes * (2 * num_nodes - nodes - 1) // 2
    taken_numbers = row_start[taken[:, 0]] + taken[:, 1] - taken[:, 0] - 1
    drawn = np.sort(rng.choice(free, size=count, replace=False, shuffle=False))
    numbers = drawn + np.searchsorted(taken_numbers - np.arange(len(taken)), drawn, side="right")
    first = np.searchsorted(row_start, numbers, side="right") - 1
    return np.stack([first, numbers - row_start[first] + first + 1], axis=1)
