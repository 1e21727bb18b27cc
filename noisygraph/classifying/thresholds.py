"""The confidence above which predictions reach a wanted precision."""

import numpy as np

from noisygraph.snapshots.arrays import Flags, Floats

PRECISIONS = (0.9, 0.95, 0.99)


def lowest_threshold(confidence: Floats, correct: Flags, precision: float) -> float | None:
    """The lowest confidence at which held-out predictions reach `precision`, or None.

    Precision is estimated as (right + 1) / (all + 2), by Laplace's rule, so that a short lucky
    run is no evidence: it takes 98 right predictions to show 99%.
    """
    order = np.argsort(-confidence, kind="stable")
    ranked = confidence[order]
    estimates = (correct[order].cumsum() + 1) / (np.arange(len(order)) + 3)
    last_of_its_ties = np.diff(ranked, append=-np.inf) < 0
    enough = ranked[last_of_its_ties & (estimates >= precision)]
    return float(enough[-1]) if len(enough) else None
