import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

import noisygraph as ng
from noisygraph.zoo.evaluator import observe
from noisygraph.zoo.nn.edge_predictor import NonEdges
from tests.zoo import dense


def observed(nodes, words=3):
    return observe(ng.planted(nodes=nodes, edges=2 * nodes, words=words).graph, dense.CPU)[0]


@given(st.integers(6, 40), st.integers(1, 50), st.sampled_from([0, 3]))
def test_non_edges_are_distinct_unlinked_pairs_with_their_dots_and_distances(nodes, count, words):
    graph = observed(nodes, words)
    non_edges, x = dense.seeded(NonEdges, graph, count), graph.x.to_dense()
    i, j = dense.pairs_of(non_edges)
    drawn = torch.zeros(nodes, nodes).index_put((i, j), torch.tensor(1.0), accumulate=True)
    covered = drawn + drawn.T + graph.adjacency.to_dense() + torch.eye(nodes)
    assert covered.max() == 1
    assert covered.min() == (count >= nodes - 1)
    assert_close(non_edges.dot_products(x), (x[i] * x[j]).sum(1), rtol=1e-4, atol=1e-4)
    assert_close(non_edges.squared_distances(), (x[i] - x[j]).square().sum(1), rtol=1e-4, atol=1e-4)


def test_every_non_edge_is_equally_likely():
    graph, counts = observed(12), torch.zeros(12, 12)

    def draw():
        for _ in range(1500):
            counts[dense.pairs_of(NonEdges(graph, 3))] += 1

    dense.seeded(draw)
    unlinked = graph.adjacency.to_dense() + torch.eye(12) == 0
    assert ((counts + counts.T)[unlinked] / 1500).tolist() == pytest.approx(
        [3 / 11] * int(unlinked.sum()), abs=0.05
    )
