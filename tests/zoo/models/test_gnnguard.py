import torch
from torch.nn import functional as F

from tests.zoo import dense


def guarded(h, edges, tau):
    cosines = F.normalize(h.detach()) @ F.normalize(h.detach()).T
    kept = edges * (cosines >= tau)
    shares = F.normalize(cosines * kept, p=1)
    return dense.normalised(shares.exp() * kept + (1 / (kept.sum(1) + 1)).exp().diag()), kept


@dense.sparse_and_dense
def test_each_layer_prunes_and_weighs_the_last_ones_edges(words):
    graph = dense.WORDS if words else dense.REALS
    model = dense.fitted("gnnguard", graph, threshold=0.3, hidden=4)
    x, edges, network = dense.features(model), dense.adjacency(model, loops=False), model.network
    first, survivors = guarded(x, edges, 0.3)
    hidden = dense.linear(network.first.linear, first @ x).relu()
    second, last = guarded(hidden, survivors, 0.3)
    assert 0 < last.sum() < survivors.sum() < edges.sum()
    assert not torch.allclose(first, first.T)
    expected = dense.linear(network.second.linear, second @ hidden)
    dense.assert_same(model(model.encode()).logits, expected, model.parameters())
