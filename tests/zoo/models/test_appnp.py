import torch
from torch.testing import assert_close
from torch_geometric.nn import APPNP

from noisygraph.zoo.models.appnp import DroppedEdges
from tests.zoo import dense


@dense.sparse_and_dense
def test_matches_pyg(words):
    model = dense.fitted("appnp", dense.small_graph(words), hops=4, alpha=0.2)
    local = dense.mlp(model.network, dense.features(model))
    expected = APPNP(K=4, alpha=0.2)(local, model.graph.edge_index)
    dense.assert_same(model(model.encode()).logits, expected, model.parameters())


def test_each_hop_drops_other_edges_and_scales_up_the_rest():
    model = dense.fitted("appnp")
    dropped, identity = DroppedEdges(model.graph.gcn_adjacency, 0.5), torch.eye(40)
    first, second = dense.seeded(lambda: (dropped @ identity, dropped @ identity))
    assert not torch.equal(first, second)
    assert_close(first, 2 * dense.normalised(dense.adjacency(model)) * (first > 0))
