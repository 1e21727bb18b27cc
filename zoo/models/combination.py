from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from noisygraph.zoo.features import Features
from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.adaptive_residual import AdaptiveNetwork, ResidualSettings
from noisygraph.zoo.nn.edge_predictor import learned_edges
from noisygraph.zoo.nn.layers import TwoLayerGCN
from noisygraph.zoo.nn.noise_governance import GovernanceSettings, governed_loss
from noisygraph.zoo.nn.peers import PeerPrediction, Peers, on_average
from noisygraph.zoo.nn.structure_learner import (
    Candidates,
    Roughness,
    StructureLearner,
    StructureSettings,
)
from noisygraph.zoo.optimizer import Adam
from noisygraph.zoo.prediction import EdgeScores, Validator
from noisygraph.zoo.settings import (
    AUTO,
    Auto,
    Count,
    Dropout,
    Patience,
    Training,
    Width,
    authors_program,
)
from noisygraph.zoo.sparse import Operator, SparseMatrix
from noisygraph.zoo.trainer import Trainer

Encoded = tuple[list[Features], Operator, SparseMatrix, Tensor | None]
_AT_LOW_DEGREE = {
    "patience": 0,
    "lambda_": 0.5,
    "beta": 0.3,
    "redraw_every": 1,
    "structure_epochs": 500,
}
_AT_HIGH_DEGREE = {
    "patience": 30,
    "lambda_": 0.8,
    "beta": 0.01,
    "redraw_every": 10,
    "structure_epochs": 50,
}


@dataclass(frozen=True, kw_only=True)
class Output(PeerPrediction):
    edges: SparseMatrix
    z: Tensor | None


class Combination(Model):
    """The naive combinations that PRINGLE is compared with: AirGNN's propagation against feature
    noise (`fnr`), RSGNN's structure learner against edge noise (`snr`), and RTGNN's two networks
    and losses against label noise (`lnr`).

    Without `fnr` the classifier is a GCN, without `snr` it runs on the observed graph, and without
    `lnr` there is one classifier, trained by cross-entropy.

    Departures: the paper does not say how it joins the parts, so the schedule is ours. The
    structure learner first trains alone; then all the losses are added and take one step together.
    Each part has its method's settings, except that n_p is 10, which validates better on Cora than
    RSGNN's 100, and that width, dropout and learning rate are the plain GCN's. RTGNN's own edge
    predictor is not used. So one part alone is not quite its method: the table's single-part rows
    are `airgnn`, `rsgnn` and `rtgnn`. Above a mean degree of 16, λ, β, the draws of non-edges and
    the patience change as in those three, and the structure learner trains alone for 50 epochs in
    place of 500. The preset `authors` keeps the three methods' own values on every graph.
    """

    version = 3
    citation = "Table 7 of the PRINGLE paper, from the parts of AirGNN, RSGNN and RTGNN"
    addresses = ("features", "edges", "labels")
    cost = "O(hops·(E + N·n_p)), after one O(N²) search for similar nodes"
    differentiable_in_edges = True
    presets = {"authors": authors_program(_AT_LOW_DEGREE)}
    search_space = {
        **Model.search_space,
        "lambda_": (0, 0.2, 0.4, 0.6, 0.8),
        "alpha": (0.003, 0.03, 0.3, 3, 30),
        "beta": (0.01, 0.03, 0.1, 0.3, 1),
        "n_p": (0, 10, 100, 300, 400),
        "confidence": (0.7, 0.8, 0.9, 0.95),
        "gamma": (0.01, 0.1),
    }
    check_settings = {"epochs": 120, "hops": 2, "structure_epochs": 3, "negatives": 10}

    class Settings(GovernanceSettings, StructureSettings, ResidualSettings, Training):
        patience: Auto[Patience] = AUTO
        fnr: bool = True
        """Classify with AirGNN's adaptive residual, in place of a GCN."""
        snr: bool = True
        """Learn the graph with RSGNN's structure learner."""
        lnr: bool = True
        """Train two classifiers with RTGNN's losses."""
        n_p: Candidates = 10
        structure_epochs: Auto[Count] = AUTO
        """The epochs in which the structure learner first trains alone, on its edge loss."""
        hidden: Width = 64
        dropout: Dropout = 0.5

    settings: Settings

    def auto_settings(self) -> Mapping[str, object]:
        return _AT_HIGH_DEGREE if self.graph.has_high_degree else _AT_LOW_DEGREE

    def build(self) -> None:
        settings, search = self.settings, self.neighbor_search(self.settings)
        self.learner = StructureLearner(self.graph, settings, search) if settings.snr else None
        self.peers = Peers([self.classifier() for _ in range(2 if settings.lnr else 1)])

    def classifier(self) -> nn.Module:
        graph, settings = self.graph, self.settings
        if settings.fnr:
            return AdaptiveNetwork(graph, settings.hidden, settings.dropout, settings)
        return TwoLayerGCN(graph.num_features, settings.hidden, graph.num_classes, settings.dropout)

    def encode(self) -> Encoded:
        adjacency: Operator
        if self.learner is None:
            z, edges, adjacency = None, self.graph.adjacency, self.graph.gcn_adjacency
        else:
            z, edges = self.learner(self.graph)
            adjacency = self.learner.normalised(edges)
        return self.peers.hidden(self.graph.x, adjacency), adjacency, edges, z

    def forward(self, encoded: Encoded) -> Output:
        hidden, adjacency, edges, z = encoded
        return Output(**vars(self.peers.output(hidden, adjacency)), edges=edges, z=z)

    def loss(self, output: Output, epoch: int) -> Tensor:
        settings, progress = self.settings, epoch / self.settings.epochs
        if settings.lnr:
            loss = governed_loss(output.views, [output.edges], self.labels, progress, settings)
        else:
            loss = self.supervised_loss(output.logits)
        if self.learner is None or output.z is None:
            return loss
        roughness = Roughness(output.edges, self.labels, settings.strong)
        smoothing = torch.stack([roughness(view) for view in output.views]).sum()
        return loss + settings.alpha * self.learner.loss(output.z) + settings.beta * smoothing

    def optimizers(self) -> list[Adam]:
        settings = self.settings
        rates = (self.peers, settings.lr), (self.learner, settings.structure_lr)
        return [Adam(part.parameters(), lr, settings.weight_decay) for part, lr in rates if part]

    def learn(self, validate: Validator | None) -> None:
        if self.learner and self.settings.structure_epochs:
            self.pretrain(self.learner)
        super().learn(on_average(validate))

    def pretrain(self, learner: StructureLearner) -> None:
        """So that the classifiers do not start on a graph that is still random."""
        settings = self.settings
        adam = Adam(learner.parameters(), settings.structure_lr, settings.weight_decay)
        trainer = Trainer(self, None, Training(epochs=settings.structure_epochs), "structure")
        for _ in trainer:
            trainer.step(learner.loss(learner.embed()), adam)

    def edge_scores(self) -> EdgeScores | None:
        return learned_edges(self.graph, self.learner(self.graph)[1]) if self.learner else None
