import dataclasses

import numpy as np
import pandas as pd
import pytest

import noisygraph as ng
from noisygraph.classifying.thresholds import lowest_threshold


def relabelled(snapshot, labels):
    return dataclasses.replace(snapshot, graph=snapshot.graph.replace(labels=labels))


@pytest.fixture(scope="module")
def whole():
    return ng.planted(nodes=400, edges=1600, features=60, words=6, homophily=0.8)


@pytest.fixture(scope="module")
def gaps(whole):
    return relabelled(whole, np.where(np.arange(400) < 120, -1, whole.graph.labels))


@pytest.fixture(scope="module")
def classified(gaps, tmp_path_factory):
    out = tmp_path_factory.mktemp("classified") / "run"
    return ng.classify(gaps, out=out), out


def test_the_estimates_hold_on_the_blanks(whole, classified):
    result, out = classified
    table = pd.read_csv(out / "predictions.csv", dtype={"key": str})
    blanks, known, figures = table[:120], table[120:], result.figures
    assert list(table.key) == list(whole.graph.keys) and blanks.label.isna().all()
    assert (table.predicted != table.runner_up).all()
    assert (table.confidence >= table.runner_up_confidence).all()
    assert (figures["labelled"], figures["blank"]) == (280, 120)
    assert figures["cross_validated_accuracy"] == (known.predicted == known.label).mean()

    right = blanks.predicted == [f"class {label}" for label in whole.graph.labels[:120]]
    assert right.mean() == pytest.approx(figures["cross_validated_accuracy"], abs=0.06)
    assert right.mean() > figures["features_alone_accuracy"] > figures["largest_class_share"]
    for each in figures["thresholds"][:2]:
        filled = result.predictions.confidence[:120] >= each["threshold"]
        assert filled.sum() == each["blanks_filled"] > 60
        assert right[filled].mean() > each["precision"] - 0.04


@pytest.mark.parametrize("settings", [{}, {"model": "mlp", "epochs": 60, "weight_decay": 0}])
def test_random_labels_are_not_reported_as_learned(whole, settings):
    shuffled = relabelled(whole, np.random.default_rng(0).permutation(whole.graph.labels))
    figures = ng.classify(shuffled, **settings).figures
    assert figures["cross_validated_accuracy"] < 0.43
    assert [each["threshold"] for each in figures["thresholds"]] == [None] * 3


def test_the_run_never_gives_a_test_score(whole, gaps, classified):
    result, out = classified
    assert ng.load_run(out).record.all_labels and ng.load_run(out).metrics == {}
    assert ng.predict(out, whole).metrics == {}
    again = ng.predict(out, gaps)
    assert not [name for name in again.summary | result.summary if name.startswith("test_")]
    pd.testing.assert_frame_equal(again.predictions[:120], result.predictions[:120], atol=1e-4)


def test_the_split_makes_no_difference(gaps, classified):
    other = ng.classify(ng.split(gaps, scheme="6:2:2", seed=1))
    pd.testing.assert_frame_equal(other.predictions, classified[0].predictions)


def test_one_class_is_refused(whole):
    with pytest.raises(ng.InputError, match="two classes"):
        ng.classify(relabelled(whole, np.where(np.arange(400) < 9, 0, -1)))


def test_a_threshold_needs_evidence_and_never_splits_a_tie():
    confidence, correct = np.linspace(1, 0.5, 30), np.arange(30) < 20
    # 20 right of 21 is estimated as 21/23, and 20 of 22 as 21/24.
    assert lowest_threshold(confidence, correct, 0.9) == confidence[20]
    assert lowest_threshold(confidence, correct, 0.95) == confidence[19]
    assert lowest_threshold(confidence, correct, 0.99) is None
    assert lowest_threshold(np.ones(30), correct, 0.9) is None
