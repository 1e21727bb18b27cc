"""What a noise is, and how one is applied to a snapshot."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, Generic, TypeVar

import numpy as np

from noisygraph.noisegen.noisy import Noisy
from noisygraph.snapshots.provenance import Step
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.settings import Settings, check_seed

S = TypeVar("S", bound=Settings)


@dataclass(frozen=True)
class Noise(Generic[S]):
    """A named, seeded way to corrupt a graph."""

    name: str
    apply: Callable[[Noisy, np.random.Generator, S], Noisy]
    """It draws from the given generator only. Its docstring's first line describes it to users."""
    settings: type[S]
    """A field named `rate` receives `--rate`."""
    portable: bool | Callable[[S], bool] = True
    """Whether it repeats exactly on any machine. One that trains a network does not."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", self.name):
            raise InputError(
                f"{self.name!r} cannot name a noise. Use lower-case letters, digits and hyphens."
            )
        if not (isinstance(self.settings, type) and issubclass(self.settings, Settings)):
            raise InputError(
                f"The settings of the noise {self.name!r} must be a class that extends "
                "noisygraph.Settings."
            )

    @property
    def summary(self) -> str:
        return (inspect.getdoc(self.apply) or "").partition("\n")[0]

    def is_portable(self, settings: S) -> bool:
        return self.portable(settings) if callable(self.portable) else self.portable

    def parse(self, values: Mapping[str, object]) -> S:
        """Validate users' settings."""
        if "rate" in values and "rate" not in self.settings.model_fields:
            others = ", ".join(self.settings.model_fields) or "none"
            raise InputError(
                f"The noise {self.name!r} takes no rate. Leave it out; its settings are: {others}."
            )
        return self.settings.parse(values)


def apply_noise(snapshot: Snapshot, noise: Noise[S], settings: S, seed: int) -> Snapshot:
    """The noisy child of a snapshot, with the whole history and a step that replays it."""
    seed = check_seed(seed)
    result = noise.apply(Noisy(snapshot), _stream(snapshot, noise.name, seed), settings)
    if not isinstance(result, Noisy) or result.snapshot is not snapshot:
        raise InputError(
            f"The noise {noise.name!r} must return the Noisy that it was given, "
            "or one made from it by `change`."
        )
    step = Step(
        command="corrupt",
        name=noise.name,
        seed=seed,
        options=_options(settings),
        notes=result.notes,
        portable=noise.is_portable(settings),
    )
    return snapshot.derive(result.writable_graph(), step, _suffix(step), result.changes)


def _stream(snapshot: Snapshot, name: str, seed: int) -> np.random.Generator:
    """Unrelated to the split's stream, another noise's, or this noise's on an earlier pass."""
    position = sum(step.command == "corrupt" for step in snapshot.provenance.recipe)
    key = (position, len(name), *name.encode())
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def _options(settings: Settings) -> dict[str, Any]:
    files = {name: value.name for name, value in settings if isinstance(value, PurePath)}
    return settings.model_dump(mode="json") | files


def _suffix(step: Step) -> str:
    rate = step.options.get("rate")
    percent = f"{rate * 100:g}" if isinstance(rate, int | float) else ""
    return f"{step.name}{percent}" + (f"-seed{step.seed}" if step.seed else "")
