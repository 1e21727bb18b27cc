import networkx as nx
import numpy as np
import pytest
import torch
from torch.nn import functional as F

from noisygraph.snapshots.graph import Split
from noisygraph.zoo.models.residual_gnn import adjusted_homophily
from tests.zoo import dense


def convolved(convolution, model, h):
    a = dense.adjacency(model, loops=convolution.kind == "gcn")
    a = dense.normalised(a) if convolution.kind == "gcn" else F.normalize(a, p=1)
    return dense.linear(convolution.neighbours.linear, a @ h)


@pytest.mark.parametrize("aggregation", ["gcn", "sage"])
@pytest.mark.parametrize("input_layer", [False, True])
def test_post_norm_blocks_add_a_learned_residual_before_the_norm(aggregation, input_layer):
    model = dense.fitted(
        "residual-gnn", aggregation=aggregation, input_layer=input_layer, hidden=8, residual=True
    )
    h = dense.features(model)
    h = dense.linear(model.first, h) if input_layer else h
    for convolution, norm in zip(model.convolutions, model.norms, strict=True):
        summed = convolved(convolution, model, h) + h @ convolution.own.weight
        h = F.layer_norm(summed, (8,), norm.weight, norm.bias).relu()
    dense.assert_same(model(model.encode()).logits, dense.linear(model.head, h), model.parameters())


def test_pre_norm_sage_keeps_a_node_apart_from_its_neighbours_mean():
    model = dense.fitted("residual-gnn", preset="platonov-sage", layers=2, hidden=8, lr=0.01)
    mean = F.normalize(dense.adjacency(model, loops=False), p=1)
    assert (mean.sum(1) == 0).any()
    h = F.gelu(dense.linear(model.first, dense.features(model)))
    for depth, convolution in enumerate(model.convolutions):
        u, neighbours = model.norms[depth](h), convolution.neighbours.linear
        weight = torch.cat([convolution.own.weight, neighbours.weight])
        inner = F.gelu(torch.cat([u, mean @ u], 1) @ weight + neighbours.bias)
        h = h + dense.linear(model.mixers[depth], inner)
    expected = dense.linear(model.head, model.norms[2](h))
    dense.assert_same(model(model.encode()).logits, expected, model.parameters())


def test_attention_with_batch_norm_learns():
    graph = dense.WORDS
    model = dense.fitted("residual-gnn", graph, aggregation="gat", norm="batch", epochs=30)
    assert (model.predict().logits.argmax(1)[model.labelled] == model.targets).all()


@pytest.mark.parametrize("shuffled", [False, True])
def test_the_default_has_a_residual_unless_linked_training_nodes_agree(shuffled):
    graph = dense.WORDS.replace(split=np.where(np.arange(80) < 60, Split.TRAIN, Split.TEST))
    if shuffled:
        graph = graph.replace(labels=np.random.default_rng(0).permutation(graph.labels))
    model = dense.fitted("residual-gnn", graph, epochs=1)
    known = nx.Graph(graph.edges.tolist()).subgraph(range(60))
    nx.set_node_attributes(known, dict(enumerate(graph.labels)), "label")
    expected = nx.attribute_assortativity_coefficient(known, "label")
    assert adjusted_homophily(model.graph, model.labels) == pytest.approx(expected, abs=1e-5)
    assert model.settings.residual == shuffled
