from torch import Tensor

from noisygraph.zoo.functional import cross_entropy, dropout
from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.layers import TwoLayerGCN
from noisygraph.zoo.nn.trimmed import TrimmedGCN
from noisygraph.zoo.prediction import Prediction, Validator
from noisygraph.zoo.settings import Dropout, Normalise, Preset, Training, Width
from noisygraph.zoo.trainer import Trainer


class GCN(Model):
    """Two graph convolutions: logits = Â·drop(ReLU(ÂXW₁ + b₁))·W₂ + b₂.

    Departures: the default is the GCN that papers on noisy graphs use (64 wide, raw features,
    no input dropout, best validation accuracy). The preset `planetoid` has the authors' width,
    normalisation and input dropout. The layers have biases, and both are decayed.
    """

    citation = "Kipf and Welling, Semi-Supervised Classification with GCNs, ICLR 2017"
    differentiable_in_edges = True
    presets = {
        "planetoid": Preset({"hidden": 16, "input_dropout": 0.5, "normalise": True}, 81.5),
    }
    search_space = {
        **Model.search_space,
        "hidden": (16, 64, 128),
        "dropout": (0.2, 0.5, 0.8),
        "normalise": (False, True),
    }

    class Settings(Training):
        hidden: Width = 64
        dropout: Dropout = 0.5
        input_dropout: Dropout = 0.0
        """The dropout rate of the features."""
        normalise: Normalise = False

    settings: Settings

    def build(self) -> None:
        graph, settings = self.graph, self.settings
        self.x = graph.x_normalised if settings.normalise else graph.x
        self.network = TwoLayerGCN(
            graph.num_features, settings.hidden, graph.num_classes, settings.dropout
        )

    def learn(self, validate: Validator | None) -> None:
        graph, validated = self.graph, self.graph.validation_nodes
        # A subclass's loss or hooks may read any row.
        if type(self) is not GCN or validated is None or self.settings.input_dropout:
            super().learn(validate)
            return
        trainer, optimizers = Trainer(self, validate), self.optimizers()
        validated = validated if trainer.validate else validated[:0]
        trimmed = TrimmedGCN(self.network, self.x, graph.gcn_adjacency, self.labelled, validated)
        hidden = trimmed.hidden()
        for _ in trainer:
            trainer.step(cross_entropy(trimmed.training_logits(hidden), self.targets), *optimizers)
            hidden = trimmed.hidden()
            if trainer.validate:
                trainer.report(trainer.validate(trimmed.validation_prediction(hidden)))

    def encode(self) -> Tensor | None:
        if self.settings.input_dropout:
            return None
        return self.network.hidden(self.x, self.graph.gcn_adjacency)

    def forward(self, hidden: Tensor | None) -> Prediction:
        if hidden is None:
            x = dropout(self.x, self.settings.input_dropout, self.training)
            return self.network(x, self.graph.gcn_adjacency)
        return self.network.output(hidden, self.graph.gcn_adjacency)
