"""Models by name. Each file of `noisygraph.zoo.models` holds one, named after the file."""

import importlib
import inspect
import pkgutil
import sys
from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from torch import nn

from noisygraph.snapshots.support.errors import InputError, unknown_name
from noisygraph.snapshots.support.plugins import fingerprint, is_plugin, load_plugin
from noisygraph.zoo import models
from noisygraph.zoo.adapter import Factory, as_model
from noisygraph.zoo.model import Model, is_built_in
from noisygraph.zoo.record import BUILT_IN
from noisygraph.zoo.settings import Range, Training

ModelLike = str | Path | Factory


def model_names() -> list[str]:
    """The built-in models."""
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules(models.__path__)]


def find_model(model: ModelLike) -> type[Model]:
    """The model for a built-in name, `FILE.py[:NAME]`, `MODULE:NAME`, a class or a factory."""
    if not isinstance(model, str | Path):
        return _as_model_class(model)
    model = str(model)
    if is_plugin(model):
        accepts = _is_main_model if model.endswith(".py") else _can_make_a_model
        return _as_model_class(load_plugin(model, "model", accepts))
    name = model.lower().replace("_", "-")
    if name not in model_names():
        raise unknown_name("model", model, model_names())
    module = importlib.import_module(f"noisygraph.zoo.models.{name.replace('-', '_')}")
    found: type[Model] = next(
        value for value in vars(module).values() if _is_model(value) and value.name == name
    )
    return found


def code_id(model: type[Model]) -> str | None:
    """What tells this model's code from another's, as `Record.code` has it."""
    return BUILT_IN if is_built_in(model) else fingerprint(model.source or model)


def make_settings(model: type[Model], values: Mapping[str, object]) -> Training:
    """A model's settings from users' values, which override those of the `preset` among them."""
    values = dict(values)
    if (preset := values.pop("preset", None)) is None:
        return model.Settings.parse(values)
    if preset not in model.presets:
        raise unknown_name(f"{model.name} preset", str(preset), model.presets)
    return model.Settings.parse({**model.presets[str(preset)].settings, **values})


def describe_model(model: type[Model]) -> dict[str, Any]:
    """All that a model declares, as JSON values."""
    about, _, departures = inspect.cleandoc(model.__doc__ or "").partition("Departures:")
    return {
        "name": model.name,
        "summary": " ".join(about.split("\n\n")[0].split()),
        "citation": model.citation,
        "addresses": list(model.addresses),
        "departures": " ".join(departures.split()),
        "cost": model.cost,
        "version": model.version,
        "links": model.learns_embeddings,
        "needs_features": model.needs_features,
        "tied_to_graph": model.tied_to_graph,
        "differentiable_in_edges": model.differentiable_in_edges,
        "settings": model.Settings.describe(),
        "presets": {name: asdict(preset) for name, preset in model.presets.items()},
        "search_space": {
            name: asdict(values) if isinstance(values, Range) else list(values)
            for name, values in model.search_space.items()
        },
    }


def _as_model_class(source: Any) -> type[Model]:
    if isinstance(source, nn.Module) or not callable(source):
        raise InputError(
            f"`model` is a {type(source).__name__} object. Give a model's name, a class, or a "
            "function that makes a module: each fit builds its own."
        )
    found: type[Model] = source if _is_model(source) else as_model(source)
    return found


def _is_main_model(value: Any) -> bool:
    """In a file that defines a `Model`, the other modules are its layers."""
    if _is_model(value) or not _can_make_a_model(value):
        return _is_model(value)
    beside = vars(sys.modules.get(value.__module__, value)).values()
    return not any(_is_model(each) and each.__module__ == value.__module__ for each in beside)


def _can_make_a_model(value: object) -> bool:
    if isinstance(value, type):
        return issubclass(value, nn.Module)
    return inspect.isfunction(value) or isinstance(value, partial)


def _is_model(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Model)
