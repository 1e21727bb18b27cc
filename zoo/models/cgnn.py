from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from noisygraph.snapshots.support.settings import Share
from noisygraph.zoo.features import Features
from noisygraph.zoo.functional import cross_entropy, dropout, unit_rows
from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.blocks import contrastive_loss
from noisygraph.zoo.nn.layers import GraphConv, TwoLayerGCN
from noisygraph.zoo.prediction import Prediction
from noisygraph.zoo.settings import Count, Dropout, PositiveCount, Training, Weight, Width
from noisygraph.zoo.sparse import Normalised, Operator


@dataclass(frozen=True)
class Embedded(Prediction):
    embedding: Tensor


class CGNN(Model):
    """A GCN with a contrastive regulariser, which relabels nodes that their neighbours outvote.

    View a drops edges and view b masks features. With ℓ(a_i, b_i) = −log softmax_j(cos(a_i, b_j)/τ)
    at j = i, Loss = CE_L(view a) + α·mean_i [ℓ(a_i, b_i) + ℓ(b_i, a_i)] / 2. After the warm-up, a
    training node takes its neighbours' commonest class (their label on L, their prediction on U)
    if more than a share ω of those in that class have a cosine above γ with it.

    Departures: the authors' code was not available, and the equations are not confirmed against the
    paper. The layers, views and settings are those of NoisyGL's port, without its faults: there the
    correction never changes a label, its vote reads test labels, every pair counts as positive, and
    the logits pass through a ReLU. The contrast is of the second layer, not of the logits. It is
    exact up to `contrast_nodes` nodes, and beyond that is taken on a fresh sample of so many.
    """

    citation = "Yuan et al., Learning on Graphs under Label Noise, ICASSP 2023"
    addresses = ("labels",)
    cost = "O(E + N²) time, with N capped by contrast_nodes; O(E) memory"
    differentiable_in_edges = True
    graph_state = ("corrected",)
    search_space = {
        **Model.search_space,
        "alpha": (0.1, 0.3, 1.0),
        "warm_up": (20, 100, 180),
        "gamma": (0.6, 0.7, 0.8, 0.9),
        "omega": (0.6, 0.7, 0.8, 0.9),
    }
    check_settings = {"epochs": 40, "warm_up": 30}

    class Settings(Training):
        hidden: Width = 64
        dropout: Dropout = 0.5
        edge_dropout: Dropout = 0.5
        """The share of edges that view a drops."""
        feature_dropout: Dropout = 0.5
        """The share of feature entries that view b sets to zero."""
        alpha: Weight = 1.0
        """α, the weight of the contrastive loss."""
        temperature: Annotated[float, Field(ge=0.02)] = 0.5
        """τ, the temperature of the contrast."""
        contrast_nodes: PositiveCount = 16_384
        """The most nodes to contrast in an epoch."""
        warm_up: Count = 180
        """The epochs before labels are corrected."""
        gamma: Share = 0.8
        """γ, the cosine above which a neighbour is similar."""
        omega: Share = 0.8
        """ω, the share of the outvoting neighbours that must be similar."""

    settings: Settings
    corrected: Tensor

    def build(self) -> None:
        graph, settings, hidden = self.graph, self.settings, self.settings.hidden
        self.encoder = TwoLayerGCN(graph.num_features, hidden, hidden, settings.dropout)
        self.classifier = GraphConv(hidden, graph.num_classes)
        self.register_buffer("corrected", self.targets.clone())
        if graph.num_nodes > settings.contrast_nodes:
            self.notes["contrast_sampled_nodes"] = settings.contrast_nodes

    def encode(self) -> Tensor:
        """XW₁, which dropping edges leaves as it is."""
        return self.encoder.first.linear(self.graph.x, bias=False)

    def forward(self, projected: Tensor) -> Embedded:
        adjacency = self.drop_edges() if self.training else self.graph.gcn_adjacency
        embedding = self.embed(projected, adjacency)
        dropped = dropout(embedding, self.settings.dropout, self.training)
        return Embedded(self.classifier(dropped, adjacency), embedding)

    def embed(self, projected: Tensor, adjacency: Operator) -> Tensor:
        hidden = self.encoder.first.linear.add_bias(adjacency @ projected).relu_()
        return self.encoder.output(hidden, adjacency).logits.relu()

    def drop_edges(self) -> Operator:
        edges = self.graph.adjacency
        kept = torch.rand_like(edges.values).ge_(self.settings.edge_dropout)
        return Normalised(edges.with_values(kept * edges.values))

    def loss(self, prediction: Embedded, epoch: int) -> Tensor:
        graph, settings = self.graph, self.settings
        if epoch >= settings.warm_up:
            with torch.no_grad():
                self.correct_labels(self.eval().forward(self.encode()))
            self.train()
        rate = settings.feature_dropout
        masked: Features = dropout(graph.x, rate)
        projected = masked @ ((1 - rate) * self.encoder.first.linear.weight)
        first, second = prediction.embedding, self.embed(projected, graph.gcn_adjacency)
        if graph.num_nodes > settings.contrast_nodes:
            nodes = torch.randperm(graph.num_nodes, device=graph.device)[: settings.contrast_nodes]
            first, second = first.index_select(0, nodes), second.index_select(0, nodes)
        supervised = cross_entropy(prediction.logits.index_select(0, self.labelled), self.corrected)
        return supervised + settings.alpha * contrastive_loss(first, second, settings.temperature)

    def correct_labels(self, prediction: Embedded) -> None:
        edges, settings = self.graph.unweighted_adjacency, self.settings
        classes = prediction.logits.argmax(1).index_copy(0, self.labelled, self.corrected)
        one_hot = torch.eye(self.graph.num_classes, device=self.graph.device)[classes]
        unit = unit_rows(prediction.embedding)
        similar_edges = edges.with_values(edges.pattern.sddmm(unit, unit).gt_(settings.gamma))
        votes, similar = ((each @ one_hot)[self.labelled] for each in (edges, similar_edges))
        most, winner = votes.max(1, keepdim=True)
        outvoted = most > votes.gather(1, self.corrected[:, None])
        trusted = similar.gather(1, winner) > settings.omega * most
        self.corrected = winner.where(outvoted & trusted, self.corrected[:, None]).squeeze(1)

    def node_scores(self) -> Mapping[str, Tensor]:
        corrected = self.labels.index_copy(0, self.labelled, self.corrected)
        return {"relabelled": corrected != self.labels}
