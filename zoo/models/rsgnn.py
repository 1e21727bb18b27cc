from collections.abc import Mapping
from functools import partial

from torch import Tensor

from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.edge_predictor import learned_edges
from noisygraph.zoo.nn.layers import TwoLayerGCN
from noisygraph.zoo.nn.structure_learner import Roughness, StructureLearner, StructureSettings
from noisygraph.zoo.optimizer import Adam
from noisygraph.zoo.prediction import EdgeScores, Prediction, Validator
from noisygraph.zoo.settings import (
    AUTO,
    Auto,
    Dropout,
    Epochs,
    LearningRate,
    PositiveCount,
    Preset,
    Training,
    Width,
    authors_program,
)
from noisygraph.zoo.sparse import Operator, SparseMatrix
from noisygraph.zoo.trainer import Trainer

Encoded = tuple[Tensor, Operator, Tensor]
_AUTHORS = {"epochs": 1000, "lr": 0.001, "hidden": 16, "beta": 0.3, "n_p": 100, "redraw_every": 1}
_AT_HIGH_DEGREE = {
    "epochs": 150,
    "lr": 0.01,
    "hidden": 64,
    "beta": 0.01,
    "n_p": 10,
    "redraw_every": 10,
}


class RSGNN(Model):
    """A GCN on a graph that an MLP predicts from the features: it weighs down noisy edges, adds
    edges between similar nodes, and smooths the predictions along both.

    With z = MLP(X), each observed edge, self-loop and pair of similar nodes weighs z_i·z_j if
    that reaches τ. Two steps on the GCN for CE + β·L_smooth alternate with one on the MLP for
    CE + α·L_rec.

    Departures: as in the authors' program, L_smooth does not train the MLP, though the paper, which
    was not available to check, may train both jointly; and a similar node is a candidate only if it
    comes later in an order of the nodes, which is here by a hash of their features and not by their
    numbers. Unlike in the program, an epoch starts with the GCN's steps; nodes with no positive
    similarity are never candidates; non-edges are drawn in groups, each as likely as any other; and
    the feature-distance weights of L_rec stay within e^±10. L_smooth is a sum over edges, so on a
    dense graph the authors' β flattens the predictions. Above a mean degree of 16 the defaults are
    β = 0.01 and n_p = 10, with a GCN's width and learning rate for 150 epochs, and non-edges are
    drawn every tenth epoch. The presets keep the authors' values.
    """

    version = 3
    citation = (
        "Dai et al., Towards Robust Graph Neural Networks for Noisy Graphs with Sparse Labels, "
        "WSDM 2022"
    )
    addresses = ("edges", "scarce labels")
    cost = "O(E + N·n_p), after one O(N²) search for similar nodes"
    reconstructs_edges = True
    differentiable_in_edges = True
    presets = {
        "authors": authors_program(_AUTHORS),
        "cora": Preset(_AUTHORS | {"tau": 0.05}),
        "cora-metattack": Preset(_AUTHORS | {"alpha": 0.01}),
        "cora-random": Preset(_AUTHORS),
        "citeseer": Preset(_AUTHORS | {"beta": 0.03, "tau": 0, "n_p": 400}),
    }
    search_space = {
        **Model.search_space,
        "lr": (0.01, 0.005, 0.001, 0.0005),
        "alpha": (0.003, 0.03, 0.3, 3, 30),
        "beta": (0.01, 0.03, 0.1, 0.3, 1),
        "hidden": (16, 64, 128),
        "n_p": (0, 10, 100, 300, 400),
    }
    check_settings = {"epochs": 30, "lr": 0.01, "structure_lr": 0.01, "n_p": 10, "negatives": 10}

    class Settings(StructureSettings, Training):
        epochs: Auto[Epochs] = AUTO
        lr: Auto[LearningRate] = AUTO
        hidden: Auto[Width] = AUTO
        dropout: Dropout = 0.5
        inner_steps: PositiveCount = 2
        """The steps on the GCN in each epoch."""

    settings: Settings

    def auto_settings(self) -> Mapping[str, object]:
        return _AT_HIGH_DEGREE if self.graph.has_high_degree else _AUTHORS

    def build(self) -> None:
        graph, settings = self.graph, self.settings
        self.learner = StructureLearner(graph, settings, self.neighbor_search(settings))
        self.network = TwoLayerGCN(
            graph.num_features, settings.hidden, graph.num_classes, settings.dropout
        )

    def encode(self) -> Encoded:
        return self.encode_on(*self.learner(self.graph))

    def encode_on(self, z: Tensor, edges: SparseMatrix) -> Encoded:
        adjacency = self.learner.normalised(edges)
        return self.network.hidden(self.graph.x, adjacency), adjacency, z

    def forward(self, encoded: Encoded) -> Prediction:
        hidden, adjacency, z = encoded
        return Prediction(self.network.output(hidden, adjacency).logits, z)

    def learn(self, validate: Validator | None) -> None:
        settings, trainer = self.settings, Trainer(self, validate)
        gcn_adam = Adam(self.network.parameters(), settings.lr, settings.weight_decay)
        mlp_adam = Adam(self.learner.parameters(), settings.structure_lr, settings.weight_decay)
        for _ in trainer:
            z, edges = self.learner(self.graph)
            fixed, roughness = edges.detach(), Roughness(edges, self.labels, settings.strong)
            encoded = self.encode_on(z, fixed)
            for step in range(1, settings.inner_steps + 1):
                logits = self.train()(encoded).logits
                loss = self.supervised_loss(logits) + settings.beta * roughness(logits)
                trainer.step(loss, gcn_adam)
                # The last pass also serves the MLP's step, which needs gradients to the edges.
                encoded = self.encode_on(z, fixed if step < settings.inner_steps else edges)
                trainer.check(partial(self, encoded))
            loss = self.supervised_loss(self.eval()(encoded).logits)
            trainer.step(loss + settings.alpha * self.learner.loss(z), mlp_adam)

    def edge_scores(self) -> EdgeScores:
        return learned_edges(self.graph, self.learner(self.graph)[1])
