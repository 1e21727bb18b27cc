import pytest
import torch
from torch.testing import assert_close
from torch_geometric.nn import GATConv, GCNConv, SAGEConv

from noisygraph.zoo.models.gcn import GCN
from tests.zoo import dense


def assert_matches(model, first, second, activation):
    x, edge_index = model.graph.x.to_dense(), model.graph.edge_index
    expected = second(activation(first(x, edge_index)), edge_index)
    assert_close(model.predict().logits, expected)


@dense.sparse_and_dense
def test_gcn_matches_pyg(words):
    def layer(ours):
        theirs = GCNConv(*ours.linear.weight.shape)
        theirs.load_state_dict({"lin.weight": ours.linear.weight.T, "bias": ours.linear.bias})
        return theirs

    model = dense.fitted("gcn", dense.small_graph(words))
    assert_matches(model, layer(model.network.first), layer(model.network.second), torch.relu)


@dense.sparse_and_dense
@pytest.mark.parametrize("select", ["loss", "last"])
def test_gcn_trained_on_the_needed_rows_equals_gcn_trained_on_all(words, select):
    class OnAllRows(GCN):
        pass

    graph = dense.small_graph(words, nodes=200)
    trimmed, whole = (dense.fitted(m, graph, epochs=8, select=select) for m in (GCN, OnAllRows))
    assert_close(trimmed.state_dict(), whole.state_dict(), atol=1e-4, rtol=0)
    for ours, theirs in zip(trimmed.curve, whole.curve, strict=True):
        assert vars(ours) == pytest.approx(vars(theirs), abs=1e-5)


@dense.sparse_and_dense
def test_graphsage_matches_pyg(words):
    def layer(ours):
        theirs, mean = SAGEConv(*ours.own.weight.shape), ours.neighbours.linear
        weights = {"lin_r.weight": ours.own.weight.T, "lin_l.weight": mean.weight.T}
        theirs.load_state_dict(weights | {"lin_l.bias": mean.bias})
        return theirs

    model = dense.fitted("graphsage", dense.small_graph(words))
    assert_matches(model, layer(model.first), layer(model.second), torch.relu)


@dense.sparse_and_dense
def test_gat_matches_pyg(words):
    def layer(ours):
        heads, width, _ = ours.attention.shape
        theirs = GATConv(len(ours.linear.weight), width, heads)
        own, other = ours.attention[None].unbind(-1)
        weights = {"lin.weight": ours.linear.weight.T, "bias": ours.linear.bias}
        theirs.load_state_dict(weights | {"att_dst": own, "att_src": other})
        return theirs

    model = dense.fitted("gat", dense.small_graph(words))
    assert_matches(model, layer(model.first), layer(model.second), torch.nn.functional.elu)
