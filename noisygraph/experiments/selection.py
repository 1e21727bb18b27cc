"""Part of a plan: what the option `only` and an entry's `only` describe."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from noisygraph.experiments.records import AXES, Cell, Choice, Trial
from noisygraph.snapshots.support.errors import InputError, unknown_name

Only = Mapping[str, object]

_KEYS = (*AXES, "rate", "when", "seed")


@dataclass(frozen=True)
class Selection:
    """A trial is selected if, for every key, it has one of the wanted values."""

    wanted: Mapping[str, frozenset[str]]

    @classmethod
    def parse(cls, only: Only | None) -> Self:
        """From `{"dataset": "cora", "model": ["gcn", "gat"]}`. Keys may be plural."""
        wanted: dict[str, frozenset[str]] = {}
        for given, values in (only or {}).items():
            key = given.strip().lower().removesuffix("s")
            if key not in _KEYS:
                raise unknown_name("key to select by", given, _KEYS)
            listed = values if isinstance(values, list | tuple | set | range) else [values]
            wanted[key] = wanted.get(key, frozenset()) | {_plain(value) for value in listed}
        return cls(wanted)

    def takes(self, place: Mapping[str, Choice], seed: int | None = None) -> bool:
        """Whether it takes this trial or, without a seed, this cell."""
        return all(
            values & _names(key, place, seed)
            for key, values in self.wanted.items()
            if key != "seed" or seed is not None
        )

    def check(self, places: Sequence[Mapping[str, Choice]], seeds: Iterable[int]) -> None:
        """Refuse a value that the plan does not have, since it is probably mistyped."""
        for key, values in self.wanted.items():
            if key == "seed":
                known = {_plain(seed) for seed in seeds}
            else:
                known = {name for place in places for name in _names(key, place, None)}
            if unknown := values - known:
                raise unknown_name(f"{key} of this plan", min(unknown), known)

    def trials(self, cells: Sequence[Cell], seeds: int | None = None) -> list[Trial]:
        """The selected trials, in the plan's order. `seeds` keeps only the first few seeds."""
        planned = list(dict.fromkeys(seed for cell in cells for seed in cell.snapshots))
        self.check([cell.place for cell in cells], planned)
        if seeds is not None and seeds < 1:
            raise InputError(f"`seeds` is {seeds}, which leaves no trial. Give 1 or more.")
        kept = set(planned[:seeds])
        trials = [
            (cell, seed)
            for cell in cells
            for seed in cell.snapshots
            if seed in kept and self.takes(cell.place, seed)
        ]
        if not trials:
            raise InputError("No trial of the plan meets every rule of `only`. Leave one out.")
        return trials


def _names(key: str, place: Mapping[str, Choice], seed: int | None) -> set[str]:
    if key == "seed":
        return {_plain(seed)}
    if key == "when":
        return {place["noise"].when}
    if key == "rate":
        rate = place["noise"].rate
        return set() if rate is None else {_plain(rate)}
    choice = place[key]
    return {
        _plain(name) for name in (choice.name, choice.label, choice.family, choice.slug) if name
    }


def _plain(value: object) -> str:
    """One spelling for "Cora" and "cora", and for 0.3 and "0.30"."""
    text = str(value).strip().casefold()
    try:
        return f"{float(text):.12g}"
    except ValueError:
        return text
