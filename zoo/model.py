"""The contract of every model: `fit` and `predict`."""

import copy
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, Self

import torch
from torch import Tensor

from noisygraph.snapshots.arrays import Ints
from noisygraph.snapshots.support.errors import InputError
from noisygraph.zoo.functional import cross_entropy
from noisygraph.zoo.links import link_loss
from noisygraph.zoo.neighbors.search import NeighborSearch
from noisygraph.zoo.observed import Observed
from noisygraph.zoo.optimizer import Adam, Optimizer
from noisygraph.zoo.prediction import EdgeScores, Prediction, Validator
from noisygraph.zoo.settings import AUTO, Preset, Range, SearchSettings, SearchSpace, Training
from noisygraph.zoo.trainer import Trainable, Trainer, copy_state


class TiedToGraphError(InputError):
    """A model was asked to predict on another graph, and by its nature cannot."""


class Model(Trainable):
    """A node classifier. Most need only `Settings`, `build` and `forward`.

    All that a model learns must be in parameters and buffers: those are what the trainer
    selects and a run stores. A saved run is restored by `build` and then loading them.
    On another graph, `build` runs there, all but the `graph_state` is loaded, and `adapt` is
    called. Draw random numbers from torch, which is seeded for the fit.

    Args:
        settings: An instance of the class's `Settings`. `train` makes it, and the model.

    Example:
        >>> class OneLayer(ng.Model):
        ...     def build(self):
        ...         self.conv = ng.GraphConv(self.graph.num_features, self.graph.num_classes)
        ...
        ...     def forward(self, x):
        ...         return ng.Prediction(self.conv(x, self.graph.gcn_adjacency))
        >>> ng.train(ng.planted(), OneLayer, epochs=50).metrics["test_accuracy"] > 0.8
        True
    """

    version: ClassVar[int] = 1
    """Raise it when the results change, so that stored ones are not taken for current."""
    citation: ClassVar[str] = ""
    addresses: ClassVar[tuple[str, ...]] = ()
    """The noise that the method is made for: "features", "edges", "labels", "scarce labels"."""
    cost: ClassVar[str] = "O(E)"
    """How an epoch's time and memory grow."""
    learns_embeddings: ClassVar[bool] = True
    """Whether `Prediction.embedding` is filled, which link prediction needs."""
    reconstructs_edges: ClassVar[bool] = False
    """Whether its own loss fits the embeddings to the edges. If not, link prediction adds one."""
    needs_features: ClassVar[bool] = True
    """Whether to refuse a snapshot that has no features."""
    needs_labels: ClassVar[bool] = True
    """Whether to refuse a node split that has no labelled training node."""
    reads_edge_weights: ClassVar[bool] = False
    """Whether it reads `graph.edge_weights` itself. Use of the weighted matrices is noticed."""
    graph_state: ClassVar[tuple[str, ...]] = ()
    """The parameters, buffers and submodules that are held for each node or edge."""
    tied_to_graph: ClassVar[bool] = False
    """Whether it can predict only on its training graph."""
    differentiable_in_edges: bool = False
    """Whether `logits_on` is exact: `encode` and `forward` take the edges from `self.graph`."""
    source: ClassVar[Callable[..., Any] | None] = None
    """The torch module's class or factory, if the model wraps one."""
    presets: ClassVar[Mapping[str, Preset]] = {}
    search_space: ClassVar[SearchSpace] = {
        "lr": Range(1e-3, 5e-2, log=True),
        "weight_decay": Range(1e-5, 5e-3, log=True),
    }
    check_settings: ClassVar[Mapping[str, object]] = {}
    """Settings for the contract checks, where the defaults would take long on a tiny graph."""

    class Settings(Training):
        pass

    graph: Observed
    labels: Tensor
    """(N,) The training labels, and -1 on every other node."""
    labelled: Tensor
    """The numbers of the training nodes."""
    targets: Tensor
    """Their labels."""

    def __init_subclass__(cls) -> None:
        cls.name = vars(cls).get("name") or cls.__name__.lower()

    def __init__(self, settings: Training) -> None:
        super().__init__(settings)
        self._as_built: dict[str, Tensor] = {}
        self.notes: dict[str, str | float | bool] = {}
        """Facts for the run's record, such as a cap that was reached."""

    def fit(self, graph: Observed, labels: Tensor, validate: Validator | None) -> None:
        """Learn from the observed graph: `prepare`, and then `learn`.

        Args:
            graph: The features and the edges.
            labels: (N,) The training labels, and -1 on every other node.
            validate: Scores a `Prediction` on the validation set, or is None if there is none.
        """
        self.prepare(graph, labels)
        self.learn(validate)

    @torch.no_grad()
    def predict(self) -> Prediction:
        """The prediction for every node."""
        prediction: Prediction = self.eval()(self.encode())
        return prediction

    def prepare(self, graph: Observed, labels: Tensor) -> None:
        """Take the data and build the untrained networks, on the graph's device.

        Args:
            graph: The features and the edges.
            labels: (N,) The training labels, and -1 on every other node.
        """
        self.graph, self.labels = graph, labels
        self.labelled = (labels >= 0).nonzero().squeeze(1)
        self.targets = labels[self.labelled]
        chosen = {
            name: value
            for name, value in self.auto_settings().items()
            if getattr(self.settings, name) == AUTO
        }
        if chosen:
            self.settings = self.settings.model_copy(update=chosen)
            self.notes["auto"] = " ".join(f"{name}={value}" for name, value in chosen.items())
        self.build()
        self.to(graph.device)
        if not self.graph_state:
            buffers = dict(self.named_buffers())
            state = copy_state(self) if buffers else {}
            self._as_built = {name: value for name, value in state.items() if name in buffers}

    def constant_buffers(self) -> list[str]:
        """The names of the buffers that training left as `build` made them.

        There are none if the model declares its `graph_state`.
        """
        state, built = self.state_dict(), self._as_built
        return [name for name in built if torch.equal(built[name], state[name])]

    def auto_settings(self) -> Mapping[str, object]:
        """The value on `self.graph` of each setting that may be `auto`.

        The run records those that were used, and keeps them on any other graph.
        """
        return {}

    def build(self) -> None:
        """Create the networks, and whatever they need from `self.graph`."""

    def learn(self, validate: Validator | None) -> None:
        """Train. A method with stages or alternating steps overrides this and drives `Trainer`.

        Args:
            validate: Scores a `Prediction` on the validation set, or is None if there is none.
        """
        train(self, validate, self.optimizers())

    def adapt(self) -> None:
        """Recompute the `graph_state` for `self.graph`, a new graph, from what was learned."""

    def extend(self, trained: Observed) -> None:
        """Do the work of `adapt` on a graph that is the training graph with nodes appended.

        All state is then loaded as it was trained. Override it where that saves work.

        Args:
            trained: The training graph. Its nodes are the first of `self.graph`.
        """
        self.adapt()

    def held_out_logits(self) -> Tensor | None:
        """(training nodes, C) Logits that never saw each node's own label, if the model has any."""
        return None

    def logits_on(self, edges: Ints, weights: Tensor) -> Tensor:
        """Predict on other edges, for an attack.

        Args:
            edges: (M, 2) Each undirected edge once, sorted, with the smaller node first.
            weights: (M,) The edges' weights. An edge of weight 0 has no effect.

        Returns:
            (N, C) The logits, with gradients to `weights`.
        """
        rewired = self.rewired(edges, weights)
        logits: Tensor = rewired(rewired.encode()).logits
        return logits

    def rewired(self, edges: Ints, weights: Tensor) -> Self:
        """View the model on other edges.

        Args:
            edges: (M, 2) Each undirected edge once, sorted, with the smaller node first.
            weights: (M,) The edges' weights. An edge of weight 0 has no effect.

        Returns:
            A model with the same parameters and graph state, whose `graph` has those edges.
        """
        view = copy.copy(self.eval())
        view.graph = self.graph.with_edges(edges, weights)
        return view

    def optimizers(self) -> Sequence[Optimizer]:
        """The optimisers, followed by any of torch's schedulers. Each steps once an epoch."""
        return [Adam(self.parameters(), self.settings.lr, self.settings.weight_decay)]

    def encode(self) -> Any:
        """The start of the forward pass, up to the first random step.

        The trainer runs it once after each update, for both the validation pass and the next
        training pass. So it must not depend on `self.training`.
        """
        return self.graph.x

    def forward(self, encoded: Any) -> Prediction:
        """The rest of the forward pass.

        Args:
            encoded: What `encode` returned: by default, the (N, F) features.

        Returns:
            The logits of every node and, for link prediction, their embeddings.
        """
        raise NotImplementedError(f"{type(self).__name__} must define forward().")

    def loss(self, prediction: Any, epoch: int) -> Tensor:
        """The training objective. By default, it is `supervised_loss`.

        Args:
            prediction: What `forward` returned in training mode.
            epoch: The epoch, from 0.

        Returns:
            The scalar to minimise.
        """
        return self.supervised_loss(prediction.logits)

    def supervised_loss(self, logits: Tensor) -> Tensor:
        """The cross-entropy on the training nodes.

        Args:
            logits: (N, C) The logits of all nodes.

        Returns:
            The mean over the training nodes.
        """
        return cross_entropy(logits.index_select(0, self.labelled), self.targets)

    def neighbor_search(self, settings: SearchSettings) -> NeighborSearch:
        """Set up a nearest-neighbour search on the graph's device.

        Args:
            settings: Settings that have `search` and `search_budget`.

        Returns:
            A search that leaves its recall in the run's notes.
        """
        return NeighborSearch(settings, self.graph.device, self.notes)

    def node_scores(self) -> Mapping[str, Tensor]:
        """(N,) values that the run should keep, such as an uncertainty."""
        return {}

    def edge_scores(self) -> EdgeScores | None:
        """Edge weights that the run should keep."""
        return None


def is_built_in(model: type[Model]) -> bool:
    """Whether the class is one of the zoo's, and not a user's of the same name."""
    return model.__module__.startswith("noisygraph.zoo.models.")


def train(model: Model, validate: Validator | None, optimizers: Sequence[Optimizer]) -> None:
    """The usual loop: one update and one check an epoch."""
    trainer = Trainer(model, validate)
    encoded = model.encode()
    for epoch in trainer:
        prediction = model(encoded)
        if not isinstance(prediction, Prediction):
            raise InputError(f"{model.name}'s forward must return noisygraph.Prediction(logits).")
        trainer.step(with_link_loss(model, prediction, model.loss(prediction, epoch)), *optimizers)
        encoded = model.encode()
        trainer.check(partial(model, encoded))


def with_link_loss(model: Model, prediction: Prediction, loss: Tensor) -> Tensor:
    """`loss`, plus the link loss if the task is links and the model has no such term itself."""
    if model.graph.task != "links" or model.reconstructs_edges or prediction.embedding is None:
        return loss
    return loss + link_loss(model.graph, prediction.embedding)
