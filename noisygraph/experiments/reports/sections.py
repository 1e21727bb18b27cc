"""The tables that follow the main ones: a ranking, paired tests, edge scores and failures."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from noisygraph.experiments.records import Histogram, Outcome, ResolvedPlan
from noisygraph.experiments.reports.captions import fairness_notes
from noisygraph.experiments.reports.document import Section, Table, Text
from noisygraph.experiments.reports.measures import SECONDS, TEST, VALIDATION, Measure
from noisygraph.experiments.reports.paired import LEVEL
from noisygraph.experiments.reports.results import (
    CONDITION,
    PLACE,
    condition_namer,
    groups,
    over_shared_conditions,
)
from noisygraph.experiments.reports.scores import model_names, pivot_tables

FAILURES = "Failures"


def ranking_section(plan: ResolvedPlan, trials: pd.DataFrame, measure: Measure) -> Section:
    """One ranking for node classification, and one for link prediction."""
    scores = {each.name: each for each in (VALIDATION, TEST, measure) if not each.is_time}
    measures, tables = (*scores.values(), SECONDS), []
    names = {name.value: name for name in model_names(trials)}
    for _, task in trials.groupby("links"):
        means = over_shared_conditions(task, measures)
        means = means.sort_values(VALIDATION.name, ascending=False, kind="stable")
        rows = [
            [names[str(model)], *(_number(row[each.name], each) for each in measures)]
            for model, row in means.iterrows()
        ]
        if len(rows) > 1:
            title = f"Over {means.conditions.max()} of {task.groupby(CONDITION).ngroups} conditions"
            titles = [each.title_for(task.links) for each in scores.values()]
            tables.append(Table(title, ["Model", *titles, "Seconds"], rows))
    note = (
        "Means over the conditions that all of these models have finished, in order of validation "
        "score. Choose models by that column, and never by the test score."
    )
    return Section("Ranking", tables, [note, *fairness_notes(plan, trials)], brief=True)


def paired_section(
    plan: ResolvedPlan, trials: pd.DataFrame, tests: pd.DataFrame, measure: Measure
) -> Section:
    tests = tests[tests.groupby(CONDITION).pairs.transform("max") > 1]
    gaps = [(*test[: len(PLACE)], _gap(test, measure)) for test in tests.itertuples(index=False)]
    winners = tests[[*CONDITION, "best"]].drop_duplicates().itertuples(index=False)
    texts = pd.DataFrame(
        [*gaps, *((*each, Text("best")) for each in winners)], columns=[*PLACE, "text"]
    )
    cells = trials.drop_duplicates(PLACE)[[*PLACE, "cell"]].merge(texts, on=PLACE)
    note = (
        "Each model's gap to the one with the best mean, and in brackets the p-value of a "
        "two-sided t-test, paired by seed, with Holm's correction within the column. Marked gaps "
        f"have p < {LEVEL}. With few seeds a real gap can fail to show, and the best model is "
        "picked from the same figures."
    )
    tables = list(pivot_tables(cells)) if len(cells) else []
    return Section("Paired tests", tables, [note, *fairness_notes(plan, trials)])


def edge_score_section(plan: ResolvedPlan, trials: pd.DataFrame) -> Section:
    name = condition_namer(trials)
    rows = [
        list(map(Text, [name(place[:3]), place[3], h.score, h.cause, *_count_and_mean(h)]))
        for place, own in groups(trials, PLACE)
        for h in pooled_histograms(own.outcome)
    ]
    header = ["Condition", "Model", "Score", "Edges", "Count", "Mean"]
    note = "What models learned about the observed edges, by the edges' cause, over all seeds."
    tables = [Table("", header, rows, labels=4)] if rows else []
    return Section("Edge scores", tables, [note, *fairness_notes(plan, trials)])


def failure_section(trials: pd.DataFrame) -> Section:
    name = condition_namer(trials)
    rows = [
        [
            *map(Text, [name(place), model, ", ".join(map(str, own.seed))]),
            *(Text(status, "failed"), Text(error)),
        ]
        for (*place, model, status, error), own in groups(trials, [*PLACE, "status", "error"])
    ]
    header = ["Condition", "Model", "Seeds", "Status", "Cause"]
    return Section(FAILURES, [Table("", header, rows, labels=5)] if rows else [], brief=True)


def pooled_histograms(outcomes: Iterable[Outcome]) -> list[Histogram]:
    """A cell's edge scores over all seeds. Seeds with other ranges are binned again."""
    every = [each for outcome in outcomes for each in outcome.edge_scores]
    pooled = []
    for score, cause in dict.fromkeys((each.score, each.cause) for each in every):
        of_score = [each for each in every if each.score == score]
        own = [each for each in of_score if each.cause == cause]
        low, high = min(each.low for each in of_score), max(each.high for each in of_score)
        bins = len(own[0].counts)
        centres = [np.linspace(each.low, each.high, 2 * bins + 1)[1::2] for each in own]
        weights = np.array([each.counts for each in own])
        counts = np.histogram(centres, bins, (low, high), weights=weights)[0].tolist()
        mean = float(np.average([each.mean for each in own], weights=weights.sum(axis=1)))
        pooled.append(
            Histogram(score=score, cause=cause, low=low, high=high, counts=counts, mean=mean)
        )
    return pooled


def _count_and_mean(histogram: Histogram) -> tuple[str, str]:
    return f"{sum(histogram.counts):,}", f"{histogram.mean:.3f}"


def _number(value: float, measure: Measure) -> Text:
    return Text("n/a", "absent") if pd.isna(value) else Text(measure.show(value))


def _gap(test: Any, measure: Measure) -> Text:
    gap = ("-" if test.difference < 0 else "+") + measure.show(abs(test.difference))
    if pd.isna(test.p_holm):
        return Text(f"{gap} (n/a)")
    p = "<0.001" if test.p_holm < 0.001 else f"{test.p_holm:.3f}"
    return Text(f"{gap} ({p})", "best" if test.p_holm < LEVEL else "")
