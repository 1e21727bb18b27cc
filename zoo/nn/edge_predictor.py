"""Edges predicted from node embeddings z: their weights, their loss and the graph they make."""

from typing import TYPE_CHECKING, Annotated

import numpy as np
import scipy.sparse as sp
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import pad

from noisygraph.zoo.nn.edge_losses import reconstruction_loss
from noisygraph.zoo.nn.layers import TwoLayerGCN
from noisygraph.zoo.observed import Observed
from noisygraph.zoo.prediction import EdgeScores
from noisygraph.zoo.sparse import Pattern, SparseMatrix

Threshold = Annotated[
    float, Field(ge=0, description="A predicted edge that weighs less than this is dropped.")
]
Negatives = Annotated[
    int,
    Field(ge=1, le=1000, description="The non-edges at each node in the edge loss, drawn anew."),
]


class NonEdges:
    """Fresh, uniformly random non-edges, about `per_node` at each node.

    The nodes are dealt into groups, and every unlinked pair within a group is taken. So the
    pairs' dot products are small dense products, and nothing is sorted or gathered pair by pair.
    """

    def __init__(self, graph: Observed, per_node: int) -> None:
        self.graph, self.size = graph, min(per_node + 1, graph.num_nodes)
        nodes, size = graph.num_nodes, self.size
        self.order = torch.randperm(nodes, device=graph.device)
        place = self.order.argsort()
        ends = graph.edge_pattern.at_rows(place), graph.edge_pattern.at_columns(place)
        earlier, later = torch.minimum(*ends), torch.maximum(*ends)
        inside = earlier // size == later // size
        # Row p marks the members of its group that come before place p.
        before = torch.ones(size, size, dtype=torch.bool, device=graph.device).tril(-1)
        taken = before.repeat(-(-nodes // size), 1)[:nodes]
        taken[later[inside], earlier[inside] % size] = False
        self.taken = taken.flatten().nonzero().squeeze(1)

    def dot_products(self, z: Tensor) -> Tensor:
        """z_i·z_j for each pair."""
        return self._pick(self._group_products(z))

    def squared_distances(self) -> Tensor:
        """‖x_i − x_j‖² for each pair."""
        x = self.graph.x_raw
        products = self._group_products(x) if isinstance(x, Tensor) else self._sparse_products()
        squares = products.diagonal(dim1=1, dim2=2)
        return self._pick(squares[:, :, None] + squares[:, None, :] - 2 * products)

    def _pick(self, by_group: Tensor) -> Tensor:
        return by_group.flatten().index_select(0, self.taken)

    def _group_products(self, rows: Tensor) -> Tensor:
        dealt = pad(rows.index_select(0, self.order), (0, 0, 0, -len(rows) % self.size))
        groups = dealt.view(-1, self.size, rows.shape[1])
        return groups @ groups.mT

    def _sparse_products(self) -> Tensor:
        """Giving each group its own columns leaves only the products within groups."""
        rows, size = self.graph.features[self.order.cpu().numpy()], self.size
        (nodes, width), groups = rows.shape, -(-rows.shape[0] // size)
        shift = np.repeat(np.arange(nodes) // size * width, np.diff(rows.indptr))
        apart = sp.csr_array(
            (rows.data, rows.indices + shift, rows.indptr), shape=(nodes, groups * width)
        )
        within = (apart @ apart.T).tocoo()
        products = np.zeros((groups * size, size), dtype=np.float32)
        products[within.row, within.col % size] = within.data
        return torch.as_tensor(products, device=self.graph.device).view(groups, size, size)


class GraphEdgePredictor(nn.Module):
    """NRGNN's and RTGNN's edge network: a GCN without dropout, on the observed graph."""

    def __init__(self, graph: Observed, width: int, negatives: int) -> None:
        super().__init__()
        self.negatives = negatives
        self.network = TwoLayerGCN(graph.num_features, width, width, dropout=0)

    def forward(self, graph: Observed) -> Tensor:
        return self.network(graph.x, graph.gcn_adjacency).logits

    if TYPE_CHECKING:
        __call__ = forward

    def loss(self, graph: Observed, z: Tensor) -> Tensor:
        """Pulls z_i·z_j to 1 on edges, and to 0 on fresh non-edges."""
        non_edges = NonEdges(graph, self.negatives)
        return reconstruction_loss(
            graph.num_nodes, graph.edge_pattern.sddmm(z, z) - 1, non_edges.dot_products(z)
        )


def survives(scores: Tensor, threshold: float) -> Tensor:
    """Which scores make an edge: the positive ones that reach the threshold."""
    return scores >= threshold if threshold else scores > 0


def predicted_edges(
    candidates: Pattern,
    z: Tensor,
    threshold: float,
    weights: Tensor | None = None,
    *,
    symmetric: bool = False,
) -> SparseMatrix:
    """The candidates whose z_i·z_j survives the threshold, weighing that times `weights`."""
    scores = candidates.sddmm(z, z)
    entries = survives(scores, threshold).nonzero().squeeze(1)
    values = (scores if weights is None else scores * weights).index_select(0, entries)
    return SparseMatrix(candidates.select(entries), values, symmetric)


def learned_edges(graph: Observed, *edge_sets: SparseMatrix) -> EdgeScores:
    """The summed weight of each directed edge. Observed edges that were dropped weigh 0."""
    weights = sum((edges.to_scipy() for edges in edge_sets[1:]), edge_sets[0].to_scipy())
    target, source = (weights + graph.scipy_adjacency).nonzero()
    links = np.stack([source, target], axis=1)[source != target]
    source, target = links.T
    weight, observed = (
        torch.as_tensor(matrix[target, source] if len(links) else np.zeros(0, np.float32))
        for matrix in (weights, graph.scipy_adjacency)
    )
    scores = {"weight": weight, "observed": observed > 0}
    return EdgeScores(torch.as_tensor(source), torch.as_tensor(target), scores)
