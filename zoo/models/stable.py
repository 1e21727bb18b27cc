from collections.abc import Callable
from functools import cached_property
from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Ints, as_rows
from noisygraph.snapshots.support.settings import Share
from noisygraph.zoo.features import Features
from noisygraph.zoo.functional import unit_rows
from noisygraph.zoo.links import binary_loss
from noisygraph.zoo.model import Model, train
from noisygraph.zoo.neighbors.search import NeighborSearch
from noisygraph.zoo.nn.candidates import both_ways, link_pattern, similar_pairs
from noisygraph.zoo.nn.edge_predictor import learned_edges
from noisygraph.zoo.nn.layers import Linear
from noisygraph.zoo.nn.pruning import jaccard
from noisygraph.zoo.nn.pygcn import pygcn
from noisygraph.zoo.observed import Observed, numpy_generator
from noisygraph.zoo.optimizer import Adam
from noisygraph.zoo.prediction import EdgeScores, Prediction, Score, Validator
from noisygraph.zoo.settings import (
    Count,
    Dropout,
    Epochs,
    LearningRate,
    Patience,
    Preset,
    SearchSettings,
    Selection,
    Training,
    Weight,
    Width,
)
from noisygraph.zoo.sparse import SparseMatrix
from noisygraph.zoo.trainer import Trainer


def propagation(graph: Observed, links: Ints, loop: float, power: float = -0.5) -> SparseMatrix:
    """B_ij (d_i d_j)^power for B = links + loop·I. Other powers than −½ get rows that sum to 1."""
    loops = np.arange(graph.num_nodes).repeat(2).reshape(-1, 2)
    pattern = link_pattern(graph, np.concatenate([links, loops]))
    weights = torch.where(pattern.rows == pattern.columns, float(loop), 1.0)
    degrees = pattern.row_sums(weights)
    scale = torch.where(degrees > 0, degrees**power, 0)
    weights = weights * pattern.at_columns(scale)
    if power != -0.5:
        scale = 1 / pattern.row_sums(weights)
    return SparseMatrix(pattern, weights * pattern.at_rows(scale))


def refine(graph: Observed, h: Tensor, t2: float, k: int, search: NeighborSearch) -> Ints:
    """(M, 2) The edges with cos(h_i, h_j) > t₂, and those into each node from its `k` nearest."""
    unit = unit_rows(h)
    kept = both_ways(graph.edges[(graph.edge_pattern.sddmm(unit, unit) > t2).cpu().numpy()])
    reliable = np.flatnonzero(np.bincount(kept[:, 0]) > 1)
    nodes = np.arange(graph.num_nodes)
    similar = similar_pairs(graph, as_rows(h.cpu().numpy()), nodes, reliable, k, search)
    return np.concatenate([kept, similar[:, ::-1]])


