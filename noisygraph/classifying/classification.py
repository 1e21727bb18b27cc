"""One fit on every known label, with cross-validated estimates of how well it does."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from noisygraph.classifying.cross_validation import Learner
from noisygraph.classifying.spreadsheet import to_csv
from noisygraph.classifying.tables import prediction_table
from noisygraph.classifying.thresholds import PRECISIONS, lowest_threshold
from noisygraph.snapshots.arrays import Flags, Floats
from noisygraph.snapshots.graph import UNKNOWN, Graph
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import PathLike
from noisygraph.zoo.fitting import train_on_all_labels
from noisygraph.zoo.metrics import share
from noisygraph.zoo.model import Model
from noisygraph.zoo.models.sieve import Sieve
from noisygraph.zoo.runs import Run, fit_and_score


@dataclass(frozen=True, eq=False, repr=False)
class Classification:
    """A class for every node, and how far to trust it.

    Attributes:
        run: The fit, which `predict` takes. It holds the snapshot, so it is as private as that.
        predictions: Each node's `key`, `text`, given `label`, `predicted` class, `confidence`,
            `runner_up` and `runner_up_confidence`. A labelled node's prediction is out-of-sample.
        figures: The cross-validated accuracies, and the threshold for each precision.

    Example:
        >>> result = ng.classify(ng.planted(nodes=100, edges=400))
        >>> [each["precision"] for each in result.figures["thresholds"]]
        [0.9, 0.95, 0.99]
    """

    run: Run
    predictions: pd.DataFrame
    figures: dict[str, Any]

    def __repr__(self) -> str:
        record, accuracy = self.run.record, self.figures["cross_validated_accuracy"]
        return f"Classification({record.model!r} on {record.snapshot!r}, accuracy {accuracy:.3f})"

    @property
    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        return self.figures | self.run.summary()

    def save(self, out: PathLike, *, force: bool = False) -> Path:
        """Write the run with `predictions.csv` and `figures.json`, atomically.

        Args:
            out: The folder to write.
            force: Replace an earlier run in `out`, unless it was edited.

        Returns:
            The folder.
        """
        files = {
            "predictions.csv": to_csv(self.predictions),
            "figures.json": json.dumps(self.figures, indent=2).encode(),
        }
        return replace(self.run, files=files).save(out, force=force)


def classify_snapshot(snapshot: Snapshot, learner: Learner) -> Classification:
    graph = train_on_all_labels(snapshot.graph)
    known = graph.labels != UNKNOWN
    if len(np.unique(graph.labels[known])) < 2:
        raise InputError(
            "The snapshot needs labels of two classes at least. Build it with a label column."
        )
    record, fitted, prediction = fit_and_score(
        Snapshot(graph, snapshot.provenance),
        learner.model,
        learner.settings,
        learner.seed,
        learner.device,
    )
    record = replace(record, content_hash=snapshot.content_hash, metrics={}, all_labels=True)
    run = replace(Run.of(graph, record, fitted, prediction), snapshot=snapshot)
    probabilities = prediction.logits.cpu().double().softmax(1).numpy()
    probabilities[known] = learner.held_out(graph, fitted)

    confidence, correct = probabilities.max(1), (probabilities.argmax(1) == graph.labels)[known]
    figures = {
        "labelled": int(known.sum()),
        "blank": int((~known).sum()),
        "cross_validated_accuracy": share(correct),
        "features_alone_accuracy": _features_alone_accuracy(graph, learner, fitted),
        "largest_class_share": float(np.bincount(graph.labels[known]).max() / known.sum()),
        "labelled_confidence": float(confidence[known].mean()),
        "blank_confidence": None if known.all() else float(confidence[~known].mean()),
        "thresholds": [_filled_at(each, confidence, known, correct) for each in PRECISIONS],
    }
    return Classification(run, prediction_table(graph, probabilities, graph.class_names), figures)


def _features_alone_accuracy(graph: Graph, learner: Learner, fitted: Model) -> float | None:
    """That of a cross-validated ridge regression, which Sieve notes as it fits."""
    if not isinstance(fitted, Sieve):
        fitted = learner.brief_sieve().fit(graph.replace(edges=graph.edges[:0]))
    accuracy = fitted.notes.get("features_alone_accuracy")
    return None if accuracy is None else float(accuracy)


def _filled_at(
    precision: float, confidence: Floats, known: Flags, correct: Flags
) -> dict[str, float | None]:
    threshold = lowest_threshold(confidence[known], correct, precision)
    passes = confidence >= (np.inf if threshold is None else threshold)
    return {
        "precision": precision,
        "threshold": threshold,
        "blanks_filled": int(passes[~known].sum()),
        "share_of_blanks": share(passes[~known]),
        "share_of_labelled": share(passes[known]),
    }
