import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import noisygraph
from noisygraph import InputError, Snapshot, Split, planted, split

CLEAN = planted()


def sizes(snapshot):
    return np.bincount(snapshot.graph.split, minlength=4).tolist()


def as_tuples(pairs):
    return set(map(tuple, pairs.tolist()))


def changed(**fields):
    return Snapshot(CLEAN.graph.replace(**fields), CLEAN.provenance)


@pytest.mark.parametrize(
    ("scheme", "settings", "expected"),
    [
        ("1:1:8", {}, [30, 30, 240, 0]),
        ("0.6:0.2:0.2", {"stratified": True}, [180, 60, 60, 0]),
        ("7:0:3", {}, [210, 0, 90, 0]),
        ("per-class", {}, [60, 90, 150, 0]),
        ("per-class", {"train": "5", "val": "0"}, [15, 0, 285, 0]),
        ("scarce", {"share": 0.05}, [15, 0, 285, 0]),
        ("scarce", {"share": 0.05, "test": 0.8}, [15, 0, 240, 45]),
        ("scarce", {"share": 0.001}, [3, 0, 297, 0]),
        ("scarce", {"share": 0.001, "stratified": False}, [1, 0, 299, 0]),
        ("inductive", {}, [30, 30, 60, 180]),
        ("links", {}, [30, 30, 240, 0]),
    ],
)
def test_sizes_and_replay(scheme, settings, expected):
    child = split(CLEAN, scheme=scheme, seed=3, **settings)
    assert sizes(child) == expected
    assert child.provenance.parent_hash == CLEAN.content_hash
    step = child.provenance.recipe[-1]
    for seed in (3, 4):
        again = split(CLEAN, scheme=step.name, seed=seed, **step.options)
        assert (again.content_hash == child.content_hash) == (seed == step.seed)


def test_per_class_skips_unlabelled_nodes_and_absent_classes():
    labels = np.where(CLEAN.graph.labels == 1, -1, CLEAN.graph.labels)
    graph = split(changed(labels=labels), scheme="per-class", train=4, val=2).graph
    assert np.bincount(labels[graph.split == Split.TRAIN]).tolist() == [4, 0, 4]
    assert np.bincount(labels[graph.split == Split.VAL]).tolist() == [2, 0, 2]
    assert ((graph.split == Split.NONE) == (labels == -1)).all()


def test_the_public_split_comes_back():
    published = changed(public_splits=CLEAN.graph.split[None])
    restored = split(split(published, scheme="scarce"), scheme="public")
    assert restored.content_hash == published.content_hash


def test_links_are_split_7_to_3_with_validation_from_the_7():
    graph = split(CLEAN, scheme="links").graph
    held = np.bincount(graph.links.split[graph.links.is_edge])
    assert (graph.num_edges, held[Split.VAL], held[Split.TEST]) == (756, 84, 360)


@given(st.integers(12, 40), st.integers(3, 20), st.integers(1, 2), st.integers(0, 99))
def test_link_parts_are_disjoint_and_lose_nothing(nodes, edges, negatives, seed):
    clean = planted(nodes=nodes, edges=edges, seed=seed)
    once = split(clean, scheme="links", seed=seed, negatives=negatives)
    twice = split(once, scheme="links", seed=seed + 1, negatives=negatives)
    for graph in (once.graph, twice.graph):
        links, truth = graph.links, as_tuples(clean.graph.edges)
        assert len(as_tuples(links.pairs)) == len(links.pairs)
        assert as_tuples(links.pairs[links.is_edge]) == truth - as_tuples(graph.edges)
        assert as_tuples(graph.edges) <= truth
        assert not as_tuples(links.pairs[~links.is_edge]) & truth
        for part in (Split.VAL, Split.TEST):
            is_edge = links.is_edge[links.split == part]
            assert (~is_edge).sum() == negatives * is_edge.sum() > 0
        assert (graph.split == clean.graph.split).all()
    by_nodes = split(twice, scheme="1:1:8").graph
    assert by_nodes.links is None
    assert by_nodes.edges.tolist() == clean.graph.edges.tolist()


@pytest.mark.parametrize(
    ("snapshot", "scheme", "settings", "message"),
    [
        (CLEAN, "perclass", {}, "Did you mean 'per-class'"),
        (CLEAN, "7:3", {}, "scheme links"),
        (CLEAN, "0:1:1", {}, "TRAIN above 0"),
        (CLEAN, "1:1:8", {"ratio": (1, 1, 1)}, "Unknown setting 'ratio'"),
        (CLEAN, "per-class", {"train": 70}, "'class 0' has 100 labelled nodes"),
        (CLEAN, "public", {}, "came without a split"),
        (CLEAN, "scarce", {"share": 5}, "share=5"),
        (CLEAN, "scarce", {"share": 0.5, "test": 0.8}, "exceed 1"),
        (changed(labels=np.full(300, -1)), "1:1:8", {}, "no labels"),
        (planted(nodes=2, classes=2), "1:1:8", {}, "2 labelled nodes, which leaves none for val"),
        (planted(edges=1), "links", {}, "1 edges, which leaves none"),
        (planted(nodes=4, edges=99, homophily=0), "links", {}, "unlinked node pairs"),
    ],
)
def test_refusals(snapshot, scheme, settings, message):
    with pytest.raises(InputError, match=message):
        split(snapshot, scheme=scheme, **settings)


def test_the_refusal_marks_where_the_file_of_your_own_noise_goes():
    noise = noisygraph.Noise(
        "hubs", lambda noisy, *_: noisy, noisygraph.Settings, may_change_nothing=True
    )
    with pytest.raises(InputError, match=r"corrupt SPLIT --noise HUBS\.py --seed 0 --out NOISY$"):
        split(noisygraph.corrupt(CLEAN, noise=noise), scheme="links")


def test_a_noisy_snapshot_is_refused_with_commands_that_work(cli):
    noisygraph.save(CLEAN, "CLEAN")
    noisygraph.corrupt(CLEAN, noise="fdgn", rate=0.2, seed=5, out="late")
    refusal = cli("split", "late", "--scheme", "scarce", "--set", "share=0.1", "--out", "new")
    assert refusal.code == 1
    for command in refusal.err.split("noisygraph ")[1:]:
        assert cli(*command.replace("&&", "").split()).code == 0
    expected = noisygraph.corrupt(
        split(CLEAN, scheme="scarce", share=0.1), noise="fdgn", rate=0.2, seed=5
    )
    assert noisygraph.load("NOISY").content_hash == expected.content_hash


def test_an_inductive_split_is_stored_and_ends_with_the_next_split(tmp_path):
    kept = noisygraph.load(
        noisygraph.save(split(CLEAN, scheme="inductive", keep=True), tmp_path / "kept")
    )
    assert kept.graph.inductive and (kept.graph.split == CLEAN.graph.split).all()
    assert kept.content_hash != CLEAN.content_hash
    assert not split(kept, scheme="1:1:8").graph.inductive
