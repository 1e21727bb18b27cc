import pytest
import torch
from torch.testing import assert_close

from noisygraph.zoo.models.rsgnn import RSGNN
from noisygraph.zoo.nn.structure_learner import Roughness
from tests.zoo import dense


@pytest.mark.parametrize("n_p", [0, 6])
def test_the_classifier_runs_on_the_thresholded_candidates(n_p):
    model = dense.fitted(RSGNN, dense.REALS, n_p=n_p, tau=0.9)
    x, a = model.graph.x, model.graph.adjacency.to_dense()
    candidates = a > 0
    if n_p:
        ranks = torch.as_tensor(model.graph.ranks)
        later = dense.top_similar(x, torch.tensor(True), n_p) & (ranks[:, None] <= ranks)
        candidates = candidates | later | later.T
    w = candidates * dense.thresholded(dense.mlp(model.learner.network, x), 0.9)
    assert 0 < w.count_nonzero() < candidates.sum()
    expected = dense.gcn(model.network, x, dense.gcn_norm(w, loop=n_p == 0))
    dense.assert_same(model(model.encode()).logits, expected, model.parameters())
    assert_close(dense.reported_weights(model), w.detach().fill_diagonal_(0))


@pytest.mark.parametrize("graph", [dense.REALS, dense.WORDS])
def test_the_edge_loss_is_weighted_by_feature_distance(graph):
    model = dense.fitted(RSGNN, graph, sigma=6, negatives=7, n_p=3)
    z, _ = model.learner(model.graph)
    expected = dense.edge_loss(model.graph, z, 7, sigma=6)
    dense.assert_same(dense.seeded(model.learner.loss, z), expected, model.learner.parameters())


def test_roughness_covers_strong_forward_edges_and_those_into_training_nodes():
    model = dense.fitted(RSGNN, dense.REALS, n_p=6)
    edges, known = model.learner(model.graph)[1], model.labels >= 0
    w, logits = edges.to_dense().detach(), model(model.encode()).logits
    y, strong = logits.softmax(1), float(edges.values.detach().median())
    expected = sum(
        w[j, i] * (y[i] - y[j]).square().sum()
        for j, i in w.nonzero().tolist()
        if known[j] or (not known[i] and i < j and w[j, i] >= strong)
    )
    dense.assert_same(Roughness(edges, model.labels, strong)(logits) * len(y), expected, [logits])


def test_the_classification_loss_reaches_the_edge_network():
    first, second = (
        dense.fitted(RSGNN, dense.REALS, alpha=0, weight_decay=0, epochs=epochs)
        for epochs in (1, 2)
    )
    assert not torch.equal(first.learner.embed(), second.learner.embed())


def test_a_draw_of_non_edges_is_kept_for_so_many_steps():
    learner = dense.fitted(RSGNN, dense.REALS, negatives=5, redraw_every=3).learner
    z = learner.embed()
    losses = dense.seeded(lambda: [learner.loss(z).item() for _ in range(4)])
    assert losses[0] == losses[1] == losses[2] != losses[3]
