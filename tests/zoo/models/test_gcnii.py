from torch.func import functional_call
from torch_geometric.nn import GCN2Conv

from tests.zoo import dense


@dense.sparse_and_dense
def test_matches_pyg(words):
    model = dense.fitted("gcnii", dense.small_graph(words), layers=3, hidden=8, alpha=0.2)
    h = start = dense.linear(model.first, dense.features(model)).relu()
    for depth, layer in enumerate(model.layers, 1):
        theirs = GCN2Conv(8, alpha=0.2, theta=0.5, layer=depth)
        inputs = h, start, model.graph.edge_index
        h = functional_call(theirs, {"weight1": layer.weight}, inputs).relu()
    dense.assert_same(model(model.encode()).logits, dense.linear(model.last, h), model.parameters())
