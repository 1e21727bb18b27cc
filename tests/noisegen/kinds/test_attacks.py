import numpy as np
import pytest

import noisygraph
from noisygraph.snapshots.arrays import as_rows


@pytest.fixture(scope="module")
def small():
    return noisygraph.planted(nodes=150, edges=300, words=4)


def accuracy(snapshot):
    return noisygraph.train(snapshot, "gcn", device="cpu").metrics["test_accuracy"]


def count_flips(noisy):
    (change,) = noisy.changes
    flips = len(change.added_edges) + len(change.removed_edges)
    assert flips == noisy.provenance.recipe[-1].notes["flips"]
    return flips


@pytest.mark.parametrize("noise", ["meta-self", "meta-train"])
def test_metattack_spends_its_budget_and_beats_random_edges(small, noise):
    noisy = noisygraph.corrupt(small, noise=noise, rate=0.15, steps=40)
    assert count_flips(noisy) == 45
    assert accuracy(noisy) < accuracy(noisygraph.corrupt(small, noise="edges", rate=0.15)) - 0.05


@pytest.mark.parametrize("self_training", [True, False])
def test_minmax_keeps_its_budget_and_beats_random_edges(self_training):
    start = noisygraph.planted(nodes=1000, edges=2000, words=4)
    noisy = noisygraph.corrupt(
        start, noise="minmax", rate=0.2, steps=50, self_training=self_training
    )
    assert 370 <= count_flips(noisy) <= 400
    assert accuracy(noisy) < accuracy(noisygraph.corrupt(start, noise="edges", rate=0.2)) - 0.02


def test_metattack_works_at_any_scale_of_features_and_isolates_no_node(small, altered):
    scaled = (altered(small, features=as_rows(small.graph.features * s)) for s in (2**8, 2**16))
    first, second = (noisygraph.corrupt(s, noise="meta-train", rate=0.03).graph for s in scaled)
    assert np.array_equal(first.edges, second.edges)
    assert np.isin(small.graph.edges, first.edges).all()


def test_an_attack_records_its_split(small):
    def record(snapshot):
        noisy = noisygraph.corrupt(snapshot, noise="meta-train", steps=1)
        return noisy.provenance.recipe[-1].notes["split_sha256"]

    assert record(small) == record(noisygraph.corrupt(small, noise="edges"))
    assert record(small) != record(noisygraph.split(small, scheme="1:1:8", seed=1))
