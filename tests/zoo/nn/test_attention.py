import numpy as np
import pytest
import torch
from torch.nn import functional as F

from noisygraph.zoo import kernels
from noisygraph.zoo.evaluator import observe
from noisygraph.zoo.functional import lowest_kept
from noisygraph.zoo.nn import attention
from noisygraph.zoo.sparse import SparseMatrix
from tests.zoo import dense


def case(heads, width, rate, weighted, spread):
    graph = dense.small_graph()
    weights = np.linspace(0.1, 9, graph.num_edges, dtype=np.float32) if weighted else None
    observed, _ = observe(graph.replace(edge_weights=weights), dense.CPU)
    edges = dense.seeded(attention.AttendedEdges.of, observed, heads, rate)
    draws = dense.seeded(torch.rand, 40, heads, width + 2) - 0.5
    parts = spread * draws[..., 0], spread * draws[..., 1], draws[..., 2:]
    return edges, [each.contiguous().requires_grad_() for each in parts]


def by_the_equation(edges, own, other, messages):
    scores = F.leaky_relu(own.T[:, :, None] + other.T[:, None], 0.2) + edges.matrix.to_dense().log()
    shares = scores.softmax(2)
    if edges.bits is not None:
        kept = (edges.bits >= lowest_kept(edges.rate)) / (1 - edges.rate)
        shares = shares * torch.stack(
            [SparseMatrix(edges.matrix.pattern, each).to_dense() for each in kept]
        )
    return (shares @ messages.transpose(0, 1)).transpose(0, 1)


@pytest.fixture(params=["fused", "by steps"])
def way(request, monkeypatch):
    if request.param == "fused":
        monkeypatch.setattr(kernels, "FEWEST_EDGES", 0)
    return request.param


@pytest.mark.parametrize(
    ("heads", "width", "rate", "weighted", "spread"),
    [
        (8, 8, 0.6, False, 4),
        (1, 19, 0.5, True, 4),
        (9, 19, 0.3, True, 95),
        (2, 8, 0, False, 160),
        (3, 3, 0, False, 4),
    ],
)
def test_attention_matches_the_equation(way, heads, width, rate, weighted, spread):
    edges, inputs = case(heads, width, rate, weighted, spread)
    ours = attention.attend(edges, *inputs)
    dense.assert_same(ours, by_the_equation(edges, *inputs), inputs, tolerance=3e-4)


def test_second_order_gradients_match_the_equation(way):
    edges, (own, other, messages) = case(2, 5, 0.5, True, 4)

    def slope(attend):
        mixed = attend(edges, own + messages.sum(2), other, messages)
        return torch.autograd.grad(mixed.square().sum(), messages, create_graph=True)[0]

    dense.assert_same(slope(attention.attend), slope(by_the_equation), (own, other, messages))


def test_threads_share_the_rows(way, monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    edges, (own, other, messages) = case(8, 8, 0.5, False, 4)
    inputs = 200 * own, other, messages
    ours, expected = attention.attend(edges, *inputs), by_the_equation(edges, *inputs)
    dense.assert_same(ours, expected, inputs[1:], tolerance=3e-4)
