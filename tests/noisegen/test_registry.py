"""Properties that every noise must have."""

import subprocess
import sys
from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import noisygraph
from noisygraph import Split
from noisygraph.noisegen.registry import NOISES
from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import as_rows
from noisygraph.snapshots.truth import undo

BRIEF = {"steps": 3, "epochs": 3, "fraudsters": 5, "reviews": 4}
WITH_RATE = [name for name, noise in NOISES.items() if "rate" in noise.settings.model_fields]
TRAINED = ["fraud", "labeller", "meta-self", "meta-train", "minmax"]


def corrupt(snapshot, name, rate=0.2, seed=0):
    fields = NOISES[name].settings.model_fields
    options = {key: value for key, value in (BRIEF | {"rate": rate}).items() if key in fields}
    return noisygraph.corrupt(snapshot, noise=name, seed=seed, **options)


@cache
def awkward(features="binary"):
    """Half of all pairs are held out; some nodes are isolated, empty, unlabelled or in no part."""
    words = 0 if features == "real" else 6
    snapshot = noisygraph.planted(nodes=40, edges=100, features=20, words=words)
    snapshot = noisygraph.split(snapshot, scheme="3:3:4")
    graph = noisygraph.split(snapshot, scheme="links", negatives=10).graph
    rows = graph.features.toarray() * (np.arange(40) % 9 > 0)[:, None]
    if features == "counts":
        rows *= np.arange(20) % 3 + 1
    graph = graph.replace(
        features=as_rows(rows),
        edges=graph.edges[graph.edges[:, 1] < 37],
        labels=np.where(np.arange(40) % 11 == 0, -1, graph.labels),
        split=np.where(np.arange(40) % 7 == 0, Split.NONE, graph.split),
    )
    return noisygraph.Snapshot(graph, snapshot.provenance)


def same_data(first, second):
    return (
        (first.features != second.features).nnz == 0
        and np.array_equal(first.edges, second.edges)
        and np.array_equal(first.labels, second.labels)
    )


@pytest.mark.parametrize("name", NOISES)
@settings(max_examples=6)
@given(
    features=st.sampled_from(["binary", "counts", "real"]),
    rate=st.sampled_from([0.4, 0.05, 1.0]),
    seed=st.integers(0, 2**32 - 1),
)
def test_it_touches_only_what_it_may_and_can_be_undone(name, features, rate, seed):
    start = awkward(features)
    before, noisy = start.graph, corrupt(start, name, rate, seed)
    after = noisy.graph
    assert same_data(undo(after, noisy.changes), before)
    kept = np.isin(before.split, (Split.TEST, Split.NONE)) | (before.labels == -1)
    assert np.array_equal(after.labels[kept], before.labels[kept])
    assert np.array_equal(after.split, before.split)
    assert np.array_equal(after.keys, before.keys)
    assert np.array_equal(after.links.pairs, before.links.pairs)
    edges = set(map(tuple, after.edges))
    assert len(edges) == after.num_edges
    assert all(first < second for first, second in edges)
    assert not edges & set(map(tuple, before.links.pairs))


@pytest.mark.parametrize("name", WITH_RATE)
def test_rate_zero_changes_nothing(name):
    assert corrupt(awkward(), name, rate=0).content_hash == awkward().content_hash


@pytest.mark.parametrize("name", NOISES)
def test_a_stored_step_replays_on_top_of_earlier_noise(name, tmp_path):
    parent = corrupt(awkward(), "simultaneous")
    noisy = noisygraph.load(noisygraph.save(corrupt(parent, name, seed=5), tmp_path / "noisy"))
    assert len(noisy.changes) > len(parent.changes)
    assert same_data(noisy.clean_graph, awkward().graph)
    assert noisy.provenance.parent_hash == parent.content_hash

    step = noisy.provenance.recipe[-1]
    assert step.portable == (name not in TRAINED)
    torch.rand(1)  # The caller's random state must neither matter nor change.
    state = torch.get_rng_state()
    again = noisygraph.corrupt(parent, noise=step.name, seed=step.seed, **step.options)
    assert again.content_hash == noisy.content_hash
    assert torch.equal(state, torch.get_rng_state())
    assert corrupt(parent, name, seed=6).content_hash != noisy.content_hash


@pytest.mark.parametrize("name", TRAINED)
def test_networks_see_training_labels_only(name, altered):
    graph = awkward().graph
    hidden = (graph.split != Split.TRAIN) & (graph.labels >= 0)
    other = altered(awkward(), labels=np.where(hidden, (graph.labels + 1) % 3, graph.labels))
    first, second = corrupt(awkward(), name).graph, corrupt(other, name).graph
    assert np.array_equal(first.edges, second.edges)
    parts = (Split.TRAIN, Split.VAL) if name in ("fraud", "labeller") else (Split.TRAIN,)
    nodes = graph.labelled(*parts)
    assert np.array_equal(first.labels[nodes], second.labels[nodes])


@pytest.mark.parametrize("name", NOISES)
def test_a_bare_graph_is_corrupted_or_refused_in_words(name, altered):
    graph = awkward().graph
    bare = {
        "no edges": {"edges": graph.edges[:0]},
        "no labels": {"labels": np.full(40, -1), "class_names": ()},
        "no features": {"features": as_rows(np.zeros((40, 0)))},
        "empty rows": {"features": as_rows(np.zeros((40, 5)))},
    }
    refused = set()
    for case, fields in bare.items():
        start = altered(awkward(), **fields)
        try:
            assert same_data(corrupt(start, name).clean_graph, start.graph)
        except noisygraph.InputError:
            refused.add(case)
    if name in TRAINED:
        assert refused == {"no labels", "no features"}
    else:
        assert refused == ({"no labels"} if "labels" in name or name == "simultaneous" else set())


@pytest.mark.parametrize("words", [10, 0])
def test_the_hash_is_the_same_at_any_thread_count(words):
    start = noisygraph.planted(nodes=1000, edges=3000, features=24, words=words)
    threads, hashes = torch.get_num_threads(), set()
    for count in (1, 3, threads):
        torch.set_num_threads(count)
        hashes.add(corrupt(start, "fsdgn").content_hash)
    assert len(hashes) == 1


def test_noises_without_a_network_or_a_search_leave_torch_unloaded():
    script = (
        "import sys, noisygraph as ng; ng.noises(); start = ng.planted();"
        "ng.corrupt(start, noise='simultaneous'); ng.corrupt(start, noise='fraud', labeller=False);"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.cuda
@pytest.mark.parametrize("name", ["fdgn", *TRAINED])
def test_it_runs_on_cuda(name, clean):
    on_cpu, on_cuda = (
        noisygraph.corrupt(corrupt(clean, "labels-pair"), noise=name, device=device)
        for device in ("cpu", "cuda")
    )
    assert [c.cause for c in on_cuda.changes] == [c.cause for c in on_cpu.changes]
    assert name != "fdgn" or on_cuda.content_hash == on_cpu.content_hash
    assert len(pairs.difference(on_cuda.graph.edges, clean.graph.edges)) or name == "labeller"
