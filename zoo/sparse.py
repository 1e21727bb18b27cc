"""Differentiable sparse operations, on CPU and CUDA.

Two kernels do all the work: a CSR matrix times a dense one, and SDDMM (dot products on a
pattern). Each is the other's gradient, so no operation gathers an embedding for every edge, and
gradients of any order are exact.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor
from torch.autograd import Function
from torch.nn.functional import pad

from noisygraph.snapshots.arrays import Rows
from noisygraph.zoo import kernels

warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta", UserWarning)

_SIMD_WIDTH = 8
_GATHERED_ENTRIES = 1 << 24
_FEWEST_SCATTERED_ENTRIES = 100_000
SPARSE_BELOW = 0.3


class Operator(Protocol):
    """Anything that multiplies a dense matrix from the left."""

    def __matmul__(self, dense: Tensor, /) -> Tensor: ...


@dataclass(frozen=True, eq=False)
class Pattern:
    """The positions of a sparse matrix's entries, in CSR order.

    Entry (i, j) stands for the edge j→i: row i aggregates from its columns.
    """

    offsets: Tensor
    columns: Tensor
    shape: tuple[int, int]
    canonical: bool = False
    """A promise that each row's columns are sorted and distinct, which cuSPARSE assumes."""
    short_lived: bool = False
    """A hint that it serves only a step or two, so that transposing it would not pay."""

    @classmethod
    def from_scipy(cls, matrix: Any, device: torch.device | str = "cpu") -> Self:
        """The stored entries of a SciPy matrix, in the order of its CSR form."""
        csr = matrix.tocsr()
        offsets, columns = (
            torch.as_tensor(index, dtype=torch.int32, device=device)
            for index in (csr.indptr, csr.indices)
        )
        return cls(offsets, columns, csr.shape, bool(csr.has_canonical_format))

    @classmethod
    def from_sorted(cls, rows: Tensor, columns: Tensor, shape: tuple[int, int]) -> Self:
        """The entries (rows[e], columns[e]), where `rows` is sorted. Repeats are kept."""
        numbers = torch.arange(shape[0] + 1, dtype=rows.dtype, device=rows.device)
        offsets = torch.searchsorted(rows.contiguous(), numbers, out_int32=True)
        return cls(offsets, columns.int(), shape)

    def __len__(self) -> int:
        return len(self.columns)

    @cached_property
    def rows(self) -> Tensor:
        """(nnz,) The row of each entry."""
        return torch.repeat_interleave(self.offsets.diff(), output_size=len(self))

    @cached_property
    def transposed(self) -> tuple["Pattern", Tensor]:
        """The transposed pattern, and where each of its entries stands in this one."""
        if not self.columns.is_cpu:  # A sort there is quicker than the trip to the host.
            rows, order = self.columns.sort(stable=True)
            sorted_ = Pattern.from_sorted(rows, self.rows[order], self.shape[::-1])
            return replace(sorted_, canonical=self.canonical), order
        positions = np.arange(len(self), dtype=np.int32)
        index = self.columns.numpy(), self.offsets.numpy()
        flipped = sp.csr_array((positions, *index), shape=self.shape).T.tocsr()
        return Pattern.from_scipy(flipped), torch.as_tensor(flipped.data)

    def sddmm(self, left: Tensor, right: Tensor) -> Tensor:
        """(nnz,) `left[i] · right[j]` for each entry (i, j)."""
        dots: Tensor = _SDDMM.apply(self, left, right)  # type: ignore[no-untyped-call]
        return dots

    def row_sums(self, values: Tensor) -> Tensor:
        """(rows,) The sum of each row's values."""
        sums: Tensor = _RowSums.apply(self, values)  # type: ignore[no-untyped-call]
        return sums

    def at_rows(self, values: Tensor) -> Tensor:
        """`values[i]` for each entry (i, j)."""
        return values.index_select(0, self.rows)

    def at_columns(self, values: Tensor) -> Tensor:
        """`values[j]` for each entry (i, j)."""
        return values.index_select(0, self.columns)

    def select(self, entries: Tensor) -> "Pattern":
        """The pattern of some entries, given as sorted positions."""
        offsets = torch.searchsorted(entries, self.offsets.to(entries.dtype), out_int32=True)
        columns = self.columns.index_select(0, entries)
        return Pattern(offsets, columns, self.shape, self.canonical, short_lived=True)

    def tile(self, copies: int) -> "Pattern":
        """A block-diagonal pattern of `copies` blocks, such as one for each attention head."""
        if copies not in self._tilings:
            self._tilings[copies] = self._tile(copies)
        return self._tilings[copies]

    @cached_property
    def _tilings(self) -> dict[int, "Pattern"]:
        return {}

    def _tile(self, copies: int) -> "Pattern":
        block = torch.arange(copies, dtype=torch.int32, device=self.columns.device)[:, None]
        offsets = pad((self.offsets[1:] + block * len(self)).flatten(), (1, 0))
        columns = (self.columns + block * self.shape[1]).flatten()
        shape = copies * self.shape[0], copies * self.shape[1]
        return Pattern(offsets, columns, shape, self.canonical)


