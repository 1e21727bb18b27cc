import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

from noisygraph.zoo import metrics


@given(st.integers(0, 1000), st.integers(2, 5))
def test_scores_match_scikit_learn(seed, classes):
    rng = np.random.default_rng(seed)
    labels = np.concatenate([np.arange(classes), rng.integers(classes, size=20)])
    counts = rng.integers(1, 4, (len(labels), classes))  # Few values, so that scores tie.
    p = counts / counts.sum(1, keepdims=True)
    scores = p[:, 1] if classes == 2 else p
    assert metrics.macro_f1(p, labels) == pytest.approx(
        f1_score(labels, p.argmax(1), average="macro")
    )
    assert metrics.roc_auc(p, labels) == pytest.approx(
        roc_auc_score(labels, scores, multi_class="ovr")
    )
    assert metrics.average_precision(p, labels) == pytest.approx(
        average_precision_score(labels, scores)
    )


def test_calibration_error_by_hand():
    p = np.array([[0.9, 0.1], [0.1, 0.9], [0.55, 0.45], [1, 0]])
    gaps = abs(1.8 - 1) + abs(0.55 - 1) + 0
    assert metrics.calibration_error(p, np.zeros(4, int)) == pytest.approx(gaps / 4)


def test_scores_without_nodes_or_without_a_second_class_are_none():
    empty = np.zeros((0, 3)), np.zeros(0, int)
    assert {measure(*empty) for measure in metrics.MEASURES.values()} == {None}
    assert metrics.roc_auc(np.eye(2), np.ones(2, int)) is None
