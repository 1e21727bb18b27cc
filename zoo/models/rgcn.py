from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import elu

from noisygraph.zoo.features import Features
from noisygraph.zoo.functional import dropout
from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.layers import Linear
from noisygraph.zoo.optimizer import Adam, Optimizer
from noisygraph.zoo.prediction import Prediction
from noisygraph.zoo.settings import (
    AUTO,
    Auto,
    AutoNormalise,
    Dropout,
    Preset,
    Range,
    Training,
    Weight,
    Width,
    authors_program,
)
from noisygraph.zoo.sparse import SparseMatrix

_FLOOR = 1e-8
_AUTHORS = {"normalise": True, "kl_weight": 5e-4}
_DENSE_KL_WEIGHT = 0.15


@dataclass(frozen=True, kw_only=True)
class Gaussians(Prediction):
    first_mean: Tensor
    """(N, h) The first layer's M, before attention and aggregation."""
    first_variance: Tensor
    """(N, h) Its V."""
    variance: Tensor
    """(N, C) The variance of the logits."""


class RGCN(Model):
    """A GCN whose nodes are Gaussians, and whose messages fade as their variance grows.

    Each of two layers takes M = ELU(M W_μ), V = ReLU(V W_σ) and a = exp(−γV), and returns Â(M ⊙ a)
    and D⁻¹ÃD⁻¹(V ⊙ a²). Loss = CE_L(M + ε ⊙ √V) + β·Σ_i KL(N(M_i, V_i) ‖ N(0, I)) / h, where the KL
    is of the first layer. It is a sum over nodes, so a large graph wants a smaller β.

    Departures: prediction uses the mean, where the authors' program draws one sample. The best
    validation accuracy is kept, where they stop once the validation objective rises and keep the
    last weights. Feature rows with over 100 non-zeros on average underfit when normalised, so they
    are left as they are, and β is then 0.15/N. The preset `authors` always normalises, with
    β = 0.0005, and `deeprobust` has the settings of that library's port.
    """

    version = 2
    citation = "Zhu et al., Robust Graph Convolutional Networks Against Attacks, KDD 2019"
    addresses = ("edges", "features")
    differentiable_in_edges = True
    presets = {
        "authors": authors_program(_AUTHORS),
        "deeprobust": Preset(
            _AUTHORS | {"hidden": 32, "weight_decay": 1e-3, "normalise": False, "select": "either"}
        ),
    }
    search_space = {
        **Model.search_space,
        "hidden": (16, 32, 64),
        "kl_weight": Range(1e-6, 1e-3, log=True),
        "normalise": (False, True),
    }
    check_settings = {"epochs": 60}

    class Settings(Training):
        weight_decay: Weight = 5e-4
        """Coupled L2 decay of the first layer."""
        hidden: Width = 16
        """h, the number of hidden means, and of variances."""
        dropout: Dropout = 0.6
        gamma: Weight = 1.0
        """γ, how fast attention falls with variance."""
        kl_weight: Auto[Weight] = AUTO
        """β, the weight of the KL term."""
        normalise: AutoNormalise = AUTO

    settings: Settings

    def auto_settings(self) -> Mapping[str, object]:
        if self.graph.has_dense_rows:
            return {"normalise": False, "kl_weight": _DENSE_KL_WEIGHT / self.graph.num_nodes}
        return _AUTHORS

    def build(self) -> None:
        graph, hidden = self.graph, self.settings.hidden
        self.first = Linear(graph.num_features, 2 * hidden, bias=False, glorot=True)
        self.second_mean = Linear(hidden, graph.num_classes, bias=False, glorot=True)
        self.second_variance = Linear(hidden, graph.num_classes, bias=False, glorot=True)

    def optimizers(self) -> Sequence[Optimizer]:
        return [
            Adam(self.first.parameters(), self.settings.lr, self.settings.weight_decay),
            Adam([self.second_mean.weight, self.second_variance.weight], self.settings.lr),
        ]

    def encode(self) -> Features:
        return self.graph.x_normalised if self.settings.normalise else self.graph.x

    def forward(self, x: Features) -> Gaussians:
        rate = self.settings.dropout if self.training else 0
        mean, variance = self.first(dropout(x, rate)).chunk(2, dim=1)
        first_mean, first_variance = elu(mean.contiguous()), variance.relu()
        hidden, variance = self.aggregate(first_mean, first_variance)
        logits, variance = self.aggregate(
            elu(self.second_mean(dropout(hidden, rate))),
            self.second_variance(dropout(variance, rate)).relu(),
        )
        return Gaussians(
            logits, hidden, first_mean=first_mean, first_variance=first_variance, variance=variance
        )

    def aggregate(self, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
        attention = (-self.settings.gamma * variance).exp()
        adjacency = self.graph.gcn_adjacency
        squared = SparseMatrix(adjacency.pattern, adjacency.values.square(), symmetric=True)
        return adjacency @ (mean * attention), squared @ (variance * attention.square())

    def loss(self, prediction: Gaussians, epoch: int) -> Tensor:
        deviation = (prediction.variance + _FLOOR).sqrt()
        sample = prediction.logits + torch.randn_like(deviation) * deviation
        mean, variance = prediction.first_mean, prediction.first_variance
        divergence = (mean.square() + variance - (variance + _FLOOR).log() - 1).sum() / 2
        weight = self.settings.kl_weight / self.settings.hidden
        return self.supervised_loss(sample) + weight * divergence

    def node_scores(self) -> Mapping[str, Tensor]:
        return {"variance": self.forward(self.encode()).variance.mean(1)}
