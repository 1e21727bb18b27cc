"""The main tables: models down, conditions across, and a paper's figures beside ours."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from noisygraph.experiments.records import CLEAN, TEST_TIME, Cell, ResolvedPlan
from noisygraph.experiments.reports.captions import OUTDATED, TRANSFER, fairness_notes
from noisygraph.experiments.reports.document import PAPER, Section, Table, Text
from noisygraph.experiments.reports.measures import TEST, Measure
from noisygraph.experiments.reports.results import CONDITION, groups, summarise

_MOST_CONDITIONS = 10
_WHEN = {"train": "Poisoning", "test": "Test time", "attack": "Adaptive attack"}
_REALISED = {
    "train_labels": "Train labels changed",
    "val_labels": "Validation labels changed",
    "features": "Feature vectors changed",
    "added_edges": "Edges added",
    "removed_edges": "Edges removed",
}


def score_section(
    plan: ResolvedPlan, trials: pd.DataFrame, measure: Measure, *, brief: bool = False
) -> Section:
    cells = summarise(trials, measure)
    cells["text"] = pd.Series([_entry(cell, measure) for cell in cells.itertuples()])
    cells["paper"] = [_published(cell, measure) for cell in cells.cell]
    realised = pd.DataFrame([outcome.realised for outcome in trials.outcome], columns=[*_REALISED])
    realised = realised.astype(float).groupby([trials[axis] for axis in CONDITION]).mean()
    tables = list(pivot_tables(cells, None if measure.is_time else realised))
    notes = _notes(plan, cells, measure)
    if any(table.footer for table in tables):
        notes.append("The last rows give the realised noise, as mean shares of the clean graph.")
    notes += fairness_notes(plan, trials, marks=True)
    return Section(measure.title_for(trials.links), tables, notes, brief)


def pivot_tables(cells: pd.DataFrame, realised: pd.DataFrame | None = None) -> Iterator[Table]:
    """The cells' `text`: one table for all datasets if that is narrow, or else one for each."""
    conditions = cells.drop_duplicates(CONDITION)
    together = conditions.dataset.nunique() > 1 and len(conditions) <= _MOST_CONDITIONS
    titled = [("", cells)] if together else groups(cells, "dataset")
    heading = _heading_namer(conditions, together)
    for title, own in titled:
        columns = sorted(own.drop_duplicates(CONDITION).cell, key=_column_order(conditions))
        for part in np.array_split(range(len(columns)), -(-len(columns) // _MOST_CONDITIONS)):
            yield _table(title, own, [columns[i] for i in part], heading, realised)


def model_names(cells: pd.DataFrame) -> list[Text]:
    """The models in the plan's order, with the user's own marked."""
    models = cells.drop_duplicates("model").cell
    own = {cell.model.label for cell in models if cell.highlight}
    marked = own if len(own) < len(models) else set()
    return [Text(c.model.label, "own" if c.model.label in marked else "") for c in models]


def _column_order(conditions: pd.DataFrame) -> Callable[[Cell], tuple[int, ...]]:
    """The plan's order, but that columns under one heading stand together."""
    datasets, splits = list(conditions.dataset), list(conditions.split)
    return lambda cell: (
        datasets.index(cell.dataset.label),
        splits.index(cell.split.label),
        -1 if cell.noise.name == CLEAN else list(_WHEN).index(cell.noise.when),
    )


_Heading = Callable[[Cell], tuple[str, tuple[str, ...]]]


def _heading_namer(conditions: pd.DataFrame, with_dataset: bool) -> _Heading:
    """A column's heading on one line, and as a path of groups. What all share is left out."""
    noises = [cell.noise for cell in conditions.cell]
    with_split = conditions.split.nunique() > 1
    with_noise = any(noise.name != CLEAN for noise in noises) or not (with_dataset or with_split)
    with_when = any(noise.when != "train" for noise in noises)

    def heading(cell: Cell) -> tuple[str, tuple[str, ...]]:
        noise = cell.noise
        path = [cell.dataset.label] * with_dataset + [cell.split.label] * with_split
        line = ", ".join([*path, *[noise.label] * with_noise])
        if with_noise:
            path += ["" if noise.name == CLEAN else _WHEN[noise.when]] * with_when
            family, label = (each.removeprefix(TEST_TIME) for each in (noise.family, noise.label))
            value = label.removeprefix(f"{family} ")
            path += ["" if value == label else family, value]
        return line, tuple(path)

    return heading


def _table(
    title: str,
    cells: pd.DataFrame,
    columns: list[Cell],
    heading: _Heading,
    realised: pd.DataFrame | None,
) -> Table:
    conditions = [cell.condition for cell in columns]
    cells = cells[pd.MultiIndex.from_frame(cells[CONDITION]).isin(conditions)]
    names = model_names(cells)
    shown = cells.reindex(columns=[*CONDITION, "model", "text", "paper"])
    wide = shown.pivot(index="model", columns=CONDITION).reindex([name.value for name in names])
    shares = pd.DataFrame(index=conditions) if realised is None else realised.loc[conditions]
    shares = shares.loc[:, shares.max() > 0]
    header, paths = ["Model"], [(*[""] * (len(heading(columns[0])[1]) - 1), "Model")]
    body = [[*names, *(Text(_REALISED[str(name)], "absent") for name in shares)]]
    for number, cell in enumerate(columns):
        line, path = heading(cell)
        header.append(line)
        paths.append(path)
        texts = [t if isinstance(t, Text) else Text("") for t in wide["text", *cell.condition]]
        body.append([*texts, *map(_share, shares.iloc[number])])
        if (papers := wide["paper", *cell.condition]).notna().any():
            header.append(PAPER)
            paths.append((*path[:-1], PAPER))
            figures = [*papers.fillna(""), *[""] * shares.shape[1]]
            body.append([Text(figure, "paper") for figure in figures])
    rows = [list(row) for row in zip(*body, strict=True)]
    return Table(title, header, rows[: len(names)], 1, paths, rows[len(names) :])


def _share(share: float) -> Text:
    shown = "<0.1%" if share < 0.001 else f"{share:.{int(share < 0.0995)}%}"
    return Text(shown if share > 0 else "", "absent")


def _entry(cell: Any, measure: Measure) -> Text:
    statuses = Counter(cell.statuses)
    failures = [status for status in statuses if status not in ("done", "not run")]
    if not cell.measured:
        if failures:
            return Text(", ".join(failures), "failed")
        return Text("n/a" if statuses["done"] else "not run", "absent")
    value = measure.show(cell.mean) + (f" ± {measure.show(cell.std)}" if cell.measured > 1 else "")
    value += TRANSFER * ("transfer" in cell.attacks) + OUTDATED * bool(cell.outdated)
    if cell.measured < cell.planned:
        marks = "".join(f", {statuses[status]} {status}" for status in failures)
        value += f" ({cell.measured}/{cell.planned}{marks})"
    return Text(value, "best" if cell.best else "")


def _published(cell: Cell, measure: Measure) -> str | None:
    return cell.published.get("score" if measure.name == TEST.name else measure.name)


def _notes(plan: ResolvedPlan, cells: pd.DataFrame, measure: Measure) -> list[str]:
    seeds = " or ".join(map(str, sorted(set(cells.planned))))
    notes = [
        "One seed." if seeds == "1" else f"Mean ± sample standard deviation over {seeds} seeds."
    ]
    notes.append(
        f"The {'lowest' if measure.lower_is_better else 'best'} mean in each column is marked."
    )
    if ((cells.measured > 0) & (cells.measured < cells.planned)).any():
        notes.append("A count such as (2/3) marks a cell that has only some of its seeds.")
    if len(splits := set(cells.split)) == 1 and "" not in splits:
        notes.append(f"The split is {splits.pop()}.")
    if cells.paper.notna().any():
        own = "machine and programs" if measure.is_time else "noise and splits"
        notes.append(
            f"The paper columns are from {plan.published_in}. They were measured with the "
            f"paper's own {own}, not with these snapshots."
        )
    return notes
