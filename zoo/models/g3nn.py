import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from noisygraph.zoo.features import Features
from noisygraph.zoo.functional import dropout, log_softmax, mean
from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.attention import GraphAttention
from noisygraph.zoo.nn.layers import Linear, TwoLayerGCN, TwoLayerMLP
from noisygraph.zoo.prediction import Prediction
from noisygraph.zoo.settings import (
    AUTO,
    AutoNormalise,
    Dropout,
    Epochs,
    Patience,
    Selection,
    Training,
    Weight,
    Width,
    authors_program,
)

_HEADS = 8
_LATENT_WIDTH = 2
_LINK_WITHIN, _LINK_BETWEEN = 0.9, 0.1


class LatentSpaceEdges(nn.Module):
    """Links have log-odds Lin([u_i ‖ u_j ‖ ỹ_i ‖ ỹ_j]), with u = ReLU(Lin(X))."""

    def __init__(self, features: int, classes: int, dropout: float) -> None:
        super().__init__()
        self.position = Linear(features, _LATENT_WIDTH)
        self.score = Linear(2 * (_LATENT_WIDTH + classes), 1)
        self.dropout = dropout

    def forward(self, x: Features, y: Tensor, edges: Tensor, random_pairs: Tensor) -> Tensor:
        nodes = torch.cat([self.position(dropout(x, self.dropout)).relu(), y], 1)
        # The score is a sum of one term for each end, so no pair needs a vector of its own.
        as_first, as_second = self.score.weight.view(2, -1) @ nodes.T
        as_first = self.score.add_bias(as_first)
        linked, unlinked = (
            as_first.index_select(0, first) + as_second.index_select(0, second)
            for first, second in (edges, random_pairs)
        )
        return mean(softplus(-linked)) + mean(softplus(unlinked))

    if TYPE_CHECKING:
        __call__ = forward


class BlockEdges(nn.Module):
    """Links have one fixed chance within a class, and another between classes."""

    def forward(self, x: Features, y: Tensor, edges: Tensor, random_pairs: Tensor) -> Tensor:
        linked, unlinked = (
            mean(y.index_select(0, first) * y.index_select(0, second))
            for first, second in (edges, random_pairs)
        )
        return -(
            math.log(_LINK_WITHIN / _LINK_BETWEEN) * linked
            + math.log((1 - _LINK_WITHIN) / (1 - _LINK_BETWEEN)) * unlinked
        )

    if TYPE_CHECKING:
        __call__ = forward


class G3NN(Model):
    """A generative model of labels and edges, whose posterior over the labels is a GNN.

    The prior is p = softmax(MLP(X)), and the posterior q, which predicts, is a GCN or a GAT. The
    edges are explained from X and ỹ, which is the label on L and p on U, with a loss L_G against
    as many random pairs. Loss = L_G + CE_L(p) + mean_U [CE(q, p) + H(q)] / C + η·CE_L(q).

    Departures: this is the authors' program, which departs from the evidence lower bound: it adds
    the entropy H(q) where the bound subtracts it, puts p in place of q in the edge term, and
    divides the unlabelled terms by C. The default is its README's variant; which one the GSNN paper
    ran is not confirmed.
    Feature rows with over 100 non-zeros on average underfit when normalised, so they are left as
    they are; the preset `authors` always normalises.
    """

    version = 2
    citation = "Ma et al., A Flexible Generative Framework for Graph-based SSL, NeurIPS 2019"
    addresses = ("edges", "scarce labels")
    differentiable_in_edges = True
    presets = {"authors": authors_program({"normalise": True})}
    search_space = {
        **Model.search_space,
        "hidden": (16, 32, 64),
        "eta": (0.5, 1.0, 10.0),
        "posterior": ("gcn", "gat"),
        "edge_model": ("lsm", "sbm"),
        "normalise": (False, True),
    }
    check_settings = {"epochs": 60}

    class Settings(Training):
        epochs: Epochs = 2000
        patience: Patience = 200
        select: Selection = "loss"
        hidden: Width = 64
        """The hidden width. A GAT splits it among eight heads."""
        dropout: Dropout = 0.5
        posterior: Literal["gcn", "gat"] = "gcn"
        """The network for q."""
        edge_model: Literal["lsm", "sbm"] = "lsm"
        """The model of the edges: latent space or stochastic blocks."""
        eta: Weight = 1.0
        """η, the weight of the posterior's own cross-entropy."""
        normalise: AutoNormalise = AUTO

    settings: Settings

    def auto_settings(self) -> Mapping[str, object]:
        return {"normalise": not self.graph.has_dense_rows}

    def build(self) -> None:
        graph, settings = self.graph, self.settings
        features, classes = graph.num_features, graph.num_classes
        hidden, rate = settings.hidden, settings.dropout
        self.x = graph.x_normalised if settings.normalise else graph.x
        self.prior = TwoLayerMLP(features, hidden, classes, rate, input_dropout=rate)
        is_latent = settings.edge_model == "lsm"
        self.edge_loss = LatentSpaceEdges(features, classes, rate) if is_latent else BlockEdges()
        if settings.posterior == "gcn":
            self.gcn = TwoLayerGCN(features, hidden, classes, rate)
        else:
            width = math.ceil(hidden / _HEADS)
            self.first = GraphAttention(features, width, _HEADS, rate)
            self.second = GraphAttention(_HEADS * width, classes, 1, rate)
        self.unlabelled = (self.labels < 0).nonzero().squeeze(1)
        self.one_hot = torch.eye(classes, device=graph.device)[self.targets]

    def encode(self) -> Tensor | None:
        if self.settings.posterior == "gat":
            return None
        return self.gcn.hidden(self.x, self.graph.gcn_adjacency)

    def forward(self, hidden: Tensor | None) -> Prediction:
        if hidden is not None:
            return self.gcn.output(hidden, self.graph.gcn_adjacency)
        rate = self.settings.dropout if self.training else 0
        hidden = self.first(dropout(self.x, rate), self.graph).relu()
        return Prediction(self.second(dropout(hidden, rate), self.graph), hidden)

    def loss(self, prediction: Prediction, epoch: int) -> Tensor:
        prior_logits, edges = self.prior(self.x).logits, self.graph.edge_index
        log_p, log_q = log_softmax(prior_logits), log_softmax(prediction.logits)
        y = log_p.exp().index_copy(0, self.labelled, self.one_hot)
        random_pairs = torch.randint_like(edges, self.graph.num_nodes)
        entropies = -(log_q.exp() * (log_p + log_q)).mean(1)
        return (
            self.edge_loss(self.x, y, edges, random_pairs)
            + self.supervised_loss(prior_logits)
            + mean(entropies.index_select(0, self.unlabelled))
            + self.settings.eta * self.supervised_loss(prediction.logits)
        )
