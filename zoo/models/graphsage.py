from typing import TYPE_CHECKING

from torch import Tensor, nn

from noisygraph.zoo.features import Features
from noisygraph.zoo.functional import dropout
from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.layers import GraphConv, Linear
from noisygraph.zoo.prediction import Prediction
from noisygraph.zoo.settings import Dropout, Training, Width
from noisygraph.zoo.sparse import SparseMatrix


class SAGEConv(nn.Module):
    """x_i W₁ + mean_j(x_j) W₂ + b, over the neighbours j."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.own = Linear(inputs, outputs, bias=False)
        self.neighbours = GraphConv(inputs, outputs, glorot=False)

    def forward(self, x: Features, averaging: SparseMatrix) -> Tensor:
        return self.own(x) + self.neighbours(x, averaging)

    if TYPE_CHECKING:
        __call__ = forward


class GraphSAGE(Model):
    """Two layers of the mean aggregator.

    Departures: it trains in full batches on all neighbours, which is the limit of the paper's
    sampling, and has the form of PyG's `SAGEConv`: the two halves are added, the output is not
    normalised, and the second layer gives the logits.
    """

    citation = "Hamilton, Ying and Leskovec, Inductive Representation Learning, NeurIPS 2017"
    differentiable_in_edges = True
    search_space = {**Model.search_space, "hidden": (16, 64, 128), "dropout": (0.2, 0.5, 0.8)}

    class Settings(Training):
        hidden: Width = 64
        dropout: Dropout = 0.5

    settings: Settings

    def build(self) -> None:
        self.first = SAGEConv(self.graph.num_features, self.settings.hidden)
        self.second = SAGEConv(self.settings.hidden, self.graph.num_classes)

    def encode(self) -> Tensor:
        return self.first(self.graph.x, self.graph.mean_adjacency).relu()

    def forward(self, hidden: Tensor) -> Prediction:
        dropped = dropout(hidden, self.settings.dropout, self.training)
        return Prediction(self.second(dropped, self.graph.mean_adjacency), hidden)
