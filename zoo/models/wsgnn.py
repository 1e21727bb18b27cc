from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import softplus

from noisygraph.snapshots.support.settings import Share
from noisygraph.zoo.devices import require_memory
from noisygraph.zoo.functional import log_softmax, mean, unit_rows
from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.blocks import sum_over_blocks, transposed_rows
from noisygraph.zoo.nn.layers import TwoLayerMLP
from noisygraph.zoo.nn.propagation import personalised_pagerank, propagate_prediction
from noisygraph.zoo.nn.similarity import CosineLearner, graph_rows
from noisygraph.zoo.prediction import EdgeScores, Prediction
from noisygraph.zoo.settings import (
    AUTO,
    AutoNormalise,
    Count,
    Dropout,
    Epochs,
    PositiveCount,
    Preset,
    Training,
    Width,
    authors_program,
)
from noisygraph.zoo.sparse import Matrix, Operator, Pattern

_AUTHORS = {"normalise": True}
_POSTERIOR_WEIGHT = 10
_NEGATIVES = 5
"""Non-edges for each edge, and so the weight of an edge."""


@dataclass(frozen=True, kw_only=True)
class Posterior(Prediction):
    views: Tensor
    """The views of [Z₁ ‖ Z₂], whose dot products are the second learner's similarities."""


@dataclass(frozen=True)
class Blend:
    """share·observed + (1 − share)·learned."""

    observed: Operator
    learned: Operator
    share: float

    def __matmul__(self, dense: Tensor) -> Tensor:
        return (self.learned @ dense).lerp(self.observed @ dense, self.share)


def bernoulli_divergence(q: Tensor, p: Tensor) -> Tensor:
    """The sum of KL(sigmoid(q) ‖ sigmoid(p)) over all entries."""
    linked = q.sigmoid()
    return ((linked - 1) * (q - p) + (linked / p.sigmoid()).log()).sum()


