import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import noisygraph
from noisygraph import Split
from noisygraph.snapshots.truth import Change


def net(snapshot):
    return Change.between(snapshot.clean_graph, snapshot.graph, "all")


@given(rate=st.floats(0.001, 1), labels=st.sampled_from(["uniform", "pair"]))
def test_realised_rates_are_those_asked_for(clean, rate, labels):
    change = net(noisygraph.corrupt(clean, noise="simultaneous", rate=rate, labels=labels))
    assert len(change.feature_nodes) == round(400 * rate)
    assert len(change.added_edges) == round(1200 * rate)
    for part in (Split.TRAIN, Split.VAL):
        assert (clean.graph.split[change.label_nodes] == part).sum() == round(40 * rate)


@pytest.mark.parametrize(
    ("mode", "added", "removed"), [("add", 900, 0), ("remove", 0, 900), ("rewire", 900, 900)]
)
def test_edge_modes(clean, mode, added, removed):
    change = net(noisygraph.corrupt(clean, noise="edges", rate=0.75, mode=mode))
    assert (len(change.added_edges), len(change.removed_edges)) == (added, removed)


@pytest.mark.parametrize(
    ("noise", "shifts"),
    [("labels-uniform", [0, 1 / 3, 1 / 3, 1 / 3]), ("labels-pair", [0, 1, 0, 0])],
)
def test_where_labels_go(noise, shifts):
    start = noisygraph.planted(nodes=5000, classes=4)
    noisy = noisygraph.corrupt(start, noise=noise, rate=1)
    moved = (noisy.graph.labels - start.graph.labels)[start.graph.split != Split.TEST] % 4
    assert np.bincount(moved, minlength=4) / 1000 == pytest.approx(shifts, abs=0.05)
