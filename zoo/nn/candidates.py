"""Pairs of similar nodes, which a method may turn into edges."""

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Flags, Floats, Ints, Rows, as_rows, incidence
from noisygraph.zoo.neighbors.search import NeighborSearch
from noisygraph.zoo.observed import Observed
from noisygraph.zoo.sparse import Pattern


class CandidateEdges:
    """The edges of a graph together with some fixed pairs, each in both directions."""

    def __init__(self, graph: Observed, extra: Ints) -> None:
        sources, targets = both_ways(extra).T
        self.extra = incidence(sources, targets, (graph.num_nodes, graph.num_nodes))
        self._graph, self._joined = graph, self._join(graph)

    def on(self, graph: Observed) -> tuple[Pattern, Tensor | None]:
        """The pattern, and for a weighted graph each entry's weight. The fixed pairs weigh 1."""
        return self._joined if graph is self._graph else self._join(graph)

    def _join(self, graph: Observed) -> tuple[Pattern, Tensor | None]:
        kinds = as_rows(graph.scipy_adjacency + 2 * self.extra)  # 1: an edge; 2: a pair; 3: both.
        pattern = Pattern.from_scipy(kinds, graph.device)
        if graph.edge_weight is None:
            return pattern, None
        kind = torch.as_tensor(kinds.data, device=graph.device)
        weights = torch.ones_like(kind).masked_scatter(kind != 2, graph.edge_weight)
        return pattern, weights.masked_fill(kind == 3, 1)


def similar_pairs(
    graph: Observed, rows: Rows, queries: Ints, index: Ints, k: int, search: NeighborSearch
) -> Ints:
    """(M, 2) Each query node, with the `k` nodes of `index` whose rows are most cosine-similar.

    A query that is in `index` counts as one of its own `k`, but is not paired with itself. Nor
    are nodes paired that have no positive similarity. Ties go by `graph.ranks`.
    """
    index = index[graph.ranks[index].argsort()]
    return _nearest_pairs(rows[queries], rows[index], queries, index, k, search)


def pairs_across(graph: Observed, known: Flags, k: int, search: NeighborSearch) -> Ints:
    """(M, 2) Each `known` node with its `k` most similar unknown ones, and the other way round."""
    sides = np.flatnonzero(known), np.flatnonzero(~known)
    return np.concatenate(
        [similar_pairs(graph, graph.features, a, b, k, search) for a, b in (sides, sides[::-1])]
    )


def heaviest_pairs(z: Floats, queries: Ints, index: Ints, k: int, search: NeighborSearch) -> Ints:
    """(M, 2) As `similar_pairs`, but by the dot products of the rows of `z`."""
    # One more column gives all index rows one length, and then cosines rank as dot products do.
    squares = np.square(z[index]).sum(1, keepdims=True)
    padded = np.hstack([z[index], np.sqrt(squares.max() - squares)])
    query_rows = as_rows(np.pad(z[queries], ((0, 0), (0, 1))))
    return _nearest_pairs(query_rows, as_rows(padded), queries, index, k, search)


def _nearest_pairs(
    query_rows: Rows, index_rows: Rows, queries: Ints, index: Ints, k: int, search: NeighborSearch
) -> Ints:
    found, cosines = search.nearest(query_rows, index_rows, min(k, len(index)))
    owner, rank = np.nonzero(cosines > 0)
    similar = np.stack([queries[owner], index[found[owner, rank]]], axis=1)
    return similar.compress(similar[:, 0] != similar[:, 1], axis=0)


def both_ways(links: Ints) -> Ints:
    """(2M, 2) The pairs, and their reverses."""
    return np.concatenate([links, links[:, ::-1]])


def unlinked(graph: Observed, links: Ints) -> Ints:
    """The pairs, in either direction, that are not observed edges."""
    return links[~pairs.contains(graph.edges, np.sort(links, axis=1))]


def link_pattern(graph: Observed, links: Ints) -> Pattern:
    """The pattern of the directed (source, target) pairs, each once."""
    sources, targets = links.T
    marks = np.ones(len(links), dtype=bool)
    matrix = sp.csr_array((marks, (targets, sources)), shape=(graph.num_nodes, graph.num_nodes))
    return Pattern.from_scipy(matrix, graph.device)
