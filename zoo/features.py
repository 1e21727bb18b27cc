"""The feature matrix as networks take it: in the form that multiplies fastest."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.nn.functional import pad

from noisygraph.snapshots.arrays import Floats, Rows
from noisygraph.snapshots.features import Dense
from noisygraph.zoo.sparse import Matrix, SparseMatrix, as_matrix, is_dense

_GROUP = 6
_SUBSETS = 1 << _GROUP
_MEMBERS = (torch.arange(_SUBSETS)[:, None] >> torch.arange(_GROUP)) & 1


@dataclass(frozen=True, eq=False)
class BlockMatrix:
    """[S − 1μᵀ | D]: sparse columns, centred without being filled in, beside dense ones."""

    sparse: SparseMatrix
    dense: Tensor
    means: Tensor | None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.dense), self.sparse.shape[1] + self.dense.shape[1]

    def __matmul__(self, weight: Tensor) -> Tensor:
        for_sparse, for_dense = weight.split([self.sparse.shape[1], self.dense.shape[1]])
        product = self.sparse @ for_sparse
        if len(for_dense):
            product = product.addmm_(self.dense, for_dense)
        return _centred(product, self.means, for_sparse)

    def to_dense(self) -> Tensor:
        filled = self.sparse.to_dense()
        return torch.cat([filled if self.means is None else filled - self.means, self.dense], 1)


@dataclass(frozen=True, eq=False)
class PackedMatrix:
    """diag(s)·B − 1μᵀ for a well-filled 0/1 matrix B, multiplied by the Four Russians' method.

    The columns are taken six at a time. A product first sums every subset of each six rows of the
    weights, and a row of B then adds up one such sum for each of its groups. That is about a
    sixth of a dense product's work. On a GPU, the product is a dense one.
    """

    codes: SparseMatrix
    """Row i holds s_i in column 64·g + c, where the bits of c are its entries in group g."""
    rows: Rows
    means: Tensor | None

    @classmethod
    def of(cls, rows: Rows, means: Tensor | None, device: torch.device | str) -> Self | None:
        """None unless the rows are wide and well filled, and each has one value throughout."""
        (height, width), counts = rows.shape, np.diff(rows.indptr)
        if width < _SUBSETS or not is_dense(rows):
            return None
        scales = rows.data.take(rows.indptr[:-1], mode="clip")
        if not np.array_equal(rows.data, scales.repeat(counts)):
            return None
        groups, bits = np.divmod(np.arange(width, dtype=np.int32), _GROUP)
        powers = sp.csr_array((1 << bits, (groups * _GROUP + bits, groups)))
        ones = sp.csr_array((np.ones_like(rows.indices), rows.indices, rows.indptr), rows.shape)
        sums = ones @ powers
        parts = scales.repeat(np.diff(sums.indptr)), sums.indices * _SUBSETS + sums.data
        codes = sp.csr_array((*parts, sums.indptr), (height, sums.shape[1] * _SUBSETS))
        return cls(SparseMatrix.from_scipy(codes, device), rows, means)

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.shape

    def __matmul__(self, weight: Tensor) -> Tensor:
        if not weight.is_cpu:
            return self._dense @ weight
        groups = pad(weight, (0, 0, 0, -len(weight) % _GROUP)).unflatten(0, (-1, _GROUP))
        sums = (_MEMBERS.to(weight.dtype) @ groups).flatten(0, 1)
        return _centred(self.codes @ sums, self.means, weight)

    def to_dense(self) -> Tensor:
        return self._dense

    @cached_property
    def _dense(self) -> Tensor:
        return _filled(self.rows, self.means, self.codes.values.device)

    @cached_property
    def unpacked(self) -> BlockMatrix:
        """The same matrix, with the non-zeros of B as its stored entries."""
        sparse = SparseMatrix.from_scipy(self.rows, self.codes.values.device)
        return BlockMatrix(sparse, sparse.values.new_empty(self.shape[0], 0), self.means)


Features = Matrix | BlockMatrix | PackedMatrix
"""Every form has `shape`, `@` and `to_dense()`, and suits `Linear` and `dropout`."""


def as_features(sparse: Rows, dense: Dense, means: Floats, device: torch.device) -> Features:
    """[sparse − means | dense]. It may share the memory of its parts."""
    offset = torch.as_tensor(means, dtype=torch.float32, device=device) if means.any() else None
    if dense.shape[1] == 0:
        if packed := PackedMatrix.of(sparse, offset, device):
            return packed
        if offset is None:
            return as_matrix(sparse, device)
    columns = torch.as_tensor(dense if dense.flags.writeable else dense.copy(), device=device)
    if sparse.shape[1] == 0:
        return columns
    if not is_dense(sparse):
        return BlockMatrix(SparseMatrix.from_scipy(sparse, device), columns, offset)
    filled = _filled(sparse, offset, device)
    return torch.cat([filled, columns], 1) if dense.shape[1] else filled


def _centred(product: Tensor, means: Tensor | None, weight: Tensor) -> Tensor:
    # Autograd would negate the whole gradient of a subtraction before it summed the rows.
    return product if means is None else product.add_(-means @ weight)


def _filled(rows: Rows, means: Tensor | None, device: torch.device) -> Tensor:
    filled = torch.as_tensor(rows.toarray(), device=device)
    return filled if means is None else filled.sub_(means)
