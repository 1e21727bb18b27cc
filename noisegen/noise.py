"""What a noise is, and how one is applied to a snapshot."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from noisygraph.noisegen.noisy import Noisy
from noisygraph.snapshots.provenance import Step
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.settings import Settings, check_seed
from noisygraph.snapshots.truth import Change

if TYPE_CHECKING:
    from noisygraph.zoo.model import Model

S = TypeVar("S", bound=Settings)


@dataclass(frozen=True)
class Noise(Generic[S]):
    """A named, seeded way to corrupt a graph.

    Args:
        name: Lower-case letters, digits and hyphens. Manifests and folder names use it.
        apply: A function of a `Noisy`, a NumPy generator and the settings, which returns the
            changed `Noisy`. It draws from that generator only. The first line of its docstring
            describes the noise to users.
        settings: A subclass of `Settings`. A field named `rate` receives `corrupt`'s `rate`.
        portable: Whether the noise repeats exactly on any machine, or a function of the settings
            that says so. A noise that trains a network does not.
        version: Raise it when the same settings and seed give another result. Sweeps then
            repeat the trials that used the noise.
        may_change_nothing: Whether leaving the graph as it is can be a true outcome, as it is
            for a labeller that makes no error. Otherwise that is an error, unless the `rate`
            is 0 or, in a noise without one, any numeric setting is.

    Example:
        >>> def cut_first_edge(noisy, rng, settings):
        ...     return noisy.change("cut", remove_edges=noisy.graph.edges[:1])
        >>> cut = ng.Noise("cut", cut_first_edge, ng.Settings)
        >>> ng.corrupt(ng.planted(edges=1200), noise=cut).graph.num_edges
        1199
    """

    name: str
    apply: Callable[[Noisy, np.random.Generator, S], Noisy]
    settings: type[S]
    portable: bool | Callable[[S], bool] = True
    version: int = 1
    may_change_nothing: bool = False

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
        """The first line of the docstring of `apply`."""
        return (inspect.getdoc(self.apply) or "").partition("\n")[0]

    @property
    def is_adaptive(self) -> bool:
        """Whether it can attack a trained model, which its setting `victim` then holds."""
        return {"victim", "victim_model"} <= self.settings.model_fields.keys()

    @property
    def file_settings(self) -> tuple[str, ...]:
        """The settings that name an input file. A recipe records the file's name only."""
        fields = self.settings.model_fields
        return tuple(name for name, field in fields.items() if field.annotation is Path)

    def is_portable(self, settings: S) -> bool:
        """Tell whether the noise repeats exactly on any machine.

        Args:
            settings: The settings that it runs with.

        Returns:
            `portable`, or its answer if it is a function.
        """
        return self.portable(settings) if callable(self.portable) else self.portable

    def parse(self, values: Mapping[str, object]) -> S:
        """Validate users' settings, and raise `InputError` for a bad one.

        Args:
            values: Settings by name, `rate` included.

        Returns:
            An instance of `settings`.
        """
        if "rate" in values and "rate" not in self.settings.model_fields:
            others = ", ".join(self.settings.model_fields) or "none"
            raise InputError(
                f"The noise {self.name!r} takes no rate. Leave it out; its settings are: {others}."
            )
        return self.settings.parse(values)


def apply_noise(
    snapshot: Snapshot, noise: Noise[S], settings: S, seed: int, victim: "Model | None" = None
) -> Snapshot:
    """The noisy child of a snapshot, with the whole history and a step that replays it.

    `victim` is for an adaptive noise: a model that has been fitted on this snapshot.
    """
    seed = check_seed(seed)
    if victim is not None:
        settings = settings.model_copy(update={"victim": victim})
    key = _stream_key(snapshot, noise.name)
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
    result = noise.apply(Noisy(snapshot, weight_seed=(seed, *key)), rng, settings)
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
    if not noise.may_change_nothing:
        _require_change(result, step)
    return snapshot.derive(result.writable_graph(), step, _suffix(step), result.changes)


def _require_change(result: Noisy, step: Step) -> None:
    """Refuse to record a clean graph as noisy, unless the settings ask for no noise."""
    rate = _rate(step)
    amounts = step.options.values() if rate is None else [rate]
    if any(each == 0 and each is not False for each in amounts) or _has_net_change(result):
        return
    advice = ". Check" if rate is None else f" at a rate of {rate:g}. Raise `rate`, or check"
    raise InputError(
        f"The noise {step.name!r} changed nothing{advice} that the graph has the features, edges "
        "or labels that the noise corrupts. A noise of your own must return what `change` "
        "returns, and can change only the labels of "
        "graph.labelled(noisygraph.Split.TRAIN, noisygraph.Split.VAL)."
    )


def _has_net_change(result: Noisy) -> bool:
    if len(result.changes) < 2:
        return any(change.alters_graph for change in result.changes)
    return Change.between(result.snapshot.graph, result.writable_graph(), "net").alters_graph


def _stream_key(snapshot: Snapshot, name: str) -> tuple[int, ...]:
    """A spawn key, so that the draws differ from a split's, another noise's or a repeat's."""
    position = sum(step.command == "corrupt" for step in snapshot.provenance.recipe)
    return position, len(name), *name.encode()


def _options(settings: Settings) -> dict[str, Any]:
    options = settings.model_dump(mode="json")
    files = {name: value.name for name, value in settings if isinstance(value, PurePath)}
    return {name: files.get(name, value) for name, value in options.items()}


def _rate(step: Step) -> float | None:
    rate = step.options.get("rate")
    return rate if isinstance(rate, int | float) else None


def _suffix(step: Step) -> str:
    rate = _rate(step)
    percent = "" if rate is None else f"{rate * 100:g}"
    return f"{step.name}{percent}" + (f"-seed{step.seed}" if step.seed else "")
