"""The feature matrix as networks take it: in the form that multiplies fastest."""

from dataclasses import dataclass

import torch
from torch import Tensor

from noisygraph.snapshots.arrays import Floats, Rows
from noisygraph.snapshots.features import Dense
from noisygraph.zoo.sparse import SPARSE_BELOW, Matrix, SparseMatrix, as_matrix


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
        product = torch.addmm(self.sparse @ for_sparse, self.dense, for_dense)
        return product if self.means is None else product - self.means @ for_sparse

    def to_dense(self) -> Tensor:
        filled = self.sparse.to_dense()
        return torch.cat([filled if self.means is None else filled - self.means, self.dense], 1)


Features = Matrix | BlockMatrix
"""Every form has `shape`, `@` and `to_dense()`, and suits `Linear` and `dropout`."""


def as_features(sparse: Rows, dense: Dense, means: Floats, device: torch.device) -> Features:
    """[sparse − means | dense]. It may share the memory of its parts."""
    if dense.shape[1] == 0 and not means.any():
        return as_matrix(sparse, device)
    columns = torch.as_tensor(dense if dense.flags.writeable else dense.copy(), device=device)
    if sparse.shape[1] == 0:
        return columns
    offset = torch.as_tensor(means, dtype=torch.float32, device=device) if means.any() else None
    if sparse.nnz < SPARSE_BELOW * len(dense) * sparse.shape[1]:
        return BlockMatrix(SparseMatrix.from_scipy(sparse, device), columns, offset)
    filled = torch.as_tensor(sparse.toarray(), device=device)
    filled = filled if offset is None else filled.sub_(offset)
    return torch.cat([filled, columns], 1) if dense.shape[1] else filled
