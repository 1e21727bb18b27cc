import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from hypothesis.strategies import floats
from sklearn import metrics

import noisygraph as ng
from noisygraph.experiments.predictions import Predictions

PLAN = {"datasets": "simulated-graph", "models": {"name": "gcn", "epochs": [1, 8]}, "seeds": 1}


def test_measures_from_stored_predictions_are_scikit_learns(lab, inline):
    ng.sweep(PLAN, out=lab.out)
    graph = ng.planted().graph
    nodes = graph.labelled(ng.Split.TEST)
    stored = ng.train(ng.planted(), "gcn", epochs=8).predictions.filter(like="p_")
    labels, probabilities = graph.labels[nodes], stored.to_numpy()[nodes]
    (lab.home / "mine.py").write_text("def sure(labels, p): return p.max(1).mean()")
    f1 = metrics.f1_score(labels, probabilities.argmax(1), average=None)[1]
    for measure, expected in (
        ("ROC-AUC", metrics.roc_auc_score(labels, probabilities, multi_class="ovr")),
        (f"f1:{graph.class_names[1]}", f1),
        (metrics.log_loss, metrics.log_loss(labels, probabilities)),
        (str(lab.home / "mine.py"), probabilities.max(1).mean()),
    ):
        cells = ng.report(lab.out, measure=measure).summary()["cells"]
        assert cells[1]["mean"] == pytest.approx(expected, abs=1e-3)
    loss = ng.report(lab.out, measure=metrics.log_loss, lower_is_better=True)
    assert f"| gcn epochs=8 | **{loss.trials.own_log_loss[1]:.3f}** |" in loss.to_markdown()
    assert "Log loss" in loss.sections[1].tables[0].header
    assert sum(job.action == "fit" for job in inline) == 2

    for measure, cause in (("f1:absent", "classes are"), (len, "must take"), ("auk", "Unknown")):
        with pytest.raises(ng.InputError, match=cause):
            ng.report(lab.out, measure=measure)
    shutil.rmtree(lab.out / "predictions")
    with pytest.raises(ng.InputError, match="rerun"):
        ng.report(lab.out, measure=metrics.log_loss)


def test_link_predictions_give_the_recorded_auc(lab, inline):
    ng.sweep(PLAN | {"splits": "links"}, out=lab.out)
    trials = ng.report(lab.out, measure="roc_auc").trials
    assert trials.test_roc_auc.tolist() == pytest.approx(trials.test_auc.tolist(), abs=1e-3)


@given(arrays(np.float32, (5, 3), elements=floats(-1e6, 1e6, width=32)))
def test_storing_keeps_the_predicted_class_and_the_probabilities(tmp_path_factory, logits):
    file = tmp_path_factory.getbasetemp() / "predictions.npz"
    exact = Predictions(np.zeros(5, dtype=int), logits, ("a", "b", "c"))
    exact.save(file)
    stored = Predictions.load(file)
    assert (stored.logits.argmax(1) == logits.argmax(1)).all()
    assert stored.probabilities == pytest.approx(exact.probabilities, abs=1e-3)
