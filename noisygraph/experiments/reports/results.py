"""The outcomes of a plan's cells, and the numbers that can be read from them."""

import statistics
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from noisygraph.experiments.folder import Folder
from noisygraph.experiments.ledger import Ledger, Need
from noisygraph.experiments.records import Cell, Outcome, Outline
from noisygraph.snapshots.support.errors import unknown_name

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)

_TIMES = {"seconds": "Seconds for a fit", "seconds_per_epoch": "Seconds for an epoch"}
_SCORES = {"test": "test", "validation": "val"}


@dataclass(frozen=True)
class Result:
    """A cell, with the outcome of each of its seeds."""

    cell: Cell
    outcomes: dict[int, Outcome] = field(default_factory=dict)
    content_hashes: dict[int, str | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Measure:
    """A number that trials are compared by. Scores are in percent."""

    name: str

    @classmethod
    def named(cls, name: str, results: Sequence[Result]) -> "Measure":
        name = name.strip().lower().replace("-", "_")
        name = "validation" if name == "val" else name
        if name not in (known := [*_SCORES, *_TIMES, *metric_names(results)]):
            raise unknown_name("measure", name, known)
        return cls(name)

    @property
    def is_time(self) -> bool:
        return self.name in _TIMES

    def title(self, results: Iterable[Result]) -> str:
        if self.name not in _SCORES:
            return _TIMES.get(self.name) or f"{self.name.replace('_', ' ').capitalize()} (%)"
        kinds = dict.fromkeys("AUC" if result.cell.links else "accuracy" for result in results)
        return f"{self.name.capitalize()} {' and '.join(kinds)} (%)"

    def of(self, outcome: Outcome) -> float | None:
        if self.name == "seconds":
            return outcome.fit_seconds
        if self.name == "seconds_per_epoch":
            epochs = sum(stage.epochs for stage in outcome.curve)
            return outcome.fit_seconds / epochs if outcome.fit_seconds and epochs else None
        part, metrics = _SCORES.get(self.name), outcome.metrics
        names = [f"{part}_accuracy", f"{part}_auc"] if part else [self.name]
        return next((100 * x for name in names if (x := metrics.get(name)) is not None), None)

    def values(self, result: Result) -> dict[int, float]:
        """By seed, for the trials that have one."""
        measured = {seed: self.of(outcome) for seed, outcome in result.outcomes.items()}
        return {seed: value for seed, value in measured.items() if value is not None}

    def mean(self, result: Result) -> float | None:
        values = self.values(result).values()
        return statistics.fmean(values) if values else None

    def spread(self, result: Result) -> float | None:
        """The sample standard deviation over seeds."""
        values = self.values(result).values()
        return statistics.stdev(values) if len(values) > 1 else None

    def best(self, results: Iterable[Result]) -> Result | None:
        choose = min if self.is_time else max
        measured = [result for result in results if self.values(result)]
        return choose(measured, key=lambda result: self.mean(result) or 0.0, default=None)

    def published(self, cell: Cell) -> str | None:
        return cell.published.get("score" if self.name == "test" else self.name)

    def show(self, value: float) -> str:
        """Scores to a tenth of a point. Short times keep two significant digits."""
        if self.is_time and value < 1:
            return f"{value:#.2g}"
        return f"{value:.1f}"


TEST, VALIDATION, SECONDS = Measure("test"), Measure("validation"), Measure("seconds")


def read_results(
    folder: Folder, outline: Outline, trials: Sequence[tuple[Cell, int]]
) -> list[Result]:
    ledger, results = Ledger(folder, outline), dict[int, Result]()
    for cell, seed in trials:
        standing, result = ledger.standing(cell, seed), results.setdefault(id(cell), Result(cell))
        result.outcomes[seed] = (
            Outcome(status="not run") if isinstance(standing, Need) else standing
        )
        result.content_hashes[seed] = folder.content_hash(cell.snapshots[seed][-1])
    return list(results.values())


def metric_names(results: Iterable[Result]) -> list[str]:
    outcomes = (outcome for result in results for outcome in result.outcomes.values())
    return list(dict.fromkeys(name for outcome in outcomes for name in outcome.metrics))


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """Groups in order of first appearance."""
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def by_condition(results: Iterable[Result]) -> dict[tuple[str, str, str], list[Result]]:
    return grouped(results, lambda result: result.cell.condition)


def condition_namer(results: Sequence[Result]) -> Callable[[Sequence[str]], str]:
    """Names a condition. A split that all share goes without saying."""
    several_splits = len({result.cell.split.label for result in results}) > 1

    def name(condition: Sequence[str]) -> str:
        dataset, split, noise = condition
        return ", ".join(filter(None, [dataset, split if several_splits else "", noise]))

    return name
