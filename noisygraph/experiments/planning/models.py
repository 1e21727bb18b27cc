"""The models of a plan or of a search: their code and their search space."""

from collections.abc import Collection, Mapping
from dataclasses import asdict
from typing import Any, Self

from pydantic import model_validator

from noisygraph.experiments.planning.code import Identity
from noisygraph.experiments.planning.plan import located
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.settings import Settings
from noisygraph.zoo.model import Model, is_built_in
from noisygraph.zoo.registry import make_settings
from noisygraph.zoo.settings import Range, Training


class _Interval(Settings):
    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _can_be_sampled(self) -> Self:
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("low must be at most high, and above 0 on a log scale")
        return self


def identify(model: type[Model], spec: str = "") -> Identity:
    own_code = [] if is_built_in(model) else [model.source or model]
    return Identity.of(model.name, model.version, spec, own_code)


def first_settings(
    model: type[Model], fixed: Mapping[str, object], space: Mapping[str, object] | None
) -> Training:
    """The first trial's settings. A searched one with no default starts at its first value."""
    fields, starts = model.Settings.model_fields, dict[str, object]()
    for name, values in (space or {}).items():
        if (field := fields.get(name.replace("-", "_"))) and field.is_required():
            match values:
                case [first, *_] | {"low": first} | Range(low=first):
                    starts[name] = first
    return make_settings(model, {**starts, **fixed})


def open_space(
    model: type[Model], fixed: Mapping[str, object], given: Mapping[str, object] | None = None
) -> dict[str, Any]:
    """The search space as JSON values: `given`, or else the model's without what `fixed` sets."""
    taken = _spelled(fixed)
    if given is None:
        given = {name: values for name, values in model.search_space.items() if name not in taken}
    elif both := _spelled(given) & taken:
        raise InputError(f"{min(both)} is both fixed and in `space`. Leave one out.")
    space, start = {}, first_settings(model, fixed, given).model_dump(mode="json")
    for spelling, values in given.items():
        name = spelling.replace("-", "_")
        with located(f"The search space of {model.name}"):
            space[name] = _dimension(model, name, values, start)
    return space


def _dimension(model: type[Model], name: str, values: object, start: Mapping[str, object]) -> Any:
    def parsed(value: object) -> Any:
        """The value as the model's settings parse it. They refuse a bad one."""
        settings = make_settings(model, {**start, name: value})
        return settings.model_dump(mode="json").get(name, value)

    values = asdict(values) if isinstance(values, Range) else values
    if isinstance(values, Mapping):
        interval = _Interval.parse(values)
        low, high = parsed(interval.low), parsed(interval.high)
        whole = type(low) is type(high) is int and not isinstance(start.get(name), float)
        number = int if whole else float
        return {"low": number(low), "high": number(high), "log": interval.log}
    if not isinstance(values, list | tuple | range) or not values:
        raise InputError(f"{name} needs a list of values, or a table with low and high.")
    return list(map(parsed, values))


def _spelled(names: Collection[str]) -> set[str]:
    return {name.replace("-", "_") for name in names}
