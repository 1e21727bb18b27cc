"""The entries of a plan's lists. Every axis has the same form: a name, a label and settings."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from noisygraph.experiments.planning.plan import MOST_TRIALS
from noisygraph.experiments.records import Choice
from noisygraph.experiments.selection import Selection
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import checksum
from noisygraph.snapshots.support.plugins import is_plugin
from noisygraph.snapshots.support.settings import Settings, check_seed

_OWN_KEYS = ("name", "label", "only", "seed")


@dataclass(frozen=True)
class Entry:
    """One point of an entry's grid."""

    name: str
    settings: dict[str, Any]
    label: str | None
    shown: tuple[str, ...]
    """The settings that tell it from its neighbours, for a label that the plan does not give."""
    varying: tuple[str, ...]
    only: Selection
    seed: int | None
    """Stands in for each of the plan's seeds."""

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


@dataclass(frozen=True)
class Pinned:
    """A model or noise with its settings, cut in two: what is stored, and what is local."""

    spec: str
    """What a worker looks it up by."""
    settings: dict[str, Any]
    """In full. A file stands here by its name alone."""
    paths: dict[str, str]
    """The settings that are files, with their whole paths."""
    files: dict[str, str]
    """The checksum of each of the user's files, by path."""
    identity: tuple[str, ...]
    """What tells this code from any other: a built-in name, or the content of files."""


def expand(entries: Sequence[Mapping[str, Any]]) -> list[Entry]:
    """Spell out the grids: a setting that is a list stands for each of its values."""
    for entry in entries:
        _check_keys(entry)
    uses = Counter(entry["name"] for entry in entries if "label" not in entry)
    return [point for entry in entries for point in _grid(entry, uses[entry["name"]] > 1)]


def locate(name: str, folder: Path) -> str:
    """A built-in name as it is, and `FILE.py[:NAME]` relative to the plan's folder."""
    return str(folder / Path(name).expanduser()) if is_plugin(name) else name


def pin(spec: str, name: str, settings: Settings, folder: Path) -> Pinned:
    """Record the user's files that a model or noise depends on, by their content."""
    paths = {key: folder / value for key, value in settings if isinstance(value, PurePath)}
    files, identity = list(paths.values()), [name]
    if is_plugin(spec):
        stem, _, member = spec.rpartition(".py")
        files.append(Path(f"{stem}.py"))
        identity.append(member)
    for file in files:
        if not file.is_file():
            raise InputError(f"{file} does not exist. Check the path.")
    checksums = {str(file): checksum(file) for file in files}
    return Pinned(
        spec,
        settings.model_dump(mode="json") | {key: path.name for key, path in paths.items()},
        {key: str(path) for key, path in paths.items()},
        checksums,
        (*identity, *checksums.values()),
    )


def fill(template: str, values: Mapping[str, object]) -> str:
    """Put values into a label or a preset's name, as `str.format` does."""
    try:
        return template.format_map(values)
    except (LookupError, ValueError, AttributeError, TypeError):
        known = ", ".join(f"{{{name}}}" for name in values) or "nothing"
        raise InputError(
            f"Cannot fill in {template!r}, which may use {known}. For a plain brace, write two."
        ) from None


def _check_keys(entry: Mapping[str, Any]) -> None:
    for key, kind, example in (
        ("name", str, '"NAME"'),
        ("label", str, '"TEXT"'),
        ("only", dict, '{ dataset = "cora" }'),
        ("seed", int, "0"),
    ):
        if (key == "name" or key in entry) and type(entry.get(key)) is not kind:
            raise InputError(f"The entry {entry!s:.80} needs the form {key} = {example}.")


def _grid(entry: Mapping[str, Any], repeated: bool) -> list[Entry]:
    given = {key.replace("-", "_"): value for key, value in entry.items() if key not in _OWN_KEYS}
    lists = {key: value if isinstance(value, list) else [value] for key, value in given.items()}
    if not 0 < math.prod(map(len, lists.values())) <= MOST_TRIALS:
        raise InputError(
            f"The grid of {entry['name']} must have 1 to {MOST_TRIALS:,} points. Mend its lists."
        )
    varying = tuple(key for key, values in lists.items() if len(values) > 1)
    only = Selection.parse(entry.get("only"))
    seed = check_seed(entry["seed"]) if "seed" in entry else None
    shown = tuple(lists) if repeated else varying
    return [
        Entry(
            entry["name"].strip(),
            dict(zip(lists, point, strict=True)),
            entry.get("label"),
            shown,
            varying,
            only,
            seed,
        )
        for point in itertools.product(*lists.values())
    ]


def _short(value: object) -> str:
    """A setting as a label shows it. A path keeps only its name."""
    return str(value).lower() if isinstance(value, bool) else PurePath(str(value)).name
