import math

import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import TfidfTransformer
from torch.distributions import MultivariateNormal, kl_divergence
from torch.nn.functional import softplus
from torch.testing import assert_close

import noisygraph as ng
from noisygraph.snapshots.arrays import as_rows
from noisygraph.zoo.models.ggp import inverse_frequencies, tf_idf
from noisygraph.zoo.nn.robust_max import chance_of_largest, class_probabilities
from noisygraph.zoo.sparse import SparseMatrix
from tests.zoo import dense


def test_tf_idf_matches_scikit_learn():
    counts = dense.small_graph().features
    assert_allclose(
        tf_idf(counts, inverse_frequencies(counts)).toarray(),
        TfidfTransformer().fit_transform(counts).toarray(),
        atol=1e-6,
    )


def test_quadrature_matches_sampling():
    means, variances = torch.tensor([[0.0, 1, -0.5, 0.3]]), torch.tensor([[1.0, 0.5, 3, 2]])
    draws = means + variances.sqrt() * dense.seeded(torch.randn, (200_000, 4))
    shares = draws.argmax(1).bincount() / len(draws)
    assert_close(class_probabilities(means, variances)[0], shares, atol=0.005, rtol=0)


@dense.sparse_and_dense
def test_bound_and_prediction_match_the_dense_process(words):
    model = dense.fitted("ggp", dense.small_graph(words), lr=0.05, inducing=6)
    x, z = torch.from_numpy(model.features.toarray()).double(), model.points.T.double()
    p = torch.nn.functional.normalize(dense.adjacency(model).double(), p=1)

    def kernel(left, right):
        return (left @ right.T + softplus(model.raw_offset)) ** 3

    factor = torch.linalg.cholesky(kernel(z, z) + 1e-7 * kernel(z, z).trace() * torch.eye(6))
    a, roots = factor.inverse() @ kernel(z, x) @ p.T, model.roots.mT.tril().double()
    covariances = p @ kernel(x, x) @ p.T + a.T @ (roots @ roots.mT - torch.eye(6)) @ a
    means, variances = a.T.float() @ model.means, covariances.diagonal(dim1=1, dim2=2).T.float()
    expected = class_probabilities(means, variances)
    assert_close(model.predict().logits.exp(), expected, atol=1e-4, rtol=0)

    s = chance_of_largest(means[model.labelled], variances[model.labelled], model.targets)
    fit = (s * math.log(0.999) + (1 - s) * math.log(0.001 / 2)).sum()
    posterior = MultivariateNormal(model.means.T, scale_tril=roots.float())
    divergence = kl_divergence(posterior, MultivariateNormal(torch.zeros(6), torch.eye(6))).sum()
    ours = model.negative_bound(x.float(), SparseMatrix.from_scipy(as_rows(p[model.labelled])))
    dense.assert_same(ours, divergence - fit, model.parameters(), tolerance=2e-3)


def test_identical_rows_do_not_break_the_factorisation():
    graph = ng.planted().graph
    model = dense.fitted("ggp", graph.replace(features=graph.features[graph.labels]), inducing=200)
    assert model.predict().logits.isfinite().all()


def test_selection_is_by_the_training_objective_every_200_epochs():
    curve = dense.fitted("ggp", epochs=230, select="loss", patience=5, lr=0.005).curve
    assert [row.epoch for row in curve if row.kept] == [199, 229]
    assert {row.val_score for row in curve} == {None}


def test_too_many_inducing_points_are_refused():
    graph = ng.planted(nodes=200_000, edges=10, features=4, words=1).graph
    with pytest.raises(ng.InputError, match="Set inducing to a smaller number"):
        dense.fitted("ggp", graph, inducing=200_000)
