from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import one_hot

from noisygraph.snapshots.support.settings import Share
from noisygraph.zoo.functional import log_softmax, mean, softmax, unit_rows
from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.candidates import link_pattern, pairs_across, similar_pairs, unlinked
from noisygraph.zoo.nn.diffusion import diffuse
from noisygraph.zoo.nn.edge_predictor import (
    GraphEdgePredictor,
    Negatives,
    Threshold,
    learned_edges,
    predicted_edges,
)
from noisygraph.zoo.nn.influence import (
    RESTART,
    chance_of_low,
    contradiction,
    contradiction_among_similar,
)
from noisygraph.zoo.nn.layers import TwoLayerGCN
from noisygraph.zoo.prediction import EdgeScores, Prediction
from noisygraph.zoo.settings import (
    AUTO,
    Auto,
    Count,
    Dropout,
    LearningRate,
    Patience,
    PositiveCount,
    Preset,
    SearchSettings,
    Training,
    Weight,
    Width,
)
from noisygraph.zoo.sparse import Normalised

Encoded = tuple[Tensor, Normalised, Tensor]
_AUTHORS = {"lr": 1e-3, "patience": 0, "k": 50, "temperature": 0.2}
_AT_HIGH_DEGREE = {"lr": 0.01, "patience": 30, "k": 10, "temperature": 1.0}


@dataclass(frozen=True, kw_only=True)
class Output(Prediction):
    embedding: Tensor
    hidden: Tensor


