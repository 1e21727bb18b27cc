import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, roc_auc_score

import noisygraph as ng
from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import as_rows
from noisygraph.snapshots.provenance import Provenance
from noisygraph.snapshots.truth import Change
from noisygraph.zoo.evaluator import auc, evaluate, macro_f1, observe

small = st.integers(0, 4)


@given(st.lists(st.tuples(small, small), min_size=1))
def test_macro_f1_matches_scikit_learn(rows):
    predicted, labels = np.array(rows).T
    assert macro_f1(predicted, labels) == pytest.approx(
        f1_score(labels, predicted, average="macro")
    )


@given(st.lists(small, min_size=1), st.lists(small, min_size=1))
def test_auc_matches_scikit_learn(positive, negative):
    expected = roc_auc_score([1] * len(positive) + [0] * len(negative), positive + negative)
    assert auc(np.array(positive), np.array(negative)) == pytest.approx(expected)


def test_a_case_worked_by_hand():
    clean = ng.Graph(
        keys=np.array(list("abcdefgh"), dtype=object),
        features=as_rows(np.eye(8)),
        edges=pairs.as_set([(0, 1)]),
        labels=np.array([0, 1, 0, 0, 1, 1, -1, 1]),
        split=np.array([0, 1, 2, 2, 2, 2, 2, 3]),
        class_names=("x", "y"),
    )
    noisy = clean.replace(
        features=as_rows(np.diag([1, 1, 2, 1, 1, 1, 1, 1])), edges=pairs.as_set([(0, 1), (0, 3)])
    )
    snapshot = ng.Snapshot(noisy, Provenance(name="hand"), (Change.between(clean, noisy, "all"),))
    observed, labels = observe(noisy, torch.device("cpu"))
    assert labels.tolist() == [0] + [-1] * 7
    prediction = ng.Prediction(torch.eye(2)[[0, 0, 1, 0, 1, 1, 0, 0]])
    assert evaluate(snapshot, observed, prediction) == pytest.approx(
        {
            "test_accuracy": 0.75,
            "test_macro_f1": (2 / 3 + 4 / 5) / 2,
            "val_accuracy": 0,
            "test_accuracy_corrupted": 0.5,
            "test_accuracy_untouched": 1,
            "test_accuracy_noisy_features": 0,
            "test_accuracy_clean_features": 1,
        }
    )
