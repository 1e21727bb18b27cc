"""Properties that every noise must have."""

import dataclasses
import subprocess
import sys
from contextlib import chdir
from functools import cache
from pathlib import Path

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
RELABELLING = [name for name in NOISES if "clean_validation" in NOISES[name].settings.model_fields]
ATTACKS = ["meta-self", "meta-train", "minmax", "prbcd", "grbcd"]
TRAINED = ["fraud", "labeller", "labels-confidence", *ATTACKS]

FINGERPRINTS = {
    ("fdgn", 1): "6f241c55 e145cf98 1f4b7657 f303fa09",
    ("fsdgn", 1): "38806afb 6b98b9ab 488123f7 7b273182",
    ("fraud", 1): "8153ed43 2b21b1dd a36572ab 014d2c6f",
    ("labeller", 1): "cdba538f 3d76ed79 9bf6efae 883af213",
    ("features", 1): "903d1c0b b27c1d3b 05e8ecba bb3f9401",
    ("edges", 1): "864b7da3 dc0349fc 66443fd8 925834af",
    ("labels-uniform", 1): "a728cf19 f30f4b40 68e48be9 5e7a5087",
    ("labels-pair", 1): "e861e7bc 60ef094f d576e5a1 fb394373",
    ("simultaneous", 1): "16a62c3d c561b61b 03e89eb3 1283c1cb",
    ("meta-self", 1): "a86a3f28 13561791 049000ac 548e350d",
    ("meta-train", 1): "76b967b1 7427fce9 c06f1a27 ddb0e2fe",
    ("minmax", 1): "0a77269d acd5c7f3 fd7a3dc9 26d8839c",
    ("prbcd", 1): "bb1f7edd dff77d02 7785a8df 65bdc37b",
    ("grbcd", 1): "4b910535 ea3c4ace 54bec499 28dfc90a",
    ("labels-feature", 1): "784e9ce1 799f9aee 3b8cb96f 9cc6f02b",
    ("labels-topology", 1): "e43fc50b b8d25158 bfd40d34 8baf63a0",
    ("labels-confidence", 1): "785deb6f a47df24e a0e866db 1a824c57",
    ("labels-file", 1): "9108aa58 7b0281be d6aa69dc 70168d4e",
}


@pytest.fixture(autouse=True, scope="module")
def in_a_folder_of_its_own(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("labels")):
        yield


def corrupt(snapshot, name, rate=0.2, seed=0, **options):
    fields = NOISES[name].settings.model_fields
    options |= {key: value for key, value in (BRIEF | {"rate": rate}).items() if key in fields}
    if "file" in fields:
        rows = (f"n{node},class {(node + seed) % 3}\n" for node in range(40))
        options["file"] = Path("labels.csv")
        options["file"].write_text("id,label\n" + "".join(rows))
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
    if features == "shop":  # Weighted edges, and words beside an embedding.
        rng = np.random.default_rng(0)
        rows = np.hstack([rows, rng.normal(size=(40, 4))])
        links = dataclasses.replace(graph.links, weights=graph.links.is_edge.astype(np.float32))
        weights = rng.lognormal(size=graph.num_edges).astype(np.float32)
        graph = graph.replace(edge_weights=weights, links=links)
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
        and np.array_equal(first.edge_weights, second.edge_weights)
        and np.array_equal(first.labels, second.labels)
    )


@pytest.mark.parametrize("name", NOISES)
@settings(max_examples=6)
@given(
    features=st.sampled_from(["shop", "binary", "counts", "real"]),
    rate=st.sampled_from([0.4, 0.1, 1.0]),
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


@pytest.mark.parametrize("name", NOISES)
def test_changed_behaviour_needs_a_new_version(name):
    """Sweeps reuse trials by a noise's version. If this fails, raise it and add the new row."""
    kinds = "binary", "counts", "real", "shop"
    hashes = [corrupt(awkward(kind), name).content_hash for kind in kinds]
    fingerprint = " ".join(content_hash[:8] for content_hash in hashes)
    assert fingerprint == FINGERPRINTS.get((name, NOISES[name].version))


@pytest.mark.parametrize("name", RELABELLING)
def test_validation_can_stay_clean_under_the_same_training_noise(name):
    start = awkward()
    noisy, spared = (corrupt(start, name, 0.5, clean_validation=flag) for flag in (False, True))
    is_val = start.graph.split == Split.VAL
    assert (noisy.graph.labels != start.graph.labels)[is_val].any()
    expected = np.where(is_val, start.graph.labels, noisy.graph.labels)
    assert same_data(spared.graph, noisy.graph.replace(labels=expected))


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
    needs = {
        "no labels": name in TRAINED or "labels" in name or name == "simultaneous",
        "no features": name in TRAINED or "feature" in name,
        "empty rows": "feature" in name or name == "minmax",
        "no edges": name in ("edges", "labels-topology", *ATTACKS),
    }
    assert refused == {case for case, needed in needs.items() if needed}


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
