from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from pydantic import Field
from torch import Tensor, nn

from noisygraph.snapshots.arrays import as_rows
from noisygraph.snapshots.support.settings import Share
from noisygraph.zoo.features import Features
from noisygraph.zoo.functional import dropout, gumbel_softmax, unit_rows
from noisygraph.zoo.model import Model, TiedToGraphError
from noisygraph.zoo.neighbors.search import NeighborSearch
from noisygraph.zoo.nn.candidates import CandidateEdges
from noisygraph.zoo.nn.edge_losses import neighbour_divergence, reconstruction_loss
from noisygraph.zoo.nn.edge_predictor import NonEdges
from noisygraph.zoo.nn.feature_autoencoder import FeatureAutoencoder
from noisygraph.zoo.nn.layers import GraphConv, Linear, TwoLayerGCN
from noisygraph.zoo.observed import Observed
from noisygraph.zoo.prediction import EdgeScores, Prediction
from noisygraph.zoo.settings import (
    AUTO,
    Auto,
    Count,
    Dropout,
    Epochs,
    Patience,
    Preset,
    SearchSettings,
    Training,
    Weight,
    WeightDecay,
    Width,
)
from noisygraph.zoo.sparse import Normalised, SparseMatrix

# The paper's Table 6, and each row's accuracy from its Table 1.
_PRESET_COLUMNS = ("lr", "edge_weight", "homophily_weight", "theta", "k", "hops")
_IN_EVERY_PRESET = {"weight_decay": 5e-4, "epochs": 500, "patience": 100, "batch": 0}
_PRESETS = {
    "cora-clean": ((0.01, 0.003, 0.003, 0.1, 300, 1), 86.2),
    "cora-fdgn10": ((0.005, 0.003, 0.003, 0.2, 50, 1), 82.9),
    "cora-fdgn30": ((0.001, 0.003, 0.003, 0.2, 100, 1), 78.2),
    "cora-fdgn50": ((0.0005, 30, 0.003, 0.3, 50, 1), 69.7),
    "citeseer-clean": ((0.0005, 0.003, 0.3, 0.1, 50, 0), 77.3),
    "citeseer-fdgn10": ((0.005, 0.3, 0.003, 0.3, 10, 0), 74.3),
    "citeseer-fdgn30": ((0.001, 0.003, 0.003, 0.1, 300, 1), 65.6),
    "citeseer-fdgn50": ((0.001, 0.003, 0.003, 0.1, 300, 1), 59.0),
    "photo-clean": ((0.01, 0.03, 0.3, 0.1, 10, 0), 94.8),
    "photo-fdgn10": ((0.0005, 0.03, 0.3, 0.1, 10, 0), 93.2),
    "photo-fdgn30": ((0.001, 3, 0.03, 0.1, 10, 0), 90.5),
    "photo-fdgn50": ((0.0005, 30, 0.03, 0.1, 10, 0), 87.6),
    "computers-clean": ((0.01, 30, 0.03, 0.1, 10, 0), 92.2),
    "computers-fdgn10": ((0.01, 0.3, 0.03, 0.1, 10, 0), 89.8),
    "computers-fdgn30": ((0.01, 0.003, 0.003, 0.1, 10, 0), 86.9),
    "computers-fdgn50": ((0.0005, 0.003, 0.03, 0.1, 10, 0), 82.2),
}
_AT_LOW_DEGREE = {"k": 100, "hops": 1, "epochs": 500}
_AT_HIGH_DEGREE = {"k": 10, "hops": 0, "epochs": 100}


class Inferred(NamedTuple):
    """The latent graph Z_A, and the classifier's first layer on it."""

    z: Tensor
    p: SparseMatrix
    adjacency: Normalised
    hidden: Tensor


@dataclass(frozen=True, kw_only=True)
class Output(Prediction):
    inferred: Inferred


