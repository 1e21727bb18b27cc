from torch.nn.functional import elu

from noisygraph.zoo.features import Features
from noisygraph.zoo.functional import dropout
from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.attention import GraphAttention
from noisygraph.zoo.prediction import Prediction
from noisygraph.zoo.settings import (
    Dropout,
    Epochs,
    LearningRate,
    Normalise,
    Patience,
    PositiveCount,
    Preset,
    Training,
    Width,
)


class GAT(Model):
    """Two graph attention layers: eight heads of eight units with an ELU, then one head.

    Departures: features are raw by default, since normalised ones underfit dense graphs such as
    Computers; the preset `planetoid` normalises them as the authors do. Dropout acts on each
    layer's input and attention weights, as the paper says; the authors' program also drops the
    projected features, and waits on validation loss as well as accuracy.
    """

    version = 2
    citation = "Veličković et al., Graph Attention Networks, ICLR 2018"
    differentiable_in_edges = True
    presets = {"planetoid": Preset({"normalise": True}, 83.0)}
    search_space = {**Model.search_space, "dropout": (0.2, 0.4, 0.6), "normalise": (False, True)}

    class Settings(Training):
        epochs: Epochs = 1000
        patience: Patience = 100
        lr: LearningRate = 0.005
        hidden: Width = 8
        """The width of each head."""
        heads: PositiveCount = 8
        """The heads of the first layer."""
        dropout: Dropout = 0.6
        normalise: Normalise = False

    settings: Settings

    def build(self) -> None:
        graph, settings = self.graph, self.settings
        rate = settings.dropout
        width, heads = settings.hidden, settings.heads
        self.first = GraphAttention(graph.num_features, width, heads, rate)
        self.second = GraphAttention(heads * width, graph.num_classes, 1, rate)

    def encode(self) -> Features:
        return self.graph.x_normalised if self.settings.normalise else self.graph.x

    def forward(self, x: Features) -> Prediction:
        rate = self.settings.dropout
        hidden = elu(self.first(dropout(x, rate, self.training), self.graph))
        return Prediction(self.second(dropout(hidden, rate, self.training), self.graph), hidden)
