"""The models of a plan or of a search: their full settings, identity and search space."""

from collections.abc import Collection
from dataclasses import asdict
from typing import Any

from noisygraph.experiments.planning.entries import Pinned
from noisygraph.experiments.records import digest
from noisygraph.snapshots.support.errors import unknown_name
from noisygraph.zoo.model import Model
from noisygraph.zoo.settings import Range


def method_of(pinned: Pinned) -> str:
    """The name that a model's results are stored under."""
    name, *files = pinned.identity
    return f"{name}:{digest(*files)}" if files else name


def open_space(model: type[Model], fixed: Collection[str]) -> dict[str, Any]:
    """The model's search space as JSON values, without the settings that the user has fixed."""
    fields, space = model.Settings.model_fields, dict[str, Any]()
    for name, values in model.search_space.items():
        if name not in fields:
            raise unknown_name(f"setting in the search space of {model.name}", name, fields)
        if name in {key.replace("-", "_") for key in fixed}:
            continue
        if isinstance(values, Range):
            number = int if fields[name].annotation in (int, int | None) else float
            space[name] = asdict(values) | {"low": number(values.low), "high": number(values.high)}
        else:
            space[name] = list(values)
    return space
