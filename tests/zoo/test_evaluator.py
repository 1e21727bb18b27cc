import numpy as np
import pytest
import torch

import noisygraph as ng
from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import as_rows
from noisygraph.snapshots.provenance import Provenance
from noisygraph.snapshots.truth import Change
from noisygraph.zoo.evaluator import evaluate, observe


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
            "test_roc_auc": 0.75,
            "test_average_precision": 2 / 3,
            "test_calibration_error": 0.75 - np.e / (np.e + 1),
            "val_accuracy": 0,
            "test_accuracy_corrupted": 0.5,
            "test_accuracy_untouched": 1,
            "test_accuracy_noisy_features": 0,
            "test_accuracy_clean_features": 1,
        }
    )
