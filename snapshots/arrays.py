"""Names for the array types that graphs are made of."""

from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.floating[Any]]
Flags: TypeAlias = NDArray[np.bool_]
Strings: TypeAlias = NDArray[np.object_]
Rows: TypeAlias = sp.csr_array[np.float32, tuple[int, int]]


def as_rows(matrix: Any) -> Rows:
    """Any dense or sparse matrix as float32 CSR, with sorted indices and no stored zeros."""
    if isinstance(matrix, np.ndarray) and matrix.ndim == 2:
        return _from_dense(np.asarray(matrix, dtype=np.float32))
    rows = sp.csr_array(matrix, dtype=np.float32)
    if not rows.has_canonical_format or not rows.data.all():
        rows = rows.copy()
        rows.sum_duplicates()
        rows.eliminate_zeros()
    return rows


def _from_dense(matrix: NDArray[np.float32]) -> Rows:
    """Convert without the two 64-bit coordinates that SciPy would make for every entry."""
    stored = matrix != 0
    kind = np.int32 if matrix.size < 2**31 else np.int64
    offsets = np.concatenate([[0], stored.sum(axis=1)]).cumsum(dtype=kind)
    columns = np.broadcast_to(np.arange(matrix.shape[1], dtype=kind), matrix.shape)[stored]
    return sp.csr_array((matrix[stored], columns, offsets), shape=matrix.shape)


def incidence(rows: Ints, columns: Ints, shape: tuple[int, int] | None = None) -> Rows:
    """The 0/1 matrix with those entries, which may repeat. By default, the smallest that fits."""
    shape = shape or (int(rows.max(initial=-1)) + 1, int(columns.max(initial=-1)) + 1)
    kind: type[np.signedinteger[Any]] = np.int32 if max(shape) < 2**31 else np.int64
    entries = np.ones(len(rows), dtype=bool), (rows.astype(kind), columns.astype(kind))
    return as_rows(sp.coo_array(entries, shape=shape).tocsr())


def is_binary(features: Rows) -> bool:
    """Whether every entry is 0 or 1."""
    return bool((features.data == 1).all())


def replace_rows(matrix: Rows, nodes: Ints, rows: Rows) -> Rows:
    """A copy of `matrix` whose rows `nodes` are `rows`."""
    origin = np.arange(matrix.shape[0])
    origin[nodes] = matrix.shape[0] + np.arange(len(nodes))
    return as_rows(sp.vstack([matrix, rows], format="csr")[origin])


def scale_rows(rows: Rows, factors: Floats) -> Rows:
    """Each row times its factor."""
    values = rows.data * np.repeat(factors.astype(np.float32), np.diff(rows.indptr))
    return sp.csr_array((values, rows.indices, rows.indptr), shape=rows.shape)


def l2_normalise(rows: Rows) -> Rows:
    """Each row scaled to length 1. A zero row stays zero."""
    return scale_rows(rows, 1 / np.sqrt(rows.power(2).sum(axis=1)).clip(min=1e-30))
