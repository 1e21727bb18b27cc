"""Loops over very sparse rows, compiled by Numba. They run on the CPU."""

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from noisygraph.snapshots.arrays import Floats, Ints, Rows
from noisygraph.zoo.kernels.largest import insert
from noisygraph.zoo.sparse import Pattern, SparseMatrix

_Csr = tuple[NDArray[np.uint64], NDArray[np.uint32], Floats]
_Nodes = NDArray[np.int32]
_SPARE = 16
_LOOK_UP_ABOVE = 64


def pair_dots(rows: Rows, pairs: Pattern) -> Tensor:
    """`rows[i] · rows[j]` for each pair (i, j). Each row's columns must be sorted."""
    offsets, others = pairs.offsets.long().cpu().numpy(), pairs.columns.int().cpu().numpy()
    dots = _pair_dots(_parts(rows), rows.shape[1], offsets, others)
    return torch.as_tensor(dots, device=pairs.columns.device)


def nearest_by_rare_words(rows: Rows, k: int, budget: int, first: int = 0) -> tuple[Ints, Floats]:
    """For each unit row from `first` on, the `k` most similar others and their cosines.

    Rows are shortlisted by the rarest words, as many of them as make a row meet about `budget`
    others, and the shortlist is then ranked by all words. Too short a list ends in -1 and 0.
    """
    size, counts = rows.shape[0], np.bincount(rows.indices, minlength=rows.shape[1])
    order = np.argsort(counts, kind="stable")
    rare = rows[:, np.sort(order[np.cumsum(counts[order] ** 2) <= budget * size])]
    found = _shortlist(_parts(rare), _parts(rare.T.tocsr()), k + _SPARE, first)
    offsets = np.arange(-first, size + 1 - first).clip(min=0) * found.shape[1]
    dots = _pair_dots(_parts(rows), rows.shape[1], offsets, found.clip(min=0).ravel())
    cosines = dots.reshape(found.shape) * (found >= 0)
    best = np.argsort(-cosines, kind="stable")[:, :k]
    return np.take_along_axis(found, best, 1), np.take_along_axis(cosines, best, 1)


def heaviest_neighbours(edges: SparseMatrix, k: int, ranks: Ints) -> Tensor:
    """(N, k) Each node's neighbours of most weight, padded with -1. `ranks` break the ties."""
    found = _heaviest(_parts(edges.to_scipy()), k, ranks)
    return torch.as_tensor(found, device=edges.values.device)


def _parts(rows: Rows) -> _Csr:
    """Always the same types, so that each kernel is compiled once. Unsigned indices are faster."""
    offsets, columns = rows.indptr.astype(np.uint64), rows.indices.astype(np.uint32)
    return offsets, columns, rows.data.astype(np.float32)


@numba.njit(cache=True, fastmath=True)  # type: ignore[untyped-decorator]
def _pair_dots(rows: _Csr, width: int, pair_offsets: Ints, others: _Nodes) -> Floats:
    offsets, columns, values = rows
    dots, row = np.zeros(len(others), np.float32), np.zeros(width, np.float32)
    for i in range(len(offsets) - 1):
        for entry in range(offsets[i], offsets[i + 1]):
            row[columns[entry]] = values[entry]
        for pair in range(pair_offsets[i], pair_offsets[i + 1]):
            start, stop, dot = offsets[others[pair]], offsets[others[pair] + 1], np.float32(0)
            if stop - start < _LOOK_UP_ABOVE * (offsets[i + 1] - offsets[i]):
                for entry in range(start, stop):
                    dot += row[columns[entry]] * values[entry]
            elif stop > start:  # Reading a hub's row for each of its edges would be quadratic.
                theirs, their_values = columns[start:stop], values[start:stop]
                for entry in range(offsets[i], offsets[i + 1]):
                    place = min(np.searchsorted(theirs, columns[entry]), len(theirs) - 1)
                    dot += (theirs[place] == columns[entry]) * values[entry] * their_values[place]
            dots[pair] = dot
        for entry in range(offsets[i], offsets[i + 1]):
            row[columns[entry]] = 0
    return dots


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def _shortlist(rows: _Csr, by_word: _Csr, k: int, first: int) -> _Nodes:
    (offsets, words, values), (word_offsets, owners, word_values) = rows, by_word
    size = len(offsets) - 1
    found, best = np.full((size - first, k), -1, np.int32), np.zeros(k, np.float32)
    scores, met = np.zeros(size, np.float32), np.zeros(size + 1, np.uint32)
    for i in range(first, size):
        count, nearest = 0, found[i - first]
        for entry in range(offsets[i], offsets[i + 1]):
            for posting in range(word_offsets[words[entry]], word_offsets[words[entry] + 1]):
                met[count] = j = owners[posting]
                count += scores[j] == 0
                scores[j] += max(values[entry] * word_values[posting], np.float32(1e-30))
        scores[i] = 0
        best[:] = 0
        for j in met[:count]:
            insert(best, nearest, scores[j], j)
            scores[j] = 0
    return found


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def _heaviest(rows: _Csr, k: int, ranks: Ints) -> _Nodes:
    offsets, columns, values = rows
    found, best = np.full((len(ranks), k), -1, np.int32), np.zeros(k)
    for i in range(len(ranks)):
        best[:] = 0
        for entry in range(offsets[i], offsets[i + 1]):
            weight = values[entry] * (1 + 1e-4 * ranks[columns[entry]] / len(ranks))
            insert(best, found[i], weight, columns[entry])
    return found
