from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import gelu

from noisygraph.snapshots.homophily import chance_homophily, end_classes
from noisygraph.zoo.features import Features
from noisygraph.zoo.functional import dropout
from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.attention import GraphAttention
from noisygraph.zoo.nn.layers import GraphConv, Linear
from noisygraph.zoo.observed import Observed
from noisygraph.zoo.prediction import Prediction
from noisygraph.zoo.settings import (
    AUTO,
    Auto,
    Dropout,
    Epochs,
    Normalise,
    Patience,
    Preset,
    Training,
    Width,
)

Aggregation = Literal["gcn", "sage", "gat"]
_NORMS = {"layer": nn.LayerNorm, "batch": nn.BatchNorm1d, "none": nn.Identity}
_HOMOPHILOUS, _FEWEST_LABELLED_EDGES = 0.5, 10


def adjusted_homophily(graph: Observed, labels: Tensor) -> float:
    """How far the edges between training nodes join one class: 1 if all do, and 0 by chance.

    It is also 0 where there are too few such edges to tell.
    """
    known = labels.cpu().numpy()
    first, second = end_classes(graph.edges, known)
    chance = chance_homophily(graph.edges, known)
    if chance is None or len(first) < _FEWEST_LABELLED_EDGES:
        return 0.0
    return (float((first == second).mean()) - chance) / max(1 - chance, 1e-9)


class Convolution(nn.Module):
    """One step of message passing. With `own`, it adds a linear map of the node's own row."""

    def __init__(self, kind: Aggregation, inputs: int, outputs: int, own: bool) -> None:
        super().__init__()
        self.kind = kind
        self.neighbours = (
            GraphAttention(inputs, outputs, heads=1, dropout=0)
            if kind == "gat"
            else GraphConv(inputs, outputs, glorot=kind == "gcn")
        )
        self.own = Linear(inputs, outputs, bias=False) if own or kind == "sage" else None

    def forward(self, x: Features, graph: Observed) -> Tensor:
        if isinstance(self.neighbours, GraphAttention):
            mixed = self.neighbours(x, graph)
        else:
            adjacency = graph.gcn_adjacency if self.kind == "gcn" else graph.mean_adjacency
            mixed = self.neighbours(x, adjacency)
        return mixed if self.own is None else mixed + self.own(x)

    if TYPE_CHECKING:
        __call__ = forward


def _tuned_gcn(
    layers: int, hidden: int, rate: float, decay: float, **others: object
) -> dict[str, object]:
    """A row of Luo et al.'s table. They train to the last epoch, and keep the best."""
    shared = {"block": "post-norm", "aggregation": "gcn", "lr": 1e-3, "patience": 0}
    plain = {"norm": "none", "residual": False, "input_layer": False, "epochs": 500}
    row = {"layers": layers, "hidden": hidden, "dropout": rate, "weight_decay": decay}
    return shared | plain | row | others


_AMAZON = {"norm": "layer", "normalise": True, "epochs": 1000}
_HETEROPHILOUS = {"norm": "batch", "residual": True, "epochs": 2500}
_PLATONOV = {
    "residual": True,
    "block": "pre-norm",
    "hidden": 512,
    "dropout": 0.2,
    "norm": "layer",
    "lr": 3e-5,
    "weight_decay": 0,
    "epochs": 1000,
    "patience": 0,
}


