from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from torch import Tensor

from noisygraph.snapshots.support.settings import Share
from noisygraph.zoo.features import Features
from noisygraph.zoo.functional import dropout
from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.layers import TwoLayerMLP
from noisygraph.zoo.nn.propagation import personalised_pagerank, propagate_prediction
from noisygraph.zoo.optimizer import Adam, Optimizer
from noisygraph.zoo.prediction import Prediction
from noisygraph.zoo.settings import (
    Count,
    Dropout,
    Epochs,
    Normalise,
    Patience,
    Preset,
    Training,
    Weight,
    Width,
)
from noisygraph.zoo.sparse import SparseMatrix


@dataclass(frozen=True)
class DroppedEdges:
    """A matrix whose entries are dropped afresh in every product."""

    matrix: SparseMatrix
    rate: float

    def __matmul__(self, dense: Tensor) -> Tensor:
        return dropout(self.matrix, self.rate) @ dense


class APPNP(Model):
    """Predict with an MLP, then propagate the predictions by personalised PageRank.

    H = MLP(X); Z⁰ = H; Zᵏ⁺¹ = (1 − α)·ÂZᵏ + α·H; logits = Zᴷ.

    Departures: features are raw by default, since normalised ones underfit dense graphs such as
    Computers; the preset `planetoid` normalises them as the authors do. The layers have biases.
    Patience counts from the best validation accuracy, where the authors also wait on the loss.
    """

    version = 2
    citation = "Gasteiger, Bojchevski and Günnemann, Predict then Propagate, ICLR 2019"
    differentiable_in_edges = True
    presets = {"planetoid": Preset({"normalise": True})}
    search_space = {
        **Model.search_space,
        "alpha": (0.05, 0.1, 0.2, 0.5),
        "dropout": (0.2, 0.5, 0.8),
        "normalise": (False, True),
    }
    check_settings = {"epochs": 40}

    class Settings(Training):
        epochs: Epochs = 10_000
        patience: Patience = 100
        weight_decay: Weight = 5e-3
        """Coupled L2 decay of the first layer's weights."""
        hidden: Width = 64
        dropout: Dropout = 0.5
        edge_dropout: Dropout = 0.5
        """The dropout rate of Â, drawn afresh for each hop."""
        hops: Count = 10
        """K, the propagation steps."""
        alpha: Share = 0.1
        """α, the chance of teleporting back to a node's own prediction."""
        normalise: Normalise = False

    settings: Settings

    def build(self) -> None:
        graph, rate = self.graph, self.settings.dropout
        self.network = TwoLayerMLP(
            graph.num_features, self.settings.hidden, graph.num_classes, rate, input_dropout=rate
        )

    def optimizers(self) -> Sequence[Optimizer]:
        lr, decayed = self.settings.lr, self.network.first.weight
        others = (weight for weight in self.parameters() if weight is not decayed)
        return [Adam([decayed], lr, self.settings.weight_decay), Adam(others, lr)]

    def encode(self) -> Features:
        return self.graph.x_normalised if self.settings.normalise else self.graph.x

    def forward(self, x: Features) -> Prediction:
        settings = self.settings
        rate = settings.edge_dropout if self.training else 0
        adjacency = DroppedEdges(self.graph.gcn_adjacency, rate)
        spread = partial(personalised_pagerank, adjacency, hops=settings.hops, alpha=settings.alpha)
        return propagate_prediction(self.graph, self.network(x), spread)
