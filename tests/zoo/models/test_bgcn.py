import pytest
import torch
from torch.testing import assert_close

import noisygraph as ng
from noisygraph.zoo.models.bgcn import BGCN
from tests.zoo import dense

BRIEF = {"warm_up": 2, "burn_in": 2, "iterations": 2}


def test_the_classifier_is_a_gcn_without_biases():
    model = dense.fitted("bgcn", dropout=0, **BRIEF)
    a, x = dense.normalised(dense.adjacency(model)), dense.features(model, normalise=True)
    logits = a @ (a @ x @ model.first.linear.weight).relu() @ model.second.linear.weight
    ours = model.objective(model.graph.gcn_adjacency)
    dense.assert_same(ours, dense.supervised(model, logits), model.parameters())


@pytest.mark.parametrize("averaged", [3, 60])
def test_prediction_is_the_mean_softmax_on_the_last_drawn_graphs(monkeypatch, averaged):
    observed, drawn, convolve = [], [], BGCN.convolve

    def spy(model, adjacency, rate=0):
        logits, hidden = convolve(model, adjacency, rate)
        if rate == 0:
            (observed if adjacency is model.graph.gcn_adjacency else drawn).append(logits)
        return logits, hidden

    monkeypatch.setattr(BGCN, "convolve", spy)
    model = dense.fitted("bgcn", epochs=7, averaged=averaged, refit_every=3, lr=0.1, **BRIEF)
    assert (len(observed), len(drawn)) == (3, 7)
    assert_close(model.predict().logits.exp(), torch.stack(drawn[-averaged:]).softmax(2).mean(0))


def test_drawn_graphs_too_large_for_memory_are_refused():
    graph = ng.planted(nodes=200_000, edges=10, features=4, words=1).graph
    with pytest.raises(ng.InputError, match="Lower delta"):
        dense.fitted("bgcn", graph, delta=0.9)
