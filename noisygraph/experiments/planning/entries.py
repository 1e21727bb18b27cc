"""The entries of a plan's lists. Every axis has the same form: a name, a label and settings."""

import itertools
import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from types import NoneType
from typing import Any

from noisygraph.experiments.planning.plan import MOST_TRIALS
from noisygraph.experiments.records import Choice
from noisygraph.experiments.selection import Selection
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.settings import check_seed

_OWN_KEYS = ("name", "label", "only", "seed")
_FORMS: dict[str, tuple[tuple[type, ...], str]] = {
    "label": ((str,), '"TEXT"'),
    "only": ((dict,), '{ dataset = "cora" }'),
    "seed": ((int,), "0"),
    "when": ((str,), '"test"'),
    "space": ((dict,), "{ hidden = [16, 64], lr = { low = 0.001, high = 0.1, log = true } }"),
    "highlight": ((bool,), "true"),
}


@dataclass(frozen=True)
class Entry:
    """One point of an entry's grid."""

    target: Any
    """What the entry's `name` holds: text or, in a dict, a snapshot, a noise or a model."""
    settings: dict[str, Any]
    label: str | None
    shown: tuple[str, ...]
    """The settings that tell it from its neighbours, for a label that the plan does not give."""
    varying: tuple[str, ...]
    only: Selection
    seed: int | None
    """Stands in for each of the plan's seeds."""
    extras: dict[str, Any]
    """The keys that only this axis has, such as a noise's `when`."""

    @property
    def name(self) -> str:
        if isinstance(self.target, str):
            return self.target
        return str(getattr(self.target, "__name__", type(self.target).__name__))

    def choice(self, name: str, rate: float | None = None) -> Choice:
        """How a report names it, given the proper name and, for a noise, the rate."""
        values = self.settings if rate is None else self.settings | {"rate": rate}
        numbers = [key for key in self.varying if type(values[key]) in (int, float)]
        along = "rate" if rate is not None else numbers[-1] if numbers else None
        given = self.label or name
        templated = "{" in given
        others = [key for key in (self.varying if self.label else self.shown) if key != along]
        words = [f"{key}={_short(values[key])}" for key in others]
        family = " ".join([name if templated else given, *words])
        if templated:
            label = fill(given, values)
        elif rate is not None:
            label = f"{family} {rate * 100:g}%"
        else:
            label = f"{family} {along}={values[along]}" if along else family
        value = values[along] if along else None
        return Choice(name=name, label=label, family=family, setting=along, value=value)


def expand(entries: Sequence[Mapping[str, Any]], extra_keys: Collection[str] = ()) -> list[Entry]:
    """Spell out the grids: a setting that is a list stands for each of its values."""
    for entry in entries:
        _check_keys(entry, extra_keys)
    uses = Counter(_label_key(entry) for entry in entries if "label" not in entry)
    return [
        point
        for entry in entries
        for point in _grid(entry, extra_keys, uses[_label_key(entry)] > 1)
    ]


def fill(template: str, values: Mapping[str, object]) -> str:
    """Put values into a label or a preset's name, as `str.format` does."""
    try:
        return template.format_map(values)
    except (LookupError, ValueError, AttributeError, TypeError):
        known = ", ".join(f"{{{name}}}" for name in values) or "nothing"
        raise InputError(
            f"Cannot fill in {template!r}, which may use {known}. For a plain brace, write two."
        ) from None


def _label_key(entry: Mapping[str, Any]) -> object:
    """Entries with equal keys would share a label, unless it shows their settings."""
    name = entry["name"]
    return name if isinstance(name, str) else id(name), entry.get("when"), str(entry.get("then"))


def _check_keys(entry: Mapping[str, Any], extra_keys: Collection[str]) -> None:
    for key, (kinds, example) in _FORMS.items():
        if key in (*_OWN_KEYS, *extra_keys) and key in entry and type(entry[key]) not in kinds:
            raise InputError(f"The entry {entry!s:.80} needs the form {key} = {example}.")
    if isinstance(entry.get("name"), NoneType | int | float | list | dict):
        raise InputError(f'The entry {entry!s:.80} needs the form name = "NAME".')


def _grid(entry: Mapping[str, Any], extra_keys: Collection[str], repeated: bool) -> list[Entry]:
    own = (*_OWN_KEYS, *extra_keys)
    lists = {
        key.replace("-", "_"): _listed(value) for key, value in entry.items() if key not in own
    }
    if not 0 < math.prod(map(len, lists.values())) <= MOST_TRIALS:
        raise InputError(
            f"The grid of {entry['name']} must have 1 to {MOST_TRIALS:,} points. Fix its lists."
        )
    varying = tuple(key for key, values in lists.items() if len(values) > 1)
    name = entry["name"]
    first = Entry(
        target=str(name).strip() if isinstance(name, str | PurePath) else name,
        settings={},
        label=entry.get("label"),
        shown=tuple(lists) if repeated else varying,
        varying=varying,
        only=Selection.parse(entry.get("only")),
        seed=check_seed(entry["seed"]) if "seed" in entry else None,
        extras={key: entry[key] for key in extra_keys if key in entry},
    )
    points = itertools.product(*lists.values())
    return [replace(first, settings=dict(zip(lists, point, strict=True))) for point in points]


def _listed(value: Any) -> list[Any]:
    """The values of one setting. Those of a dict may be NumPy's, or paths."""
    value = value.tolist() if hasattr(value, "tolist") else value
    values = value if isinstance(value, list | tuple | range) else [value]
    return [str(each) if isinstance(each, PurePath) else each for each in values]


def _short(value: object) -> str:
    """A setting as a label shows it. A path keeps only its name."""
    return str(value).lower() if isinstance(value, bool) else PurePath(str(value)).name
