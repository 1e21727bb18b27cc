"""What the dense transcriptions of the models' equations share."""

import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

import noisygraph as ng
from noisygraph.zoo import fitting
from noisygraph.zoo.nn.edge_predictor import NonEdges
from noisygraph.zoo.registry import find_model, make_settings
from noisygraph.zoo.sparse import SparseMatrix

CPU = torch.device("cpu")
# Real features have no tied similarities.
REALS = ng.planted(nodes=80, edges=200, features=12, words=0).graph
WORDS = ng.planted(nodes=80, edges=200, features=40, words=6).graph

sparse_and_dense = pytest.mark.parametrize("words", [4, 0])


def small_graph(words=4, nodes=40):
    """Few enough edges that some nodes are isolated."""
    return ng.planted(nodes=nodes, edges=nodes * 5 // 4, features=30, words=words).graph


def fitted(model, graph=None, **settings):
    """A model in evaluation mode, a few steps from its start."""
    model = find_model(model)
    settings = make_settings(
        model, {"epochs": 3, "select": "last", "conditioning": False, **settings}
    )
    return fitting.fit(graph or small_graph(), model, settings, 0, CPU).eval()


def adjacency(model, loops=True):
    a = torch.from_numpy(model.graph.scipy_adjacency.toarray())
    return a + torch.eye(len(a)) if loops else a


def normalised(a):
    degrees = a.sum(1)
    scale = torch.where(degrees > 0, degrees.clamp_min(1e-9).rsqrt(), 0)
    return scale[:, None] * a * scale


def gcn_norm(weights, loop=1):
    return normalised(weights + loop * torch.eye(len(weights)))


def pagerank(a, alpha):
    return alpha * torch.linalg.inv(torch.eye(len(a)) - (1 - alpha) * a)


def features(model, normalise=False):
    x = torch.from_numpy(model.graph.features.toarray())
    return F.normalize(x, p=1) if normalise and x.min() >= 0 else x


def linear(layer, x):
    return x @ layer.weight + layer.bias


def mlp(network, x):
    return linear(network.second, linear(network.first, x).relu())


def gcn(network, x, a):
    return linear(network.second.linear, a @ linear(network.first.linear, a @ x.to_dense()).relu())


def supervised(model, logits):
    return F.cross_entropy(logits, model.labels, ignore_index=-1)


def seeded(function, *arguments):
    """The function's value, with the same random draws at each call."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        return function(*arguments)


def assert_same(ours, theirs, weights, tolerance=1e-4):
    """The same values, and the same gradients to within a share of each one's largest entry."""
    assert_close(ours, theirs, rtol=tolerance, atol=tolerance / 10)
    weights, direction = list(weights), seeded(torch.rand, ours.shape) + 0.5
    gradients = [
        torch.autograd.grad(each, weights, direction, retain_graph=True, materialize_grads=True)
        for each in (ours, theirs)
    ]
    assert any(expected.any() for expected in gradients[1])
    for got, expected in zip(*gradients, strict=True):
        assert_close(got, expected, rtol=0, atol=tolerance * expected.abs().max().item())


def marks(pattern):
    return SparseMatrix(pattern, torch.ones(len(pattern))).to_dense()


def top_similar(x, among, k):
    """Row i marks the k most similar of the nodes `among`, if their similarity is positive."""
    cosines = (F.normalize(x) @ F.normalize(x).T).masked_fill(~among, -2)
    return (cosines >= cosines.topk(k).values[:, -1:]) & (cosines > 0)


def thresholded(z, tau):
    scores = z @ z.T
    return scores * (scores >= tau)


def pairs_of(non_edges):
    places, members = non_edges.taken // non_edges.size, non_edges.taken % non_edges.size
    return non_edges.order[places], non_edges.order[places - places % non_edges.size + members]


def edge_loss(graph, z, per_node, sigma=torch.inf):
    """R(s), on the non-edges that `seeded` draws."""
    x, scores = graph.x.to_dense(), z @ z.T
    exponent = (x[:, None] - x).square().sum(2) / sigma**2
    positive = ((-exponent).exp() * (scores - 1) ** 2)[graph.adjacency.to_dense().triu() > 0]
    negative = (exponent.exp() * scores**2)[pairs_of(seeded(NonEdges, graph, per_node))]
    return len(z) * (positive.sum() + negative.sum()) / (len(positive) + len(negative))


def reported_weights(model):
    scores, size = model.edge_scores(), model.graph.num_nodes
    index = scores.target.long(), scores.source.long()
    observed = torch.zeros(size, size).index_put(index, scores.scores["observed"].float())
    assert_close(observed, model.graph.adjacency.to_dense())
    return torch.zeros(size, size).index_put(index, scores.scores["weight"].detach())
