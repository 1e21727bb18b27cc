import copy

import pytest
import torch
from torch.nn import functional as F
from torch.testing import assert_close

import noisygraph as ng
from noisygraph.snapshots import pairs
from noisygraph.zoo.models.prognn import ProGNN, shrink_singular_values
from noisygraph.zoo.optimizer import Adam
from tests.zoo import dense


def shrunk_by_svd(matrix, amount):
    u, sigma, vt = torch.linalg.svd(matrix.double())
    return ((u * (sigma - amount).relu()) @ vt).float()


@pytest.mark.parametrize("edges", [2, 400, 20_000])
def test_shrinkage_agrees_with_a_full_svd(edges):
    links = ng.planted(nodes=300, edges=edges).graph.edges
    matrix = torch.as_tensor(pairs.adjacency(links, 300).toarray())
    matrix[:60] = matrix[60:120]  # Repeated rows give singular values near 0: the hard case.
    matrix += 1e-3 * torch.rand(300, 300, generator=torch.Generator().manual_seed(0))
    expected = shrunk_by_svd(matrix, 0.015)
    error = (shrink_singular_values(matrix, 0.015) - expected).norm()
    assert error < 3e-3 * (matrix - expected).norm()


def test_three_epochs_against_a_dense_transcription():
    weights = {"alpha": 0.01, "gamma": 2, "lambda_": 0.01, "phi": 0.1, "dropout": 0}
    model = dense.fitted(ProGNN, dense.REALS, **weights)
    start = dense.fitted(ProGNN, dense.REALS, lr=1e-30, **weights)
    network, x, a = copy.deepcopy(start.network), model.graph.x, model.graph.adjacency.to_dense()
    s, velocity = a.clone().requires_grad_(), 0
    adam = Adam(network.parameters(), 0.01, 5e-4)

    def classification(s):
        return F.cross_entropy(
            dense.gcn(network, x, dense.gcn_norm(s))[model.labelled], model.targets
        )

    for _ in range(3):
        mean = (s + s.T) / 2
        scaled = x / (mean.sum(1, keepdim=True) + 1e-3).sqrt()
        roughness = (mean * (scaled[:, None] - scaled).square().sum(2)).sum() / 2
        loss = (s - a).norm() + 2 * classification(s) + 0.01 * roughness + 0.1 * (s - s.T).norm()
        velocity = 0.9 * velocity + torch.autograd.grad(loss, s)[0]
        shrunk = shrunk_by_svd(s.detach() - 0.01 * velocity, 0.01 * 1.5)
        s = F.softshrink(shrunk, 0.01 * 0.01).clamp(0, 1).requires_grad_()
        for _ in range(2):
            adam.zero_grad()
            classification(s).backward()
            adam.step()

    assert (s - a).abs().max() > 0.01
    assert_close(model.structure, s, rtol=0, atol=2e-4)
    assert_close(
        model.predict().logits, dense.gcn(network, x, dense.gcn_norm(s)), rtol=0, atol=2e-3
    )
    assert_close(dense.reported_weights(model) * a, model.structure * a)


def test_a_graph_too_large_for_memory_is_refused():
    with pytest.raises(ng.InputError, match="ProGNN on 300,000 nodes needs about"):
        dense.fitted(ProGNN, ng.planted(nodes=300_000, edges=10, features=3, words=1).graph)
