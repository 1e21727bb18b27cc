import json

import networkx as nx
import numpy as np
import pytest

import noisygraph as ng
from noisygraph.snapshots import pairs, statistics
from noisygraph.snapshots.arrays import as_rows
from noisygraph.snapshots.homophily import ends_by_class
from noisygraph.snapshots.provenance import Provenance, Step
from noisygraph.snapshots.truth import Change


@pytest.fixture(scope="module")
def noisy():
    """Six nodes worked by hand. The second stage reverses a part of the first."""
    clean = ng.Graph(
        keys=np.array(list("abcdef"), dtype=object),
        features=as_rows(np.eye(6, 2)),
        edges=pairs.as_set([(0, 1), (1, 2), (2, 3), (3, 4)]),
        labels=np.array([0, 0, 1, 1, -1, 0]),
        split=np.array([0, 1, 0, 2, 3, 2]),
        class_names=("x", "y", "empty"),
    )
    first = clean.replace(
        edges=pairs.as_set([(1, 2), (2, 3), (3, 4), (0, 2), (0, 5)]),
        labels=np.array([1, 1, 1, 1, -1, 0]),
    )
    second = first.replace(
        features=as_rows(np.eye(6, 2) * [1, 2]),
        edges=pairs.as_set([(0, 1), (1, 2), (2, 3), (3, 4), (0, 2), (1, 3)]),
        labels=np.array([1, 0, 1, 1, -1, 0]),
    )
    changes = [Change.between(clean, first, "one"), Change.between(first, second, "two")]
    step = Step(command="corrupt", name="by-hand")
    return ng.Snapshot(clean, Provenance(name="six")).derive(second, step, "noisy", changes)


def test_structure_and_classes(noisy):
    figures = statistics.summarise(noisy)
    assert figures["degrees"] == {"min": 0, "median": 2.5, "mean": 2, "max": 3}
    assert (figures["isolated"], figures["unlabelled"]) == (1, 1)
    assert (figures["homophily"], figures["observed_label_homophily"]) == (2 / 5, 2 / 5)
    assert figures["chance_homophily"] == 0.5
    assert figures["noise"]["clean"]["homophily"] == 2 / 3
    assert figures["split"] == {"train": 2, "val": 1, "test": 2, "none": 1}
    balance = [list(row.values()) for row in figures["class_balance"]]
    assert balance == [["x", 3, 1, 1, 1, 0], ["y", 2, 1, 0, 1, 0], ["empty", 0, 0, 0, 0, 0]]


def test_noise_by_cause_and_net(noisy):
    noise = statistics.summarise(noisy)["noise"]
    parts = "feature_rows", "added_edges", "removed_edges", "labels"
    counts = [[row[part]["count"] for part in parts] for row in (*noise["by_cause"], noise["net"])]
    assert counts == [[0, 2, 1, 2], [1, 2, 1, 1], [1, 2, 0, 1]]
    assert [noise["net"][part]["rate"] for part in parts] == [1 / 6, 2 / 4, 0, 1 / 3]
    assert noise["by_cause"][0]["added_edge_homophily"] == 0.5
    assert statistics.edge_origins(noisy).tolist() == [-1, 0, -1, 1, -1, -1]
    transitions = statistics.label_transitions(noisy).toarray()
    assert transitions.tolist() == [[1, 1, 0], [0, 1, 0], [0, 0, 0]]


def test_edge_ends_by_class(noisy):
    within, total = ends_by_class(noisy.clean_graph)
    assert (within.tolist(), total.tolist()) == ([2, 2, 0], [3, 3, 0])


@pytest.mark.parametrize("classes", [4, 129, 260])
def test_homophily_agrees_with_networkx(classes):
    snapshot = ng.planted(nodes=600, classes=classes)
    figures = statistics.summarise(snapshot)
    found, chance = figures["homophily"], figures["chance_homophily"]
    expected = nx.attribute_assortativity_coefficient(snapshot.to_networkx(), "label")
    assert (found - chance) / (1 - chance) == pytest.approx(expected)


def test_a_bare_graph_has_no_undefined_number():
    figures = statistics.summarise(ng.from_networkx(nx.empty_graph(1)))
    assert json.loads(json.dumps(figures, allow_nan=False))["homophily"] is None
