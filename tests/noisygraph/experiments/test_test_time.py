import shutil

import pytest

import noisygraph as ng
from noisygraph.zoo.registry import find_model

GCN = {"name": "gcn", "epochs": 20}
EDGES = {"name": "edges", "rate": [0.5, 1.0], "when": "test"}


def plan(*noises, models=GCN, **more):
    return {"datasets": "simulated-graph", "noises": noises, "models": models, "seeds": 1, **more}


def test_one_fit_is_scored_on_every_corrupted_copy_as_by_hand(lab, inline):
    assert ng.sweep(plan("clean", EDGES), out=lab.out)["fits"] == 1
    run = ng.train(ng.planted(), "gcn", epochs=20)
    copies = [ng.corrupt(ng.planted(), noise="edges", rate=rate) for rate in (0.5, 1.0)]
    expected = [run.metrics, *(run.evaluate(copy).metrics for copy in copies)]
    trials = ng.report(lab.out).trials
    assert trials.test_accuracy.tolist() == [metrics["test_accuracy"] for metrics in expected]
    assert trials.realised_added_edges.tolist() == [0, 0.5, 1]
    assert trials.when.tolist() == ["train", "test", "test"]

    more = plan("clean", EDGES | {"rate": [0.2, 0.5]})
    assert (ng.sweep(more, out=lab.out)["fits"], ng.report(lab.out).statuses) == (0, {"done": 3})
    shutil.rmtree(lab.out / "weights")
    assert ng.sweep(more, out=lab.out)["ran"] == 0
    assert ng.sweep(plan(EDGES | {"rate": 0.3}), out=lab.out)["fits"] == 1


def test_a_chain_poisons_the_fit_and_then_corrupts_its_test(lab, inline):
    chain = {"name": "labels-uniform", "then": ["features", EDGES | {"rate": 0.5}]}
    ng.sweep(plan(chain), out=lab.out)
    poisoned = ng.corrupt(ng.corrupt(ng.planted(), noise="labels-uniform"), noise="features")
    tested = ng.corrupt(poisoned, noise="edges", rate=0.5)
    expected = ng.train(poisoned, "gcn", epochs=20).evaluate(tested).metrics["test_accuracy"]
    (row,) = ng.report(lab.out).trials.itertuples()
    assert (row.content_hash, row.test_accuracy) == (tested.content_hash, expected)
    assert row.realised_train_labels == pytest.approx(0.3)


def test_each_model_is_attacked_itself_or_by_transfer_and_the_report_says_which(lab, inline):
    attack = {"name": "prbcd", "rate": 0.2, "steps": 5}
    models = [GCN, {"name": "graphsage", "epochs": 5}]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(find_model("graphsage"), "differentiable_in_edges", False)
        assert ng.sweep(plan("clean", attack, models=models), out=lab.out)["fits"] == 2
    report = ng.report(lab.out)
    trials = report.trials
    assert trials.attack.fillna("").tolist() == ["", "", "direct", "transfer"]
    assert trials.test_accuracy[2] < trials.test_accuracy[0] - 0.03
    assert "itself for gcn, and were transferred from a surrogate GCN (†) for graphsage" in (
        report.to_markdown()
    )

    ng.train(ng.planted(), "gcn", epochs=20, out=lab.home / "run")
    by_hand = ng.corrupt(ng.planted(), noise="prbcd", rate=0.2, steps=5, victim=lab.home / "run")
    expected = ng.load_run(lab.home / "run").evaluate(by_hand).metrics["test_accuracy"]
    assert trials.test_accuracy[2] == expected


def test_tuning_and_its_fit_never_see_test_time_noise(lab, inline):
    ng.sweep(plan("clean", EDGES, splits="inductive", tune=2), out=lab.out)
    fitted = [job.source for job in inline if job.action in ("validate", "fit")]
    assert len(fitted) == 3 and len(set(fitted)) == 1 and not ng.load(fitted[0]).is_noisy
    assert ng.report(lab.out).statuses == {"done": 3}
