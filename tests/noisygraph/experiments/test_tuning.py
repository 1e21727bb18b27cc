import dataclasses
import json

import numpy as np
import pytest

import noisygraph as ng
from noisygraph.experiments.planning.models import open_space
from noisygraph.experiments.records import Outcome
from noisygraph.experiments.search import Pruned, Pruner, Search
from noisygraph.zoo.prediction import Score
from noisygraph.zoo.registry import find_model, model_names

SNAPSHOT = ng.planted()


def tried(tuning):
    return [(trial["settings"], trial["score"]) for trial in tuning.trials]


def test_the_defaults_come_first_and_the_best_settings_reproduce_the_best_score(lab):
    tuning = ng.tune(SNAPSHOT, str(lab.model), trials=8)
    assert tuning.trials[0]["settings"] == {"lr": 1e-4, "epochs": 3}
    assert tuning.best_score == max(score for _, score in tried(tuning)) > tuning.default_score
    run = ng.train(SNAPSHOT, str(lab.model), **tuning.settings)
    assert run.metrics["val_accuracy"] == tuning.best_score


def test_a_resumed_search_is_the_unbroken_one(lab):
    ng.tune(SNAPSHOT, str(lab.model), trials=5, out=lab.out)
    resumed = ng.tune(SNAPSHOT, str(lab.model), trials=14, out=lab.out)
    assert (resumed.reused, len(lab.fits())) == (5, 14)
    assert tried(resumed) == tried(ng.tune(SNAPSHOT, str(lab.model), trials=14))


def test_test_labels_have_no_effect_and_no_test_score_is_computed(lab, monkeypatch):
    for module in (
        "noisygraph.zoo.evaluator",
        "noisygraph.zoo.runs",
        "noisygraph.experiments.workers.fits",
    ):
        monkeypatch.setattr(f"{module}.evaluate", lambda *_: pytest.fail("It scored the test set."))
    graph = SNAPSHOT.graph
    labels = np.where(graph.split == ng.Split.TEST, (graph.labels + 1) % 3, graph.labels)
    changed = dataclasses.replace(SNAPSHOT, graph=graph.replace(labels=labels))
    first, second = (ng.tune(each, str(lab.model), trials=12) for each in (SNAPSHOT, changed))
    assert tried(first) == tried(second)


def test_a_fixed_setting_leaves_the_search():
    tuning = ng.tune(SNAPSHOT, "gcn", trials=3, epochs=2, hidden=7)
    assert "hidden" not in tuning.searched and tuning.settings["hidden"] == 7


def test_refusals(lab):
    with pytest.raises(ng.InputError, match="no validation set"):
        ng.tune(ng.split(SNAPSHOT, scheme="scarce"), "gcn", out=lab.out)
    assert not lab.out.exists()
    with pytest.raises(ng.InputError, match=r"Every trial failed.*KeyError"):
        ng.tune(SNAPSHOT, str(lab.model), trials=2, act="raise", out=lab.out)
    lab.fix()
    assert ng.tune(SNAPSHOT, str(lab.model), trials=2, act="raise", out=lab.out).reused == 0


def test_the_sampler_learns_from_the_history():
    space = {"x": {"low": 0.0, "high": 1.0, "log": False}}
    search, history = Search("data", "model", {"x": 5.0}, space, 40), []
    for _ in range(40):
        settings = search.propose(history)
        metrics = {"validation": 1 - abs(settings["x"] - 0.8)}
        history.append(Outcome(status="done", settings=settings, metrics=metrics))
    assert np.median([abs(fit.settings["x"] - 0.8) for fit in history[20:]]) < 0.12


def test_a_plan_tunes_each_snapshot_apart_with_one_budget(lab, inline):
    plan = """
        datasets = "simulated-graph"
        splits = "1:1:8"
        models = ["probe.py", { name = "gcn", epochs = 2 }]
        seeds = 2
        tune = 4
    """
    ng.sweep(lab.plan(plan), out=lab.out)
    searched = [(job.model, job.source) for job in inline if job.action == "validate"]
    assert [searched.count(each) for each in set(searched)] == [4] * 4
    expected = ng.tune(ng.split(SNAPSHOT, scheme="1:1:8", seed=1), str(lab.model), trials=4)
    assert json.loads(ng.report(lab.out).trials.settings[1]) == expected.settings
    inline.clear()
    ng.sweep(lab.plan(plan.replace("tune = 4", "tune = 5")), out=lab.out)
    assert sum(job.action == "validate" for job in inline) == 4


