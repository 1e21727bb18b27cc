import numpy as np
import pytest
import torch
from scipy.spatial.distance import jensenshannon
from torch.func import functional_call
from torch.nn import functional as F
from torch_geometric.nn import SuperGATConv

from noisygraph.zoo.neighbors.search import NeighborSearch
from noisygraph.zoo.nn.trusted_subgraph import TrustedSubgraph, trusted_edges
from tests.zoo import dense


@pytest.fixture(scope="module")
def model():
    return dense.fitted("sg-gsr", dense.REALS, heads=3, hidden=4, walk_steps=2, alpha=0.7)


def extract(model, cut=0.4):
    z = dense.seeded(torch.randn, 80, 5)
    trusted = trusted_edges(model.graph, z, cut, cut)
    return TrustedSubgraph(model.graph, trusted, z, 3, NeighborSearch()), z


def test_the_network_is_pygs_scaled_dot_product_attention(model):
    h = dense.features(model)
    for layer in model.first, model.second:
        theirs = SuperGATConv(h.shape[1], layer.width, 3, layer.join, attention_type="SD").eval()
        weights = {"lin.weight": layer.linear.weight.T, "bias": layer.bias}
        logits = functional_call(theirs, weights, (h, model.graph.edge_index))
        h = F.elu(logits)
    dense.assert_same(model(model.encode()).logits, logits, model.parameters())


@pytest.mark.parametrize("share", [0.5, 100])
def test_the_subgraph_is_the_alike_edges_and_the_closest_predicted_neighbours(model, share):
    subgraph, z = extract(model)
    x, edges = dense.features(model), dense.adjacency(model, loops=False).triu() > 0
    trusted = edges.clone()
    for rows in z, x:
        cosines = F.normalize(rows) @ F.normalize(rows).T
        trusted &= cosines >= cosines[edges].sort().values[int(0.4 * edges.sum())]
    assert torch.equal(dense.marks(subgraph.edges()) > 0, trusted)
    members = (trusted | trusted.T).any(1) | ~(edges | edges.T).any(1)
    assert torch.equal(subgraph.members, members) and not members.all()

    logits = dense.seeded(torch.randn, 80, 3)
    p = logits.softmax(1).double().numpy()
    apart = torch.as_tensor(jensenshannon(p[:, None], p[None], axis=2))
    expected = trusted.clone()
    for rows in z, x:
        near = dense.top_similar(rows, torch.ones(80, dtype=torch.bool), 4)
        near = (near | near.T).triu(1) & members & members[:, None]
        expected |= near & (apart <= apart[near].sort().values[: int(share * trusted.sum())][-1])
    subgraph.augment(logits, share)
    assert torch.equal(subgraph.messages(0).to_dense(), (expected | expected.T) + torch.eye(80))


def test_the_loss_weighs_each_pair_of_degree_tertiles_alike(model):
    subgraph, _ = extract(model, cut=0.1)
    output, edges = model(model.encode()), dense.marks(subgraph.edges())
    edges = edges + edges.T
    degrees = edges.sum(1)
    bounds = np.quantile(degrees[subgraph.members], [1 / 3, 2 / 3])
    tertile = torch.as_tensor(np.digitize(degrees, bounds, right=True))
    negatives = dense.marks(dense.seeded(subgraph.random_pairs, len(subgraph.edges())))
    assert negatives.diag().sum() == 0 and negatives[~subgraph.members].sum() == 0
    labels = model.labels.masked_fill(~subgraph.members, -1)
    expected = F.cross_entropy(output.logits, labels, ignore_index=-1)
    for h in output.projections:
        h = h.view(80, 3, -1).transpose(0, 1)
        e = (h @ h.mT / h.shape[2] ** 0.5).mean(0)
        negative = (-F.logsigmoid(-e) * negatives).sum() / negatives.sum()
        for low, high in torch.combinations(torch.arange(3), with_replacement=True):
            group = (edges > 0) & (tertile[:, None] == low) & (tertile == high)
            expected = expected + 0.7 * (-2 * F.logsigmoid(e[group]).mean() + negative) / 3
    ours = dense.seeded(model.subgraph_loss, output, subgraph)
    dense.assert_same(ours, expected, model.parameters())
