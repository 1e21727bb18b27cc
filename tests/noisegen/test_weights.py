"""The weights that noise gives to new edges."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import noisygraph
from noisygraph import Noise, Settings
from noisygraph.snapshots import pairs


def link_to_a_hub(noisy, rng, settings):
    return noisy.change("hub", add_edges=[(node, 399) for node in range(400)])


@pytest.fixture(scope="module")
def weighted(clean, altered):
    """Skewed weights with many ties, as shared buyers give."""
    weights = np.random.default_rng(0).geometric(0.3, 1200).astype(np.float32) ** 2 / 100
    return altered(clean, edge_weights=weights)


@pytest.mark.parametrize(
    "options",
    [
        {"noise": "edges", "rate": 1},
        {"noise": "fdgn"},
        {"noise": "fraud", "labeller": False},
        {"noise": "grbcd", "rate": 0.5, "steps": 3, "block_size": 1},
        {"noise": Noise("hub", link_to_a_hub, Settings)},
    ],
)
def test_weight_alone_does_not_betray_a_new_edge(weighted, options):
    graph = noisygraph.corrupt(weighted, **options).graph
    is_real, weights = pairs.contains(weighted.graph.edges, graph.edges), graph.edge_weights
    assert np.array_equal(weights[is_real], weighted.graph.weights_of(graph.edges[is_real]))
    assert np.isin(weights, weighted.graph.edge_weights).all()
    for score in (weights, abs(np.log(weights / np.median(weights)))):
        assert roc_auc_score(is_real, score) == pytest.approx(0.5, abs=0.05)


def test_a_real_edge_that_comes_back_regains_its_weight(weighted):
    cut = noisygraph.corrupt(weighted, noise="edges", mode="remove")
    restore = Noise(
        "restore", lambda noisy, *_: noisy.change("x", add_edges=noisy.clean.edges), Settings
    )
    assert not noisygraph.corrupt(cut, noise=restore).net_change
