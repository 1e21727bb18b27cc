"""RSGNN's structure learner: an MLP that weighs the edges and the pairs of similar nodes."""

from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field, PositiveFloat
from torch import Tensor, nn

from noisygraph.zoo.functional import softmax
from noisygraph.zoo.neighbors.search import NeighborSearch
from noisygraph.zoo.nn.candidates import CandidateEdges, similar_pairs
from noisygraph.zoo.nn.edge_losses import reconstruction_loss
from noisygraph.zoo.nn.edge_predictor import Negatives, NonEdges, Threshold, predicted_edges
from noisygraph.zoo.nn.layers import TwoLayerMLP
from noisygraph.zoo.observed import Observed
from noisygraph.zoo.settings import (
    AUTO,
    Auto,
    LearningRate,
    PositiveCount,
    SearchSettings,
    Weight,
    Width,
)
from noisygraph.zoo.sparse import Normalised, SparseMatrix

Candidates = Annotated[
    int, Field(ge=0, description="The similar nodes that are candidate neighbours of each node.")
]

_LARGEST_EXPONENT = 10


class StructureSettings(SearchSettings):
    alpha: Weight = 3.0
    """The weight of the edge loss."""
    beta: Auto[Weight] = AUTO
    """The weight of the predictions' roughness along the learned edges."""
    tau: Threshold = 0.1
    n_p: Auto[Candidates] = AUTO
    sigma: PositiveFloat = 100.0
    """The feature distance over which an edge's weight in the edge loss falls by a factor e."""
    strong: Weight = 0.8
    """The weight from which an edge between unlabelled nodes smooths their predictions."""
    negatives: Negatives = 50
    redraw_every: Auto[PositiveCount] = AUTO
    """The steps for which one draw of non-edges is kept."""
    edge_hidden: Width = 64
    """The width of the edge network."""
    structure_lr: LearningRate = 1e-3
    """The learning rate of the edge network."""


def candidate_edges(graph: Observed, n_p: int, search: NeighborSearch) -> CandidateEdges:
    """The edges and, unless `n_p` is 0, self-loops and each node's later similar nodes."""
    nodes = np.arange(graph.num_nodes if n_p else 0)
    similar = similar_pairs(graph, graph.features, nodes, nodes, n_p, search)
    later = similar[np.less(*graph.ranks[similar.T])] if n_p else similar
    return CandidateEdges(graph, np.concatenate([later, np.stack([nodes, nodes], axis=1)]))


class StructureLearner(nn.Module):
    """z = MLP(X). Every candidate, observed or not, weighs z_i·z_j if that reaches τ."""

    def __init__(
        self, graph: Observed, settings: StructureSettings, search: NeighborSearch
    ) -> None:
        super().__init__()
        self.graph, self.settings = graph, settings
        width = settings.edge_hidden
        self.network = TwoLayerMLP(graph.num_features, width, width, dropout=0, input_dropout=0)
        self.candidates = candidate_edges(graph, settings.n_p, search)
        edges, squares = graph.edge_pattern, graph.feature_lengths.square()
        distances = (
            edges.at_rows(squares) + edges.at_columns(squares) - 2 * graph.feature_dots(edges)
        )
        self.edge_trust = 1 / self._stretch(distances)
        self._steps = 0

    def embed(self) -> Tensor:
        return self.network(self.graph.x).logits

    def forward(self, graph: Observed) -> tuple[Tensor, SparseMatrix]:
        """z, and the learned edges."""
        z, (candidates, weights) = self.embed(), self.candidates.on(graph)
        return z, predicted_edges(candidates, z, self.settings.tau, weights, symmetric=True)

    if TYPE_CHECKING:
        __call__ = forward

    def normalised(self, edges: SparseMatrix) -> Normalised:
        """Â of the learned edges. Self-loops are learned too, wherever edges are added."""
        return Normalised(edges, loop=0 if self.settings.n_p else 1)

    def loss(self, z: Tensor) -> Tensor:
        """The edge loss. Distant features weaken an edge's term and strengthen a non-edge's."""
        graph = self.graph
        if self._steps % self.settings.redraw_every == 0:
            self.non_edges = NonEdges(graph, self.settings.negatives)
            self.non_edge_stretch = self._stretch(self.non_edges.squared_distances())
        self._steps += 1
        return reconstruction_loss(
            graph.num_nodes,
            (graph.edge_pattern.sddmm(z, z) - 1) * self.edge_trust,
            self.non_edges.dot_products(z) * self.non_edge_stretch,
        )

    def _stretch(self, squared_distances: Tensor) -> Tensor:
        """√exp(Δ²/σ²), since the errors are squared afterwards."""
        exponent = (squared_distances / self.settings.sigma**2).clamp(0, _LARGEST_EXPONENT)
        return (exponent / 2).exp()


class Roughness:
    """(1/N) Σ w_ij ‖ŷ_i − ŷ_j‖² for fixed weights, as a quadratic form in the predictions ŷ.

    It runs over the edges into training nodes, and the strong ones from an unlabelled node to a
    later node.
    """

    def __init__(self, edges: SparseMatrix, labels: Tensor, strong: float) -> None:
        pattern, weights, known = edges.pattern, edges.values.detach(), labels >= 0
        forward = (pattern.columns < pattern.rows) & (weights >= strong)
        counted = pattern.at_rows(known) | (forward & ~pattern.at_columns(known))
        entries = counted.nonzero().squeeze(1)
        self.edges = SparseMatrix(pattern.select(entries), weights.index_select(0, entries))
        self.degrees = (self.edges.row_sums() + self.edges.T.row_sums())[:, None]

    def __call__(self, logits: Tensor) -> Tensor:
        y = softmax(logits).contiguous()
        return (y * (self.degrees * y - 2 * (self.edges @ y))).sum() / len(y)
