import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

import noisygraph as ng
from noisygraph.zoo.evaluator import observe
from noisygraph.zoo.models.nrgnn import NRGNN, strongest_links
from noisygraph.zoo.prediction import Score
from tests.zoo import dense


@pytest.mark.parametrize("n_p", [-1, 0, 3])
def test_the_loss_against_a_dense_transcription(n_p):
    model = dense.fitted(NRGNN, dense.REALS, n_p=n_p, tau=0.5, alpha=0.2, beta=0.7, negatives=5)
    x, a, known = model.graph.x, model.graph.adjacency.to_dense(), model.labels >= 0
    others = ~torch.eye(len(x), dtype=torch.bool)
    z = dense.gcn(model.predictor.network, x, dense.gcn_norm(a))
    w, pi = dense.thresholded(z, 0.5) * others, model.pseudo_labels
    to_known = dense.top_similar(x, known, n_p) if n_p > 0 else known.expand_as(a) & (n_p < 0)
    first = a + w * (to_known | to_known.T) * (1 - a)
    p_u = float(pi.amax(1).median())
    model.settings = model.settings.model_copy(update={"p_u": p_u})
    confident = ~known & (pi.amax(1) > p_u)
    second = first + w * torch.outer(confident, ~known)
    mined = dense.gcn(model.miner, x, dense.gcn_norm(first))
    logits = dense.gcn(model.classifier, x, dense.gcn_norm(second))
    expected = (
        sum(F.cross_entropy(each[known], model.targets) for each in (mined, logits))
        + 0.2 * dense.edge_loss(model.graph, z, 5)
        + 0.7 * F.cross_entropy(logits[confident], pi[confident])
    )

    assert 0 < confident.sum() < (~known).sum()
    mining = model.miner_pass()
    loss = dense.seeded(model.joint_loss, mining, model.classifier_pass(mining))
    dense.assert_same(
        loss, expected, [weight for weight in model.parameters() if weight.requires_grad]
    )
    assert_close(pi, mined.softmax(1))
    assert_close(dense.reported_weights(model), second)
    assert set(model.notes) == {"auto"}


def test_pseudo_labels_change_only_with_a_record():
    model = dense.fitted(NRGNN, dense.REALS)
    model.pseudo_labels.zero_()
    assert model.mine(model.miner_pass(), lambda _: Score(0.5, 0), best=0.5) == 0.5
    assert not model.pseudo_labels.any()
    assert model.mine(model.miner_pass(), lambda _: Score(0.6, 0), best=0.5) == 0.6
    assert model.pseudo_labels.all()


def test_a_capped_target_keeps_its_heaviest_edges():
    z, nodes = torch.tensor([[1.0], [3.0], [2.0], [-1.0], [4.0]]), torch.arange(5)
    for limit, sources in [(2, [1, 4]), (3, [1, 2, 4])]:
        links, capped = strongest_links(z, nodes, torch.tensor([0, 3]), 0.1, limit)
        assert links.rows.tolist() == [0] * limit
        assert (links.columns.tolist(), capped) == (sources, limit == 2)


def test_the_cap_holds_and_is_recorded():
    model = dense.fitted(NRGNN, dense.REALS, n_p=-1, p_u=0, max_added_edges=400)
    del model.notes["auto"]
    assert model.notes == {"n_p_capped_at": 2, "added_edges_capped_at": 400}
    _, *added = model.encode().adjacency.edge_sets
    assert [0 < len(edges.pattern) <= 400 for edges in added] == [True, True]


def test_an_index_finds_nearly_the_links_that_all_products_give():
    graph, labels = observe(ng.planted(nodes=600, edges=2400).graph, dense.CPU)
    z = dense.seeded(torch.randn, 600, 8) * dense.seeded(torch.rand, 600, 1)
    found = []
    for search in ("exact", "approximate"):
        model = NRGNN(NRGNN.Settings(search=search, search_budget=400, max_added_edges=4000))
        dense.seeded(model.prepare, graph, labels)
        found.append(model.links_to_confident(z, model.unlabelled[:200]).to_dense())
    exact, rough = found
    assert rough.sum() > 0.9 * exact.sum()
    assert ((rough > 0) & (exact > 0)).sum() > 0.9 * (rough > 0).sum()
    assert_close(rough[rough > 0], (z @ z.T)[rough > 0])
    assert model.notes["added_edges_capped_at"] == 4000


def test_added_edges_do_not_swamp_a_graph_of_high_degree():
    graph = ng.planted(nodes=600, edges=6000).graph
    shares = []
    for settings in ({}, {"preset": "authors", "lr": 0.01}):
        model = dense.fitted(NRGNN, graph, epochs=30, **settings)
        observed, *added = (each.values.sum() for each in model.encode().adjacency.edge_sets)
        shares.append(sum(added) / observed)
    assert shares[0] < 1 < 3 < shares[1]
