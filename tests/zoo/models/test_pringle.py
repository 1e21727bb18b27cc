import numpy as np
import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

import noisygraph as ng
from noisygraph.zoo.models.pringle import homophily_loss
from noisygraph.zoo.nn.edge_predictor import NonEdges
from noisygraph.zoo.nn.feature_losses import feature_loss
from noisygraph.zoo.nn.layers import Linear
from tests.zoo import dense

SNAPSHOT = ng.planted(nodes=50, edges=120, features=30, words=6)


def fitted(graph=SNAPSHOT.graph, **settings):
    return dense.fitted("pringle", graph, **{"k": 4, **settings})


def dense_gcn(network, x, weights):
    return dense.gcn(network, x, dense.gcn_norm(weights))


@pytest.mark.parametrize("hops", [0, 1])
def test_candidates_are_edges_and_mutual_nearest_profiles(hops):
    model = fitted(ng.planted(nodes=50, edges=120, features=8, words=0).graph, hops=hops)
    x, a = model.graph.x, model.graph.adjacency.to_dense()
    unit = F.normalize((a * hops + torch.eye(50)).double() @ x.double())
    nearest = (unit @ unit.T).fill_diagonal_(-1).argsort(descending=True, stable=True)[:, :4]
    similar = torch.zeros(50, 50).scatter_(1, nearest, 1)
    assert torch.equal(dense.marks(model.encode().p.pattern), (a + similar + similar.T).sign())


def test_classifier_and_edge_loss_match_the_dense_equations():
    model = fitted(threshold=0.8, theta=0.3, lr=0.01)
    graph = model.graph
    x, a, edges = graph.x.to_dense(), graph.adjacency.to_dense(), tuple(graph.edges.T)
    non_edges = dense.pairs_of(dense.seeded(NonEdges, graph, 5))  # The mean degree is 4.8.
    output = model(model.encode())
    ours = model.supervised_loss(output.logits) + dense.seeded(
        model.edge_loss, output.embedding, 31
    )

    z = F.normalize(dense_gcn(model.structure, x, a))
    p = (z @ z.T).relu()
    kept = dense.marks(model.encode().p.pattern) * (p > 0.8)
    assert 0 < kept.sum() < len(model.encode().p.pattern)
    logits = dense_gcn(model.classifier, x, p * kept)
    early = model.early
    targets = 0.9 + 0.1 * (early - early.min()) / (early.max() - early.min())
    w = 0.3 * (F.normalize(x) @ F.normalize(x).T)[edges] + 0.7 * p[edges]
    squares = torch.cat([w - targets, p[non_edges]]).square()
    theirs = F.cross_entropy(logits, model.labels, ignore_index=-1) + 50 * squares.mean()
    weights = [*model.structure.parameters(), *model.classifier.parameters()]
    dense.assert_same(ours, theirs, weights)


def test_early_learning_averages_and_then_freezes():
    model = fitted()
    z, before = model.encode().z, model.early
    p = (z @ z.T).relu()[tuple(model.graph.edges.T)]
    model.edge_loss(z, epoch=30)
    model.edge_loss(z, epoch=31)
    assert_close(model.early, 0.9 * before + 0.1 * p)


def test_homophily_matches_the_dense_equation():
    p = fitted().encode().p.detach()
    logits = torch.arange(150.0).sin().view(50, 3).requires_grad_()
    y, weights = logits.softmax(1), p.to_dense()
    kl = (y.detach()[None] * (y.detach()[None].log() - y[:, None].log())).sum(2)
    theirs = ((weights * kl).sum(1) / weights.sum(1)).mean()
    dense.assert_same(homophily_loss(p, logits), theirs, [logits])


@pytest.mark.parametrize(
    ("words", "loss"), [(6, F.binary_cross_entropy_with_logits), (0, F.mse_loss)]
)
@pytest.mark.parametrize("scale", [1, 300])
def test_feature_loss_matches_torch(words, loss, scale):
    graph = fitted(ng.planted(nodes=600, features=500, words=words).graph, epochs=1).graph
    hidden, output = (scale * torch.arange(3000.0).sin().view(600, 5)), Linear(5, 500)
    weights = [hidden.requires_grad_(), *output.parameters()]
    ours = feature_loss(graph.x_raw, graph.is_binary, hidden, output)
    theirs = loss(output(hidden), graph.x.to_dense())
    dense.assert_same(ours / scale**2, theirs / scale**2, weights)


@pytest.mark.parametrize("ablation", ["none", "case3", "case2", "case1"])
def test_every_network_is_trained_in_each_ablation(ablation):
    model = fitted(ablation=ablation)
    assert all(weight.grad.any() for weight in model.parameters())
    assert (model.edge_targets().min() == 1) == (ablation == "case1")


def test_a_run_keeps_edge_scores_under_the_users_keys():
    scores = ng.train(SNAPSHOT, "pringle", epochs=3, k=4).table("edge_scores")
    observed = scores.dropna()[["source", "target"]].to_numpy()
    assert np.array_equal(observed, SNAPSHOT.graph.keys[SNAPSHOT.graph.edges])
    assert len(scores) > len(observed)


@dense.sparse_and_dense
def test_the_batches_average_to_the_feature_loss_of_all_nodes(words, monkeypatch):
    monkeypatch.setattr(torch, "randn_like", torch.zeros_like)
    graph = ng.planted(nodes=60, edges=120, features=30, words=words).graph
    batched, whole = (fitted(graph, batch=size, conditioning=True).features for size in (20, 0))
    whole.load_state_dict(batched.state_dict())
    z_y = torch.arange(180.0).sin().view(60, 3).requires_grad_()
    parts = torch.stack([batched.loss(z_y, epoch) for epoch in range(3)])
    assert len(parts.unique()) == 3
    dense.assert_same(parts.mean(), whole.loss(z_y, 0), [z_y])
