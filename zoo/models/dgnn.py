from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn

from noisygraph.zoo.functional import log_softmax, mean
from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.layers import TwoLayerGCN
from noisygraph.zoo.prediction import Prediction
from noisygraph.zoo.settings import Dropout, Training, Width


class DGNN(Model):
    """A GCN followed, in training only, by a learned matrix of label flips.

    p = softmax(GCN(X)) and T = softmax(B), row by row. Loss = −mean_L log (pT)_{i, y_i}.
    Prediction and selection use p alone.

    Departures: the paper classifies whole graphs with GIN, and corrects the loss by the inverse of
    an estimated T. This is the node-level method that NRGNN's authors ship under the name. Which of
    the two the PRINGLE paper ran is not confirmed.
    """

    citation = "NT, Choong and Murata, Learning Graph Neural Networks with Noisy Labels, 2019"
    addresses = ("labels",)
    differentiable_in_edges = True
    search_space = {**Model.search_space, "hidden": (16, 64, 128), "flip_rate": (0.05, 0.1, 0.3)}
    check_settings = {"epochs": 60}

    class Settings(Training):
        hidden: Width = 16
        dropout: Dropout = 0.5
        flip_rate: Annotated[float, Field(gt=0, lt=1)] = 0.1
        """The share of each row of T that starts off the diagonal."""

    settings: Settings

    def build(self) -> None:
        settings, classes = self.settings, self.graph.num_classes
        self.network = TwoLayerGCN(
            self.graph.num_features, settings.hidden, classes, settings.dropout
        )
        flips = torch.full((classes, classes), settings.flip_rate / max(classes - 1, 1))
        self.transition = nn.Parameter(flips.fill_diagonal_(1 - settings.flip_rate).log())

    def encode(self) -> Tensor:
        return self.network.hidden(self.graph.x, self.graph.gcn_adjacency)

    def forward(self, hidden: Tensor) -> Prediction:
        return self.network.output(hidden, self.graph.gcn_adjacency)

    def loss(self, prediction: Prediction, epoch: int) -> Tensor:
        log_p = log_softmax(prediction.logits.index_select(0, self.labelled))
        log_flips = self.transition.log_softmax(1).T.index_select(0, self.targets)
        return -mean((log_p + log_flips).logsumexp(1))
