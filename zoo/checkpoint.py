"""A fitted model's tensors, and putting them to work on the training graph or on another."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.parameter import is_lazy

from noisygraph.snapshots.graph import UNKNOWN, Graph
from noisygraph.snapshots.support.errors import InputError
from noisygraph.zoo.conditioning import Conditioning
from noisygraph.zoo.devices import seeded
from noisygraph.zoo.evaluator import observe
from noisygraph.zoo.model import Model, TiedToGraphError, is_built_in
from noisygraph.zoo.observed import Observed
from noisygraph.zoo.settings import Training
from noisygraph.zoo.trainer import copy_state, load_state

_CONDITIONING = "conditioning/"


@dataclass(frozen=True)
class Schema:
    """The shape of a training graph: what tells whether another graph suits the model."""

    num_nodes: int
    keys: str
    """A digest of the node keys, in order."""
    num_features: int
    vocabulary: str | None
    """A digest of the features' names, if they have any."""
    class_names: list[str]
    graph_state: list[str]
    """The tensors that belong to this graph, and are made anew on another."""

    @classmethod
    def of(cls, graph: Graph, fitted: Model) -> Self:
        return cls(
            num_nodes=graph.num_nodes,
            keys=_digest(graph.keys),
            num_features=graph.num_features,
            vocabulary=_digest(graph.vocabulary) if graph.vocabulary else None,
            class_names=list(graph.class_names),
            graph_state=[*fitted.graph_state, *fitted.constant_buffers()],
        )

    def align(self, graph: Graph) -> Graph:
        """`graph` with its classes numbered as in training. Other features are refused."""
        fix = "Build both snapshots with the same features, or train on this one."
        if graph.num_features != self.num_features:
            raise InputError(
                f"The model was trained on other data: it had {self.num_features:,} features, "
                f"and this snapshot has {graph.num_features:,}. {fix}"
            )
        if self.vocabulary and graph.vocabulary and _digest(graph.vocabulary) != self.vocabulary:
            raise InputError(
                "The model was trained on other data: this snapshot's features have other names, "
                f"or another order. {fix}"
            )
        if list(graph.class_names) == self.class_names:
            return graph
        numbers = {name: number for number, name in enumerate(self.class_names)}
        if unknown := [name for name in graph.class_names if name not in numbers]:
            raise InputError(
                f"The model was trained on other data: it has no class {unknown[0]!r:.60}. "
                "Give both snapshots the same classes, or train on this one."
            )
        renumbered = np.array([*(numbers[name] for name in graph.class_names), UNKNOWN])
        return graph.replace(labels=renumbered[graph.labels], class_names=tuple(self.class_names))


@dataclass(frozen=True)
class Checkpoint:
    """All that it takes to rebuild a fitted model."""

    model: type[Model]
    settings: Training
    seed: int
    state: Mapping[str, Tensor]
    """The parameters and buffers, and the conditioning of the features."""
    schema: Schema

    @classmethod
    def of(cls, graph: Graph, fitted: Model, seed: int) -> Self:
        state = {name: value.cpu().contiguous() for name, value in copy_state(fitted).items()}
        if conditioning := fitted.graph.conditioning:
            state |= {
                _CONDITIONING + name: torch.tensor(each)
                for name, each in vars(conditioning).items()
            }
        return cls(type(fitted), fitted.settings, seed, state, Schema.of(graph, fitted))

    @property
    def _weights(self) -> dict[str, Tensor]:
        return {
            name: each for name, each in self.state.items() if not name.startswith(_CONDITIONING)
        }

    def _observe(self, graph: Graph, device: torch.device) -> tuple[Observed, Tensor]:
        arrays = {
            name.removeprefix(_CONDITIONING): values.numpy()
            for name, values in self.state.items()
            if name.startswith(_CONDITIONING)
        }
        return observe(graph, device, Conditioning(**arrays) if arrays else None)

    def restore(self, graph: Graph, device: torch.device) -> Model:
        """The model as it was fitted, on its own training graph."""
        with seeded(self.seed, device):
            restored = self._build(graph, device)
            load_state(restored, self._weights)
        return restored.eval()

    def transfer(self, graph: Graph, device: torch.device) -> Model:
        """The model on another graph: it keeps what it learned, and remakes its graph state."""
        require_transferable(self.model)
        graph = self.schema.align(graph)
        remade = tuple(f"{name}." for name in self.schema.graph_state)
        learned = {
            name: value
            for name, value in self._weights.items()
            if not f"{name}.".startswith(remade)
        }
        with seeded(self.seed, device):
            moved = self._build(graph, device)
            if not (is_built_in(self.model) or self.model.graph_state):
                self._refuse_undeclared_graph_state(moved, learned, graph)
            load_state(moved, learned)
            moved.eval().adapt()
        return moved.eval()

    def extend(self, trained: Graph, graph: Graph, device: torch.device) -> Model:
        """The model on `graph`, which is its training graph `trained` with nodes appended."""
        if self.model.extend is Model.extend:
            return self.transfer(graph, device)
        extended = self.restore(self.schema.align(graph), device)
        with seeded(self.seed, device):
            extended.extend(self._observe(trained, device)[0])
        return extended.eval()

    def _build(self, graph: Graph, device: torch.device) -> Model:
        built = self.model(self.settings)
        built.prepare(*self._observe(graph, device))
        return built

    def _refuse_undeclared_graph_state(
        self, built: Model, learned: Mapping[str, Tensor], graph: Graph
    ) -> None:
        """A tensor that was learned for each node or edge means nothing on other nodes or edges."""
        fresh, size = built.state_dict(keep_vars=True), self.schema.num_nodes
        reordered = size == graph.num_nodes != graph.num_features
        reordered = reordered and _digest(graph.keys) != self.schema.keys
        for name, value in learned.items():
            if name not in fresh or is_lazy(fresh[name]):
                continue
            if fresh[name].shape != value.shape or (reordered and value.shape[:1] == (size,)):
                raise TiedToGraphError(
                    f"{self.model.name} is tied to its training graph: it learned `{name}` for "
                    "those nodes or edges. Train on this snapshot, or name the tensor in "
                    "`graph_state` and recompute it in `adapt`."
                )


def require_transferable(model: type[Model]) -> None:
    """Refuse a model that can predict only on its training graph."""
    if model.tied_to_graph:
        raise TiedToGraphError(
            f"{model.name} is tied to its training graph, and cannot predict on other nodes or "
            "edges. Choose another model, or train it on the graph that it is to predict."
        )


def _digest(names: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(names).encode(errors="replace")).hexdigest()[:32]
