import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

from noisygraph.zoo.nn.pivots import penalty, sampled_penalty
from tests.zoo import dense

SETTINGS = {"hidden": 16, "pivots": 7, "lambda_": 0.4, "eta": 0.3, "tolerance": 0}


def transcribed(model, passes):
    """Each pass's logits and Γ."""
    a, pivots = dense.normalised(dense.adjacency(model)), model.fixed_pivots
    messages, found = dense.features(model) @ model.first.weight, []
    z, initial = a @ messages, None
    for _ in range(passes + 1):
        views = F.normalize(model.learner.weight[:, None] * z, dim=2)
        gamma = (views @ views[:, pivots].mT).mean(0).relu()
        m = F.normalize(gamma, p=1, dim=1) @ F.normalize(gamma, p=1, dim=0).T
        initial = m if initial is None else initial
        operator = 0.4 * a + 0.6 * (0.3 * m + 0.7 * initial)
        z = (operator @ messages).relu()
        found.append((operator @ z @ model.second.weight, gamma))
    return found


@dense.sparse_and_dense
def test_logits_and_loss_follow_the_passes(words):
    model = dense.fitted("graphglow", dense.small_graph(words), **SETTINGS)
    output, expected = model(model.encode()), transcribed(model, 2)
    dense.assert_same(output.logits, expected[-1][0], model.parameters(), 1e-3)
    first, *later = (dense.supervised(model, logits) for logits, _ in expected)
    dense.assert_same(model.loss(output, 0), first + sum(later) / 2, model.parameters(), 1e-3)


def test_the_penalty_is_on_the_graph_between_the_pivots():
    model = dense.fitted("graphglow", **SETTINGS, smoothness=0.2, sparsity=0.1)
    output = model(model.encode())
    z, plain = output.pivot_embeddings, []
    for logits, gamma in transcribed(model, 2):
        b = gamma.T @ F.normalize(gamma, p=1)
        cost = 0.2 * (z.T @ (b.sum(1).diag() - b) @ z).trace() + 0.1 * b.norm() ** 2
        plain.append(dense.supervised(model, logits) + cost / 49)
    assert_close(dense.seeded(model.loss, output, 0), plain[0] + sum(plain[1:]) / 2)


def test_reinforce_estimates_the_slope_of_the_expected_penalty():
    b, z = torch.tensor([[1.0, 0.3], [0.6, 1.0]], requires_grad=True), torch.zeros(2, 1)
    mean = dense.seeded(lambda: sum(sampled_penalty(b, z, 0, 4) for _ in range(500)) / 500)
    (slopes,) = torch.autograd.grad(mean, b)
    # A sample's penalty counts its ones, and the baseline of five samples takes a fifth away.
    assert penalty(torch.eye(2), z, 0, 4) == 2
    assert [slopes[0, 1], slopes[1, 0]] == pytest.approx([0.8, 0.8], abs=0.08)


def test_passes_end_once_the_graph_settles_and_predictions_do_not_vary():
    model = dense.fitted("graphglow", **SETTINGS | {"passes": 50, "tolerance": 5e-5})
    assert 2 < len(model.predict().passes) < 10
    assert torch.equal(model.predict().logits, model.predict().logits)
