"""Scores of class probabilities. They need only NumPy, so stored predictions can be scored."""

from collections.abc import Callable

import numpy as np

from noisygraph.snapshots.arrays import Flags, Floats, Ints

_CALIBRATION_BINS = 15


def share(flags: Flags) -> float | None:
    """The share of the flags that are set, or None if there are none to count."""
    return float(flags.mean()) if len(flags) else None


def auc(positive: Floats, negative: Floats) -> float:
    """The chance that a positive outscores a negative; a tie counts half."""
    negative = np.sort(negative)
    beaten = np.searchsorted(negative, positive) + np.searchsorted(negative, positive, "right")
    return float(beaten.mean() / (2 * len(negative)))


def accuracy(probabilities: Floats, labels: Ints) -> float | None:
    """The share of the (n, C) rows whose likeliest class is their label."""
    return share(probabilities.argmax(1) == labels)


def macro_f1(probabilities: Floats, labels: Ints) -> float | None:
    """The mean F1 of the classes that are true or predicted for some node."""
    predicted = probabilities.argmax(1)
    mentions = np.bincount(np.concatenate([predicted, labels]))
    hits = np.bincount(labels[predicted == labels], minlength=len(mentions))
    return float(np.mean(2 * hits[mentions > 0] / mentions[mentions > 0])) if len(labels) else None


def roc_auc(probabilities: Floats, labels: Ints) -> float | None:
    """The area under the ROC curve of each class against the rest, averaged over the classes."""
    return _one_against_rest(auc, probabilities, labels)


def average_precision(probabilities: Floats, labels: Ints) -> float | None:
    """The average precision of the second of two classes, or its mean over more classes."""
    return _one_against_rest(_average_precision, probabilities, labels)


def calibration_error(probabilities: Floats, labels: Ints) -> float | None:
    """The mean gap between confidence and accuracy, over 15 equal ranges of confidence."""
    confidence, correct = probabilities.max(1), probabilities.argmax(1) == labels
    bins = np.ceil(confidence * _CALIBRATION_BINS).clip(1, _CALIBRATION_BINS).astype(np.int64)
    gaps = np.bincount(bins, weights=confidence - correct)
    return float(np.abs(gaps).sum() / len(labels)) if len(labels) else None


MEASURES: dict[str, Callable[[Floats, Ints], float | None]] = {
    measure.__name__: measure
    for measure in (accuracy, macro_f1, roc_auc, average_precision, calibration_error)
}
"""Each takes (n, C) probabilities and (n,) known labels, and gives None if it is undefined."""


def _average_precision(positive: Floats, negative: Floats) -> float:
    hits, misses = (
        len(scores) - np.searchsorted(np.sort(scores), positive) for scores in (positive, negative)
    )
    return float(np.mean(hits / (hits + misses)))


def _one_against_rest(
    score: Callable[[Floats, Floats], float], probabilities: Floats, labels: Ints
) -> float | None:
    present = np.unique(labels)
    if len(present) < 2:
        return None
    classes = [1] if probabilities.shape[1] == 2 else present
    scores = [score(probabilities[labels == c, c], probabilities[labels != c, c]) for c in classes]
    return float(np.mean(scores))
