import torch
from torch import Tensor
from torch.nn.functional import elu

from noisygraph.zoo.features import Features
from noisygraph.zoo.functional import dropout
from noisygraph.zoo.nn.attention import GraphAttention
from noisygraph.zoo.nn.gsnn import GSNN, GSNNSettings, inverse_lengths
from noisygraph.zoo.prediction import Prediction
from noisygraph.zoo.settings import Dropout, PositiveCount, Preset, Width, authors_program

_WITHOUT_VALIDATION = {"normalise": False, "epochs": 200, "patience": 0, "select": "last"}


class GSNNAttention(GSNN):
    """GSNN with attention: q₁ and p are two-layer GATs with eight heads of eight units.

    Departures: those of `gsnn-m`, whose q₂, loss and front end of p it shares. The authors
    released this variant's classes but no script, so its settings are the paper's and GAT's.
    q₂ reads q₁'s whole hidden layer, as the paper says; the released pooling of it cannot run at
    the paper's width. Each epoch's validation averages 4 draws of z, and the prediction 40.
    Dense feature rows are not normalised, except by the preset `authors`.
    """

    name = "gsnn-a"
    presets = {
        "authors": authors_program({"normalise": True, "patience": 100}),
        "scarce": Preset(_WITHOUT_VALIDATION),
        "attack": Preset(_WITHOUT_VALIDATION),
    }

    class Settings(GSNNSettings):
        hidden: Width = 8
        """The width of each head."""
        heads: PositiveCount = 8
        """The heads of each first layer."""
        dropout: Dropout = 0.6
        """The dropout rate of q₁'s inputs and attention weights."""
        validation_samples: PositiveCount = 4
        """How many draws of z each epoch's validation averages."""

    settings: Settings

    def build(self) -> None:
        graph, settings = self.graph, self.settings
        width, heads = settings.hidden, settings.heads
        self.build_latent(heads * width)
        self.q_first = GraphAttention(graph.num_features, width, heads, settings.dropout)
        self.q_second = GraphAttention(heads * width, graph.num_classes, 1, settings.dropout)
        self.p_first = GraphAttention(2 * settings.latent, width, heads, dropout=0)
        self.p_second = GraphAttention(heads * width, graph.num_classes, 1, dropout=0)

    def encode(self) -> Features:
        return self.x

    def infer(self, x: Features) -> tuple[Tensor, Tensor]:
        rate = self.settings.dropout
        hidden = elu(self.q_first(dropout(x, rate, self.training), self.graph))
        return hidden, self.q_second(dropout(hidden, rate, self.training), self.graph)

    def classify(self, projected: Tensor, z: Tensor) -> Prediction:
        logits = embedding = projected.new_zeros(())
        for draw, scale in zip(z, inverse_lengths(projected, z), strict=True):
            joined = torch.cat([projected, draw.expand(len(projected), -1)], 1)
            hidden = elu(self.p_first(joined * scale, self.graph))
            logits, embedding = logits + self.p_second(hidden, self.graph), embedding + hidden
        return Prediction(logits / len(z), embedding / len(z))
