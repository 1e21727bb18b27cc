"""Defaults that follow the graph, and search spaces that treat the models alike."""

import numpy as np
import pytest

import noisygraph as ng
from noisygraph.zoo.checks import CHECKS, ContractError, Subject
from noisygraph.zoo.evaluator import observe
from noisygraph.zoo.registry import find_model, make_settings, model_names
from noisygraph.zoo.settings import AUTO
from tests.zoo import dense

SPARSE = ng.planted(nodes=60, edges=120, features=400)
DENSE = ng.planted(nodes=60, edges=900, features=400, words=300, homophily=0.5)
WITHOUT_WEIGHTS = ("ggp", "label-propagation")


def left_open(settings):
    """The search is chosen anew for each set of rows, so it stays open."""
    return {name for name, value in settings if value == AUTO and name != "search"}


FOLLOWERS = [name for name in model_names() if left_open(find_model(name).Settings())]


@pytest.mark.parametrize("name", FOLLOWERS)
@pytest.mark.parametrize("snapshot", [SPARSE, DENSE], ids=["sparse", "dense"])
def test_every_auto_setting_gets_a_valid_value(name, snapshot):
    model = find_model(name)
    built = model(model.Settings())
    dense.seeded(built.prepare, *observe(snapshot.graph, dense.CPU))
    assert left_open(built.settings) == set()
    assert model.Settings.parse(built.settings.model_dump()) == built.settings


@pytest.mark.parametrize("name", FOLLOWERS)
def test_a_preset_leaves_nothing_to_the_graph(name):
    model = find_model(name)
    assert model.presets
    assert not any(left_open(make_settings(model, {"preset": each})) for each in model.presets)


def test_a_run_records_what_the_graph_chose_and_a_given_value_wins():
    sparse, chosen, given = (
        ng.train(snapshot, "pringle", epochs=1, **settings).record
        for snapshot, settings in [(SPARSE, {}), (DENSE, {}), (DENSE, {"k": "7"})]
    )
    assert [record.settings["k"] for record in (sparse, chosen, given)] == [100, 10, 7]
    assert (chosen.notes["auto"], given.notes["auto"]) == ("k=10 hops=0", "hops=0")


def test_a_saved_run_keeps_its_choice_on_a_graph_that_would_choose_otherwise(tmp_path):
    ng.train(SPARSE, "g3nn", epochs=3, out=tmp_path / "run")
    kept, normalised, raw = (
        run.predict(DENSE).filter(regex="^p_")
        for run in (
            ng.load_run(tmp_path / "run"),
            *(ng.train(SPARSE, "g3nn", epochs=3, normalise=each) for each in (True, False)),
        )
    )
    assert np.allclose(kept, normalised)
    assert not np.allclose(kept, raw)


@pytest.mark.parametrize(
    ("name", "settings", "check"),
    [
        ("g3nn", {"preset": "authors"}, "learns_a_dense_graph"),
        ("rgcn", {"preset": "authors"}, "learns_a_dense_graph"),
        ("ggp", {"conditioning": False}, "learns_signed_embeddings"),
    ],
)
def test_the_contract_catches_settings_that_collapse(name, settings, check):
    model = find_model(name)
    settings = {**model.check_settings, **settings}
    with pytest.raises(ContractError, match="test accuracy"):
        CHECKS[check](Subject(model, make_settings(model, settings)))


@pytest.mark.parametrize("name", sorted(set(model_names()) - {*WITHOUT_WEIGHTS}))
def test_every_baselines_search_covers_the_optimiser_and_the_method(name):
    searched = set(find_model(name).search_space)
    assert searched >= {"lr", "weight_decay"}
    assert len(searched) >= 4
