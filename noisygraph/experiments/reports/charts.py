"""What a report's charts show. `drawing` turns them into pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from noisygraph.experiments.records import CLEAN, Cell, Histogram, ResolvedPlan
from noisygraph.experiments.reports.captions import fairness_notes
from noisygraph.experiments.reports.measures import SECONDS, TEST, Measure
from noisygraph.experiments.reports.results import (
    CONDITION,
    PLACE,
    condition_namer,
    groups,
    over_shared_conditions,
    summarise,
)
from noisygraph.experiments.reports.sections import pooled_histograms

_MOST_CHARTS = 24
_MOST_DOTS = 120


@dataclass(frozen=True)
class Series:
    name: str
    x: Sequence[float]
    y: Sequence[float]
    spread: Sequence[float] = ()
    mean: float | None = None
    """The mean of a distribution, which is drawn as a dashed line."""
    highlight: bool = False


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    series: list[Series]
    kind: Literal["curve", "steps", "dots", "scatter", "density"] = "curve"
    """`steps` spaces its x values evenly, whatever their size. `dots` has a row for each x."""
    categories: Sequence[str] = ()
    """The names of the rows of `dots`."""


@dataclass(frozen=True)
class Gallery:
    """Charts that share a caption."""

    name: str
    title: str
    note: str
    charts: list[Chart]


def galleries(plan: ResolvedPlan, trials: pd.DataFrame, measure: Measure) -> list[Gallery]:
    cells = summarise(trials, measure).query("measured > 0")
    cells = cells.assign(mean=cells["mean"] * measure.scale, std=cells["std"] * measure.scale)
    title, bars = measure.title_for(trials.links), "Bars reach one standard deviation over seeds."
    every = [
        ("conditions", "By condition", bars, _by_condition(cells, title)),
        ("noise", "Against noise", bars, _curves(cells, title, "noise")),
        ("split", "Against the split", bars, _curves(cells, title, "split")),
        ("dataset", "Against the dataset's settings", bars, _curves(cells, title, "dataset")),
        ("model", "Against a model's settings", bars, _curves(cells, title, "model")),
        (
            "time",
            "Against time",
            "Means over the conditions that all of these models have finished. The fits may have "
            "shared a machine.",
            _against_time(trials, TEST if measure.is_time else measure),
        ),
        (
            "edge-scores",
            "Distributions of edge scores",
            "Each curve has an area of 1. Dashed lines mark the means.",
            _distributions(trials),
        ),
    ]
    found, fairness = [], fairness_notes(plan, trials)
    for name, heading, note, drawn in every:
        if len(charts := list(drawn)) > _MOST_CHARTS:
            note += f" These are the first {_MOST_CHARTS} of {len(charts)}; --only picks others."
        found.append(Gallery(name, heading, " ".join([note, *fairness]), charts[:_MOST_CHARTS]))
    return [gallery for gallery in found if gallery.charts]


def _by_condition(cells: pd.DataFrame, y_label: str) -> Iterator[Chart]:
    """A dataset's whole table in one picture, if that stays readable."""
    name = condition_namer(cells)
    for dataset, own in groups(cells, "dataset"):
        conditions = own.groupby(CONDITION, sort=False)
        if conditions.ngroups > 1 and len(own) <= _MOST_DOTS:
            series = _lines(own.assign(x=conditions.ngroup(), line=own.model))
            rows = [name(["", *condition[1:]]) for condition, _ in groups(own, CONDITION)]
            yield Chart(dataset, y_label, "", series, "dots", rows)


def _curves(cells: pd.DataFrame, y_label: str, axis: str) -> Iterator[Chart]:
    """The measure against the number that varies along one axis, with all else held still."""
    name, held = condition_namer(cells), [each for each in CONDITION if each != axis]
    choices = [cell.place[axis] for cell in cells.cell]
    cells = cells.assign(
        family=["" if axis == "model" else choice.family for choice in choices],
        setting=[choice.setting for choice in choices],
        x=[choice.value if choice.rate is None else 100 * choice.rate for choice in choices],
        line=[choice.family for choice in choices] if axis == "model" else cells.model,
        clean=[choice.name == CLEAN for choice in choices],
    )
    for _, panel in groups(cells, held):
        for (family, setting), own in groups(panel, ["family", "setting"]):
            first: Cell = own.cell.iloc[0]
            if setting == "rate" and "+" not in first.noise.name:  # A chain is noisy at rate 0.
                own = pd.concat([own, panel[panel.clean & panel.model.isin(own.model)]])
            if own.groupby("line").x.nunique().max() > 1:
                place = first.place
                title = name([family if each == axis else place[each].label for each in CONDITION])
                x_label = "Noise rate (%)" if setting == "rate" else setting
                kind: Literal["curve", "steps"] = "curve" if setting == "rate" else "steps"
                yield Chart(title, x_label, y_label, _lines(own), kind)


def _lines(cells: pd.DataFrame) -> list[Series]:
    lines = []
    for name, points in groups(cells, "line"):
        x, y, spread = points.sort_values("x")[["x", "mean", "std"]].fillna(0).to_numpy().T.tolist()
        lines.append(Series(name, x, y, spread, highlight=points.cell.iloc[0].highlight))
    return lines


def _against_time(trials: pd.DataFrame, score: Measure) -> Iterator[Chart]:
    own = {cell.model.label for cell in trials.cell if cell.highlight}
    for _, task in trials.groupby("links"):
        means = over_shared_conditions(task, [score, SECONDS]).dropna()
        series = [
            Series(str(model), [seconds], [value * score.scale], [0], highlight=model in own)
            for model, value, seconds, _ in means.itertuples()
        ]
        if series:
            title = ", ".join(task.dataset.unique())
            yield Chart(title, SECONDS.title, score.title_for(task.links), series, "scatter")


def _distributions(trials: pd.DataFrame) -> Iterator[Chart]:
    name = condition_namer(trials)
    for (*condition, model), own in groups(trials, PLACE):
        pooled = pooled_histograms(own.outcome)
        for score in dict.fromkeys(each.score for each in pooled):
            series = [_density(each) for each in pooled if each.score == score]
            yield Chart(
                f"{model}'s {score}: {name(condition)}", score, "Density", series, "density"
            )


def _density(histogram: Histogram) -> Series:
    edges = np.linspace(histogram.low, histogram.high, len(histogram.counts) + 1)
    heights = np.array(histogram.counts) / sum(histogram.counts) / np.diff(edges)
    return Series(histogram.cause, edges.tolist(), heights.tolist(), mean=histogram.mean)
