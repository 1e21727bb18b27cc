"""The plan format: a TOML file or a dict of datasets, splits, noises, models and seeds."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Field,
    PositiveFloat,
    StrictInt,
    field_validator,
    model_validator,
)

from noisygraph.experiments.records import CLEAN
from noisygraph.snapshots.support.errors import InputError, unknown_name
from noisygraph.snapshots.support.folders import PathLike, as_path
from noisygraph.snapshots.support.settings import Settings, check_seed

SHIPPED = Path(__file__).parents[1] / "papers"
MOST_TRIALS = 200_000

_MOST_BYTES = 1 << 20


def as_tables(entries: object) -> list[dict[str, Any]]:
    """A list of entries in full. One entry needs no list, and a name alone needs no table."""
    listed = entries if isinstance(entries, list | tuple) else [entries]
    return [dict(entry) if isinstance(entry, dict) else {"name": entry} for entry in listed]


Entries = Annotated[list[dict[str, Any]], BeforeValidator(as_tables), Field(min_length=1)]


class Published(Settings):
    """A paper's figures, as comma-separated tables: conditions down, models across."""

    source: str
    score: str = ""
    seconds: str = ""
    seconds_per_epoch: str = ""


class Plan(Settings):
    """A plan as it was written."""

    title: str = ""
    about: str = ""
    datasets: Entries
    splits: Entries | None = None
    noises: Entries = [{"name": CLEAN}]
    models: Entries
    seeds: Annotated[list[StrictInt], Field(min_length=1)] = [0, 1, 2]
    tune: Annotated[StrictInt, Field(ge=0, le=10_000)] = 0
    prune: bool = False
    time_limit: PositiveFloat | None = None
    memory_limit: PositiveFloat | None = None
    measure: str = "test"
    published: Published | None = None

    @model_validator(mode="after")
    def _prunes_a_search(self) -> Self:
        if self.prune and not self.tune:
            raise ValueError("prune stops tuning trials early, so it needs tune = N")
        return self

    @field_validator("seeds", mode="before")
    @classmethod
    def _count_up(cls, seeds: object) -> object:
        if isinstance(seeds, str | float) or (type(seeds) is int and not 1 <= seeds <= MOST_TRIALS):
            raise ValueError(f"give a count from 1 to {MOST_TRIALS:,}, or a list such as [0, 7]")
        return list(range(seeds)) if type(seeds) is int else seeds

    @field_validator("seeds")
    @classmethod
    def _each_once(cls, seeds: list[int]) -> list[int]:
        return list(dict.fromkeys(map(check_seed, seeds)))


@dataclass(frozen=True)
class PlanSource:
    """A parsed plan, and where it came from."""

    plan: Plan
    name: str
    """What the sweep's folder keeps it under."""
    place: str
    """What messages call it."""
    home: Path
    """The folder that its paths start from."""

    @classmethod
    def of(cls, given: PathLike | Mapping[str, Any]) -> Self:
        if not isinstance(given, Mapping):
            file = find_plan(given)
            return cls(read_plan(file), file.stem, file.name, file.resolve().parent)
        with located("The plan"):
            plan = Plan.parse(given)
        name = "-".join(re.findall(r"\w+", plan.title.lower()))[:60] or "plan"
        return cls(plan, name, "The plan", Path.cwd())


def shipped_names() -> list[str]:
    """The papers' plans, with table 2 before table 10."""
    names = [file.stem for file in SHIPPED.glob("*.toml")]
    return sorted(names, key=lambda name: (name.rstrip("0123456789"), len(name), name))


def find_plan(plan: PathLike) -> Path:
    """The file of a plan that is given by its path, or by the name of a shipped one."""
    file = as_path(plan)
    if file.is_file():
        return file
    if str(plan).lower() in shipped_names():
        return SHIPPED / f"{str(plan).lower()}.toml"
    if file.suffix or len(file.parts) > 1 or file.exists():
        raise InputError(f"{file} is not a file. Name a plan's TOML file.")
    raise unknown_name("plan", str(plan), shipped_names())


def read_plan(file: Path) -> Plan:
    """Parse a plan. Its names and settings are checked later, by `check_plan`."""
    if file.stat().st_size > _MOST_BYTES:
        raise InputError(f"{file.name} is over 1 MB, too large for a plan. Name a TOML file.")
    try:
        values = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{file.name} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file.name} is not valid TOML: {error}. Fix it.") from None
    with located(file.name):
        return Plan.parse(values)


@contextmanager
def located(place: str) -> Iterator[None]:
    """Say where in the plan an error in this block comes from."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
