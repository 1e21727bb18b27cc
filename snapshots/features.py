"""A feature matrix in two blocks, so that dense columns take no memory for their indices."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Self, cast

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from noisygraph.snapshots.arrays import Ints, Rows, as_rows, replace_rows
from noisygraph.snapshots.support.errors import InputError

Dense = NDArray[np.float32]

_ENTRIES_PER_CHUNK = 1 << 21


class FeatureKind(IntEnum):
    """What a feature column was made from. Publishing treats each kind in its own way."""

    NUMBER = 0
    """A number or a category, and nothing that comes from free text."""
    WORD = 1
    """A word, or a run of whole words."""
    CHARACTERS = 2
    """A character n-gram."""
    EMBEDDING = 3
    """One dimension of a text's embedding."""


@dataclass(frozen=True, eq=False)
class FeatureBlocks:
    """An (N, S + D) float32 matrix: S sparse columns, such as words, then D dense ones.

    Either block may have no column. Where the cut lies changes neither the values nor the hash.
    """

    sparse: Rows
    """(N, S), as `noisygraph.snapshots.arrays.as_rows` gives it."""
    dense: Dense
    """(N, D)"""

    def __post_init__(self) -> None:
        if self.dense.ndim != 2 or len(self.dense) != self.sparse.shape[0]:
            raise InputError("The sparse and the dense features must have the same rows.")
        for values in (self.sparse.data, self.dense):
            ends = values.min(initial=0), values.max(initial=0)  # A NaN spreads to both.
            if values.dtype != np.float32 or not np.isfinite(ends).all():
                raise InputError("The graph is not valid: features must be finite float32 numbers.")
        if not self.sparse.has_canonical_format:
            raise InputError("The graph is not valid: feature indices must be sorted and distinct.")

    @classmethod
    def of(cls, matrix: Any) -> Self:
        """Any dense or sparse matrix, cut where it takes least memory. It may share `matrix`'s."""
        if isinstance(matrix, cls):
            return matrix
        if isinstance(matrix, np.ndarray) and 2 * np.count_nonzero(matrix) > matrix.size:
            return cls(_no_columns(len(matrix)), np.ascontiguousarray(matrix, dtype=np.float32))
        is_ready = isinstance(matrix, sp.csr_array) and matrix.dtype == np.float32
        rows = matrix if is_ready else as_rows(matrix)
        whole = cls(rows, np.empty((rows.shape[0], 0), dtype=np.float32))
        if not (dense_width := _best_dense_width(whole)):
            return whole
        if rows.nnz == rows.shape[0] * rows.shape[1]:
            return cls(_no_columns(rows.shape[0]), rows.data.reshape(rows.shape))
        return cls.from_chunks(whole.chunks(), rows.shape[0], dense_width)

    @classmethod
    def from_chunks(cls, chunks: Iterable[Rows], num_rows: int, dense_width: int) -> Self:
        """Stack runs of rows. Their last `dense_width` columns become the dense block."""
        dense, sparse, start = np.empty((num_rows, dense_width), dtype=np.float32), [], 0
        for chunk in chunks:
            height, width = chunk.shape
            if width == dense_width and chunk.nnz == height * width:
                dense[start : start + height] = chunk.data.reshape(chunk.shape)
                chunk = _no_columns(height)
            elif dense_width:
                chunk[:, -dense_width:].toarray(out=dense[start : start + height])
                chunk = chunk[:, :-dense_width]
            sparse.append(chunk)
            start += height
        return cls(sparse[0] if len(sparse) == 1 else sp.vstack(sparse, format="csr"), dense)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.dense), self.sparse.shape[1] + self.dense.shape[1]

    def row_counts(self) -> Ints:
        """(N,) The number of non-zero entries in each row."""
        counts: Ints = np.diff(self.sparse.indptr).astype(np.int64)
        for rows in self._ranges():
            counts[rows] += np.count_nonzero(self.dense[rows], axis=1)
        return counts

    def column_counts(self) -> Ints:
        """(S + D,) The number of non-zero entries in each column."""
        counts = np.zeros(self.shape[1], dtype=np.int64)
        for chunk in self.chunks():
            counts += np.bincount(chunk.indices, minlength=len(counts))
        return counts

    def take(self, nodes: Ints | slice) -> Rows:
        """Some rows, as one CSR matrix."""
        return _joined(self.sparse[nodes], self.dense[nodes])

    def chunks(self) -> Iterator[Rows]:
        """All rows in order, as CSR matrices of a few megabytes."""
        return map(self.take, self._ranges())

    def tocsr(self) -> Rows:
        """The whole matrix as CSR, which is not kept. A dense entry takes twice the memory."""
        return _joined(self.sparse, self.dense)

    def toarray(self) -> Dense:
        """The whole matrix as an array. With no sparse column it is `dense`, and not a copy."""
        return (
            np.hstack([self.sparse.toarray(), self.dense]) if self.sparse.shape[1] else self.dense
        )

    def replace_rows(self, nodes: Ints, rows: Rows) -> Self:
        """A copy whose rows `nodes` are `rows`, of shape (len(nodes), S + D)."""
        new, dense = self.from_chunks([rows], len(nodes), self.dense.shape[1]), self.dense.copy()
        dense[nodes] = new.dense
        return type(self)(replace_rows(self.sparse, nodes, new.sparse), dense)

    def differing_rows(self, other: Self) -> Ints:
        """The rows in which another matrix of the same shape has other values."""
        if other.dense.shape != self.dense.shape:
            other = self.from_chunks(other.chunks(), *self.dense.shape)
        in_sparse = np.diff(cast(Rows, self.sparse != other.sparse).indptr) > 0
        return np.flatnonzero(in_sparse | (self.dense != other.dense).any(axis=1))

    def _ranges(self) -> Iterator[slice]:
        height, entries = len(self.dense), self.sparse.nnz + self.dense.size
        step = max(height * _ENTRIES_PER_CHUNK // max(entries, 1), 1)
        return (slice(start, start + step) for start in range(0, height, step))


def _no_columns(height: int) -> Rows:
    return as_rows(np.empty((height, 0)))


def _joined(sparse: Rows, dense: Dense) -> Rows:
    if dense.shape[1] == 0:
        return sparse
    rows = as_rows(dense) if dense.size >= 2**31 or not dense.all() else _without_zeros(dense)
    return sp.hstack([sparse, rows], format="csr") if sparse.shape[1] else rows


def _without_zeros(dense: Dense) -> Rows:
    """A CSR matrix that shares its values with `dense`."""
    height, width = dense.shape
    columns = np.tile(np.arange(width, dtype=np.int32), height)
    offsets = np.arange(0, dense.size + 1, width, dtype=np.int32)
    return sp.csr_array((dense.reshape(-1), columns, offsets), shape=(height, width))


def _best_dense_width(all_sparse: FeatureBlocks) -> int:
    """How many of the last columns to hold dense: none, unless that saves a quarter."""
    rows, (height, width) = all_sparse.sparse, all_sparse.shape
    last_columns = rows.indices[rows.indptr[1:][np.diff(rows.indptr) > 0] - 1]
    if 2 * np.count_nonzero(last_columns == width - 1) <= height or not rows.data.all():
        return 0
    if rows.nnz == height * width:
        return width
    saved = np.cumsum(2 * all_sparse.column_counts()[::-1] - height)  # CSR takes 2 words an entry.
    return int(saved.argmax()) + 1 if 2 * saved.max() >= rows.nnz else 0
