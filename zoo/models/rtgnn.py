from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from torch import Tensor

from noisygraph.zoo.features import Features
from noisygraph.zoo.functional import unit_rows
from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.candidates import link_pattern, pairs_across, unlinked
from noisygraph.zoo.nn.edge_predictor import (
    GraphEdgePredictor,
    Negatives,
    Threshold,
    learned_edges,
    predicted_edges,
)
from noisygraph.zoo.nn.layers import TwoLayerGCN
from noisygraph.zoo.nn.noise_governance import GovernanceSettings, governed_loss
from noisygraph.zoo.nn.peers import PeerPrediction, Peers, on_average
from noisygraph.zoo.prediction import EdgeScores, Validator
from noisygraph.zoo.settings import (
    AUTO,
    Auto,
    Count,
    Dropout,
    Epochs,
    LearningRate,
    Patience,
    Preset,
    SearchSettings,
    Training,
    Weight,
    Width,
    authors_program,
)
from noisygraph.zoo.sparse import Normalised, SparseMatrix

Encoded = tuple[list[Features], Normalised, Tensor]
_AUTHORS = {"epochs": 200, "patience": 0, "lr": 0.001, "hidden": 128, "k": 100}
_AT_HIGH_DEGREE = {"epochs": 400, "patience": 30, "lr": 0.01, "hidden": 64, "k": 1}


@dataclass(frozen=True, kw_only=True)
class Output(PeerPrediction):
    embedding: Tensor
    edge_sets: Sequence[SparseMatrix]


class RTGNN(Model):
    """Two GCNs that sort the training labels into clean, corrected and doubtful ones, and give
    pseudo-labels where they agree, on a graph with predicted edges between labelled and
    unlabelled nodes.

    With z the unit rows of a third GCN, a candidate edge weighs z_i·z_j if that reaches τ. The
    loss is L_labels + L_pseudo + α·L_rec + λ·L_neighbours.

    Departures: selection is on the two networks' mean score, and the first one predicts; the
    authors report the mean of the two accuracies. As in their program, the bar for a correction
    falls towards 1/|L|, and L_neighbours ignores edge weights; the paper may use 1/C and the
    weights, but it was not available to check. Three faults of the program are fixed: observed
    edges are not candidates as well, the first training node counts like any other, and k may
    exceed |L|. Nodes with no positive similarity are never candidates, non-edges are drawn in
    groups, and validation uses the graph from after the update. The defaults are the authors' for
    BlogCatalog. Above a mean degree of 16 they are k = 1, a GCN's width and learning rate, and a
    schedule of 400 epochs with a patience of 30, so that the networks fit the labels before the
    schedule sets many aside. The presets keep the authors' values.
    """

    version = 3
    citation = (
        "Qian et al., Robust Training of Graph Neural Networks via Noise Governance, WSDM 2023"
    )
    addresses = ("labels", "scarce labels")
    cost = "O(E + N·k), after one O(N·|L|) search for similar nodes"
    reconstructs_edges = True
    differentiable_in_edges = True
    presets = {
        "authors": authors_program(_AUTHORS),
        "noisygl": Preset(_AUTHORS | {"lr": 0.01}),
        "noisygl-citeseer": Preset(_AUTHORS | {"lr": 0.01, "weight_decay": 0.01}),
    }
    search_space = {
        **Model.search_space,
        "lr": (0.01, 0.005, 0.001, 0.0005),
        "k": (1, 10, 25, 50, 100),
        "confidence": (0.7, 0.8, 0.9, 0.95),
        "alpha": (0.03, 0.1, 0.3, 1),
        "gamma": (0.01, 0.1),
    }
    check_settings = {"epochs": 30, "lr": 0.01, "hidden": 16, "k": 5, "negatives": 10}

    class Settings(GovernanceSettings, SearchSettings, Training):
        epochs: Auto[Epochs] = AUTO
        patience: Auto[Patience] = AUTO
        lr: Auto[LearningRate] = AUTO
        hidden: Auto[Width] = AUTO
        dropout: Dropout = 0.5
        k: Auto[Count] = AUTO
        """The candidate edges at each node, between similar labelled and unlabelled nodes."""
        tau: Threshold = 0.05
        alpha: Weight = 1.0
        """The weight of the edge loss."""
        negatives: Negatives = 100
        edge_hidden: Width = 64
        """The width of the edge network."""

    settings: Settings

    def auto_settings(self) -> Mapping[str, object]:
        return _AT_HIGH_DEGREE if self.graph.has_high_degree else _AUTHORS

    def build(self) -> None:
        graph, settings = self.graph, self.settings
        self.predictor = GraphEdgePredictor(graph, settings.edge_hidden, settings.negatives)
        sizes = graph.num_features, settings.hidden, graph.num_classes
        self.peers = Peers([TwoLayerGCN(*sizes, settings.dropout) for _ in range(2)])
        known = self.labels.cpu().numpy() >= 0
        across = pairs_across(graph, known, settings.k, self.neighbor_search(settings))
        self.candidates = link_pattern(graph, unlinked(graph, across))

    def encode(self) -> Encoded:
        z = unit_rows(self.predictor(self.graph))
        added = predicted_edges(self.candidates, z, self.settings.tau)
        adjacency = Normalised(self.graph.adjacency, added)
        return self.peers.hidden(self.graph.x, adjacency), adjacency, z

    def forward(self, encoded: Encoded) -> Output:
        hidden, adjacency, z = encoded
        views = self.peers.output(hidden, adjacency).views
        return Output(views[0], embedding=z, views=views, edge_sets=adjacency.edge_sets)

    def loss(self, output: Output, epoch: int) -> Tensor:
        settings, progress = self.settings, epoch / self.settings.epochs
        governed = governed_loss(output.views, output.edge_sets, self.labels, progress, settings)
        return governed + settings.alpha * self.predictor.loss(self.graph, output.embedding)

    def learn(self, validate: Validator | None) -> None:
        super().learn(on_average(validate))

    def edge_scores(self) -> EdgeScores:
        return learned_edges(self.graph, *self.encode()[1].edge_sets)
