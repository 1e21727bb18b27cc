from collections.abc import Mapping
from typing import Annotated, Literal, cast

import torch
from pydantic import Field
from torch import Tensor

from noisygraph.zoo.functional import cross_entropy
from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.clustering import k_means
from noisygraph.zoo.nn.deepwalk import deepwalk
from noisygraph.zoo.nn.layers import Linear, TwoLayerGCN
from noisygraph.zoo.prediction import Prediction, Validator
from noisygraph.zoo.settings import Dropout, PositiveCount, Preset, Training, Weight, Width

_K_MEANS_ITERATIONS = 30


class CP(Model):
    """A GCN that also predicts each node's community, which no flipped label can alter.

    The communities c are k-means clusters of a DeepWalk embedding. Two linear heads read
    H = GCN(X). Loss = CE_L(class head, y) + λ·CE_L(community head, c).

    Departures: the authors' defence code was not found, so this follows the ports in NoisyGL and
    NRGNN. Both fit the communities of training nodes only; whether the paper uses all nodes
    (`community_nodes=all`) is not confirmed. DeepWalk has NoisyGL's loss, width and context, but
    takes a few full-batch steps, each on a fresh walk from every node, in place of its 100 epochs
    of small batches.
    """

    citation = "Zhang et al., Adversarial Label-Flipping Attack and Defense for GNNs, ICDM 2020"
    addresses = ("labels",)
    differentiable_in_edges = True
    graph_state = ("communities",)
    presets = {"nrgnn": Preset({"hidden": 16})}
    search_space = {
        **Model.search_space,
        "communities": (4, 8, 16, 32),
        "community_weight": (0.1, 0.2, 0.5, 1.0),
        "community_nodes": ("train", "all"),
    }
    check_settings = {"epochs": 40, "walk_steps": 5}

    class Settings(Training):
        hidden: Width = 64
        dropout: Dropout = 0.5
        communities: PositiveCount = 8
        """The number of k-means clusters."""
        community_weight: Weight = 0.2
        """λ, the weight of the community loss."""
        community_nodes: Literal["train", "all"] = "train"
        """The nodes whose communities the loss covers."""
        walk_width: Width = 128
        """The width of the DeepWalk embedding."""
        walk_context: Annotated[int, Field(ge=2, le=100)] = 10
        """The nodes of a DeepWalk context, its first included."""
        walk_steps: PositiveCount = 50
        """The updates of the DeepWalk embedding."""

    settings: Settings
    communities: Tensor

    def build(self) -> None:
        graph, settings, hidden = self.graph, self.settings, self.settings.hidden
        self.network = TwoLayerGCN(graph.num_features, hidden, hidden, settings.dropout)
        self.class_head = Linear(hidden, graph.num_classes)
        self.community_head = Linear(hidden, min(settings.communities, graph.num_nodes))
        self.register_buffer("communities", torch.full_like(self.labels, -1))

    def learn(self, validate: Validator | None) -> None:
        graph, settings = self.graph, self.settings
        points = deepwalk(graph, settings.walk_width, settings.walk_context, settings.walk_steps)
        count = self.community_head.weight.shape[1]
        _, clusters = k_means(points.cpu().numpy(), count, "++", _K_MEANS_ITERATIONS)
        self.communities = torch.as_tensor(clusters, device=graph.device)
        super().learn(validate)

    def encode(self) -> Tensor:
        return self.network.hidden(self.graph.x, self.graph.gcn_adjacency)

    def forward(self, hidden: Tensor) -> Prediction:
        shared = self.network.output(hidden, self.graph.gcn_adjacency).logits
        return Prediction(self.class_head(shared), shared)

    def loss(self, prediction: Prediction, epoch: int) -> Tensor:
        nodes = self.labelled if self.settings.community_nodes == "train" else slice(None)
        shared = cast(Tensor, prediction.embedding)[nodes]
        community = cross_entropy(self.community_head(shared), self.communities[nodes])
        return self.supervised_loss(prediction.logits) + self.settings.community_weight * community

    def node_scores(self) -> Mapping[str, Tensor]:
        return {"community": self.communities}
