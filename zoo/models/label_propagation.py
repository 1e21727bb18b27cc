from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from noisygraph.zoo.model import Model
from noisygraph.zoo.prediction import Prediction, Validator
from noisygraph.zoo.settings import Epochs, LearningRate, Selection, Training, WeightDecay
from noisygraph.zoo.trainer import Trainer

_TRACE = 1e-30


class LabelPropagation(Model):
    """Spread the training labels along the edges: the control that shows what the features add.

    F⁰ = Y; Fᵗ⁺¹ = α·D^-½ A D^-½ Fᵗ + (1 − α)·Y, where Y is one-hot on the training nodes and zero
    elsewhere. An epoch is one such step, and the rows of F, normalised, are the prediction.

    Departures: the graph is given, where the paper builds one from distances. α is 0.9, where the
    paper's 0.99 lets the largest class flood a dense graph. A node that no label reaches gets
    the training labels' class shares.
    """

    name = "label-propagation"
    citation = "Zhou et al., Learning with Local and Global Consistency, NeurIPS 2003"
    learns_embeddings = False
    needs_features = False
    graph_state = ("scores",)
    search_space = {"alpha": (0.5, 0.7, 0.8, 0.9, 0.95, 0.99)}

    class Settings(Training):
        epochs: Epochs = 50
        select: Selection = "last"
        lr: LearningRate = 0.01
        """Unused: there are no weights."""
        weight_decay: WeightDecay = 0.0
        """Unused: there are no weights."""
        alpha: Annotated[float, Field(gt=0, lt=1)] = 0.9
        """α, the share of a node's score that comes from its neighbours."""

    settings: Settings
    scores: Tensor
    steps: Tensor

    def build(self) -> None:
        graph = self.graph
        self.seeds = torch.zeros(graph.num_nodes, graph.num_classes, device=graph.device)
        self.seeds[self.labelled, self.targets] = 1
        self.register_buffer("scores", self.seeds)
        self.register_buffer("steps", torch.tensor(0))

    def learn(self, validate: Validator | None) -> None:
        trainer = Trainer(self, validate)
        for _ in trainer:
            self.propagate()
            self.steps += 1
            trainer.check(self.predict)

    def adapt(self) -> None:
        for _ in range(int(self.steps)):
            self.propagate()

    def propagate(self) -> None:
        spread = self.graph.loopless_adjacency @ self.scores
        self.scores = self.seeds.lerp(spread, self.settings.alpha)

    def predict(self) -> Prediction:
        counts = self.seeds.sum(0) + 1
        return Prediction((self.scores + _TRACE * counts).log().log_softmax(1))