class ICGNN(Model):
    """A GCN that doubts the labels which other classes reach most strongly by PageRank, and
    replaces them by their neighbourhood's predictions. It adds predicted edges as RTGNN does.

    A training node's score s is λ·(that reach on the 5-NN graph of hidden vectors) + (1 − λ)·(that
    on the observed graph). β is the posterior of the lower of two Gaussians fitted to s in each
    class, and r the share with β > ½. With Q = rownorm((ΠP)^(1/T)) for the predictions P, the loss
    is (1 − r)·CE(βy + (1 − β)Q) + r·CE(y) on training nodes, CE(Q) on the others, and α·L_rec.

    Departures: four faults of the authors' program are fixed. λ stops rising after the warm-up, the
    contradiction score applies the PageRank matrix Π once and not twice, both of its parts are
    scaled to [0, 1], and Q sums to 1 at T = 1. The hidden vectors are the classifier's own, and
    come from no further pass. Their validation labels are clean, and here they are as observed.
    Above a mean degree of 16 the defaults are T = 1, as theirs on Photo, k = 10, a learning rate of
    0.01 and a patience of 30. The preset `photo` takes raw features, where they normalise them.
    """

    citation = (
        "Ju et al., Identifying and Correcting Label Noise for Robust GNNs via Influence "
        "Contradiction, ICML 2026"
    )
    addresses = ("labels", "scarce labels")
    cost = "O(E + N·k + |L|²) time and O(E + N·k) memory, after one O(N²) search for similar nodes"
    reconstructs_edges = True
    differentiable_in_edges = True
    presets = {
        "cora": Preset(_AUTHORS | {"temperature": 0.01, "lambda_": 0.9, "warm_up": 30}, 80.9),
        "citeseer": Preset(_AUTHORS | {"temperature": 0.1, "confidence": 0.8}, 71.5),
        "photo": Preset(_AUTHORS | {"temperature": 1.0, "k": 100, "scale_trust": True}, 87.3),
    }
    search_space = {
        **Model.search_space,
        "k": (10, 25, 50, 100),
        "temperature": (0.01, 0.1, 0.2, 0.5, 1.0),
        "lambda_": (0.5, 0.8, 0.9),
        "confidence": (0.0, 0.8),
    }
    check_settings = {"epochs": 30, "lr": 0.01, "hidden": 16, "k": 5, "negatives": 10}

    class Settings(SearchSettings, Training):
        patience: Auto[Patience] = AUTO
        lr: Auto[LearningRate] = AUTO
        hidden: Width = 128
        dropout: Dropout = 0.5
        k: Auto[Count] = AUTO
        """The candidate edges at each node, between similar labelled and unlabelled nodes."""
        tau: Threshold = 0.05
        temperature: Auto[Annotated[float, Field(ge=1e-3)]] = AUTO
        """T. The lower it is, the sharper are the targets Q."""
        lambda_: Share = 0.8
        """λ, the share of the hidden vectors in the score. It starts at ½."""
        warm_up: PositiveCount = 15
        """The epochs that λ takes to reach its value."""
        scale_trust: bool = False
        """Multiply β by r."""
        confidence: Share = 0.0
        """If positive, only unlabelled nodes this sure get a target: half Q, half their class."""
        alpha: Weight = 0.03
        """The weight of the edge loss."""
        negatives: Negatives = 50
        edge_hidden: Width = 64
        """The width of the edge network."""

    settings: Settings

    def auto_settings(self) -> Mapping[str, object]:
        return _AT_HIGH_DEGREE if self.graph.has_high_degree else _AUTHORS

    def build(self) -> None:
        graph, settings, search = self.graph, self.settings, self.neighbor_search(self.settings)
        self.predictor = GraphEdgePredictor(graph, settings.edge_hidden, settings.negatives)
        self.classifier = TwoLayerGCN(
            graph.num_features, settings.hidden, graph.num_classes, settings.dropout
        )
        self.unlabelled = (self.labels < 0).nonzero().squeeze(1)
        known = self.labels.cpu().numpy() >= 0
        if settings.k > len(self.labelled):
            nodes, others = np.arange(graph.num_nodes), np.flatnonzero(~known)
            links = similar_pairs(graph, graph.features, nodes, others, settings.k, search)
        else:
            links = pairs_across(graph, known, settings.k, search)
        self.candidates = link_pattern(graph, unlinked(graph, links))

    def encode(self) -> Encoded:
        z = unit_rows(self.predictor(self.graph))
        added = predicted_edges(self.candidates, z, self.settings.tau)
        adjacency = Normalised(self.graph.adjacency, added)
        return self.classifier.hidden(self.graph.x, adjacency), adjacency, z

    def forward(self, encoded: Encoded) -> Output:
        hidden, adjacency, z = encoded
        return Output(self.classifier.output(hidden, adjacency).logits, embedding=z, hidden=hidden)

    @cached_property
    def given(self) -> Tensor:
        """(L, C) The training labels, one-hot."""
        return one_hot(self.targets, self.graph.num_classes).float()

    @cached_property
    def structural_contradiction(self) -> Tensor:
        def spread(rows: Tensor) -> Tensor:
            start = rows.new_zeros(self.graph.num_nodes, rows.shape[1])
            start[self.labelled] = rows
            return diffuse(self.graph.gcn_adjacency, start, RESTART)[self.labelled]

        return contradiction(spread, self.given)

    @torch.no_grad()
    def trust(self, hidden: Tensor, epoch: int) -> Tensor:
        """(L,) β."""
        share = 0.5 + (self.settings.lambda_ - 0.5) * min(epoch / self.settings.warm_up, 1)
        similar = contradiction_among_similar(hidden[self.labelled], self.given)
        return chance_of_low(self.structural_contradiction.lerp(similar, share), self.given)

    def loss(self, output: Output, epoch: int) -> Tensor:
        settings, logits = self.settings, output.logits
        edge_loss = settings.alpha * self.predictor.loss(self.graph, output.embedding)
        if len(self.labelled) == 0:
            return edge_loss
        p = softmax(logits.detach()).contiguous()
        smoothed = diffuse(self.graph.gcn_adjacency, p, RESTART)
        q = softmax(smoothed.clamp_min(1e-30).log() / settings.temperature)
        trust = self.trust(output.hidden, epoch)[:, None]
        trusted_share = (trust > 0.5).float().mean()
        corrected = q[self.labelled].lerp(
            self.given, trust * trusted_share if settings.scale_trust else trust
        )
        others = self.unlabelled
        if settings.confidence:
            others = others[p.amax(1)[others] > settings.confidence]
            q = (q + one_hot(p.argmax(1), p.shape[1])) / 2
        targets = q.index_copy(0, self.labelled, corrected.lerp(self.given, trusted_share))
        losses = -(targets * log_softmax(logits)).sum(1)
        return mean(losses[self.labelled]) + mean(losses[others]) + edge_loss

    def node_scores(self) -> dict[str, Tensor]:
        scores = torch.full((self.graph.num_nodes,), torch.nan, device=self.graph.device)
        if len(self.labelled):
            scores[self.labelled] = self.trust(self.encode()[0], self.settings.warm_up)
        return {"label_trust": scores}

    def edge_scores(self) -> EdgeScores:
        return learned_edges(self.graph, *self.encode()[1].edge_sets)
