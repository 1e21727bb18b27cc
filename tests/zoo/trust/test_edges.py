import numpy as np
import pytest
import scipy.sparse as sp
import torch
from torch.testing import assert_close

from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import as_rows
from noisygraph.zoo.evaluator import auc, observe
from noisygraph.zoo.observed import Observed
from noisygraph.zoo.trust.edges import held_out_closeness, resource_rows, similarities
from noisygraph.zoo.trust.kernels import pair_dots
from tests.zoo import dense


@pytest.fixture
def weighted():
    graph, _ = observe(dense.REALS, dense.CPU)
    weights = dense.seeded(torch.rand, len(graph.edges))
    return graph, weights, graph.weighted_edges(weights)


def test_similarities_leave_the_judged_edge_out(weighted):
    graph, weights, adjacency = weighted
    x, expected = graph.x, []
    for i, j in graph.edges:
        without = adjacency.to_dense()
        without[i, j] = without[j, i] = 0
        first, second = (sums / (sums.norm() + 0.3) for sums in without[[i, j]] @ x)
        expected.append([x[i] @ x[j], first @ x[j] + x[i] @ second, first @ second])
    ours = similarities(graph.edge_pattern, x, adjacency @ x, weights)
    assert_close(torch.stack(ours, 1), torch.tensor(expected), atol=0.01, rtol=0.01)


def test_shared_neighbours_match_the_dense_product(weighted):
    graph, _, adjacency = weighted
    a = adjacency.to_dense()
    expected = ((a / (1 + a.sum(1))) @ a)[tuple(graph.edges.T)]
    assert_close(pair_dots(resource_rows(adjacency), graph.edge_pattern), expected)


def test_each_edge_gets_its_own_weight_in_both_directions(weighted):
    graph, weights, adjacency = weighted
    first, second = graph.edges.T
    expected = torch.zeros(adjacency.shape)
    expected[first, second] = expected[second, first] = weights
    assert torch.equal(adjacency.to_dense(), expected)


def featureless(edges, size):
    return Observed(as_rows(sp.csr_array((size, 1))), pairs.as_set(edges), 1)


def test_two_hubs_share_only_their_heaviest_neighbours():
    graph = featureless([(hub, leaf) for hub in (0, 1) for leaf in range(2, 3002)], 3002)
    shared = pair_dots(resource_rows(graph.adjacency), graph.pattern(np.array([[0, 1]])))
    assert shared.item() == pytest.approx(1024 / 3, rel=1e-4)


def test_an_edge_cannot_vouch_for_itself_through_diffusion():
    """In a matching, an edge that is held out joins two unrelated nodes."""
    graph = featureless(np.arange(4000).reshape(-1, 2), 4000)
    start, negatives = (
        dense.seeded(torch.randn, 4000, 8),
        dense.seeded(graph.sample_non_edges, 2000),
    )
    closeness = dense.seeded(held_out_closeness, graph, negatives, start, torch.ones(2000))
    assert auc(*(side.numpy() for side in closeness)) == pytest.approx(0.5, abs=0.03)
