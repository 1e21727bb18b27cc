import pytest
import torch

from noisygraph.zoo.models.airgnn import AirGNN, has_stalled
from noisygraph.zoo.nn.adaptive_residual import propagate
from noisygraph.zoo.trainer import Epoch
from tests.zoo import dense


@pytest.mark.parametrize("lambda_", [0, 0.2, 0.5])
def test_propagation_against_the_papers_three_steps(lambda_):
    model = dense.fitted(AirGNN, dense.REALS, lambda_=lambda_, hops=4, epochs=10)
    a, x = dense.gcn_norm(model.graph.adjacency.to_dense()), model.graph.x
    z = h = dense.mlp(model.network.mlp, x)
    gamma = 1 / (2 * (1 - lambda_))
    for _ in range(4):
        y = z - 2 * gamma * (1 - lambda_) * (torch.eye(len(x)) - a) @ z
        norms = (y - h).norm(dim=1, keepdim=True)
        beta = torch.where(norms > 0, 1 - gamma * lambda_ / norms.clamp_min(1e-9), 0).relu()
        z = (1 - beta) * h + beta * y
    assert beta.max() > 0
    dense.assert_same(model(x).logits, z, model.parameters())


@pytest.mark.parametrize("lambda_", [0, 0.5])
def test_a_residual_of_zero_has_a_finite_gradient(lambda_):
    own = torch.ones(3, 2, requires_grad=True)
    propagate(own, torch.eye(3), lambda_, 2).sum().backward()
    assert own.grad.tolist() == [[1, 1]] * 3


def test_it_stalls_when_the_loss_passes_its_recent_mean():
    curve = [Epoch("train", epoch, val_loss=loss) for epoch, loss in enumerate([9, 1, 3, 2.5])]
    assert [has_stalled(curve, window) for window in range(4)] == [False, False, True, False]


def test_it_stops_only_in_the_second_half():
    model = dense.fitted(AirGNN, dense.REALS, epochs=60, patience=2, select="loss", lr=0.1, hops=1)
    assert 30 < len(model.curve) < 60
