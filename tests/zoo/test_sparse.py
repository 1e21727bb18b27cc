import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close
from torch_geometric.nn import GCNConv

from noisygraph.zoo import sparse
from noisygraph.zoo.sparse import Normalised, Pattern, SparseMatrix

sizes = st.integers(1, 12)
devices = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])


def random_pattern(rows, columns, density, device="cpu"):
    matrix = sp.random_array((rows, columns), density=density, rng=rows * columns, format="csr")
    return Pattern.from_scipy(matrix, device), tuple(matrix.tocoo().coords)


def leaves(device, *shapes):
    generator = torch.Generator().manual_seed(0)
    return [torch.rand(shape, generator=generator).to(device).requires_grad_() for shape in shapes]


def assert_same_with_gradients(ours, theirs, inputs):
    assert_close(ours, theirs)
    direction = torch.arange(ours.numel(), device=ours.device).sin().view(ours.shape)
    gradients = [torch.autograd.grad(out, inputs, direction) for out in (ours, theirs)]
    assert_close(*gradients, atol=1e-4, rtol=1e-4)


@devices
@given(sizes, sizes, sizes, st.sampled_from([0, 0.2, 1]))
def test_operations_match_dense_torch(device, rows, columns, width, density):
    pattern, index = random_pattern(rows, columns, density, device)
    values, left, right = leaves(device, len(pattern), (rows, width), (columns, width))

    def dense():
        matrix = torch.zeros(rows, columns, device=device)
        matrix[index] = values
        return matrix

    matrix = SparseMatrix(pattern, values)
    assert_same_with_gradients(matrix @ right, dense() @ right, (values, right))
    assert_same_with_gradients(matrix.T @ left, dense().T @ left, (values, left))
    assert_same_with_gradients(matrix.row_sums(), dense().sum(1), (values,))
    assert_same_with_gradients(pattern.sddmm(left, right), (left @ right.T)[index], (left, right))


def test_second_order_gradients_match_finite_differences():
    pattern, _ = random_pattern(5, 5, 0.5)
    values, x = (
        leaf.double().detach().requires_grad_() for leaf in leaves("cpu", len(pattern), (5, 3))
    )

    def every_kernel(values, x):
        matrix = SparseMatrix(pattern, values)
        hidden = (Normalised(matrix) @ x).tanh() + matrix.T @ x + matrix.normalised() @ x
        return pattern.sddmm(hidden, x)

    assert torch.autograd.gradgradcheck(every_kernel, (values, x), fast_mode=True)


def test_a_transpose_follows_values_that_are_learned():
    pattern, _ = random_pattern(4, 3, 0.5)
    matrix = SparseMatrix(pattern, torch.ones(len(pattern), requires_grad=True))
    before = matrix.T.to_dense()
    matrix.values.data *= 2
    assert_close(matrix.T.to_dense(), 2 * before)


@devices
def test_weighted_propagation_matches_pyg(device):
    matrix = sp.random_array((9, 9), density=0.3, rng=0).toarray() * (1 - np.eye(9))
    pattern = Pattern.from_scipy(sp.csr_array(matrix), device)
    weights, x = leaves(device, len(pattern), (9, 4))
    layer = GCNConv(4, 3, bias=False).to(device)
    edge_index = torch.stack([pattern.columns, pattern.rows]).long()
    ours = Normalised(SparseMatrix(pattern, weights)) @ layer.lin(x)
    assert_same_with_gradients(ours, layer(x, edge_index, weights), (weights, x))


def test_a_row_without_weight_propagates_nothing():
    pattern = Pattern.from_scipy(sp.csr_array(np.eye(2)))
    weights = torch.tensor([0.0, 4.0], requires_grad=True)
    out = Normalised(SparseMatrix(pattern, weights), loop=0) @ torch.ones(2, 1)
    out.sum().backward()
    assert out.tolist() == [[0], [1]]
    assert weights.grad.tolist() == [0, 0]


def test_select_and_tile():
    pattern, _ = random_pattern(5, 4, 0.5)
    values = torch.arange(1.0, len(pattern) + 1)
    dense = SparseMatrix(pattern, values).to_dense()
    kept = torch.arange(0, len(pattern), 2)
    assert_close(SparseMatrix(pattern.select(kept), values[kept]).to_dense(), dense * (dense % 2))
    tiled = SparseMatrix(pattern.tile(2), values.repeat(2)).to_dense()
    assert_close(tiled, torch.block_diag(dense, dense))


def test_repeated_entries_may_outnumber_the_matrix():
    index = torch.tensor([0, 0, 0, 1, 1]), torch.tensor([1, 1, 0, 0, 0])
    (z,) = leaves("cpu", (2, 3))
    assert_same_with_gradients(
        Pattern.from_sorted(*index, (2, 2)).sddmm(z, z), (z @ z.T)[index], (z,)
    )


@pytest.mark.parametrize("width", [3, 32])
def test_a_short_lived_pattern_is_never_transposed(width, monkeypatch):
    monkeypatch.setattr(sparse, "_FEWEST_SCATTERED_ENTRIES", 0)
    pattern = random_pattern(9, 7, 0.5)[0].select(torch.arange(3, 30, 2))
    values, left, right = inputs = leaves("cpu", len(pattern), (9, width), (7, width))
    matrix = SparseMatrix(pattern, values)
    ours = (matrix @ right).sum() + pattern.sddmm(left, right)
    expected = (matrix.to_dense() @ right).sum() + (left @ right.T)[pattern.rows, pattern.columns]
    assert_same_with_gradients(ours, expected, inputs)
    assert "transposed" not in vars(pattern)
