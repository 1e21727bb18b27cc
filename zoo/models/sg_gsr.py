from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from pydantic import Field
from torch import Tensor
from torch.nn.functional import elu, softplus

from noisygraph.zoo.functional import cross_entropy
from noisygraph.zoo.model import Model, with_link_loss
from noisygraph.zoo.nn.deepwalk import deepwalk
from noisygraph.zoo.nn.dot_attention import DotAttention
from noisygraph.zoo.nn.trusted_subgraph import TrustedSubgraph, trusted_edges
from noisygraph.zoo.prediction import Prediction, Validator
from noisygraph.zoo.settings import (
    AUTO,
    Auto,
    Count,
    Dropout,
    Epochs,
    LearningRate,
    Patience,
    PositiveCount,
    Preset,
    SearchSettings,
    Training,
    Weight,
    WeightDecay,
    Width,
)
from noisygraph.zoo.sparse import SparseMatrix
from noisygraph.zoo.trainer import Trainer

_WALK_WIDTH, _WALK_CONTEXT = 128, 10
_CITATIONS = {"k": 5, "dropout": 0.6, "alpha": 2.0}
_COMPUTERS = {"k": 30, "dropout": 0.2, "alpha": 0.5}

Cut = Annotated[float, Field(ge=0, le=0.9)]


@dataclass(frozen=True, kw_only=True)
class Output(Prediction):
    projections: tuple[Tensor, Tensor]
    """Each layer's h."""


def _preset(
    lr: float, cut_z: float, cut_x: float, rho: float, **others: float
) -> dict[str, object]:
    row = {"lr": lr, "cut_z": cut_z, "cut_x": cut_x, "rho": rho}
    return {"epochs": 3000, "patience": 400, **_CITATIONS, **row, **others}


