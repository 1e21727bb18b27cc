import pytest
import scipy.sparse as sp
import torch
from torch.testing import assert_close

from noisygraph.zoo.nn import propagation
from noisygraph.zoo.sparse import Normalised, SparseMatrix


@pytest.mark.parametrize("cached_entries", [0, 10**9], ids=["compiled", "torch"])
@pytest.mark.parametrize(
    ("width", "hops", "loop", "density"),
    [(1, 1, 0.5, 0.1), (32, 4, 0, 0.01), (70, 5, 1, 0.3), (5, 0, 1, 0.1), (5, 2, 0, 0)],
)
def test_pagerank_matches_its_equation(monkeypatch, cached_entries, width, hops, loop, density):
    monkeypatch.setattr(propagation, "_CACHED_ENTRIES", cached_entries)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    drawn = (sp.random_array((41, 41), density=density, rng=seed) for seed in (0, 1))
    edge_sets = [SparseMatrix.from_scipy(each) for each in drawn]
    start = torch.randn(41, width, generator=torch.Generator().manual_seed(0))
    weights = sum(edges.to_dense() for edges in edge_sets) + loop * torch.eye(41)
    scale = weights.sum(1).rsqrt().nan_to_num(posinf=0)
    expected = start
    for _ in range(hops):
        expected = 0.8 * (scale[:, None] * weights * scale) @ expected + 0.2 * start

    adjacency = Normalised(*edge_sets, loop=loop)
    with torch.no_grad():
        for _ in range(2):  # The first call must leave its inputs as they were.
            assert_close(propagation.personalised_pagerank(adjacency, start, hops, 0.2), expected)