class WSGNN(Model):
    """Variational inference of the missing labels and the missing edges together.

    G(V) is a learned graph of weighted cosines, and APPNP(B) propagates an MLP's output over B.
    The posterior has B₁ = sÂ + (1 − s)G(X), Z₁ = APPNP(B₁), Z₂ = APPNP(Â) and
    B₂ = sÂ + (1 − s)G([Z₁ ‖ Z₂]); q_y = softmax((Z₁ + Z₂)/2), which predicts, and
    q_a = sigmoid((B₁ + B₂)/2). The prior p is built alike without Â, with a second MLP for Z₂.
    The node part of the loss is CE_L(p_y) + 10·CE_L(q_y) + mean_U KL(q_y ‖ p_y)/C. The edge part is
    W(p_a) + 10·W(q_a) + ½·mean KL(q_a ‖ p_a), where W is the balanced cross-entropy of the edges
    and five times as many non-edges, and the mean is over all other pairs.

    Departures: non-edges are drawn without knowing the held-out links, which the authors' program
    avoids and so leaks, and each counts in both directions. It is shown all observed edges, where
    their runs hide half or more. Links are scored by the second learner's similarity together with
    the propagated hidden layer, since few classes leave the first too narrow. Whether the PRINGLE
    paper ran the edge part is not confirmed.
    Feature rows with over 100 non-zeros on average underfit when normalised, so they are left as
    they are; the presets always normalise.
    """

    version = 2
    citation = "Lao et al., Variational Inference for GNNs in Low-Data Regime, KDD 2022"
    addresses = ("edges", "scarce labels")
    cost = "O(N²) time and O(N) memory; O(E) with edge_part=false; dense if features are negative"
    differentiable_in_edges = True
    presets = {
        "authors": authors_program(_AUTHORS),
        "cora": Preset(_AUTHORS),
        "citeseer": Preset(_AUTHORS | {"hops": 6, "epochs": 200}),
        "node-only": Preset(_AUTHORS | {"edge_part": False}),
    }
    search_space = {
        **Model.search_space,
        "hops": (2, 4, 6),
        "skip": (0.5, 0.7, 0.9),
        "normalise": (False, True),
    }
    check_settings = {"epochs": 15, "lr": 0.05, "heads": 2, "hops": 2, "normalise": False}

    class Settings(Training):
        epochs: Epochs = 100
        hidden: Width = 64
        dropout: Dropout = 0.5
        heads: PositiveCount = 8
        """The weighted cosines that a learned graph averages."""
        hops: Count = 4
        """The steps of APPNP."""
        alpha: Share = 0.1
        """APPNP's chance of teleporting."""
        skip: Share = 0.5
        """s, the observed graph's share of the posterior's graphs."""
        edge_part: bool = True
        """Include the edge part of the loss, which visits all pairs of nodes."""
        normalise: AutoNormalise = AUTO

    settings: Settings

    def auto_settings(self) -> Mapping[str, object]:
        return {"normalise": not self.graph.has_dense_rows}

    def build(self) -> None:
        graph, settings = self.graph, self.settings
        self.x = graph.x_normalised if settings.normalise else graph.x
        self.check_memory()
        features, classes, rate = graph.num_features, graph.num_classes, settings.dropout
        mlp = partial(TwoLayerMLP, features, settings.hidden, classes, rate)
        self.q_network, self.p_network, self.p_local = mlp(rate), mlp(rate), mlp(0)
        self.q_by_features = CosineLearner(features, settings.heads)
        self.p_by_features = CosineLearner(features, settings.heads)
        self.q_by_outputs = CosineLearner(2 * classes, settings.heads)
        self.p_by_outputs = CosineLearner(2 * classes, settings.heads)
        self.unlabelled = (self.labels < 0).nonzero().squeeze(1)

    def check_memory(self) -> None:
        graph, size = self.graph, self.graph.num_nodes
        x = graph.x_raw
        entries = x.numel() if isinstance(x, Tensor) else 2 * len(x.values)
        view_bytes = 40 * self.settings.heads * entries
        if graph.is_signed:
            job = f"WSGNN on {size:,} nodes with negative features"
            fix = "Shift the features so that none is negative, and set edge_part=false."
            require_memory(32 * size**2 + 2 * view_bytes, graph.device, job, fix)
        elif self.settings.edge_part:
            job = f"WSGNN's edge part on {size:,} nodes"
            require_memory(view_bytes + 12_000 * size, graph.device, job, "Set edge_part=false.")

    def propagate(self, adjacency: Operator, start: Tensor) -> Tensor:
        return personalised_pagerank(adjacency, start, self.settings.hops, self.settings.alpha)

    def encode(self) -> Operator:
        learned = self.q_by_features.graph(self.graph.x_raw, self.graph.is_signed)
        return Blend(self.graph.gcn_adjacency, learned, self.settings.skip)

    def forward(self, blend: Operator) -> Posterior:
        first = self.propagate(blend, self.q_network(self.x).logits)
        over_edges = partial(self.propagate, self.graph.gcn_adjacency)
        second = propagate_prediction(self.graph, self.q_network(self.x), over_edges)
        embedding = views = self.q_by_outputs.dense_views(torch.cat([first, second.logits], 1))
        if self.graph.task == "links" and second.embedding is not None:
            embedding = torch.cat([views, unit_rows(second.embedding)], 1)
        return Posterior((first + second.logits) / 2, embedding, views=views)

    def loss(self, prediction: Posterior, epoch: int) -> Tensor:
        learned = self.p_by_features.graph(self.graph.x_raw, self.graph.is_signed)
        first = self.propagate(learned, self.p_network(self.x).logits)
        second = self.p_local(self.x).logits
        loss = self.node_loss(prediction.logits, (first + second) / 2)
        if not self.settings.edge_part:
            return loss
        views = (
            self.q_by_features.views(self.graph.x_raw),
            prediction.views,
            self.p_by_features.views(self.graph.x_raw),
            self.p_by_outputs.dense_views(torch.cat([first, second], 1)),
        )
        non_edges = self.graph.sample_non_edges(_NEGATIVES * len(self.graph.edges))
        return loss + self.edge_loss(views, non_edges)

    def node_loss(self, q_logits: Tensor, p_logits: Tensor) -> Tensor:
        log_q, log_p = log_softmax(q_logits), log_softmax(p_logits)
        divergences = (log_q.exp() * (log_q - log_p)).mean(1).index_select(0, self.unlabelled)
        supervised = _POSTERIOR_WEIGHT * self.supervised_loss(q_logits)
        return self.supervised_loss(p_logits) + supervised + mean(divergences)

    def edge_loss(self, views: Sequence[Matrix], non_edges: Pattern) -> Tensor:
        """The edge part, given the views of q's two learners and then p's."""
        graph, skip = self.graph, self.settings.skip
        unlinked = torch.stack([non_edges.rows, non_edges.columns])
        rows, columns = torch.cat([graph.edge_index, unlinked, unlinked.flip(0)], 1)
        is_edge = torch.arange(len(rows), device=graph.device) < graph.edge_index.shape[1]
        signs, weights = torch.where(is_edge, -1.0, 1.0), torch.where(is_edge, _NEGATIVES, 1.0)
        weights /= weights.sum()
        other_pairs = graph.num_nodes**2 - len(rows)

        def block_loss(views: Sequence[Matrix], block: slice) -> Tensor:
            q_first, q_second, p_first, p_second = (graph_rows(each, block) for each in views)
            observed = skip * transposed_rows(graph.gcn_adjacency, block)
            q = observed.add(q_first + q_second, alpha=(1 - skip) / 2)
            p = p_first.lerp(p_second, 0.5)
            here = ((rows >= block.start) & (rows < block.stop)).nonzero().squeeze(1)
            positions = columns[here] * q.shape[1] + rows[here] - block.start
            q_known, p_known = q.take(positions), p.take(positions)
            sign = signs[here]
            known = softplus(sign * p_known) + _POSTERIOR_WEIGHT * softplus(sign * q_known)
            unknown = bernoulli_divergence(q, p) - bernoulli_divergence(q_known, p_known)
            return weights[here].dot(known) + unknown / (2 * other_pairs)

        return sum_over_blocks(block_loss, views)

    def edge_scores(self) -> EdgeScores:
        views, edges = self.forward(self.encode()).views, self.graph.edge_pattern
        return EdgeScores(
            edges.rows, edges.columns, {"similarity": edges.sddmm(views, views).relu()}
        )
