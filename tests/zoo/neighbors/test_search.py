import numpy as np
import pytest
import scipy.sparse as sp

import noisygraph as ng
from noisygraph.snapshots.arrays import as_rows
from noisygraph.zoo.neighbors import approximate as inverted_file
from noisygraph.zoo.neighbors import exact
from noisygraph.zoo.neighbors.search import NeighborSearch
from noisygraph.zoo.settings import SearchSettings

GRAPH = ng.planted(nodes=600, edges=2400)
APPROXIMATE = {"search": "approximate", "search_budget": 100}


@pytest.fixture(autouse=True)
def several_blocks(monkeypatch):
    monkeypatch.setattr(inverted_file, "_BLOCK_ROWS", 130)
    monkeypatch.setattr(inverted_file, "_CACHED_SCORES", 1)


def approximate(budget):
    return NeighborSearch(SearchSettings(search="approximate", search_budget=budget))


def all_cosines(rows):
    unit = rows.toarray() / np.linalg.norm(rows.toarray(), axis=1, keepdims=True).clip(min=1e-9)
    return unit @ unit.T


def test_the_neighbour_graph_skips_a_row_itself_and_unrelated_rows():
    rows = as_rows([[1, 1, 0], [1, 0, 0], [0, 0, 1], [0, 0, 0]])
    assert np.argwhere(NeighborSearch().neighbour_graph(rows, 2).toarray()).tolist() == [
        [0, 1],
        [1, 0],
    ]


@pytest.mark.parametrize(("features", "words"), [(24, 0), (200, 12), (3000, 40)])
def test_an_approximate_search_gives_true_cosines_and_skips_what_is_excluded(features, words):
    rows = ng.planted(nodes=800, features=features, words=words).graph.features
    barred = np.random.default_rng(0).random((800, 800)) < 0.3
    found, cosines = approximate(400).nearest(rows, rows, 5, as_rows(barred))
    assert (found >= 0).all()
    assert not np.take_along_axis(barred, found, 1).any()
    assert np.allclose(cosines, np.take_along_axis(all_cosines(rows), found, 1), atol=1e-3)
    assert (np.diff(cosines) <= 0).all()


@pytest.mark.parametrize(("features", "words"), [(24, 0), (200, 12)])
def test_probing_every_cluster_is_exact(features, words):
    rows = ng.planted(nodes=300, features=features, words=words).graph.features
    _, cosines = inverted_file.nearest(rows, rows, 2, as_rows(sp.eye_array(300)), budget=300)
    assert np.allclose(cosines, -np.sort(3 * np.eye(300) - all_cosines(rows))[:, :2], atol=1e-3)


def test_the_recorded_recall_is_the_true_one_and_rises_with_the_budget():
    rows = ng.planted(nodes=2000, features=32, words=0).graph.features
    best = np.argsort(np.eye(2000) * 3 - all_cosines(rows))[:, :10]
    recalls = []
    for budget in (50, 1000):
        search = approximate(budget)
        found, _ = search.nearest_others(rows, 10)
        recalls.append((best[:, :, None] == found[:, None]).any(2).mean())
        assert search.notes["search_recall"] == pytest.approx(recalls[-1], abs=0.04)
    assert recalls[0] < 0.6 and recalls[1] > 0.9


def test_rows_with_nothing_in_common_are_not_approximate_neighbours():
    rows = as_rows(sp.vstack([sp.eye_array(300), sp.csr_array((20, 300))]))
    assert approximate(100).neighbour_graph(rows, 3).nnz == 0


def test_too_few_rows_within_the_budget_are_padded():
    found, cosines = approximate(1).nearest_others(GRAPH.graph.features, 300)
    assert (found == -1).any()
    assert np.array_equal(found == -1, np.isneginf(cosines))


@pytest.mark.parametrize("model", ["pringle", "sieve", "rsgnn", "rtgnn", "stable", "combination"])
def test_a_run_records_an_approximate_search_and_only_that(model):
    brief = {"stable": {"contrast_epochs": 2}, "combination": {"structure_epochs": 2}}
    exact, rough = (
        ng.train(GRAPH, model, epochs=2, **brief.get(model, {}), **search).record
        for search in ({}, APPROXIMATE)
    )
    assert "search_recall" not in exact.notes and "search_budget" not in exact.settings
    assert 0 < rough.notes["search_recall"] < 1
    assert rough.settings.items() >= APPROXIMATE.items()


def test_a_snapshot_records_an_approximate_search_and_only_that():
    exact, rough = (
        ng.corrupt(GRAPH, noise="fdgn", **search).provenance.recipe[-1]
        for search in ({}, APPROXIMATE)
    )
    assert "search" not in exact.options and "search_recall" not in exact.notes
    assert rough.options["search"] == "approximate"
    assert 0 < rough.notes["search_recall"] < 1
    assert exact.portable and not rough.portable


def test_sieve_records_an_exact_search_since_that_is_not_its_default():
    assert ng.train(GRAPH, "sieve", epochs=1, search="exact").record.settings["search"] == "exact"


@pytest.mark.parametrize(("platform", "exact"), [("linux", False), ("darwin", True)])
def test_no_default_reaches_faiss_on_macos(monkeypatch, platform, exact):
    monkeypatch.setattr("sys.platform", platform)
    assert NeighborSearch(SearchSettings(search="auto")).is_exact(10**6) == exact


def test_a_search_is_repeated_only_if_something_differs(monkeypatch):
    calls, real = [], exact.nearest
    monkeypatch.setattr(exact, "nearest", lambda *a, **k: calls.append(1) or real(*a, **k))
    rows = as_rows(np.random.default_rng(71).random((50, 9)))
    first, _ = NeighborSearch().nearest_others(rows, 3)
    expected, first[:] = first.copy(), -1
    assert np.array_equal(NeighborSearch().nearest_others(rows.copy(), 3)[0], expected)
    assert len(calls) == 1
    NeighborSearch().nearest_others(rows, 4)
    NeighborSearch().nearest(rows, rows, 3)
    rows.data[0] += 1
    NeighborSearch().nearest_others(rows, 3)
    assert len(calls) == 4
    searches = approximate(5), approximate(5)
    for search in searches:
        search.nearest_others(rows, 3)
    assert searches[0].notes["search_recall"] == searches[1].notes["search_recall"]


def test_packed_words_have_the_neighbours_that_numpy_finds():
    words = np.random.default_rng(0).random((1100, 70)) < 0.5
    rows = as_rows(words)
    _, cosines = NeighborSearch().nearest_others(rows, 5)
    assert np.allclose(cosines, -np.sort(3 * np.eye(1100) - all_cosines(rows))[:, :5], atol=1e-6)
