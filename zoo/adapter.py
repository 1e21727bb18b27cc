"""Any torch or PyG module as a model."""

import inspect
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Any, ClassVar, Self

import torch
from pydantic import ConfigDict, create_model
from torch import Tensor, nn

from noisygraph.snapshots.support.errors import InputError, unknown_name
from noisygraph.zoo.devices import require_memory
from noisygraph.zoo.model import Model
from noisygraph.zoo.prediction import Prediction
from noisygraph.zoo.settings import Training

Factory = Callable[..., Any]

PYG_PREFIX = "pyg-"
_INPUT_SIZES = ("in_channels", "in_features", "in_dim", "num_features", "num_node_features")
_OUTPUT_SIZES = ("out_channels", "out_features", "out_dim", "num_classes")
_IF_REQUIRED = {"hidden_channels": 64, "num_layers": 2}
"""PyG's own models have no default for these."""
_REQUIRED = inspect.Parameter.empty


class ModuleSettings(Training):
    """The training settings, and the module's own arguments as JSON values."""

    model_config = ConfigDict(extra="allow", protected_namespaces=())

    known: ClassVar[list[str] | None] = None
    """Every setting's name, or None if the module takes `**kwargs`."""

    @classmethod
    def parse(cls, values: Mapping[str, object]) -> Self:
        named = {name.replace("-", "_"): value for name, value in values.items()}
        for name, value in named.items():
            if name in _INPUT_SIZES + _OUTPUT_SIZES:
                raise InputError(f"`{name}` is filled in from the snapshot. Leave it out.")
            if cls.known is not None and name not in cls.known:
                raise unknown_name("setting", name, cls.known)
            if name not in Training.model_fields:
                named[name] = _as_argument(name, value)
        declared = {name: named.pop(name) for name in cls.model_fields if name in named}
        return super().parse(declared).model_copy(update=named)


class ModuleModel(Model):
    """A torch module that maps `(x, edge_index)`, and perhaps `edge_weight`, to logits."""

    learns_embeddings = False
    source: ClassVar[Factory]

    def build(self) -> None:
        graph = self.graph
        job = f"{self.name}, which takes {graph.num_features:,} features as a dense tensor,"
        if not isinstance(graph.x, Tensor):
            fix = "Build the snapshot with fewer features, or use the sparse `ng.Linear`."
            require_memory(4 * graph.num_nodes * graph.num_features, graph.device, job, fix)
        self.x, self.module = graph.x.to_dense(), self.create_module()
        self.inputs = _parameters(self.module.forward)
        self.takes_weights = _takes_weights(self.module)
        has_cache = any(getattr(layer, "cached", False) for layer in self.module.modules())
        self.differentiable_in_edges = self.takes_weights and not has_cache

    def create_module(self) -> nn.Module:
        source, graph = type(self).source, self.graph
        parameters = _parameters(source)
        arguments = {
            name: value
            for name, value in self.settings
            if name in parameters or name not in Training.model_fields
        }
        sizes = {_INPUT_SIZES: graph.num_features, _OUTPUT_SIZES: graph.num_classes}
        for names, size in sizes.items():
            named = [name for name in names if name in parameters]
            arguments |= dict.fromkeys(named or names[:1] * _takes_any(source), size)
        try:
            module = source(**arguments)
        except (TypeError, ValueError) as error:
            raise InputError(f"{self.name} cannot be built with these settings: {error}") from error
        if not isinstance(module, nn.Module):
            raise InputError(f"{self.name} must return a torch.nn.Module.")
        return module

    def encode(self) -> Tensor:
        return self.x

    def forward(self, x: Tensor) -> Prediction:
        graph, inputs = self.graph, self.inputs
        weights = graph.edge_weight if self.takes_weights else None
        if weights is None and self.takes_weights and inputs["edge_weight"] is _REQUIRED:
            weights = torch.ones(graph.edge_index.shape[1], device=graph.device)
        weighted = {} if weights is None else {"edge_weight": weights}
        first, *others = inputs or ["x"]
        if first == "data":
            from torch_geometric.data import Data

            logits = self.module(Data(x=x, edge_index=graph.edge_index))
        elif not inputs or "edge_index" in others or (others and inputs[others[0]] is _REQUIRED):
            logits = self.module(x, graph.edge_index, **weighted)
        else:
            logits = self.module(x)
        expected = graph.num_nodes, graph.num_classes
        if not isinstance(logits, Tensor) or logits.shape != expected:
            raise InputError(
                f"{self.name} must return one tensor of logits, of shape {expected}. "
                "Give its constructor an `out_channels` argument, which is filled in."
            )
        return Prediction(logits)


@cache
def as_model(source: Factory) -> type[Model]:
    """The model that trains what a module's class, or a function that makes a module, gives."""
    named: Any = source.func if isinstance(source, partial) else source
    name = getattr(named, "__name__", type(named).__name__)
    is_from_pyg = named.__module__.startswith("torch_geometric.")
    arguments = {
        argument: _IF_REQUIRED.get(argument, ...) if default is _REQUIRED else default
        for argument, default in _parameters(source).items()
        if argument not in (*_INPUT_SIZES, *_OUTPUT_SIZES, *Training.model_fields)
    }
    # A default that cannot be stored, such as a function, is left to the module.
    fields: dict[str, Any] = {
        argument: (Any, default)
        for argument, default in arguments.items()
        if default is ... or _is_json(default)
    }
    settings = create_model("Settings", __base__=ModuleSettings, **fields)
    settings.known = None if _takes_any(source) else [*Training.model_fields, *arguments]
    declared = {
        "__doc__": named.__doc__ or ModuleModel.__doc__,
        "name": PYG_PREFIX * is_from_pyg + name.lower(),
        "source": staticmethod(source),
        "Settings": settings,
        "differentiable_in_edges": isinstance(named, type) and _takes_weights(named),
    }
    return type(name, (ModuleModel,), declared)


def stock_pyg_model(name: str) -> type[Model] | None:
    """GCN, GAT or another of PyG's basic models, by its name here. Building one is harmless."""
    from torch_geometric.nn.models import basic_gnn

    for source in basic_gnn.BasicGNN.__subclasses__():
        if source.__module__ == basic_gnn.__name__ and as_model(source).name == name:
            return as_model(source)
    return None


def _parameters(function: Factory) -> dict[str, Any]:
    """Each named parameter's default, or `_REQUIRED`."""
    parameters = inspect.signature(function).parameters.values()
    return {
        each.name: each.default
        for each in parameters
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }


def _takes_any(function: Factory) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return any(each.kind == each.VAR_KEYWORD for each in parameters)


def _takes_weights(module: Any) -> bool:
    """PyG's GAT and others accept `edge_weight`, and declare that they ignore it."""
    is_used = bool(getattr(module, "supports_edge_weight", True))
    return is_used and "edge_weight" in _parameters(module.forward)


def _is_json(value: object) -> bool:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return False
    return True


def _as_argument(name: str, value: object) -> object:
    """The command line gives text, in which `64`, `true` and `[16, 16]` stand for those values."""
    if isinstance(value, str):
        literals = {"True": "true", "False": "false", "None": "null"}
        with suppress(ValueError, RecursionError):
            value = json.loads(literals.get(value, value))
    if not _is_json(value):
        raise InputError(
            f"The setting {name} is a {type(value).__name__}, which a run cannot store. "
            "Give a number, text or a list, or fix the value in a function that makes the module."
        )
    return value