class Pringle(Model):
    """A generative model of feature-dependent noise, which infers a clean graph and clean labels.

    Z = GCN(X, A) with unit rows gives weights p_ij = [z_i·z_j]₊ on a candidate graph: the edges
    and each node's k most similar nodes. A second GCN classifies on those weights. The loss is

        CE + λ₁·edges + λ₂·homophily + λ₃·(features + label decoder + KL(ε_X ‖ N(0, I))).

    Departures: as in the authors' program and unlike the paper, p weighs the edges directly
    (nothing is sampled); θ weighs the feature cosine, not p; the losses are means over nodes; and
    the decoders get a Gumbel-softmax sample of the labels. The only available copy of that program
    is unofficial and holds no defaults, so `epochs`, `patience` and the default settings are ours,
    and its `threshold` on p is off, as in the paper. The defaults lie in the paper's grid, but for
    a weight decay of 0.002; the presets have its 0.0005. Up to a mean degree of 16 they are k =
    100, γ = 1 and 500 epochs; above it, they are 100 epochs, with the paper's k = 10 and γ = 0 for
    the Amazon graphs. An epoch's feature and KL terms cover one batch of the nodes, where the
    presets take all, and non-edges are drawn in groups. We follow the paper where the copy looks
    mistaken: the homophily term keeps its weights, ε_X is drawn from a Gaussian, and no ELU bounds
    the outputs. The ablations follow the paper's prose. In cases 1 and 2 the latent graph is
    inferred from the edges alone, and the classifier still runs on it: the prose could mean no
    graph at all, but Table 4's clean scores are far above an MLP's.
    """

    version = 3
    citation = "In et al., Noise Robust Graph Learning under Feature-Dependent Graph-Noise"
    addresses = ("features", "edges", "labels")
    cost = "O(E + kN + NF); O(N²) time once"
    reconstructs_edges = True
    differentiable_in_edges = True
    graph_state = ("early",)
    presets = {
        name: Preset(dict(zip(_PRESET_COLUMNS, row, strict=True)) | _IN_EVERY_PRESET, published)
        for name, (row, published) in _PRESETS.items()
    }
    search_space = {
        **Model.search_space,
        "lr": (0.0005, 0.001, 0.005, 0.01),
        "edge_weight": (0.003, 0.03, 0.3, 3.0, 30.0),
        "homophily_weight": (0.003, 0.03, 0.3),
        "theta": (0.1, 0.2, 0.3),
        "k": (0, 10, 50, 100, 300),
        "hops": (0, 1),
    }
    check_settings = {"epochs": 40}

    class Settings(SearchSettings, Training):
        epochs: Auto[Epochs] = AUTO
        patience: Patience = 50
        weight_decay: WeightDecay = 0.002
        k: Auto[Count] = AUTO
        """How many similar nodes each node proposes as candidate edges."""
        hops: Auto[Annotated[int, Field(ge=0, le=3)]] = AUTO
        """γ: similarity is of the features averaged over this many hops."""
        theta: Share = 0.3
        """θ₁: the weight of the feature cosine in an observed edge's prediction."""
        threshold: Share = 0.0
        """Learned edge weights below this are 0."""
        edge_weight: Weight = 0.03
        """λ₁, for edge reconstruction."""
        homophily_weight: Weight = 0.003
        """λ₂, for the agreement of neighbours."""
        generative_weight: Weight = 0.001
        """λ₃, for the feature and label decoders and the KL term."""
        batch: Count = 1024
        """The most nodes in an epoch's feature and KL terms, which take turns; 0 is all."""
        early_epochs: Count = 30
        """The last epoch of the early-learning phase, which scores the observed edges."""
        early_decay: Share = 0.9
        """ξ: the decay of the moving average of those scores."""
        hidden: Width = 128
        """The classifier's width."""
        embedding: Width = 64
        """The width of Z, and of the encoder and decoders."""
        noise_width: Width = 16
        """The width of ε_X."""
        dropout: Dropout = 0.6
        ablation: Literal["none", "case3", "case2", "case1"] = "none"
        """Table 4. Case 3 drops Y ← (X, A); case 2 also A ← X; case 1 also A ← ε."""

    settings: Settings
    early: Tensor

    def auto_settings(self) -> Mapping[str, object]:
        return _AT_HIGH_DEGREE if self.graph.has_high_degree else _AT_LOW_DEGREE

    def build(self) -> None:
        graph, settings = self.graph, self.settings
        width, classes = settings.embedding, graph.num_classes
        self.edges_follow_features = settings.ablation in ("none", "case3")
        identity = SparseMatrix.from_scipy(sp.eye_array(graph.num_nodes), graph.device)
        k = settings.k if self.edges_follow_features else 0
        self.structure_input: Features = graph.x if self.edges_follow_features else identity
        self.candidates = candidate_edges(graph, k, settings.hops, self.neighbor_search(settings))
        self.feature_cosines = graph.feature_cosines(graph.edge_pattern)
        self.register_buffer("early", torch.ones(len(graph.edges)))

        self.structure = TwoLayerGCN(self.structure_input.shape[1], width, width, dropout=0)
        self.classifier = TwoLayerGCN(
            graph.num_features, settings.hidden, classes, settings.dropout
        )
        self.features = FeatureAutoencoder(graph, width, settings.noise_width, settings.batch)
        self.label_decoder = (
            LabelDecoder(graph, width, settings.dropout)
            if settings.ablation == "none"
            else Linear(classes, classes)
        )

    def adapt(self) -> None:
        if not self.edges_follow_features:
            raise TiedToGraphError(
                f"With `ablation={self.settings.ablation}`, pringle learns weights for each node, "
                "and is tied to its training graph. Train it on the graph that it is to predict."
            )
        self.early.fill_(torch.nan)

    def encode(self) -> Inferred:
        z = unit_rows(self.structure(self.structure_input, self.graph.gcn_adjacency).logits)
        candidates, given = self.candidates.on(self.graph)
        weights = torch.threshold(candidates.sddmm(z, z), self.settings.threshold, 0)
        p = SparseMatrix(candidates, weights if given is None else weights * given, symmetric=True)
        adjacency = Normalised(p)
        return Inferred(z, p, adjacency, self.classifier.hidden(self.graph.x, adjacency))

    def forward(self, inferred: Inferred) -> Output:
        logits = self.classifier.output(inferred.hidden, inferred.adjacency).logits
        return Output(logits, inferred.z, inferred=inferred)

    def loss(self, output: Output, epoch: int) -> Tensor:
        settings = self.settings
        loss = (
            self.supervised_loss(output.logits)
            + settings.edge_weight * self.edge_loss(output.inferred.z, epoch)
            + settings.homophily_weight * homophily_loss(output.inferred.p.detach(), output.logits)
        )
        if settings.generative_weight == 0:
            return loss
        z_y = gumbel_softmax(output.logits)
        generative = self.features.loss(z_y, epoch)
        generative += self.supervised_loss(self.label_decoder(z_y))
        return loss + settings.generative_weight * generative

    def edge_loss(self, z: Tensor, epoch: int) -> Tensor:
        graph, settings = self.graph, self.settings
        p = graph.edge_pattern.sddmm(z, z).relu()
        theta = settings.theta if self.edges_follow_features else 0.0
        errors = theta * self.feature_cosines + (1 - theta) * p - self.edge_targets()
        if epoch <= settings.early_epochs:
            self.early = self.early.lerp(p.detach(), 1 - settings.early_decay)
        non_edges = NonEdges(graph, max(1, round(2 * len(graph.edges) / graph.num_nodes)))
        return reconstruction_loss(graph.num_nodes, errors, non_edges.dot_products(z).relu())

    def edge_targets(self) -> Tensor:
        """From 0.9 for the edge that early learning fitted worst, to 1 for the best."""
        if self.settings.ablation == "case1" or len(self.early) == 0:
            return torch.ones_like(self.early)
        worst, best = self.early.aminmax()
        return 1 - 0.1 * (best - self.early) / (best - worst).clamp_min(1e-12)

    def edge_scores(self) -> EdgeScores:
        """`p` for each candidate pair, and `early` for those that are observed edges."""
        p, edges, size = self.encode().p, self.graph.edge_pattern, self.graph.num_nodes
        once = p.pattern.rows < p.pattern.columns
        source, target = p.pattern.rows[once].long(), p.pattern.columns[once].long()
        observed = torch.searchsorted(
            source * size + target, edges.rows.long() * size + edges.columns
        )
        early = torch.full_like(p.values[once], torch.nan).index_put((observed,), self.early)
        return EdgeScores(source, target, {"p": p.values[once], "early": early})


