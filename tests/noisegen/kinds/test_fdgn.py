import numpy as np
import pytest

import noisygraph
from noisygraph import Split
from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import as_rows
from noisygraph.snapshots.truth import undo


def stages(snapshot, noise="fdgn", rate=0.3, **settings):
    noisy = noisygraph.corrupt(snapshot, noise=noise, rate=rate, **settings)
    return noisy, {change.cause: change for change in noisy.changes[len(snapshot.changes) :]}


@pytest.mark.parametrize("words", [10, 0])
def test_it_is_the_papers_algorithm(words):
    start = noisygraph.planted(nodes=400, edges=1200, features=80, words=words)
    noisy, changes = stages(start)
    assert list(changes) == ["fdgn-features", "fdgn-similar-edges", "fdgn-labels", "random-edges"]
    chosen = changes["fdgn-features"].feature_nodes
    assert len(chosen) == 120
    assert len(changes["random-edges"].added_edges) == 360

    new, old = (np.float64(snapshot.graph.features.toarray()) for snapshot in (noisy, start))
    cosines = new @ old.T / np.outer(np.linalg.norm(new, axis=1), np.linalg.norm(old, axis=1))
    cosines[(start.graph.adjacency.toarray() + np.eye(400)) > 0] = -2
    nearest = np.argsort(-cosines.round(12), axis=1, kind="stable")[:, :3]
    expected = pairs.as_set([(node, other) for node in chosen for other in nearest[node]])
    assert np.array_equal(changes["fdgn-similar-edges"].added_edges, expected)

    before_random_edges = undo(noisy.graph, noisy.changes[3:]).adjacency.toarray() > 0
    for node in changes["fdgn-labels"].label_nodes:
        assert node in chosen or node in expected
        assert noisy.graph.labels[node] in start.graph.labels[before_random_edges[node]]


def test_labels_follow_the_neighbours_true_classes_after_earlier_noise(altered):
    # Each of 1,000 nodes neighbours nodes of the classes 0, 0, 0, 1 and unknown. The last two
    # nodes have no labelled neighbour.
    start = noisygraph.planted(nodes=1007, classes=4)
    start = altered(
        start,
        edges=pairs.as_set([(4, 1005), *((hub, n) for hub in range(5) for n in range(5, 1005))]),
        labels=np.array([0, 0, 0, 1, -1] + [2] * 1002),
        split=np.full(1007, Split.TRAIN),
    )
    shifted = noisygraph.corrupt(start, noise="labels-pair", rate=1)
    labels = stages(shifted, rate=1, similar_edge_scale=0)[0].graph.labels
    assert np.bincount(labels[5:1005]) / 1000 == pytest.approx([0.75, 0.25], abs=0.04)
    assert labels[[4, 1005, 1006]].tolist() == [-1, 3, 3]


@pytest.mark.parametrize(
    ("scale", "wrong"), [(0.5, 0.05), (1, 0.1), (1.5, (0.1 + 0.19) / 2), (4, 1 - 0.9**4)]
)
def test_the_label_scale_is_the_mean_number_of_draws(altered, scale, wrong):
    # Each of 3,000 nodes has ten neighbours, and one of them is of another class.
    start = altered(
        noisygraph.planted(nodes=3010, classes=2),
        edges=pairs.as_set([(hub, node) for hub in range(10) for node in range(10, 3010)]),
        labels=np.array([1] + [0] * 3009),
        split=np.full(3010, Split.TRAIN),
    )
    others_off = {"similar_edge_scale": 0, "random_edge_scale": 0}
    labels = stages(start, rate=1, label_scale=scale, **others_off)[0].graph.labels
    assert labels[10:].mean() == pytest.approx(wrong, abs=0.02)


@pytest.mark.parametrize(
    ("scale", "cause"),
    [
        ("feature_scale", "fdgn-features"),
        ("similar_edge_scale", "fdgn-similar-edges"),
        ("label_scale", "fdgn-labels"),
        ("random_edge_scale", "random-edges"),
    ],
)
def test_switching_a_stage_off_leaves_the_others_draws(clean, scale, cause):
    (whole, full), (part, rest) = stages(clean), stages(clean, **{scale: 0})
    assert set(full) - set(rest) == {cause}
    if cause != "fdgn-features":
        assert (whole.graph.features != part.graph.features).nnz == 0
    if cause == "random-edges":
        assert np.array_equal(whole.graph.labels, part.graph.labels)
    else:
        edges = (changes["random-edges"].added_edges for changes in (full, rest))
        assert pairs.contains(*edges).mean() > 0.97


def test_stages_scale(clean):
    def count(cause, field, **settings):
        return len(getattr(stages(clean, **settings)[1][cause], field))

    assert count("fdgn-features", "feature_nodes", feature_scale=0.5) == 60
    assert count("random-edges", "added_edges", random_edge_scale=2) == 720
    for scale, tolerance in ((4, 0.02), (0.5, 0.1)):
        similar = count("fdgn-similar-edges", "added_edges", similar_edge_scale=scale)
        assert similar == pytest.approx(120 * 3 * scale, rel=tolerance)
    assert (
        0
        < count("fdgn-labels", "label_nodes", label_scale=0.5)
        < count("fdgn-labels", "label_nodes")
    )


def test_empty_rows_make_no_hubs(clean, altered):
    rows = clean.graph.features.toarray() * (np.arange(400) < 200)[:, None]
    _, changes = stages(altered(clean, features=as_rows(rows)), rate=1)
    assert changes["fdgn-similar-edges"].added_edges.max() < 200


def test_fsdgn_copies_features_along_new_edges(clean, altered):
    own = np.arange(1, 401)[:, None]
    start = altered(clean, features=as_rows(np.tile(own, 200)))
    noisy, changes = stages(start, "fsdgn", feature_scale=0, similar_edge_scale=0, feedback=0.8)
    assert list(changes) == ["random-edges", "fsdgn-feedback", "fsdgn-labels"]
    new = pairs.adjacency(changes["random-edges"].added_edges, 400).toarray()
    origins = noisy.graph.features.toarray().astype(int) - 1
    copied = origins != own - 1
    assert np.take_along_axis(new, origins, axis=1)[copied].all()
    exposure = new.sum(axis=1) / noisy.graph.adjacency.sum(axis=1).clip(min=1)
    assert copied.mean(axis=1) == pytest.approx(0.8 * exposure, abs=0.13)
