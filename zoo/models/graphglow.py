from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from noisygraph.snapshots.support.settings import Share
from noisygraph.zoo.functional import dropout
from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.layers import Linear
from noisygraph.zoo.nn.pivots import PivotGraph, penalty, sampled_penalty
from noisygraph.zoo.nn.similarity import CosineLearner
from noisygraph.zoo.optimizer import Adam, Optimizer
from noisygraph.zoo.prediction import Prediction
from noisygraph.zoo.settings import (
    Dropout,
    Normalise,
    Patience,
    PositiveCount,
    Preset,
    Training,
    Weight,
    Width,
)

_AUTHORS = {
    "epochs": 10_000,
    "patience": 100,
    "select": "loss",
    "normalise": True,
    "hidden": 96,
    "passes": 10,
}


@dataclass(frozen=True, kw_only=True)
class Output(Prediction):
    passes: list[tuple[Tensor, PivotGraph]]
    """Each pass's logits and graph."""
    pivot_embeddings: Tensor


class GraphGLOW(Model):
    """A GCN on a blend of the observed graph and a learned one, in which messages go through a
    few pivot nodes. The learned graph is refined over several passes.

    Γ_ip = [mean_h cos(w_h ⊙ z_i, w_h ⊙ z_p)]₊, and M(Γ) = rownorm(Γ)·colnorm(Γ)ᵀ. Both layers
    propagate by λÂ + (1 − λ)M. Pass 0 takes z = ÂXW₁, and gives M₀. A later pass takes the last
    hidden layer as z, and M = ηM(Γ) + (1 − η)M₀. The loss is pass 0's plus the mean of the others'.

    Departures: the learner is trained on this graph, together with the classifier; the authors
    train it on other graphs, and then freeze it. The default is smaller than their settings, which
    the presets have, and takes raw features. Predictions use fixed pivots, so they do not vary.
    Convergence is judged on the pivots' rows of Γ. Dropout acts on the hidden layer only, where
    their program also drops features and entries of Γ, and never clears the learner's gradients.
    """

    citation = (
        "Zhao et al., GraphGLOW: Universal and Generalizable Structure Learning for Graph Neural "
        "Networks, KDD 2023"
    )
    addresses = ("edges",)
    cost = "O(passes·(E + N) + N·P), for P pivots"
    differentiable_in_edges = True
    presets = {
        "cora": Preset(
            _AUTHORS | {"pivots": 1400, "dropout": 0.3, "lr": 0.005, "weight_decay": 1e-3}
        ),
        "citeseer": Preset(
            _AUTHORS
            | {"pivots": 1000, "lambda_": 0.3, "eta": 0.25, "dropout": 0.6, "sparsity": 0.1}
        ),
    }
    search_space = {
        **Model.search_space,
        "lambda_": (0.1, 0.3, 0.5, 0.8),
        "eta": (0.1, 0.25, 0.5, 0.9),
        "pivots": (100, 256, 1000),
        "dropout": (0.3, 0.5, 0.7),
    }
    check_settings = {"epochs": 30, "hidden": 16, "pivots": 30}

    class Settings(Training):
        patience: Patience = 50
        hidden: Width = 64
        dropout: Dropout = 0.5
        pivots: Annotated[int, Field(ge=1, le=10_000)] = 256
        """P, the pivot nodes, which are drawn afresh for each update."""
        heads: PositiveCount = 4
        """The weighted cosines that a similarity averages."""
        lambda_: Share = 0.8
        """λ, the share of the observed graph."""
        eta: Share = 0.1
        """η, the share of a later pass's learned graph, against the first one's."""
        passes: Annotated[int, Field(ge=0, le=100)] = 2
        """The most passes after the first."""
        tolerance: Weight = 5e-5
        """The passes end once Γ's squared change is below this share of its squared norm."""
        smoothness: Weight = 0.0
        """The weight of the penalty on links between unlike pivots."""
        sparsity: Weight = 0.0
        """The weight of the penalty on the squared links between pivots."""
        normalise: Normalise = False

    settings: Settings

    def build(self) -> None:
        graph, settings = self.graph, self.settings
        self.first = Linear(graph.num_features, settings.hidden, bias=False, glorot=True)
        self.second = Linear(settings.hidden, graph.num_classes, bias=False, glorot=True)
        self.learner = CosineLearner(settings.hidden, settings.heads)
        size, count = graph.num_nodes, min(settings.pivots, graph.num_nodes)
        spread = graph.ranks.argsort()[[place * size // count for place in range(count)]]
        self.fixed_pivots = torch.as_tensor(spread, device=graph.device)

    def optimizers(self) -> Sequence[Optimizer]:
        # Cosines ignore the scale of the w_h, so nothing would keep a decay from erasing them.
        lr, layers = self.settings.lr, [self.first.weight, self.second.weight]
        return [Adam(layers, lr, self.settings.weight_decay), Adam(self.learner.parameters(), lr)]

    def encode(self) -> tuple[Tensor, Tensor]:
        """XW₁ and ÂXW₁."""
        messages = self.first(self.graph.x_normalised if self.settings.normalise else self.graph.x)
        return messages, self.graph.gcn_adjacency @ messages

    def forward(self, encoded: tuple[Tensor, Tensor]) -> Output:
        settings, (messages, z), pivots = self.settings, encoded, self.fixed_pivots
        if self.training:
            pivots = torch.randperm(len(z), device=z.device)[: len(pivots)]
        latest = initial = PivotGraph(self.learner.dense_views(z), pivots, signed=True)
        by_initial = initial @ messages

        def blend(observed: Tensor, values: Tensor, by_initial: Tensor) -> Tensor:
            if latest is not initial:
                by_initial = by_initial.lerp(latest @ values, settings.eta)
            return by_initial.lerp(observed, settings.lambda_)

        passes: list[tuple[Tensor, PivotGraph]] = []
        while True:
            hidden = blend(z, messages, by_initial).relu()
            dropped = dropout(hidden, settings.dropout, self.training)
            scores = self.second(dropped)
            logits = blend(self.graph.gcn_adjacency @ scores, scores, initial @ scores)
            settled = bool(passes) and latest.change_from(passes[-1][1]) < settings.tolerance
            passes.append((logits, latest))
            if settled or len(passes) > settings.passes:
                return Output(logits, hidden, passes=passes, pivot_embeddings=z[pivots])
            latest = PivotGraph(self.learner.dense_views(dropped), pivots, signed=False)

    def loss(self, output: Output, epoch: int) -> Tensor:
        weights = self.settings.smoothness, self.settings.sparsity
        losses = [self.supervised_loss(logits) for logits, _ in output.passes]
        for number, (_, learned) in enumerate(output.passes if any(weights) else ()):
            terms = learned.between_pivots(), output.pivot_embeddings, *weights
            losses[number] = (
                losses[number] + penalty(*terms) + (sampled_penalty(*terms) if number else 0)
            )
        return losses[0] + sum(losses[1:]) / max(len(losses) - 1, 1)
