import math
from collections.abc import Sequence
from typing import Annotated

import torch
from pydantic import Field
from torch import nn

from noisygraph.snapshots.support.settings import Share
from noisygraph.zoo.features import Features
from noisygraph.zoo.functional import dropout
from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.layers import Linear
from noisygraph.zoo.optimizer import Adam, Optimizer
from noisygraph.zoo.prediction import Prediction
from noisygraph.zoo.settings import (
    Dropout,
    Epochs,
    Normalise,
    Patience,
    Preset,
    Training,
    Weight,
    Width,
)

_PLANETOID = {"epochs": 1500, "patience": 100, "select": "loss", "normalise": True}


def _preset(
    layers: int, hidden: int, lambda_: float, rate: float, **others: float
) -> dict[str, object]:
    shape = {"layers": layers, "hidden": hidden, "lambda_": lambda_}
    return {**_PLANETOID, **shape, "dropout": rate, "input_dropout": rate, **others}


class GCNII(Model):
    """A deep GCN whose layers each mix the first representation back in, and stay near the
    identity.

    H⁰ = ReLU(Lin(X)); Hˡ = ReLU(((1 − α)·Â·drop(Hˡ⁻¹) + α·H⁰)·((1 − β_l)I + β_l·Wˡ)), with
    β_l = log(λ/l + 1); logits = Lin(drop(Hᴸ)).

    Departures: the default has 8 layers, for an eighth of the cost of the authors' 64. Like `gcn`,
    it takes raw features without input dropout, and keeps the best validation accuracy. The
    presets are the authors' programs for the public splits. Their variant GCNII* is absent.
    """

    citation = "Chen et al., Simple and Deep Graph Convolutional Networks, ICML 2020"
    cost = "O(layers·E)"
    differentiable_in_edges = True
    presets = {
        "cora": Preset(_preset(64, 64, 0.5, 0.6), 85.5),
        "citeseer": Preset(_preset(32, 256, 0.6, 0.7), 73.4),
        "pubmed": Preset(_preset(16, 256, 0.4, 0.5, layer_decay=5e-4), 80.3),
    }
    search_space = {
        **Model.search_space,
        "layers": (2, 4, 8, 16, 32),
        "alpha": (0.1, 0.2, 0.5),
        "lambda_": (0.5, 1.0, 1.5),
        "dropout": (0.2, 0.4, 0.6),
    }
    check_settings = {"epochs": 40, "layers": 3, "hidden": 16}

    class Settings(Training):
        epochs: Epochs = 500
        patience: Patience = 100
        weight_decay: Weight = 5e-4
        """Coupled L2 decay of the first and last linear layers."""
        layer_decay: Weight = 0.01
        """Coupled L2 decay of the Wˡ."""
        layers: Annotated[int, Field(ge=1, le=1000)] = 8
        """L, the number of graph convolutions."""
        hidden: Width = 64
        alpha: Share = 0.1
        """α, the share of the first representation in every layer."""
        lambda_: Weight = 0.5
        """λ. The larger it is, the further a layer may be from the identity."""
        dropout: Dropout = 0.6
        input_dropout: Dropout = 0.0
        """The dropout rate of the features."""
        normalise: Normalise = False

    settings: Settings

    def build(self) -> None:
        hidden = self.settings.hidden
        self.first = Linear(self.graph.num_features, hidden)
        self.layers = nn.ModuleList(
            Linear(hidden, hidden, bias=False) for _ in range(self.settings.layers)
        )
        self.last = Linear(hidden, self.graph.num_classes)

    def optimizers(self) -> Sequence[Optimizer]:
        settings, ends = self.settings, [*self.first.parameters(), *self.last.parameters()]
        return [
            Adam(ends, settings.lr, settings.weight_decay),
            Adam(self.layers.parameters(), settings.lr, settings.layer_decay),
        ]

    def encode(self) -> Features:
        return self.graph.x_normalised if self.settings.normalise else self.graph.x

    def forward(self, x: Features) -> Prediction:
        settings, adjacency = self.settings, self.graph.gcn_adjacency
        h = start = self.first(dropout(x, settings.input_dropout, self.training)).relu()
        identity = torch.eye(settings.hidden, device=h.device)
        for depth, weight in enumerate(self.layers.parameters(), 1):
            mixed = (adjacency @ dropout(h, settings.dropout, self.training)).lerp(
                start, settings.alpha
            )
            h = (mixed @ identity.lerp(weight, math.log(settings.lambda_ / depth + 1))).relu_()
        return Prediction(self.last(dropout(h, settings.dropout, self.training)), h)
