"""The contract of every model: `fit` and `predict`."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from noisygraph.zoo.functional import cross_entropy
from noisygraph.zoo.observed import Observed
from noisygraph.zoo.optimizer import Adam, Optimizer
from noisygraph.zoo.prediction import EdgeScores, Prediction, Validator
from noisygraph.zoo.search.finder import Finder
from noisygraph.zoo.settings import Preset, Range, SearchSettings, SearchSpace, Training
from noisygraph.zoo.trainer import Epoch, train


class Model(nn.Module):
    """A node classifier. Most need only `Settings`, `build` and `forward`.

    All that a model learns must be in parameters and buffers: those are what the trainer
    selects and a run stores. A saved run is restored by `build` and then loading them.
    Draw random numbers from torch, which is seeded for the fit.
    """

    name: ClassVar[str] = ""
    """For `--model`. By default, the class name in lower case."""
    citation: ClassVar[str] = ""
    addresses: ClassVar[tuple[str, ...]] = ()
    """The noise that the method is made for: "features", "edges", "labels", "scarce labels"."""
    cost: ClassVar[str] = "O(E)"
    """How an epoch's time and memory grow."""
    learns_embeddings: ClassVar[bool] = True
    """Whether `Prediction.embedding` is filled, which link prediction needs."""
    reconstructs_edges: ClassVar[bool] = False
    """Whether its own loss fits the embeddings to the edges. If not, link prediction adds one."""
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
        super().__init__()
        self.settings = settings
        self.curve: list[Epoch] = []
        self.notes: dict[str, str | float | bool] = {}
        """Facts for the run's record, such as a cap that was reached."""

    def fit(self, graph: Observed, labels: Tensor, validate: Validator | None) -> None:
        """Learn from the observed graph. `validate` is None if there is no validation set."""
        self.prepare(graph, labels)
        self.learn(validate)

    @torch.no_grad()
    def predict(self) -> Prediction:
        """The prediction for every node."""
        prediction: Prediction = self.eval()(self.encode())
        return prediction

    def prepare(self, graph: Observed, labels: Tensor) -> None:
        """Take the data and build the untrained networks, on the graph's device."""
        self.graph, self.labels = graph, labels
        self.labelled = (labels >= 0).nonzero().squeeze(1)
        self.targets = labels[self.labelled]
        self.build()
        self.to(graph.device)

    def build(self) -> None:
        """Create the networks, and whatever they need from `self.graph`."""

    def learn(self, validate: Validator | None) -> None:
        """Train. A method with stages or alternating steps overrides this and drives `Trainer`."""
        train(self, validate, self.optimizers())

    def optimizers(self) -> Sequence[Optimizer]:
        return [Adam(self.parameters(), self.settings.lr, self.settings.weight_decay)]

    def encode(self) -> Any:
        """The start of the forward pass, up to the first random step.

        The trainer runs it once after each update, for both the validation pass and the next
        training pass. So it must not depend on `self.training`.
        """
        return self.graph.x

    def forward(self, encoded: Any) -> Prediction:
        """The rest of the forward pass."""
        raise NotImplementedError(f"{type(self).__name__} must define forward().")

    def loss(self, prediction: Any, epoch: int) -> Tensor:
        """The objective, given what `forward` returned in training mode."""
        return self.supervised_loss(prediction.logits)

    def supervised_loss(self, logits: Tensor) -> Tensor:
        """Mean cross-entropy on the training nodes, given logits for all nodes."""
        return cross_entropy(logits.index_select(0, self.labelled), self.targets)

    def finder(self, settings: SearchSettings) -> Finder:
        """A search for similar rows that leaves its recall in the run's notes."""
        return Finder(settings, self.graph.device, self.notes)

    def node_scores(self) -> Mapping[str, Tensor]:
        """(N,) values that the run should keep, such as an uncertainty."""
        return {}

    def edge_scores(self) -> EdgeScores | None:
        """Edge weights that the run should keep."""
        return None
