import numpy as np
import pytest
import torch
from torch.testing import assert_close

import noisygraph as ng
from noisygraph.snapshots.arrays import as_rows
from noisygraph.zoo.conditioning import Conditioning
from noisygraph.zoo.evaluator import observe
from noisygraph.zoo.features import PackedMatrix
from noisygraph.zoo.functional import dropout
from tests.zoo import dense

GRAPH = ng.planted(nodes=1100).graph


def observed(features):
    graph = GRAPH.replace(features=as_rows(features))
    return observe(graph, dense.CPU, Conditioning.fit(graph))[0]


@pytest.mark.parametrize("width", [66, 131])
def test_packed_words_multiply_as_dense_ones(width):
    words = np.random.default_rng(0).random((1100, width)) < 0.5
    words[[0, 7, -1]] = False
    graph, weight = observed(words), dense.seeded(torch.randn, width, 5).requires_grad_()
    shares = words / words.sum(1, keepdims=True).clip(min=1)
    for x, expected in (graph.x, words - words.mean(0)), (graph.x_normalised, shares):
        expected = torch.as_tensor(expected).float()
        assert isinstance(x, PackedMatrix)
        assert_close(x.to_dense(), expected)
        dropped, alike = (dense.seeded(dropout, each, 0.3) for each in (x, x.unpacked))
        assert_close(dropped.to_dense(), alike.to_dense())
        assert_close(x.unpacked.to_dense(), expected)
        dense.assert_same(x @ weight, expected @ weight, [weight])
    assert_close(graph.x_raw, torch.as_tensor(words).float())


def test_counts_are_not_packed():
    counts = np.random.default_rng(0).integers(3, size=(1100, 70))
    assert isinstance(observed(counts).x, torch.Tensor)


def test_only_the_graphs_own_features_are_propagated_once():
    graph = observed(np.random.default_rng(0).normal(size=(1100, 9)))
    layer, adjacency = ng.GraphConv(9, 4), graph.gcn_adjacency
    expected = dense.linear(layer.linear, adjacency.to_dense() @ graph.x)
    dense.assert_same(layer(graph.x, adjacency), expected, layer.parameters())
    assert adjacency.constant_product(graph.x) is adjacency.constant_product(graph.x) is not None
    assert adjacency.constant_product(graph.x.clone()) is None
    assert dropout(adjacency, 0.5).constant_product(graph.x) is None
    assert adjacency.constant_product(graph.x.requires_grad_()) is None


def test_dropout_draws_the_same_mask_with_and_without_gradients():
    x = dense.seeded(torch.rand, 3001, 50)
    whole = dense.seeded(dropout, x.clone().requires_grad_(), 0.4)
    assert torch.equal(dense.seeded(dropout, x, 0.4), whole)
