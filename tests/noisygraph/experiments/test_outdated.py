import json

import pytest

import noisygraph as ng
from noisygraph.experiments import outdated, sweeping
from noisygraph.zoo.registry import find_model

NET = """
import noisygraph as ng
from lab_layers import SCALE

class Net(ng.Model):
    def build(self):
        self.layer = ng.GraphConv(self.graph.num_features, self.graph.num_classes)

    def forward(self, x):
        return ng.Prediction(SCALE * self.layer(x, self.graph.gcn_adjacency))
"""
PLAN = {"datasets": "simulated-graph", "models": {"name": "gcn", "epochs": 2}, "seeds": 1}


def test_an_edited_import_marks_the_report_and_runs_again(lab, inline):
    (lab.home / "net.py").write_text(NET)
    (lab.home / "lab_layers.py").write_text("SCALE = 0")
    models = '[{ name = "net.py", epochs = 30 }, "probe.py"]'
    plan = lab.plan(f'datasets = "simulated-graph"\nmodels = {models}\nseeds = 1')
    ng.sweep(plan, out=lab.out)
    assert "‡" not in ng.report(lab.out).to_markdown()
    (lab.home / "lab_layers.py").write_text("SCALE = 1")
    stale = ng.report(lab.out)
    assert stale.trials.outdated.tolist() == [True, False]
    assert "results of net has since changed (‡)" in stale.to_markdown()
    assert ng.sweep(plan, out=lab.out)["ran"] == 1
    fresh = ng.report(lab.out).trials
    assert fresh.test_accuracy[0] > 0.8 > stale.trials.test_accuracy[0]
    assert not fresh.outdated.any()


def test_a_new_version_of_a_built_in_marks_the_report_and_runs_again(lab, inline, monkeypatch):
    ng.sweep(PLAN, out=lab.out)
    monkeypatch.setattr(outdated, "library_digest", lambda: "a later release")
    assert not ng.report(lab.out).trials.outdated[0]
    monkeypatch.setattr(find_model("gcn"), "version", 99)
    assert ng.report(lab.out).trials.outdated[0]
    assert ng.sweep(PLAN, out=lab.out)["ran"] == 1
    assert not ng.report(lab.out).trials.outdated[0]


def test_each_kind_of_device_has_its_own_results(lab, inline, monkeypatch):
    ng.sweep(PLAN, out=lab.out)
    monkeypatch.setattr(type(sweeping.Machines.runner(None)), "device", "cuda")
    assert ng.sweep(PLAN, out=lab.out, check=True)["reused"] == 0


def test_rerun_repeats_only_the_chosen_trials(lab, inline):
    plan = PLAN | {"models": {"name": lab.model, "tag": [1, 2]}}
    ng.sweep(plan, out=lab.out)
    assert ng.sweep(plan, out=lab.out, rerun=True, only={"model": "probe tag=2"})["ran"] == 1
    assert [tag for *_, tag in lab.fits()] == [1, 2, 2]


@pytest.mark.parametrize(("scale", "is_outdated"), [(1, False), (1000, True)])
def test_a_format_1_fit_is_outdated_where_features_are_now_conditioned(
    lab, inline, scale, is_outdated
):
    data = ng.planted().to_pyg()
    data.x[:, 0] *= scale
    plan = PLAN | {"datasets": [data]}
    ng.sweep(plan, out=lab.out)
    (result,) = lab.out.glob("results/*.json")
    result.write_text(json.dumps(json.loads(result.read_text()) | {"model": ""}))
    assert ng.sweep(plan, out=lab.out, check=True)["reused"] == (not is_outdated)
    stored = lab.out / "plans" / "plan.json"
    stored.write_text(json.dumps(json.loads(stored.read_text()) | {"device": None}))
    assert ng.report(lab.out).trials.outdated.tolist() == [is_outdated]