class SGGSR(Model):
    """An attention network that learns which edges are real on a trusted subgraph, and then
    predicts on the whole graph.

    The subgraph drops the edges whose ends are least alike in features or in DeepWalk embeddings.
    Each epoch it gains, from the k-NN graph of each, the ρ·|E| pairs whose predictions are closest.
    The loss is CE + α·Σ_layers Σ_groups BCE(attention scores of edges against half as many random
    pairs), where a group holds the edges between two degree tertiles.

    Departures: the defaults are the authors' for clean Cora, which cut no edge, with a shorter
    patience; tune `cut_x` and `cut_z` on an attacked graph. Above a mean degree of 16, k, α and
    dropout are theirs for Computers. DeepWalk takes a fixed number of full-batch steps, where they
    pick node2vec's epoch by a probe. Each group counts once, where their program counts one twice,
    and the groups share one set of random pairs. A node that never had an edge keeps its label.
    Their decoupled decay shrinks a weight by under 0.1% in a whole run, so the default is none.
    """

    name = "sg-gsr"
    citation = "In et al., Self-Guided Robust Graph Structure Refinement, WWW 2024"
    addresses = ("edges", "features")
    cost = "O(E + N·k), after two O(N²) searches for similar nodes"
    differentiable_in_edges = True
    presets = {
        "cora": Preset(_preset(0.005, 0, 0, 0.5), 85.7),
        "cora-metattack": Preset(_preset(0.01, 0, 0.5, 0.9, alpha=5)),
        "citeseer-metattack": Preset(_preset(0.001, 0, 0.5, 0.3)),
        "computers-metattack": Preset(_preset(0.005, 0.5, 0, 0.7, **_COMPUTERS)),
    }
    search_space = {
        **Model.search_space,
        "alpha": (0.2, 0.5, 1.0, 2.0, 5.0),
        "cut_z": (0.0, 0.1, 0.3, 0.5),
        "cut_x": (0.0, 0.1, 0.3, 0.5),
        "rho": (0.1, 0.3, 0.5, 0.7, 0.9),
        "dropout": (0.2, 0.4, 0.6),
    }
    check_settings = {"epochs": 30, "lr": 0.02, "heads": 2, "walk_steps": 3, "warm_up": 2}

    class Settings(SearchSettings, Training):
        epochs: Epochs = 500
        patience: Patience = 100
        lr: LearningRate = 0.005
        weight_decay: WeightDecay = 0.0
        hidden: Width = 16
        """The width of each head in the first layer."""
        heads: PositiveCount = 8
        """The heads of each layer."""
        dropout: Auto[Dropout] = AUTO
        """The dropout rate of each layer's input and attention weights."""
        edge_dropout: Dropout = 0.5
        """The share of the edges that carry no message in a training pass."""
        alpha: Auto[Weight] = AUTO
        """α, the weight of the edge loss."""
        cut_z: Cut = 0.0
        """The share of the edges that is dropped for unlike embeddings."""
        cut_x: Cut = 0.0
        """The share of the edges that is dropped for unlike features."""
        rho: Weight = 0.5
        """ρ, the pairs added from each k-NN graph, as a share of the trusted edges."""
        k: Auto[Count] = AUTO
        """The neighbours of each node in the two k-NN graphs."""
        warm_up: Count = 10
        """The epochs before any pair is added."""
        walk_steps: PositiveCount = 50
        """The steps of DeepWalk."""

    settings: Settings

    def auto_settings(self) -> Mapping[str, object]:
        return _COMPUTERS if self.graph.has_high_degree else _CITATIONS

    def build(self) -> None:
        graph, settings = self.graph, self.settings
        width, heads, rate = settings.hidden, settings.heads, settings.dropout
        self.first = DotAttention(graph.num_features, width, heads, rate, join=True)
        self.second = DotAttention(heads * width, graph.num_classes, heads, rate, join=False)

    def encode(self) -> SparseMatrix:
        return self.graph.looped_adjacency

    def forward(self, looped: SparseMatrix) -> Output:
        hidden, first = self.first(self.graph.x, looped)
        logits, second = self.second(hidden := elu(hidden), looped)
        return Output(logits, hidden, projections=(first, second))

    def extract_subgraph(self) -> TrustedSubgraph:
        graph, settings = self.graph, self.settings
        z = deepwalk(graph, _WALK_WIDTH, _WALK_CONTEXT, settings.walk_steps)
        trusted = trusted_edges(graph, z, settings.cut_z, settings.cut_x)
        return TrustedSubgraph(graph, trusted, z, settings.k, self.neighbor_search(settings))

    def subgraph_loss(self, output: Output, subgraph: TrustedSubgraph) -> Tensor:
        inside, edges = self.labelled[subgraph.members[self.labelled]], subgraph.edges()
        loss = cross_entropy(output.logits.index_select(0, inside), self.labels[inside])
        if len(edges) == 0:
            return loss
        # An edge counts in both directions, so edges make up two thirds of each group's mean.
        shares, negatives = subgraph.group_shares(edges), subgraph.random_pairs(len(edges))
        for layer, h in zip((self.first, self.second), output.projections, strict=True):
            on_edges = softplus(-layer.edge_logits(h, edges)) @ shares
            elsewhere = softplus(layer.edge_logits(h, negatives)).mean() * shares.sum()
            loss = loss + self.settings.alpha * (2 * on_edges + elsewhere) / 3
        return loss

    def learn(self, validate: Validator | None) -> None:
        settings, subgraph = self.settings, self.extract_subgraph()
        trainer, optimizers = Trainer(self, validate), self.optimizers()
        for epoch in trainer:
            output = self(subgraph.messages(settings.edge_dropout))
            loss = with_link_loss(self, output, self.subgraph_loss(output, subgraph))
            trainer.step(loss, *optimizers)
            prediction = self.predict()
            trainer.check(partial(Prediction, prediction.logits, prediction.embedding))
            if epoch + 1 >= settings.warm_up:
                subgraph.augment(prediction.logits, settings.rho)
