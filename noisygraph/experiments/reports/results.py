"""A plan's trials as one pandas table, and its cells as another."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

import pandas as pd

from noisygraph.experiments.cache import Finished, ResultCache
from noisygraph.experiments.folder import Folder
from noisygraph.experiments.predictions import Predictions
from noisygraph.experiments.records import AXES, Cell, Outcome, ResolvedPlan, Trial
from noisygraph.experiments.reports.measures import Measure
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.progress import track

PLACE, CONDITION = list(AXES), list(AXES[:3])


def read_trials(folder: Folder, plan: ResolvedPlan, trials: Sequence[Trial]) -> pd.DataFrame:
    cache, rows = ResultCache(folder, plan), []
    for cell, seed in trials:
        if not isinstance(status := cache.status(cell, seed), Finished):
            status = Finished("", Outcome(status="not run"))
        facts = {
            "content_hash": folder.content_hash(cell.snapshots[seed][-1]),
            "outdated": cache.code.is_outdated(cell, seed, status.outcome),
            "predictions": folder.predictions(status.key),
        }
        rows.append(trial_row(cell, seed, status.outcome) | facts)
    return pd.DataFrame(rows)


def trial_row(cell: Cell, seed: int, outcome: Outcome) -> dict[str, Any]:
    """Its axes' labels, a column for each measure that it recorded, and the objects themselves."""
    metrics, seconds = outcome.metrics, outcome.fit_seconds
    epochs = sum(stage.epochs for stage in outcome.curve)
    return {
        **{axis: choice.label for axis, choice in cell.place.items()},
        **metrics,
        "test": metrics.get("test_auc" if cell.links else "test_accuracy"),
        "validation": metrics.get("val_auc" if cell.links else "val_accuracy"),
        "seconds": seconds,
        "seconds_per_epoch": seconds / epochs if seconds and epochs else None,
        "seed": seed,
        "status": outcome.status,
        "error": outcome.error,
        "attack": outcome.attack,
        "links": cell.links,
        "outdated": False,
        "content_hash": None,
        "predictions": None,
        "cell": cell,
        "outcome": outcome,
    }


def groups(table: pd.DataFrame, by: str | list[str]) -> Iterable[tuple[Any, pd.DataFrame]]:
    """The groups of trials, in the plan's order."""
    return table.groupby(by, sort=False)


def metric_names(trials: pd.DataFrame) -> list[str]:
    return list(dict.fromkeys(name for outcome in trials.outcome for name in outcome.metrics))


def with_measure(trials: pd.DataFrame, measure: Measure) -> pd.DataFrame:
    """The trials with the measure's column, worked out from stored predictions where needed."""
    values = trials.reindex(columns=[measure.name])[measure.name].astype(float)
    lacking = trials.predictions[values.isna() & (trials.status == "done")]
    if measure.of_predictions is not None and len(lacking):
        stored = [(row, file) for row, file in lacking.items() if file and file.exists()]
        classes: set[str] = set()
        for row, file in track(stored, "Scoring stored predictions"):
            predictions = Predictions.load(file)
            values[cast(int, row)] = measure.of_predictions(predictions)
            classes.update(predictions.class_names)
        if not stored and values.isna().all():
            raise InputError(
                "These trials kept no predictions to work that measure out from. "
                "Repeat them with the sweep's `rerun` option."
            )
        if values.isna().all():
            raise InputError(
                f"{measure.title} is undefined on these test sets. "
                f"Their classes are: {', '.join(sorted(classes)):.300}."
            )
    return trials.assign(**{measure.name: values})


def summarise(trials: pd.DataFrame, measure: Measure) -> pd.DataFrame:
    """A row for each cell, in the plan's order, with the measure's mean and spread over seeds."""
    measured = trials.assign(value=trials[measure.name].astype(float))
    cells = measured.groupby(PLACE, sort=False).agg(
        cell=("cell", "first"),
        mean=("value", "mean"),
        std=("value", "std"),
        measured=("value", "count"),
        planned=("seed", "size"),
        statuses=("status", list),
        attacks=("attack", set),
        outdated=("outdated", "any"),
    )
    rivals = cells.groupby(level=CONDITION, sort=False)["mean"]
    best = rivals.transform("min" if measure.lower_is_better else "max")
    cells["best"] = ((cells["mean"] - best).abs() < 1e-11) & (rivals.transform("count") > 1)
    return cells.reset_index()


def over_shared_conditions(trials: pd.DataFrame, measures: Iterable[Measure]) -> pd.DataFrame:
    """Each model's mean of each measure, over the conditions that all models have finished."""
    done = trials[trials.status == "done"]
    names = list(dict.fromkeys(measure.name for measure in measures))
    shared = done[done.groupby(CONDITION).model.transform("nunique") == done.model.nunique()]
    cells = shared.astype(dict.fromkeys(names, float)).groupby(PLACE, sort=False)[names].mean()
    models = cells.groupby("model", sort=False)
    return models.mean().assign(conditions=models.size())


def condition_namer(trials: pd.DataFrame) -> Callable[[Sequence[str]], str]:
    """Names a condition. A split that all conditions share is left out."""
    several_splits = trials.split.nunique() > 1

    def name(condition: Sequence[str]) -> str:
        dataset, split, noise = condition
        return ", ".join(filter(None, [dataset, split if several_splits else "", noise]))

    return name


def place_of(cell: Cell) -> dict[str, Any]:
    """A cell as users' tables name it, with the noise's rate in a column of its own."""
    noise = cell.noise
    return {
        "dataset": cell.dataset.label,
        "split": cell.split.label,
        "noise": noise.family if noise.rate is not None else noise.label,
        "rate": noise.rate,
        "when": noise.when,
        "model": cell.model.label,
    }


def public_trials(trials: pd.DataFrame, measure: Measure) -> pd.DataFrame:
    """The table that users get. Scores run from 0 to 1."""
    scores = dict.fromkeys([*metric_names(trials), *[measure.name] * bool(measure.of_predictions)])
    details = [
        {
            "epochs": outcome.curve[-1].epochs if outcome.curve else None,
            "fit_seconds": outcome.fit_seconds,
            "device": outcome.device,
            **{f"realised_{name}": share for name, share in outcome.realised.items()},
            "settings": json.dumps(outcome.settings or cell.settings),
            "notes": json.dumps(outcome.notes),
        }
        for cell, outcome in zip(trials.cell, trials.outcome, strict=True)
    ]
    columns = ["seed", "status", *scores, "attack", "outdated", "error", "content_hash"]
    places = pd.DataFrame(map(place_of, trials.cell))
    return pd.concat([places, trials[columns], pd.DataFrame(details)], axis=1)


def trial_parts(
    trials: pd.DataFrame, parts: Callable[[Outcome], Iterable[dict[str, Any]]]
) -> pd.DataFrame:
    """A row for each part of each trial's outcome, such as an epoch of its curve."""
    return pd.DataFrame(
        place_of(cell) | {"seed": seed} | part
        for cell, seed, outcome in zip(trials.cell, trials.seed, trials.outcome, strict=True)
        for part in parts(outcome)
    )