def candidate_edges(graph: Observed, k: int, hops: int, search: NeighborSearch) -> CandidateEdges:
    """The edges, and both directions of each node's links to its k most similar nodes."""
    if k == 0:
        return CandidateEdges(graph, graph.edges[:0])
    profiles, order = graph.features, graph.ranks.argsort()
    for _ in range(hops):  # Sums have the cosines of means, and stay whole numbers.
        profiles = as_rows(graph.scipy_looped @ profiles)
    similar = search.neighbour_graph(profiles[order], k)
    return CandidateEdges(graph, order[np.stack(similar.nonzero(), axis=1)])


def homophily_loss(p: SparseMatrix, logits: Tensor) -> Tensor:
    """The mean over i of Σ_j p_ij KL(y_j ‖ y_i) / Σ_j p_ij."""
    return (neighbour_divergence(p, logits) / p.row_sums().clamp_min(1e-12)).mean()


class LabelDecoder(nn.Module):
    """p(Y | X, A, Z_Y): a GCN on [X ‖ Z_Y] that predicts the noisy labels."""

    def __init__(self, graph: Observed, width: int, dropout: float) -> None:
        super().__init__()
        self.graph, self.dropout = graph, dropout
        self.first = Linear(graph.num_features + graph.num_classes, width, glorot=True)
        self.second = GraphConv(width, graph.num_classes)

    def forward(self, z_y: Tensor) -> Tensor:
        graph = self.graph
        for_features, for_labels = self.first.weight.split([graph.num_features, graph.num_classes])
        joined = torch.addmm(graph.x @ for_features, z_y, for_labels)
        hidden = self.first.add_bias(graph.gcn_adjacency @ joined).relu_()
        return self.second(dropout(hidden, self.dropout, self.training), graph.gcn_adjacency)

    if TYPE_CHECKING:
        __call__ = forward
