from typing import NamedTuple

import torch
from torch import Tensor

from noisygraph.snapshots.support.settings import Share
from noisygraph.zoo.functional import unit_rows
from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.edge_predictor import learned_edges, survives
from noisygraph.zoo.nn.layers import TwoLayerGCN
from noisygraph.zoo.nn.pruning import has_an_empty_end
from noisygraph.zoo.prediction import EdgeScores, Prediction
from noisygraph.zoo.settings import Dropout, Preset, Training, Width
from noisygraph.zoo.sparse import SparseMatrix


class Guarded(NamedTuple):
    """One layer's graph."""

    adjacency: SparseMatrix
    kept: Tensor
    """(E,) Which edges survived."""


class GNNGuard(Model):
    """A GCN that, before each layer, drops the edges whose ends have unlike inputs, and weighs
    the others by their similarity.

    s_ij = cos(h_i, h_j) if that reaches τ; a_ij = s_ij / Σ_j s_ij; and a_ii = 1/(n_i + 1) for n_i
    surviving edges. The layer's weights are exp(a), normalised as a GCN's are, and get no
    gradient. The second layer sees only the first one's survivors.

    Departures: as in the authors' program, the pruning is a fixed threshold and the layers share no
    memory; the paper may learn both, but it was not available to check. Unlike in the program, a
    node aggregates by its own row of edge weights, the weight decay is applied, and an edge with a
    featureless end stays, at s = τ. It is 64 wide like `gcn`. The preset `authors` has their width
    and no decay.
    """

    citation = (
        "Zhang and Zitnik, GNNGuard: Defending Graph Neural Networks against Adversarial Attacks, "
        "NeurIPS 2020"
    )
    addresses = ("edges",)
    presets = {
        "authors": Preset({"hidden": 16, "weight_decay": 0, "epochs": 201, "threshold": 0.1})
    }
    search_space = {
        **Model.search_space,
        "threshold": (0.01, 0.05, 0.1, 0.2, 0.3),
        "hidden": (16, 64, 128),
        "dropout": (0.2, 0.5, 0.8),
    }
    check_settings = {"epochs": 40}

    class Settings(Training):
        threshold: Share = 0.1
        """τ, the cosine below which an edge is dropped."""
        hidden: Width = 64
        dropout: Dropout = 0.5

    settings: Settings

    def build(self) -> None:
        graph, settings = self.graph, self.settings
        self.network = TwoLayerGCN(
            graph.num_features, settings.hidden, graph.num_classes, settings.dropout
        )
        looped = graph.looped_adjacency.pattern
        self.edge_entries = (looped.rows != looped.columns).nonzero().squeeze(1)
        cosines = graph.feature_cosines(graph.edge_pattern)
        self.first = self.guard(
            cosines.masked_fill(has_an_empty_end(graph), settings.threshold + 1e-6)
        )
        dropped = int((~self.first.kept).sum())
        self.notes["edges_dropped"] = round(dropped / max(len(graph.edges), 1), 3)

    def guard(self, cosines: Tensor) -> Guarded:
        """The layer's graph, given a cosine for each edge."""
        looped, kept = self.graph.looped_adjacency, survives(cosines, self.settings.threshold)
        similar = self.graph.weighted_edges(cosines * kept)
        pattern, alive = similar.pattern, similar.values.sign()
        shares = similar.values / pattern.at_rows(similar.row_sums().clamp_min(1e-12))
        loops = (pattern.row_sums(alive) + 1).reciprocal().exp()
        weights = looped.pattern.at_rows(loops).index_copy_(
            0, self.edge_entries, shares.exp() * alive
        )
        return Guarded(looped.with_values(weights * looped.values).normalised(), kept)

    def encode(self) -> tuple[Tensor, SparseMatrix]:
        hidden = self.network.hidden(self.graph.x, self.first.adjacency)
        with torch.no_grad():
            unit = unit_rows(hidden)
            second = self.guard(self.graph.edge_pattern.sddmm(unit, unit) * self.first.kept)
        return hidden, second.adjacency

    def forward(self, encoded: tuple[Tensor, SparseMatrix]) -> Prediction:
        return self.network.output(*encoded)

    def edge_scores(self) -> EdgeScores:
        return learned_edges(self.graph, self.encode()[1])
