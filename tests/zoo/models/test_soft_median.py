import numpy as np
import pytest
import scipy.sparse as sp
import torch
from torch.nn import functional as F
from torch.testing import assert_close

from noisygraph.zoo.nn.diffusion import diffuse
from noisygraph.zoo.nn.median import places_by_bisection, places_by_sorting, soft_median
from noisygraph.zoo.sparse import SparseMatrix
from tests.zoo import dense


def layer(s, messages, temperature):
    values, order = messages.sort(0)
    medians = values.gather(0, (s[:, order].cumsum(1) < 0.5).sum(1))
    distances = ((messages - medians[:, None]).square().sum(2) + 1e-20).sqrt()
    weights = s * (-distances / (temperature * messages.shape[1] ** 0.5)).exp()
    return F.normalize(weights, p=1) @ messages


@pytest.mark.parametrize("alpha", [0.05, 0.15, 0.9])
def test_diffusion_is_the_dense_inverse(alpha):
    model = dense.fitted("gcn", epochs=1)
    exact = dense.pagerank(dense.normalised(dense.adjacency(model)), alpha)
    ours = diffuse(model.graph.gcn_adjacency, torch.eye(40), alpha)
    assert_close(ours, exact, atol=1e-4, rtol=0)


def test_logits_are_soft_medians_over_the_strongest_diffusion():
    model = dense.fitted("soft-median", dense.REALS, k=6, hidden=8)
    pi = dense.pagerank(dense.normalised(dense.adjacency(model)), 0.15)
    s = F.normalize(pi * (pi > 1.0001 * pi.topk(7).values[:, -1:]), p=1)
    assert_close(model.aggregation.diffusion.to_dense(), s, atol=1e-4, rtol=0)
    first, second = model.network.first.linear, model.network.second.linear
    hidden = (layer(s, dense.features(model) @ first.weight, 0.5) + first.bias).relu()
    expected = layer(s, hidden @ second.weight, 0.5) + second.bias
    dense.assert_same(model(model.encode()).logits, expected, model.parameters(), tolerance=1e-2)


def test_a_cold_median_ignores_an_outlier_and_a_hot_one_is_the_mean():
    everyone = SparseMatrix.from_scipy(sp.csr_array(np.full((3, 3), 1 / 3)))
    messages = torch.tensor([[1.0], [2.0], [90.0]])
    assert soft_median(everyone, messages, 0.01).flatten().tolist() == pytest.approx([2] * 3)
    assert soft_median(everyone, messages, 1e8).flatten().tolist() == pytest.approx([31] * 3, 1e-4)


def test_the_compiled_median_is_the_sorted_one_with_ties_and_far_values():
    rng = np.random.default_rng(0)
    messages = rng.normal(size=(200, 21)) * np.logspace(-20, 10, 21)
    messages[:, 0], messages[:, 1] = 3, rng.integers(3, size=200)
    messages[:, 2] = 1 + rng.integers(3, size=200) * 2.0**-23  # Adjacent floats.
    messages = torch.tensor(messages).float()
    columns = torch.tensor(rng.integers(200, size=(200, 9))).int()
    weights = F.normalize(torch.tensor(rng.random((200, 9)) * (np.arange(9) % 4 > 0)).float(), p=1)
    ours, sorted_ = (
        messages.gather(0, columns.gather(1, places(columns, weights, messages)).long())
        for places in (places_by_bisection, places_by_sorting)
    )
    assert torch.equal(ours, sorted_)
