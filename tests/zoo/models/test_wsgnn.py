import numpy as np
import pytest
import torch
from torch.distributions import Bernoulli, kl_divergence
from torch.nn.functional import binary_cross_entropy_with_logits, normalize
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

import noisygraph as ng
from noisygraph.snapshots.arrays import as_rows, scale_rows
from noisygraph.zoo.models.wsgnn import bernoulli_divergence
from tests.zoo import dense

SPARSE, SIGNED = (dense.small_graph(words, nodes=150) for words in (4, 0))
GRAPHS = {
    "sparse": SPARSE,
    "empty rows": SPARSE.replace(features=as_rows(scale_rows(SPARSE.features, np.arange(150) % 5))),
    "dense": SIGNED.replace(features=abs(SIGNED.features)),
    "signed": SIGNED,
}


def similarities(learner, x):
    views = normalize(learner.weight[:, None] * x, dim=2)
    return (views @ views.mT).mean(0).relu()


def transcribe(model, x, networks, learners, skip):
    """The logits of the labels and of the edges, and the second learner's similarities."""
    a = dense.normalised(dense.adjacency(model))

    def appnp(b):
        z = start = dense.mlp(networks[0], x)
        for _ in range(2):
            z = 0.9 * b @ z + 0.1 * start
        return z

    b1 = skip * a + (1 - skip) * normalize(similarities(learners[0], x), p=1)
    z1, z2 = appnp(b1), appnp(a) if len(networks) == 1 else dense.mlp(networks[1], x)
    second = similarities(learners[1], torch.cat([z1, z2], 1))
    return (z1 + z2) / 2, (b1 + skip * a + (1 - skip) * normalize(second, p=1)) / 2, second


@pytest.mark.parametrize("edge_part", [False, True])
@pytest.mark.parametrize("kind", GRAPHS)
def test_loss(kind, edge_part):
    settings = {"heads": 3, "hops": 2, "skip": 0.3, "normalise": False}
    model = dense.fitted("wsgnn", GRAPHS[kind], edge_part=edge_part, **settings)
    x = dense.features(model)
    q_y, q_a, similar = transcribe(
        model, x, [model.q_network], [model.q_by_features, model.q_by_outputs], 0.3
    )
    p_y, p_a, _ = transcribe(
        model, x, [model.p_network, model.p_local], [model.p_by_features, model.p_by_outputs], 0
    )
    divergences = (q_y.softmax(1) * (q_y.log_softmax(1) - p_y.log_softmax(1))).sum(1)
    expected = dense.supervised(model, p_y) + 10 * dense.supervised(model, q_y)
    expected = expected + divergences[model.labels < 0].mean() / 3
    if edge_part:
        a = dense.adjacency(model, loops=False)
        negatives = dense.seeded(model.graph.sample_non_edges, 5 * len(model.graph.edges))
        weights = 5 * a
        weights[negatives.rows, negatives.columns] = weights[negatives.columns, negatives.rows] = 1
        for factor, logits in ((1, p_a), (10, q_a)):
            total = binary_cross_entropy_with_logits(logits, a, weights, reduction="sum")
            expected = expected + factor * total / weights.sum()
        rest = kl_divergence(Bernoulli(logits=q_a), Bernoulli(logits=p_a))[weights == 0]
        expected = expected + rest.mean() / 2

    ours = dense.seeded(model.loss, model(model.encode()), 0)
    used = [w for name, w in model.named_parameters() if edge_part or "by_outputs" not in name]
    dense.assert_same(ours, expected, used, tolerance=1e-3)
    edges = model.edge_scores()
    assert_close(edges.scores["similarity"], similar[edges.source, edges.target])


def test_bernoulli_divergence():
    q, p = (each.requires_grad_() for each in dense.seeded(torch.rand, (2, 50)))
    expected = kl_divergence(Bernoulli(logits=q), Bernoulli(logits=p)).sum()
    dense.assert_same(bernoulli_divergence(q, p), expected, [q, p])


class LargestTensor(TorchDispatchMode):
    entries = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        if isinstance(result, torch.Tensor) and result.layout == torch.strided:
            self.entries = max(self.entries, result.numel())
        return result


@pytest.mark.parametrize(("edge_part", "per_node"), [(False, 64), (True, 128)])
def test_no_array_is_quadratic(edge_part, per_node):
    with LargestTensor() as largest:
        dense.fitted("wsgnn", dense.small_graph(nodes=500), edge_part=edge_part, epochs=1)
    assert largest.entries == 500 * per_node


def test_negative_features_on_a_huge_graph_are_refused():
    graph = ng.planted(nodes=1_000_000, edges=10, features=1, words=0).graph
    with pytest.raises(ng.InputError, match="negative features needs about"):
        dense.fitted("wsgnn", graph, edge_part=False)