class Contrast(nn.Module):
    """One graph convolution, trained to tell real nodes from shuffled ones by two summaries."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.linear = Linear(inputs, width, glorot=True)
        self.slope = nn.Parameter(torch.tensor(0.25))
        bound = (6 / (width * width + width)) ** 0.5
        self.form = nn.Parameter(torch.empty(width, width).uniform_(-bound, bound))
        self.offset = nn.Parameter(torch.zeros(()))

    def embed(
        self,
        projected: Tensor,
        adjacency: SparseMatrix,
        pool: Callable[[Tensor], Tensor] = lambda rows: rows,
    ) -> Tensor:
        """pool(PReLU(ÂXW + b)). `pool` is linear, so the slope can act on its small result."""
        inputs = self.linear.add_bias(adjacency @ projected)
        return pool(inputs.relu()).lerp(pool(inputs), self.slope)

    def loss(self, x: Features, base: SparseMatrix, views: list[SparseMatrix]) -> Tensor:
        projected = self.linear(x, bias=False)
        order = torch.randperm(len(projected), device=projected.device)
        first, second = (self.embed(projected, view, lambda h: h.mean(0)) for view in views)
        direction = self.form @ (first.sigmoid() + second.sigmoid())
        real, fake = (
            self.embed(rows, base, lambda h: h @ direction) + 2 * self.offset
            for rows in (projected, projected.index_select(0, order))
        )
        return binary_loss(real, fake)


def _attack_preset(alpha: float, k: int, t1: float, t2: float) -> Preset:
    return Preset({"alpha": alpha, "k": k, "t1": t1, "t2": t2})


class STABLE(Model):
    """A GCN on contrastive embeddings H, over a graph that is refined by their similarity.

    H is learned without labels on the edges whose Jaccard similarity reaches t₁, against two views
    that each restore a fifth of the others. The refined graph B keeps the observed edges with
    cos(h_i, h_j) > t₂, and adds edges into each node from its k most similar nodes, itself
    included. The GCN takes H as its input and weighs edges by (d_i d_j)^α.

    Departures: as in the authors' program, β weighs the self-loops of the contrastive stage only,
    and the two views' logits are added before the loss; the paper may use β in the classifier and
    one loss for each view, but it was not available to check. Every seed learns its own H, where
    the program's ten runs share one, and the validation loss is taken without dropout.
    """

    version = 2
    citation = "Li et al., Reliable Representations Make A Stronger Defender, KDD 2022"
    addresses = ("edges",)
    cost = "O(E + N·k), and one O(N²) search for similar nodes"
    graph_state = ("refined",)
    presets = {
        "cora": _attack_preset(-0.5, 1, 0, 0.1),
        "cora-metattack5": _attack_preset(-0.3, 5, 0.03, 0.1),
        "cora-metattack10": _attack_preset(0.3, 7, 0.03, 0.1),
        "cora-metattack15": _attack_preset(0.6, 7, 0.03, 0.2),
        "cora-metattack20": _attack_preset(0.6, 7, 0.03, 0.25),
        "citeseer": _attack_preset(-0.5, 3, 0, 0.1),
        "citeseer-metattack5": _attack_preset(-0.3, 3, 0.02, 0.1),
        "citeseer-metattack10": _attack_preset(-0.1, 5, 0.02, 0.1),
        "citeseer-metattack15": _attack_preset(-0.1, 5, 0.04, 0.1),
        "citeseer-metattack20": _attack_preset(0.1, 5, 0.03, 0.1),
    }
    search_space = {
        **Model.search_space,
        "t1": (0, 0.01, 0.02, 0.03, 0.04),
        "t2": (0.1, 0.2, 0.3),
        "k": (1, 3, 5, 7, 11, 13),
        "alpha": (-0.5, -0.3, -0.1, 0.1, 0.3, 0.6),
    }
    check_settings = {"epochs": 50, "contrast_epochs": 10, "contrast_hidden": 32}

    class Settings(SearchSettings, Training):
        select: Selection = "either"
        hidden: Width = 16
        dropout: Dropout = 0.5
        t1: Share = 0.03
        """The Jaccard similarity below which an edge is left out of the contrastive stage."""
        t2: Annotated[float, Field(ge=-1, le=1)] = 0.1
        """The cosine of embeddings up to which an edge is dropped from the refined graph."""
        k: Count = 3
        """The most similar nodes that each node aggregates from, itself among them."""
        alpha: Annotated[float, Field(ge=-2, le=2)] = 0.3
        """The power of the degrees in the edge weights; -0.5 is the GCN's."""
        beta: Weight = 2.0
        """The weight of self-loops in the contrastive stage."""
        restored: Share = 0.2
        """The share of the left-out edges that each view restores."""
        contrast_hidden: Width = 512
        """The width of the embeddings."""
        contrast_epochs: Epochs = 10_000
        """The most epochs of the contrastive stage."""
        contrast_patience: Patience = 20
        """End the contrastive stage after this many epochs without a lower loss; 0 never does."""
        contrast_lr: LearningRate = 1e-3
        """The learning rate of the contrastive stage."""

    settings: Settings
    refined: Tensor
    """(M, 2) The refined graph's (source, target) pairs."""

    def build(self) -> None:
        graph, settings = self.graph, self.settings
        similar = (jaccard(graph) >= settings.t1).cpu().numpy()
        self.trusted, self.doubted = graph.edges[similar], graph.edges[~similar]
        self.base = propagation(graph, both_ways(self.trusted), settings.beta)
        self.contrast = Contrast(graph.num_features, settings.contrast_hidden)
        self.network = pygcn(
            settings.contrast_hidden, settings.hidden, graph.num_classes, settings.dropout
        )
        self.refined = nn.Buffer(torch.zeros(0, 2, dtype=torch.int64))

    def view(self) -> SparseMatrix:
        count = int(self.settings.restored * len(self.doubted))
        restored = numpy_generator().choice(self.doubted, count, replace=False)
        links = both_ways(pairs.union(self.trusted, restored))
        return propagation(self.graph, links, self.settings.beta + 1)

    def pretrain(self) -> None:
        settings, views = self.settings, [self.view(), self.view()]
        schedule = Training(
            epochs=settings.contrast_epochs, patience=settings.contrast_patience, select="loss"
        )
        trainer = Trainer(self, None, schedule, "contrast")
        adam = Adam(self.contrast.parameters(), settings.contrast_lr)
        for _ in trainer:
            loss = self.contrast.loss(self.graph.x, self.base, views)
            trainer.report(Score(-loss.item(), loss.item()))
            trainer.step(loss, adam)

    def learn(self, validate: Validator | None) -> None:
        settings = self.settings
        self.pretrain()
        self.adapt()
        train(self, validate, [Adam(self.network.parameters(), settings.lr, settings.weight_decay)])

    def adapt(self) -> None:
        graph, settings = self.graph, self.settings
        links = refine(graph, self.h, settings.t2, settings.k, self.neighbor_search(settings))
        self.refined = torch.as_tensor(links, device=graph.device)

    @cached_property
    def h(self) -> Tensor:
        """The embeddings, frozen on first use."""
        with torch.no_grad():
            return self.contrast.embed(self.contrast.linear(self.graph.x, bias=False), self.base)

    @cached_property
    def adjacency(self) -> SparseMatrix:
        return propagation(self.graph, self.refined.cpu().numpy(), 1, self.settings.alpha)

    def encode(self) -> Tensor:
        return self.network.hidden(self.h, self.adjacency)

    def forward(self, hidden: Tensor) -> Prediction:
        return self.network.output(hidden, self.adjacency)

    def edge_scores(self) -> EdgeScores:
        return learned_edges(self.graph, self.adjacency)
