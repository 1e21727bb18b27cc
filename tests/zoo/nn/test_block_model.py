import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

import noisygraph as ng
from noisygraph.snapshots import pairs
from noisygraph.zoo.nn.block_model import BlockModel

GRAPH = ng.planted(nodes=60, edges=300, homophily=0.9).graph
ADJACENCY = pairs.adjacency(GRAPH.edges, 60)


def block_model(delta=0.01, batch=500):
    return BlockModel(ADJACENCY, 3, delta, batch, np.random.default_rng(0))


def dense_scaled_gradients(model):
    phi, theta = (torch.tensor(each, requires_grad=True) for each in (model.phi, model.theta))
    pi, beta = phi / phi.sum(1, keepdim=True), theta[:, 1] / theta.sum(1)
    a = torch.tensor(ADJACENCY.toarray(), dtype=torch.float64)[:, :, None]
    within, between = (p**a * (1 - p) ** (1 - a) for p in (beta, model.delta))
    likelihoods = between[:, :, 0] + ((within - between) * pi[:, None] * pi).sum(2)
    likelihoods.log().triu(1).sum().backward()
    return (phi * phi.grad).detach().numpy(), (theta * theta.grad).detach().numpy()


def test_a_full_batch_takes_the_step_of_the_exact_gradient():
    model = block_model()
    expected = [
        np.abs(values + 0.15 * (gradient - 0.001 * values))
        for values, gradient in zip(
            (model.phi, model.theta), dense_scaled_gradients(model), strict=True
        )
    ]
    model.infer(np.array([0.3]))
    assert_allclose(model.phi, expected[0])
    assert_allclose(model.theta, expected[1])


def test_small_batches_average_to_the_exact_gradient():
    model, batches = block_model(), np.arange(60).reshape(4, 15)
    memberships = model.phi / model.phi.sum(1, keepdims=True)
    for_phi, for_theta = np.zeros((60, 3)), np.zeros((3, 2))
    for nodes in batches:
        for partners in batches:
            phi_part, theta_part = model.scaled_gradients(memberships, nodes, partners)
            for_phi[nodes] += phi_part / 4
            for_theta += theta_part / 16
    for ours, expected in zip((for_phi, for_theta), dense_scaled_gradients(model), strict=True):
        assert_allclose(ours, expected, atol=1e-9)


def test_restart_keeps_row_sums_and_drawn_graphs_have_the_blocks_densities():
    model, members = block_model(delta=0.05), np.eye(3)[GRAPH.labels]
    sums = model.phi.sum(1), model.theta.sum(1)
    model.restart(members)
    assert_allclose(model.phi, members * sums[0][:, None])
    assert_allclose(model.theta.sum(1), sums[1])
    assert_allclose(model.strengths, np.diag(members.T @ ADJACENCY @ members) / (20**2 + 1))

    drawn = [pairs.adjacency(model.sample_edges(), 60).toarray() for _ in range(200)]
    assert np.max(drawn) == 1
    densities = members.T @ np.mean(drawn, 0) @ members / (400 - 20 * np.eye(3))
    assert densities == pytest.approx(0.05 + np.diag(model.strengths - 0.05), abs=0.01)
