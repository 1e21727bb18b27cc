import numpy as np
import pytest
import torch

from noisygraph.snapshots.arrays import as_rows
from noisygraph.zoo.sparse import Pattern, SparseMatrix
from noisygraph.zoo.trust.encoding import unit_length
from noisygraph.zoo.trust.kernels import heaviest_neighbours, nearest_by_rare_words, pair_dots


def sparse(seed, height, width, fill):
    rng = np.random.default_rng(seed)
    return rng.random((height, width)) * (rng.random((height, width)) < fill)


@pytest.mark.parametrize("seed", range(3))
def test_pair_dots_match_the_dense_product_with_hubs_and_empty_rows(seed):
    rows = sparse(seed, 40, 500, 0.01)
    rows[30], rows[5] = sparse(seed, 1, 500, 0.95), 0
    everything = Pattern.from_scipy(as_rows(np.ones((40, 40))))
    dots = pair_dots(as_rows(rows), everything).view(40, 40)
    np.testing.assert_allclose(dots, rows @ rows.T, rtol=1e-4)


@pytest.mark.parametrize("first", [0, 70])
def test_within_its_budget_the_word_search_is_exact(first):
    rows = unit_length(as_rows(sparse(0, 100, 300, 0.05)))
    expected = (rows @ rows.T).toarray() - 2 * np.eye(100)
    found, cosines = nearest_by_rare_words(rows, 4, 1000, first)
    assert np.array_equal(found, np.argsort(-expected)[first:, :4])
    np.testing.assert_allclose(cosines, -np.sort(-expected)[first:, :4], atol=1e-5)


def test_a_word_that_all_rows_have_finds_no_one_but_counts_in_the_cosine():
    rows = unit_length(as_rows(np.hstack([np.ones((40, 1)), np.eye(20).repeat(2, 0)])))
    found, cosines = nearest_by_rare_words(rows, 2, budget=10)
    assert found.tolist() == [[node ^ 1, -1] for node in range(40)]
    np.testing.assert_allclose(cosines, [[1, 0]] * 40, atol=1e-6)


def test_the_heaviest_neighbours_come_first():
    edges = SparseMatrix.from_scipy(as_rows(np.array([[0, 1, 3, 2], [1, 0, 1, 0], *[[0] * 4] * 2])))
    found = heaviest_neighbours(edges, 2, ranks=np.array([0, 1, 3, 2]))
    assert torch.equal(found, torch.tensor([[2, 3], [2, 0], [-1, -1], [-1, -1]]).int())
