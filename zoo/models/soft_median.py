from dataclasses import dataclass
from typing import Annotated

from pydantic import Field
from torch import Tensor

from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.diffusion import strongest_diffusion
from noisygraph.zoo.nn.layers import TwoLayerGCN
from noisygraph.zoo.nn.median import soft_median
from noisygraph.zoo.prediction import Prediction
from noisygraph.zoo.settings import Dropout, Epochs, Patience, Preset, Training, WeightDecay, Width
from noisygraph.zoo.sparse import SparseMatrix


@dataclass(frozen=True)
class MedianAggregation:
    """It stands where a GCN has Â, though it is not linear."""

    diffusion: SparseMatrix
    temperature: float

    def __matmul__(self, messages: Tensor) -> Tensor:
        return soft_median(self.diffusion, messages, self.temperature)


class SoftMedian(Model):
    """A GCN on the graph's PageRank diffusion, in which a message fades with its distance from
    the median of a node's messages.

    S holds the k largest entries of each row of α(I − (1 − α)Â)⁻¹, scaled to sum to 1. With
    messages m = HW of width d, and c_i their S_i-weighted median in each dimension, a layer gives
    Σ_j r_ij·m_j + b, where r_ij ∝ S_ij·exp(−‖m_j − c_i‖ / (T√d)) sums to 1 over j.

    Departures: S comes from an iteration, to within 10⁻⁴, in place of a dense inverse, and entries
    that tie at a row's cut are all dropped. S gets no gradient, so an attack on the edges cannot
    adapt to this model. The default stops sooner than the preset `authors`.
    """

    name = "soft-median"
    citation = "Geisler et al., Robustness of Graph Neural Networks at Scale, NeurIPS 2021"
    addresses = ("edges",)
    cost = "O(N·k), after O(N·E) time once for the diffusion"
    presets = {"authors": Preset({"epochs": 3000, "patience": 300})}
    search_space = {
        **Model.search_space,
        "temperature": (0.2, 0.5, 1.0),
        "alpha": (0.1, 0.15, 0.25),
        "k": (32, 64, 128),
        "dropout": (0.2, 0.5, 0.8),
    }
    check_settings = {"epochs": 30, "hidden": 8, "k": 16}

    class Settings(Training):
        epochs: Epochs = 300
        patience: Patience = 50
        weight_decay: WeightDecay = 1e-3
        temperature: Annotated[float, Field(ge=1e-3)] = 0.5
        """T. A high one gives the mean, and a low one the message nearest the median."""
        alpha: Annotated[float, Field(ge=0.01, lt=1)] = 0.15
        """α, the chance that PageRank restarts."""
        k: Annotated[int, Field(ge=1, le=1024)] = 64
        """The nodes that each node aggregates from."""
        hidden: Width = 64
        dropout: Dropout = 0.5

    settings: Settings

    def build(self) -> None:
        graph, settings = self.graph, self.settings
        self.network = TwoLayerGCN(
            graph.num_features, settings.hidden, graph.num_classes, settings.dropout
        )
        diffusion = strongest_diffusion(graph.gcn_adjacency, settings.alpha, settings.k)
        self.aggregation = MedianAggregation(diffusion, settings.temperature)

    def encode(self) -> Tensor:
        return self.network.hidden(self.graph.x, self.aggregation)

    def forward(self, hidden: Tensor) -> Prediction:
        return self.network.output(hidden, self.aggregation)
