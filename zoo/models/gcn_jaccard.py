from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import Field
from torch import Tensor

from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.edge_predictor import learned_edges
from noisygraph.zoo.nn.layers import TwoLayerGCN
from noisygraph.zoo.nn.pruning import has_an_empty_end, jaccard
from noisygraph.zoo.prediction import EdgeScores, Prediction
from noisygraph.zoo.settings import AUTO, Auto, Dropout, Preset, Training, Width
from noisygraph.zoo.sparse import Normalised


class GCNJaccard(Model):
    """A GCN on the graph without the edges whose ends share too few features.

    With S_i the non-zero features of node i, an edge is dropped if |S_i ∩ S_j| / |S_i ∪ S_j| < t.
    The run's notes give the share that was dropped.

    Departures: the authors' code was not available, so this follows DeepRobust's port. It is 64
    wide like `gcn`, and the preset `deeprobust` has the port's 16. Features other than 0/1 are
    compared by their cosine, which the port miscalculates. An edge stays if one of its ends has no
    features.
    """

    name = "gcn-jaccard"
    citation = "Wu et al., Adversarial Examples on Graph Data, IJCAI 2019"
    addresses = ("edges",)
    differentiable_in_edges = True
    presets = {"deeprobust": Preset({"hidden": 16, "similarity": "jaccard"})}
    search_space = {
        **Model.search_space,
        "threshold": (0.01, 0.03, 0.05, 0.1, 0.2),
        "hidden": (16, 64, 128),
        "dropout": (0.2, 0.5, 0.8),
    }
    check_settings = {"epochs": 40}

    class Settings(Training):
        threshold: Annotated[float, Field(ge=-1, le=1)] = 0.01
        """t, the similarity below which an edge is dropped."""
        similarity: Auto[Literal["jaccard", "cosine"]] = AUTO
        """How to compare features. With auto, by Jaccard if all are 0 or 1."""
        hidden: Width = 64
        dropout: Dropout = 0.5

    settings: Settings

    def auto_settings(self) -> Mapping[str, object]:
        return {"similarity": "jaccard" if self.graph.is_binary else "cosine"}

    def build(self) -> None:
        graph, settings = self.graph, self.settings
        self.network = TwoLayerGCN(
            graph.num_features, settings.hidden, graph.num_classes, settings.dropout
        )
        self.built_on, self.pruned = graph, self.prune()
        dropped = int((self.pruned.edge_sets[0].values == 0).sum()) // 2
        self.notes["edges_dropped"] = round(dropped / max(len(graph.edges), 1), 3)

    def prune(self) -> Normalised:
        graph, by_cosine = self.graph, self.settings.similarity == "cosine"
        scores = graph.feature_cosines(graph.edge_pattern) if by_cosine else jaccard(graph)
        kept = ((scores >= self.settings.threshold) | has_an_empty_end(graph)).float()
        weights = graph.balanced_weights
        return Normalised(graph.weighted_edges(kept if weights is None else kept * weights))

    def encode(self) -> tuple[Tensor, Normalised]:
        adjacency = self.pruned if self.graph is self.built_on else self.prune()
        return self.network.hidden(self.graph.x, adjacency), adjacency

    def forward(self, encoded: tuple[Tensor, Normalised]) -> Prediction:
        return self.network.output(*encoded)

    def edge_scores(self) -> EdgeScores:
        return learned_edges(self.graph, *self.pruned.edge_sets)