@dataclass(frozen=True, eq=False)
class SparseMatrix:
    """Values on a pattern. `matrix @ dense` has gradients to both the values and `dense`."""

    pattern: Pattern
    values: Tensor
    symmetric: bool = False
    """A promise that the matrix equals its transpose, which then costs nothing."""
    constants: Sequence[Tensor] = ()
    """Dense matrices that never change, so that `constant_product` may remember their products."""

    @classmethod
    def from_scipy(
        cls, matrix: Any, device: torch.device | str = "cpu", *, symmetric: bool = False
    ) -> Self:
        csr = matrix.tocsr()
        values = torch.as_tensor(csr.data, dtype=torch.float32, device=device)
        return cls(Pattern.from_scipy(csr, device), values, symmetric)

    @property
    def shape(self) -> tuple[int, int]:
        return self.pattern.shape

    @property
    def T(self) -> "SparseMatrix":
        """The transpose. That of a constant matrix is made once."""
        if self.symmetric:
            return self
        return self._transpose() if self.values.requires_grad else self._constant_transpose

    @cached_property
    def _constant_transpose(self) -> "SparseMatrix":
        return self._transpose()

    def _transpose(self) -> "SparseMatrix":
        pattern, positions = self.pattern.transposed
        return SparseMatrix(pattern, self.values.index_select(0, positions))

    def __matmul__(self, dense: Tensor) -> Tensor:
        if not torch.is_grad_enabled():  # On a small graph, autograd's wrapper is much of the cost.
            return _multiply(self.pattern, self.values, dense)
        product: Tensor = _Product.apply(self, self.values, dense)  # type: ignore[no-untyped-call]
        return product

    def constant_product(self, dense: object) -> Tensor | None:
        """`self @ dense`, worked out once, if `dense` is one of the `constants`. Else None."""
        for number, constant in enumerate(self.constants):
            if constant is dense and not (constant.requires_grad or self.values.requires_grad):
                if number not in self._products:
                    self._products[number] = self @ constant
                return self._products[number]
        return None

    @cached_property
    def _products(self) -> dict[int, Tensor]:
        return {}

    def with_values(self, values: Tensor) -> "SparseMatrix":
        return SparseMatrix(self.pattern, values)

    def detach(self) -> "SparseMatrix":
        return SparseMatrix(self.pattern, self.values.detach(), self.symmetric)

    def row_sums(self) -> Tensor:
        return self.pattern.row_sums(self.values)

    def normalised(self) -> "SparseMatrix":
        """D^-½ W D^-½, where D holds the row sums. A row that sums to 0 stays 0."""
        scale, pattern = _inverse_roots(self.row_sums()), self.pattern
        values = self.values * pattern.at_rows(scale) * pattern.at_columns(scale)
        return SparseMatrix(pattern, values, self.symmetric)

    def to_scipy(self) -> Rows:
        parts = self.values.detach(), self.pattern.columns, self.pattern.offsets
        values, columns, offsets = (part.cpu().numpy() for part in parts)
        return sp.csr_array((values, columns, offsets), shape=self.shape)

    def to_dense(self) -> Tensor:
        index = self.pattern.rows, self.pattern.columns
        return self.values.new_zeros(self.shape).index_put(index, self.values, accumulate=True)


Matrix = Tensor | SparseMatrix


def is_dense(rows: Rows) -> bool:
    """Whether a SciPy matrix is full enough to multiply faster as a dense one."""
    return rows.nnz >= SPARSE_BELOW * rows.shape[0] * rows.shape[1]


def as_matrix(rows: Rows, device: torch.device | str) -> Matrix:
    """A SciPy matrix in the form, sparse or dense, that multiplies faster."""
    if not is_dense(rows):
        return SparseMatrix.from_scipy(rows, device)
    return torch.as_tensor(rows.toarray(), dtype=torch.float32, device=device)


