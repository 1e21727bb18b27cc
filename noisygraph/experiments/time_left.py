"""How far a sweep has come, and how long the rest should take."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import timedelta

from noisygraph.experiments.records import Cell, Outcome


class TimeLeft:
    """Models differ a thousandfold in cost, so each is timed apart on each dataset."""

    def __init__(self, cells: Iterable[Cell]) -> None:
        self._left = Counter(map(_kind, cells))
        self._total = self._left.total()
        self._finished: Counter[tuple[str, str]] = Counter()
        self._spent: defaultdict[tuple[str, str], float] = defaultdict(float)

    def spend(self, cell: Cell, seconds: float) -> None:
        self._spent[_kind(cell)] += seconds

    def finish(self, cell: Cell) -> None:
        self._left[_kind(cell)] -= 1
        self._finished[_kind(cell)] += 1

    def seconds(self, slots: int) -> float:
        """An untimed trial is given its model's time on another dataset, or else the average."""
        means = {kind: self._spent[kind] / count for kind, count in self._finished.items()}
        by_model = {model: mean for (model, _), mean in means.items()}
        average = sum(means.values()) / len(means)
        work = sum(
            count * means.get(kind, by_model.get(kind[0], average))
            for kind, count in self._left.items()
        )
        return work / max(1, min(slots, self._left.total()))

    def line(self, cell: Cell, seed: int, outcome: Outcome, slots: int) -> str:
        """The log's line for a trial that has just finished."""
        left = timedelta(seconds=round(self.seconds(slots)))
        ending = f"{outcome.status}. {outcome.error}"
        if outcome.status == "done":
            ending = f"done in {outcome.job_seconds:.1f} s"
        return (
            f"[{self._finished.total()}/{self._total}, {left} left] {cell}, seed {seed}: {ending}"
        )


def _kind(cell: Cell) -> tuple[str, str]:
    return cell.model.label, cell.dataset.label
