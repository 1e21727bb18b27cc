"""The main tables: models down, conditions across, and a paper's figures beside ours."""

from collections import Counter
from collections.abc import Callable, Sequence

from noisygraph.experiments.records import Outline
from noisygraph.experiments.reports.document import PAPER, Section, Table, Text
from noisygraph.experiments.reports.results import (
    Measure,
    Result,
    by_condition,
    condition_namer,
    grouped,
)

_MOST_CONDITIONS = 6


def score_section(
    outline: Outline, results: Sequence[Result], measure: Measure, *, brief: bool = False
) -> Section:
    """One table for each dataset, or one for all if that is narrow enough."""
    name, conditions = condition_namer(results), by_condition(results)
    datasets = grouped(conditions, lambda condition: condition[0])
    only_clean = {result.cell.noise.name for result in results} == {"clean"}
    together = len(datasets) > 1 and len(conditions) <= min(_MOST_CONDITIONS, 2 * len(datasets))
    tables = []
    for title, own in {"": list(conditions)}.items() if together else datasets.items():

        def heading(condition: Sequence[str], title: str = title) -> str:
            dataset, split, noise = condition
            return name(["" if title else dataset, split, "" if only_clean else noise]) or noise

        for start in range(0, len(own), _MOST_CONDITIONS):
            part = [conditions[key] for key in own[start : start + _MOST_CONDITIONS]]
            tables.append(_table(title, part, heading, measure))
    return Section(measure.title(results), tables, _notes(outline, results, measure), brief)


def _table(
    title: str,
    columns: Sequence[Sequence[Result]],
    heading: Callable[[Sequence[str]], str],
    measure: Measure,
) -> Table:
    models = dict.fromkeys(result.cell.model.label for column in columns for result in column)
    header, rows = ["Model"], {model: [Text(model)] for model in models}
    for column in columns:
        best, of_model = measure.best(column), {each.cell.model.label: each for each in column}
        contested = sum(bool(measure.values(each)) for each in column) > 1
        top = measure.mean(best) if best and contested else None
        papers = {model: measure.published(each.cell) for model, each in of_model.items()}
        header += [heading(column[0].cell.condition), *[PAPER] * any(papers.values())]
        for model, row in rows.items():
            row.append(_entry(of_model[model], measure, top) if model in of_model else Text(""))
            if any(papers.values()):
                row.append(Text(papers.get(model) or "", "paper"))
    return Table(title, header, list(rows.values()))


def _entry(result: Result, measure: Measure, top: float | None) -> Text:
    statuses = Counter(outcome.status for outcome in result.outcomes.values())
    failures = [status for status in statuses if status not in ("done", "not run")]
    mean, spread = measure.mean(result), measure.spread(result)
    if mean is None:
        if failures:
            return Text(", ".join(failures), "failed")
        return Text("n/a" if statuses["done"] else "not run", "absent")
    value = measure.show(mean) + ("" if spread is None else f" ± {measure.show(spread)}")
    if (count := len(measure.values(result))) < len(result.outcomes):
        marks = "".join(f", {statuses[status]} {status}" for status in failures)
        value += f" ({count}/{len(result.outcomes)}{marks})"
    return Text(value, "best" if top is not None and abs(mean - top) < 1e-9 else "")


def _notes(outline: Outline, results: Sequence[Result], measure: Measure) -> list[str]:
    counts = sorted({len(result.outcomes) for result in results})
    seeds = " or ".join(map(str, counts))
    notes = [
        f"Mean ± sample standard deviation over {seeds} seeds." if counts != [1] else "One seed."
    ]
    notes.append("The best mean in each column is marked.")
    if any(0 < len(measure.values(result)) < len(result.outcomes) for result in results):
        notes.append("A count such as (2/3) marks a cell that has only some of its seeds.")
    if len(splits := {result.cell.split.label for result in results}) == 1 and "" not in splits:
        notes.append(f"The split is {splits.pop()}.")
    if outline.tune:
        fixed = dict.fromkeys(each.cell.model.label for each in results if not each.cell.space)
        but = f", except those with nothing to tune: {', '.join(fixed)}" if fixed else ""
        notes.append(
            f"Every model had {outline.tune} tuning trials on each snapshot's validation set{but}."
        )
    if any(measure.published(result.cell) for result in results):
        own = "machine and programs" if measure.is_time else "noise and splits"
        notes.append(
            f"The paper columns are from {outline.published_in}. They were measured with the "
            f"paper's own {own}, not with these snapshots."
        )
    return notes