@pytest.mark.parametrize("name", model_names())
def test_every_models_space_gives_settings_that_it_takes(name):
    model = find_model(name)
    defaults = model.Settings().model_dump(mode="json")
    search, history = Search("data", name, defaults, open_space(model, {}), 12), []
    for number in range(search.budget):
        settings = search.propose(history)
        assert model.Settings.parse(settings).model_dump(mode="json") == settings
        history.append(
            Outcome(status="done", settings=settings, metrics={"validation": number / 12})
        )


def test_a_space_of_ones_own_replaces_the_models():
    space = {"hidden": ["4", 8], "lr": ng.Range(0.01, 0.02), "epochs": {"low": 2, "high": 4}}
    tuning = ng.tune(SNAPSHOT, "gcn", trials=5, space=space)
    assert tuning.searched == list(space)
    for settings, _ in tried(tuning)[1:]:
        assert settings["hidden"] in (4, 8) and settings["epochs"] in (2, 3, 4)
        assert 0.01 <= settings["lr"] <= 0.02


def test_classes_from_one_factory_never_share_trials(lab):
    def make(scale):
        class Net(ng.Model):
            def build(self):
                self.layer = ng.GraphConv(self.graph.num_features, self.graph.num_classes)

            def forward(self, x):
                return ng.Prediction(scale * self.layer(x, self.graph.gcn_adjacency))

        return Net

    dead, alive = (ng.tune(SNAPSHOT, make(s), trials=1, epochs=30, out=lab.out) for s in (0, 1))
    assert alive.reused == 0 and alive.best_score > 0.8 > dead.best_score


def test_pruning_stops_laggards_keeps_the_budget_and_resumes(lab):
    search = {"space": {"lr": ng.Range(1e-5, 0.1, log=True)}, "epochs": 40, "prune": True}
    ng.tune(SNAPSHOT, str(lab.model), trials=6, out=lab.out, **search)
    resumed = ng.tune(SNAPSHOT, str(lab.model), trials=10, out=lab.out, **search)
    assert tried(resumed) == tried(ng.tune(SNAPSHOT, str(lab.model), trials=10, **search))
    statuses = [trial["status"] for trial in resumed.trials]
    assert statuses[:3] == ["done"] * 3 and "pruned" in statuses and len(statuses) == 10
    run = ng.train(SNAPSHOT, str(lab.model), **resumed.settings)
    assert run.metrics["val_accuracy"] == resumed.best_score
    unpruned = search | {"prune": False}
    assert ng.tune(SNAPSHOT, str(lab.model), trials=1, out=lab.out, **unpruned).reused == 0


def test_the_pruner_by_hand():
    earlier = [{16: 0.5, 32: 0.9}, {16: 0.6, 32: 0.9}, {16: 0.7, 32: 0.9}]
    for score, last in ((0.64, 16), (0.66, 32)):  # The top quarter starts at 0.65.
        pruner = Pruner(earlier)
        for _ in range(last - 1):
            pruner(Score(score, 0.0))
        with pytest.raises(Pruned):
            pruner(Score(0.0, 0.0))
        assert pruner.best_so_far[last] == score


@pytest.mark.filterwarnings("error")
def test_a_choice_may_itself_be_a_list():
    search = Search("", "mlp", {"widths": [8]}, {"widths": [[8], [8, 8]]}, trials=12)
    history = []
    for _ in range(search.budget):
        history.append(Outcome(status="done", settings=search.propose(history)))
    assert {tuple(fit.settings["widths"]) for fit in history} == {(8,), (8, 8)}


def test_a_pyg_modules_own_arguments_can_be_searched():
    space = {"hidden_channels": [8, 16], "heads": [1, 2], "dropout": ng.Range(0, 0.5)}
    model, data = "torch_geometric.nn:GAT", SNAPSHOT.to_pyg()
    tuning = ng.tune(data, model, trials=4, space=space, num_layers=2, epochs=2)
    assert [trial["status"] for trial in tuning.trials] == ["done"] * 4
    assert any(0 < settings["dropout"] < 0.5 for settings, _ in tried(tuning))
    assert ng.train(data, model, **tuning.settings).metrics["val_accuracy"] == tuning.best_score