class ResidualGNN(Model):
    """A plain GNN with skip connections and normalisation: the strong baseline on clean labels.

    A `post-norm` block (Luo et al.) is h ← drop(ReLU(Norm(Conv(h) + hW))), and the logits are
    Lin(h). A `pre-norm` block (Platonov et al.) is h ← h + drop(Lin(GELU(drop(Conv(Norm(h)))))),
    from h = GELU(drop(Lin(X))), and the logits are Lin(Norm(h)). Conv is a GCN, SAGE or GAT layer.

    Departures: both papers tune for each graph, so the default is ours, and the presets are theirs.
    It leaves hW out if the training labels have an adjusted homophily of 0.5 or more, since there
    a node's own features overfit; Luo et al. leave it out on Cora, Citeseer and Computers. SAGE
    never averages a node with its neighbours, where they give it self-loops. GAT has one head,
    and in a pre-norm block no linear layer of its own after it. Platonov et al.'s GAT-sep and
    graph transformers are absent, and two classes get two logits.
    """

    name = "residual-gnn"
    version = 2
    citation = (
        "Luo, Shi and Wu, Classic GNNs are Strong Baselines, NeurIPS 2024; Platonov et al., "
        "A Critical Look at the Evaluation of GNNs under Heterophily, ICLR 2023"
    )
    differentiable_in_edges = True
    presets = {
        "cora": Preset(_tuned_gcn(3, 512, 0.7, 5e-4), 85.1),
        "citeseer": Preset(_tuned_gcn(2, 512, 0.5, 0.01), 73.14),
        "photo": Preset(_tuned_gcn(6, 256, 0.5, 5e-5, **_AMAZON, residual=True), 96.1),
        "computers": Preset(_tuned_gcn(3, 512, 0.5, 5e-5, **_AMAZON), 93.99),
        "roman-empire": Preset(
            _tuned_gcn(9, 512, 0.5, 0, **_HETEROPHILOUS, input_layer=True), 91.27
        ),
        "amazon-ratings": Preset(_tuned_gcn(4, 512, 0.5, 0, **_HETEROPHILOUS), 53.8),
        "platonov-gcn": Preset({**_PLATONOV, "aggregation": "gcn"}),
        "platonov-sage": Preset({**_PLATONOV, "aggregation": "sage"}),
    }
    search_space = {
        **Model.search_space,
        "block": ("post-norm", "pre-norm"),
        "aggregation": ("gcn", "sage"),
        "layers": (1, 2, 3, 5),
        "hidden": (64, 128, 256),
        "dropout": (0.2, 0.5, 0.7),
        "norm": ("layer", "batch", "none"),
        "residual": (False, True),
    }
    check_settings = {"epochs": 40, "hidden": 16}

    class Settings(Training):
        epochs: Epochs = 500
        patience: Patience = 100
        block: Literal["post-norm", "pre-norm"] = "post-norm"
        """Luo et al.'s block, or Platonov et al.'s."""
        aggregation: Aggregation = "gcn"
        """The kind of message passing."""
        layers: Annotated[int, Field(ge=1, le=100)] = 2
        """The number of blocks."""
        hidden: Width = 64
        dropout: Dropout = 0.5
        norm: Literal["layer", "batch", "none"] = "layer"
        """The normalisation in each block."""
        residual: Auto[bool] = AUTO
        """Add hW in post-norm blocks, as SAGE always does. With auto, on heterophilous labels."""
        input_layer: bool = False
        """Put drop(Lin(X)) before post-norm blocks."""
        normalise: Normalise = False

    settings: Settings

    def auto_settings(self) -> Mapping[str, object]:
        return {"residual": adjusted_homophily(self.graph, self.labels) < _HOMOPHILOUS}

    def build(self) -> None:
        graph, settings = self.graph, self.settings
        hidden, layers, pre_norm = settings.hidden, settings.layers, settings.block == "pre-norm"
        embedded = pre_norm or settings.input_layer
        self.first = Linear(graph.num_features, hidden) if embedded else None
        widths = [hidden if embedded else graph.num_features] + [hidden] * (layers - 1)
        own = settings.residual and not pre_norm
        self.convolutions = nn.ModuleList(
            Convolution(settings.aggregation, width, hidden, own) for width in widths
        )
        self.norms = nn.ModuleList(_NORMS[settings.norm](hidden) for _ in range(layers + pre_norm))
        self.mixers = nn.ModuleList(Linear(hidden, hidden) for _ in range(layers * pre_norm))
        self.head = Linear(hidden, graph.num_classes)

    def encode(self) -> Tensor:
        x = self.graph.x_normalised if self.settings.normalise else self.graph.x
        start: Tensor = self.first(x) if self.first else self.convolutions[0](x, self.graph)
        return start

    def forward(self, start: Tensor) -> Prediction:
        if self.settings.block == "pre-norm":
            hidden = self.pre_norm_blocks(start)
            return Prediction(self.head(hidden), hidden)
        hidden = self.post_norm_blocks(start)
        return Prediction(self.head(self.drop(hidden)), hidden)

    def pre_norm_blocks(self, start: Tensor) -> Tensor:
        h = gelu(self.drop(start))
        for norm, convolution, mixer in zip(
            self.norms, self.convolutions, self.mixers, strict=False
        ):
            h = h + self.drop(mixer(gelu(self.drop(convolution(norm(h), self.graph)))))
        normed: Tensor = self.norms[-1](h)
        return normed

    def post_norm_blocks(self, h: Tensor) -> Tensor:
        for depth, (convolution, norm) in enumerate(
            zip(self.convolutions, self.norms, strict=True)
        ):
            if depth or self.first:  # Otherwise `encode` has run this convolution.
                h = convolution(self.drop(h), self.graph)
            h = norm(h).relu()
        return h

    def drop(self, h: Tensor) -> Tensor:
        return dropout(h, self.settings.dropout, self.training)
