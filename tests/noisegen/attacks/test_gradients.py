"""The factored gradients and the searches, against autograd on dense matrices."""

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy

import noisygraph
from noisygraph.noisegen.attacks.meta import Surrogate, best_flip
from noisygraph.noisegen.attacks.minmax import ascend, flipped
from noisygraph.noisegen.attacks.pair_gradient import PairGradient
from noisygraph.noisegen.attacks.propagation import Propagation
from noisygraph.snapshots import pairs
from noisygraph.zoo.nn.layers import TwoLayerGCN
from noisygraph.zoo.sparse import as_matrix

SIZE = 90
ALL_PAIRS = np.stack(np.triu_indices(SIZE, 1), axis=1)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    torch.manual_seed(0)
    return torch.device(request.param)


def normalised(weights):
    """Â, from one weight for each of ALL_PAIRS."""
    upper = torch.zeros(SIZE, SIZE, dtype=torch.float64).index_put(
        tuple(torch.tensor(ALL_PAIRS.T)), weights
    )
    looped = upper + upper.T + torch.eye(SIZE)
    scale = looped.sum(1).rsqrt()
    return scale[:, None] * looped * scale


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, atol=1e-3 * np.abs(expected).max())


@pytest.mark.parametrize(("features", "words"), [(40, 6), (6, 0)])
@pytest.mark.parametrize("attacked", [np.arange(20), np.arange(20, SIZE)])
def test_the_meta_gradient_is_autograds(device, features, words, attacked):
    graph = noisygraph.planted(nodes=SIZE, edges=130, features=features, words=words).graph
    labels, train = torch.tensor(graph.labels), np.arange(20)
    first, second = torch.randn(features, 16) / 7, torch.randn(16, 3) / 4

    is_edge = pairs.contains(graph.edges, ALL_PAIRS)
    weights = torch.tensor(is_edge, dtype=torch.float64, requires_grad=True)
    adjacency = normalised(weights)
    smoothed = adjacency @ adjacency @ torch.tensor(0.7 * graph.features.toarray()).double()
    layers, velocities = [w.double().requires_grad_() for w in (first, second)], [0, 0]
    for _ in range(100):
        loss = cross_entropy((smoothed @ layers[0] @ layers[1])[train], labels[train])
        slopes = torch.autograd.grad(loss, layers, create_graph=True)
        velocities = [0.9 * v + slope for v, slope in zip(velocities, slopes, strict=True)]
        layers = [w - 0.1 * v for w, v in zip(layers, velocities, strict=True)]
    cross_entropy((smoothed @ layers[0] @ layers[1])[attacked], labels[attacked]).backward()

    arrays = train, labels[train], attacked, labels[attacked]
    tensors = (torch.as_tensor(array, device=device) for array in arrays)
    surrogate = Surrogate(as_matrix(graph.features, device), *tensors, steps=100, scale=0.7)
    propagation = Propagation(graph.edges, np.ones(graph.num_edges), SIZE, device)
    gradient = surrogate.meta_gradient(propagation, first.to(device), second.to(device))
    assert_close(gradient.at(ALL_PAIRS), weights.grad.numpy())

    gains = weights.grad.numpy() * np.where(is_edge, -1, 1)
    gains[is_edge & (graph.adjacency.sum(axis=1)[ALL_PAIRS] == 1).any(axis=1)] = -np.inf
    ranked = ALL_PAIRS[np.argsort(-gains)]
    for barred in (0, 1, 30):
        flip = best_flip(gradient, graph.edges, pairs.as_set(ranked[:barred]))
        assert flip.tolist() == [ranked[barred].tolist()]


@pytest.mark.parametrize(("size", "budget"), [(200, 6), (1, 6), (0.01, 100)])
def test_minmax_steps_are_dense_projected_gradient_steps(device, size, budget):
    graph = noisygraph.planted(nodes=SIZE, edges=130).graph
    x, labels = torch.tensor(graph.features.toarray()), torch.tensor(graph.labels)
    network, dense_network = TwoLayerGCN(60, 16, 3).eval(), TwoLayerGCN(60, 16, 3).eval()
    dense_network.double().load_state_dict(network.to(device).state_dict())
    linked = torch.tensor(pairs.contains(graph.edges, ALL_PAIRS)).double()
    candidates, shares = graph.edges, np.zeros(graph.num_edges)

    def spread():
        dense = np.zeros((SIZE, SIZE))
        dense[tuple(candidates.T)] = shares
        return dense[tuple(ALL_PAIRS.T)]

    for _ in range(3):
        dense_shares = torch.tensor(spread(), requires_grad=True)
        adjacency = normalised(linked + (1 - 2 * linked) * dense_shares)
        cross_entropy(dense_network(x.double(), adjacency).logits[:20], labels[:20]).backward()
        raised = (dense_shares + size * dense_shares.grad).detach().numpy()
        low, high = 0, raised.max()
        for _ in range(50):
            middle = (low + high) / 2
            over = (raised - middle).clip(0, 1).sum() > budget
            low, high = (middle, high) if over else (low, middle)

        propagation = flipped(graph, candidates, shares, device)
        logits = network(x.to(device), propagation).logits
        gradient = propagation.gradient(cross_entropy(logits[:20], labels[:20].to(device)))
        assert_close(gradient.at(ALL_PAIRS) * (1 - 2 * linked.numpy()), dense_shares.grad.numpy())
        candidates, shares = ascend(graph, candidates, shares, gradient, size, budget)
        np.testing.assert_allclose(spread(), (raised - high).clip(0, 1), atol=5e-5)
        assert shares.sum() <= budget
        assert len(pairs.as_set(candidates)) == len(candidates)


@pytest.mark.parametrize("share", [0.001, 0.05, 0.9])
def test_the_search_misses_no_pair_and_repeats_none(device, share):
    weights = torch.rand(SIZE, 1, device=device) ** 6
    factors = [(torch.randn(SIZE, 3, device=device) * weights, torch.randn(SIZE, 3, device=device))]
    gradient = PairGradient(factors, torch.randn(SIZE, device=device) / 10)
    values = gradient.at(ALL_PAIRS)
    floor = float(np.quantile(values, 1 - share))
    found = np.concatenate([batch for batch, _ in gradient.above(lambda: floor)])
    assert sorted(found.tolist()) == ALL_PAIRS[values > floor].tolist()
