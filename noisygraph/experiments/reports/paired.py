"""Paired tests of every model against the best one under the same condition."""

import math
import statistics
from collections.abc import Sequence

import pandas as pd
from scipy.special import stdtr

from noisygraph.experiments.reports.measures import Measure
from noisygraph.experiments.reports.results import CONDITION, PLACE

LEVEL = 0.05


def compare(trials: pd.DataFrame, measure: Measure) -> pd.DataFrame:
    """Two-sided t-tests on the seeds that both models finished, corrected within each condition."""
    rows = []
    for condition, own in trials.dropna(subset=measure.name).groupby(CONDITION, sort=False):
        scores = own.pivot(index="seed", columns="model", values=measure.name)[own.model.unique()]
        best = scores.mean().idxmin() if measure.lower_is_better else scores.mean().idxmax()
        gaps = scores.drop(columns=best).sub(scores[best], axis=0).dropna(axis=1, how="all")
        raw = [paired_p(gaps[model].dropna().tolist()) for model in gaps]
        rows += [
            (*condition, model, best, int(gaps[model].count()), gaps[model].mean(), p, adjusted)
            for model, p, adjusted in zip(gaps, raw, holm(raw), strict=True)
        ]
    return pd.DataFrame(rows, columns=[*PLACE, "best", "pairs", "difference", "p", "p_holm"])


def paired_p(differences: Sequence[float]) -> float | None:
    """None where the test is undefined: one pair, or the same gap every time."""
    if len(differences) < 2:
        return None
    mean, spread = statistics.fmean(differences), statistics.stdev(differences)
    if spread < 1e-9:
        return 1.0 if abs(mean) < 1e-9 else None
    t = abs(mean) / spread * math.sqrt(len(differences))
    return float(2 * stdtr(len(differences) - 1, -t))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's step-down adjustment (1979), over the tests that could be made."""
    ranked = sorted((p, number) for number, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, number) in enumerate(ranked):
        adjusted[number] = highest = max(highest, min(1.0, p * (len(ranked) - rank)))
    return adjusted
