from collections.abc import Sequence

import torch
from torch import Tensor, nn

from noisygraph.snapshots.support.settings import Share
from noisygraph.zoo.features import Features
from noisygraph.zoo.functional import dropout
from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.layers import TwoLayerMLP
from noisygraph.zoo.nn.propagation import propagate_prediction
from noisygraph.zoo.optimizer import Adam, Optimizer
from noisygraph.zoo.prediction import Prediction
from noisygraph.zoo.settings import (
    Count,
    Dropout,
    LearningRate,
    Normalise,
    Patience,
    Preset,
    Selection,
    Training,
    Width,
)

_CLEAN = {"epochs": 1000, "patience": 200, "normalise": True}


class EvenNet(Model):
    """A learned polynomial filter that ignores odd hops, which a change of homophily upsets most.

    logits = Σ_k w_k P²ᵏ MLP(X) for 2k ≤ K, with P = D^-½ A D^-½. P has no self-loops, which would
    bring the odd hops back. The w_k are free, and start at α(1 − α)²ᵏ.

    Departures: none. The defaults are the authors' for attacked graphs, and the presets `cora` and
    `citeseer` are theirs for clean ones.
    """

    citation = "Lei et al., EvenNet: Ignoring Odd-Hop Neighbors Improves Robustness, NeurIPS 2022"
    addresses = ("edges",)
    differentiable_in_edges = True
    presets = {
        "cora": Preset(_CLEAN),
        "citeseer": Preset({**_CLEAN, "lr": 0.05, "dropout": 0.1, "filter_dropout": 0.3}),
    }
    search_space = {
        **Model.search_space,
        "alpha": (0.1, 0.2, 0.5, 0.9),
        "hops": (2, 6, 10),
        "dropout": (0.2, 0.5, 0.8),
        "filter_dropout": (0.0, 0.3, 0.5),
    }
    check_settings = {"epochs": 40}

    class Settings(Training):
        patience: Patience = 30
        select: Selection = "loss"
        hidden: Width = 64
        dropout: Dropout = 0.5
        filter_dropout: Dropout = 0.5
        """The dropout rate between the MLP and the filter."""
        filter_lr: LearningRate = 0.01
        """The learning rate of the w_k, which are not decayed."""
        hops: Count = 10
        """K, the degree of the filter."""
        alpha: Share = 0.1
        """α, which sets the w_k at the start."""
        normalise: Normalise = False

    settings: Settings

    def build(self) -> None:
        graph, settings, rate = self.graph, self.settings, self.settings.dropout
        self.network = TwoLayerMLP(
            graph.num_features, settings.hidden, graph.num_classes, rate, input_dropout=rate
        )
        even_hops = torch.arange(0, settings.hops + 1, 2)
        self.coefficients = nn.Parameter(settings.alpha * (1 - settings.alpha) ** even_hops)

    def optimizers(self) -> Sequence[Optimizer]:
        settings = self.settings
        return [
            Adam(self.network.parameters(), settings.lr, settings.weight_decay),
            Adam([self.coefficients], settings.filter_lr),
        ]

    def encode(self) -> Features:
        return self.graph.x_normalised if self.settings.normalise else self.graph.x

    def forward(self, x: Features) -> Prediction:
        return propagate_prediction(self.graph, self.network(x), self.filter)

    def filter(self, signal: Tensor) -> Tensor:
        adjacency = self.graph.loopless_adjacency
        powers = [dropout(signal, self.settings.filter_dropout, self.training)]
        while len(powers) < len(self.coefficients):
            powers.append(adjacency @ (adjacency @ powers[-1]))
        return (self.coefficients @ torch.stack(powers).flatten(1)).view_as(signal)
