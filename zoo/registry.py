"""Models by name. Each file of `noisygraph.zoo.models` holds one, named after the file."""

import importlib
import inspect
import pkgutil
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from noisygraph.snapshots.support.errors import unknown_name
from noisygraph.snapshots.support.plugins import fingerprint, is_plugin, load_plugin
from noisygraph.zoo import models
from noisygraph.zoo.model import Model, is_built_in
from noisygraph.zoo.record import BUILT_IN
from noisygraph.zoo.settings import Range, Training

ModelLike = str | Path | type[Model]


def model_names() -> list[str]:
    """The built-in models."""
    return [module.name.replace("_", "-") for module in pkgutil.iter_modules(models.__path__)]


def find_model(model: ModelLike) -> type[Model]:
    """The class for a built-in name or for `FILE.py[:CLASS]`. A class is returned as it is."""
    if not isinstance(model, str | Path):
        return model
    model = str(model)
    if is_plugin(model):
        plugin: type[Model] = load_plugin(model, "model", _is_model)
        return plugin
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


def _is_model(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Model)
