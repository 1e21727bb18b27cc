import numpy as np
import pytest
import torch
from sklearn import linear_model

from noisygraph.zoo.stacking.folds import Folds
from noisygraph.zoo.stacking.ridge import Ridge
from tests.zoo import dense


def test_each_copy_is_scikit_learns_ridge_without_its_fold():
    x, trust = dense.seeded(torch.randn, 60, 10) / 3 + 1, dense.seeded(torch.rand, 60)
    folds = dense.seeded(Folds.deal, torch.arange(60) % 3, 3, 4, 4)
    ridge, weights = Ridge(), folds.known * trust[:, None]
    ridge.fit(x, folds, weights, penalty=0.7)
    for copy, each in enumerate(weights.T):
        theirs = linear_model.Ridge(0.7).fit(x.numpy(), folds.given.numpy(), each.numpy())
        ours = ridge(x)[:, copy].numpy()
        shares = (each @ folds.given / each.sum()).numpy()
        np.testing.assert_allclose(ours + shares, theirs.predict(x.numpy()), atol=1e-3)


@pytest.mark.parametrize("columns", [1, 2, 7])
def test_it_stays_at_the_solution_of_a_few_columns(columns):
    x, ridge = dense.seeded(torch.randn, 250, columns), Ridge()
    folds = dense.seeded(Folds.deal, torch.arange(250) % 25, 25, 5, 5)
    ridge.fit(x, folds, folds.known, penalty=0.7)
    for copy, each in enumerate(folds.known.T):
        theirs = linear_model.Ridge(0.7).fit(x.numpy(), folds.given.numpy(), each.numpy())
        np.testing.assert_allclose(ridge.weight[:, copy].T, theirs.coef_, atol=1e-4)


def test_the_folds_hide_each_label_once_and_share_out_each_class():
    labels = torch.tensor([0] * 10 + [-1] * 3 + [1] * 5)
    folds = dense.seeded(Folds.deal, labels, 2, 5, 5)
    copies = folds.labels(folds.known)
    assert copies.sum(0).tolist() == [[8, 4]] * 5 + [[10, 5]]
    assert not folds.held_out(copies).any()