class Normalised:
    """D^-½ (Σ_k W_k + loop·I) D^-½ for sets of weighted edges W_k; D holds the row sums.

    Gradients reach the weights, through the degrees too. A row that sums to 0 gives 0.
    """

    def __init__(self, *edge_sets: SparseMatrix, loop: float = 1.0) -> None:
        degrees = torch.stack([edges.row_sums() for edges in edge_sets]).sum(0) + loop
        self.edge_sets, self.loop = edge_sets, loop
        self.scale = _inverse_roots(degrees)[:, None]

    def __matmul__(self, dense: Tensor) -> Tensor:
        scaled = self.scale * dense
        gathered = (self.edge_sets[0] @ scaled).add_(scaled, alpha=self.loop)
        for edges in self.edge_sets[1:]:
            gathered += edges @ scaled
        return self.scale * gathered

    def as_one_matrix(self) -> SparseMatrix:
        """The same operator on the CPU, without gradients or entries of 0."""
        scale = self.scale.detach().numpy()[:, 0]
        loops = sp.diags_array(np.full_like(scale, self.loop), format="csr")
        total = sum((edges.to_scipy() for edges in self.edge_sets), loops)
        total.data *= scale.repeat(np.diff(total.indptr))
        total.data *= scale[total.indices]
        return SparseMatrix.from_scipy(total)


def _inverse_roots(degrees: Tensor) -> Tensor:
    return degrees.masked_fill(degrees <= 0, torch.inf).rsqrt()


def _multiply(pattern: Pattern, values: Tensor, dense: Tensor) -> Tensor:
    # A weighted embedding bag is a CSR product, and on the CPU a faster one than torch.sparse's.
    return torch.embedding_bag(
        dense.detach().contiguous(),
        pattern.columns,
        pattern.offsets,
        per_sample_weights=values.detach().contiguous(),
        include_last_offset=True,
    )[0]


def _transposed_product(matrix: SparseMatrix, dense: Tensor) -> Tensor:
    pattern = matrix.pattern
    scatters = pattern.short_lived and len(pattern) >= _FEWEST_SCATTERED_ENTRIES
    if not scatters or matrix.symmetric or torch.is_grad_enabled() or not kernels.suits(dense):
        return matrix.T @ dense
    from noisygraph.zoo.kernels.scatter import transposed_product

    parts = pattern.offsets, pattern.columns, matrix.values
    return transposed_product(*parts, dense, pattern.shape[1])


def _sddmm(pattern: Pattern, left: Tensor, right: Tensor) -> Tensor:
    # The CPU kernel takes repeats and any order, but no more entries than the matrix has room for.
    suits_torch = len(pattern) <= len(left) * len(right) if left.is_cpu else pattern.canonical
    if not suits_torch or len(pattern) == 0:
        step = max(1, _GATHERED_ENTRIES // max(left.shape[1], 1))
        chunks = zip(pattern.rows.split(step), pattern.columns.split(step), strict=True)
        return torch.cat([(left[rows] * right[columns]).sum(1) for rows, columns in chunks])
    if spare := -left.shape[1] % _SIMD_WIDTH:  # A partly filled register is ten times slower.
        left, right = pad(left, (0, spare)), pad(right, (0, spare))
    out = torch.sparse_csr_tensor(
        pattern.offsets,
        pattern.columns,
        left.new_zeros(len(pattern)),
        pattern.shape,
        check_invariants=False,
    )
    torch.sparse.sampled_addmm(out, left.contiguous(), right.contiguous().T, beta=0, out=out)
    return out.values().detach()


class _Product(Function):
    @staticmethod
    def forward(ctx: Any, matrix: SparseMatrix, values: Tensor, dense: Tensor) -> Tensor:
        ctx.matrix = matrix
        ctx.save_for_backward(dense if values.requires_grad else None)
        return _multiply(matrix.pattern, values, dense)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor | None, Tensor | None]:
        matrix, (dense,) = ctx.matrix, ctx.saved_tensors
        _, values_wanted, dense_wanted = ctx.needs_input_grad
        return (
            None,
            matrix.pattern.sddmm(gradient, dense) if values_wanted else None,
            _transposed_product(matrix, gradient) if dense_wanted else None,
        )


class _SDDMM(Function):
    @staticmethod
    def forward(ctx: Any, pattern: Pattern, left: Tensor, right: Tensor) -> Tensor:
        ctx.pattern = pattern
        ctx.save_for_backward(left, right)
        return _sddmm(pattern, left, right)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor | None, Tensor | None]:
        left, right = ctx.saved_tensors
        _, left_wanted, right_wanted = ctx.needs_input_grad
        matrix = SparseMatrix(ctx.pattern, gradient)
        return (
            None,
            matrix @ right if left_wanted else None,
            _transposed_product(matrix, left) if right_wanted else None,
        )


class _RowSums(Function):
    @staticmethod
    def forward(ctx: Any, pattern: Pattern, values: Tensor) -> Tensor:
        ctx.pattern = pattern
        return _multiply(pattern, values, values.new_ones(pattern.shape[1], 1)).squeeze(1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, ctx.pattern.at_rows(gradient)
