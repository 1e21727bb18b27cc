import numpy as np
import pytest
import torch
from sklearn.mixture import GaussianMixture
from torch.nn import functional as F
from torch.testing import assert_close

from noisygraph.snapshots.graph import Split
from noisygraph.zoo.nn.influence import chance_of_low
from tests.zoo import dense

GRAPH = dense.REALS.replace(split=np.where(np.arange(80) < 40, Split.TRAIN, Split.TEST))


def conflict(pi, labels):
    reach = torch.stack([pi[labels == c].mean(0) for c in range(3)], 1)
    others = reach.sum(1) - reach.gather(1, labels[:, None])[:, 0]
    return (others - others.min()) / (others.max() - others.min())


@pytest.mark.parametrize(("epoch", "share"), [(0, 0.5), (5, 0.6), (150, 0.8)])
@pytest.mark.parametrize("variant", [{}, {"scale_trust": True, "confidence": 0.35}])
def test_loss_matches_the_equations(epoch, share, variant):
    model = dense.fitted("icgnn", GRAPH, k=4, hidden=16, negatives=5, temperature=0.5, **variant)
    output, labels = model(model.encode()), model.targets
    pi, y = (
        dense.pagerank(dense.normalised(dense.adjacency(model)), 0.15),
        F.one_hot(labels).float(),
    )
    near = dense.top_similar(output.hidden[:40].detach(), torch.ones(40, dtype=torch.bool), 6)
    similar = conflict(dense.pagerank(near / 6, 0.15), labels)
    beta = chance_of_low(share * similar + (1 - share) * conflict(pi[:40, :40], labels), y)[:, None]
    r, p = (beta > 0.5).float().mean(), output.logits.detach().softmax(1)
    beta = beta * r if variant else beta
    q, known, others = F.normalize((pi @ p) ** 2, p=1), output.logits[:40], output.logits[40:]
    pseudo = F.cross_entropy(others, q[40:])
    if variant:
        sure = p[40:].amax(1) > 0.35
        assert sure.any()
        pseudo = sum(F.cross_entropy(others[sure], t[40:][sure]) for t in (q, p.argmax(1))) / 2
    expected = (
        (1 - r) * F.cross_entropy(known, beta * y + (1 - beta) * q[:40])
        + r * F.cross_entropy(known, labels)
        + pseudo
        + 0.03 * dense.edge_loss(model.graph, output.embedding, 5)
    )
    dense.assert_same(dense.seeded(model.loss, output, epoch), expected, model.parameters(), 5e-3)


@pytest.mark.parametrize("k", [4, 41])
def test_logits_are_a_gcn_with_predicted_edges(k):
    graph = GRAPH.replace(split=np.where(np.arange(80) < 20, Split.TRAIN, Split.TEST))
    model = dense.fitted("icgnn", graph, k=k, hidden=8, negatives=5)
    x, known, a = dense.features(model), model.labels >= 0, dense.adjacency(model, loops=False)
    among = known != known[:, None] if k == 4 else ~known
    candidates = dense.top_similar(x, among, k).T & (a + torch.eye(80) == 0)
    z = F.normalize(dense.gcn(model.predictor.network, x, dense.gcn_norm(a)))
    adjacency = dense.gcn_norm(a + candidates * dense.thresholded(z, 0.05))
    expected = dense.gcn(model.classifier, x, adjacency)
    dense.assert_same(model(model.encode()).logits, expected, model.parameters())


def test_each_classs_mixture_is_scikit_learns_and_a_lone_label_is_trusted():
    rng = np.random.default_rng(0)
    classes = [np.r_[rng.normal(low, 0.05, 60), rng.normal(low + 0.3, 0.1, 20)] for low in (0, 0.4)]
    expected = []
    for scores in classes:
        mixture = GaussianMixture(2, tol=1e-8, random_state=0).fit(scores[:, None])
        expected.append(mixture.predict_proba(scores[:, None])[:, mixture.means_.argmin()])
    labels = F.one_hot(torch.tensor([0] * 80 + [1] * 80 + [2]), 4).float()
    ours = chance_of_low(torch.tensor(np.r_[*classes, 0.9]).float(), labels)
    assert_close(ours, torch.tensor(np.r_[*expected, 1]).float(), atol=0.03, rtol=0)
