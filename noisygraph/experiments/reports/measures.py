"""The numbers that trials can be compared by."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from noisygraph.experiments.predictions import Predictions
from noisygraph.snapshots.support.errors import InputError, unknown_name
from noisygraph.snapshots.support.plugins import is_plugin, load_plugin
from noisygraph.zoo.metrics import MEASURES

MeasureLike: TypeAlias = str | Callable[[Any, Any], float]

_CLASS_F1 = "f1:"
_ALIASES = {"val": "validation", "auc": "roc_auc", "ece": "calibration_error"}


@dataclass(frozen=True)
class Measure:
    name: str
    """Its column among the trials."""
    title: str
    percent: bool = True
    lower_is_better: bool = False
    of_predictions: Callable[[Predictions], float | None] | None = None
    """Computes the measure from stored predictions, for a trial that did not record it."""

    @property
    def is_time(self) -> bool:
        return self in (SECONDS, SECONDS_PER_EPOCH)

    @property
    def scale(self) -> int:
        return 100 if self.percent else 1

    def title_for(self, links: Collection[bool]) -> str:
        """`links` says, for each cell, whether its task is link prediction."""
        scores = " and ".join(dict.fromkeys("AUC" if each else "accuracy" for each in links))
        return self.title + f" {scores}" * (self in (TEST, VALIDATION)) + " (%)" * self.percent

    def show(self, value: float) -> str:
        """Percentages to a tenth of a point. Short times keep two significant digits."""
        if self.is_time and value < 1:
            return f"{value:#.2g}"
        return f"{value * self.scale:.{1 if self.percent or self.is_time else 3}f}"


TEST, VALIDATION = Measure("test", "Test"), Measure("validation", "Validation")
SECONDS = Measure("seconds", "Seconds for a fit", False, True)
SECONDS_PER_EPOCH = Measure("seconds_per_epoch", "Seconds for an epoch", False, True)
_FIXED = {each.name: each for each in (TEST, VALIDATION, SECONDS, SECONDS_PER_EPOCH)}


def find_measure(given: MeasureLike, recorded: Collection[str] = ()) -> Measure:
    """A measure by name, or the user's own. `recorded` names the metrics that the trials hold."""
    if not isinstance(given, str):
        return _own(given)
    if is_plugin(given) and not given.lower().startswith(_CLASS_F1):
        return _own(load_plugin(given, "measure", callable))
    return named_measure(given, recorded)


def named_measure(given: str, recorded: Collection[str] = ()) -> Measure:
    """A built-in measure. A stored plan may name only these, so that reading it runs no code."""
    if given.lower().startswith(_CLASS_F1):
        label = given[len(_CLASS_F1) :].strip()
        return Measure(given, f"Test F1 of {label}", of_predictions=lambda p: _class_f1(p, label))
    name = given.strip().lower().replace("-", "_")
    name = _ALIASES.get(name, name)
    if name in _FIXED:
        return _FIXED[name]
    score = MEASURES.get(name.removeprefix("test_"))
    if score is None and name not in recorded:
        known = [*_FIXED, *MEASURES, f"{_CLASS_F1}CLASS", *recorded]
        raise unknown_name("measure", given, known)
    name = f"test_{name}" if name in MEASURES else name
    words = (word.upper() if word in ("roc", "auc", "f1") else word for word in name.split("_"))
    title = " ".join(words)
    return Measure(
        name,
        title[0].upper() + title[1:],
        lower_is_better=name.endswith("calibration_error"),
        of_predictions=None if score is None else lambda p: score(p.probabilities, p.labels),
    )


def _own(function: Callable[[Any, Any], float]) -> Measure:
    name = getattr(function, "__name__", "").strip("<>") or "measure"

    def score(predictions: Predictions) -> float:
        try:
            return float(function(predictions.labels, predictions.probabilities))
        except Exception as error:
            raise InputError(
                f"The measure {name} failed: {type(error).__name__}: {error}. It must take "
                "(labels, probabilities), of shapes (n,) and (n, classes), and return a number."
            ) from error

    return Measure(f"own_{name}", name.replace("_", " ").capitalize(), False, False, score)


def _class_f1(predictions: Predictions, label: str) -> float | None:
    """None where the test set has no such class, as in another dataset of the plan."""
    if label not in predictions.class_names:
        return None
    number = predictions.class_names.index(label)
    predicted, true = predictions.logits.argmax(1) == number, predictions.labels == number
    mentions = np.count_nonzero(predicted) + np.count_nonzero(true)
    return 2 * np.count_nonzero(predicted & true) / mentions if mentions else None
