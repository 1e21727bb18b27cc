"""What a person can check about a suspect: similar nodes, neighbours, and overlaps."""

from itertools import pairwise

import numpy as np
import torch

from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Floats, Ints, Rows, incidence, l2_normalise
from noisygraph.snapshots.graph import UNKNOWN, Graph, Split
from noisygraph.zoo.neighbors.search import NeighborSearch
from noisygraph.zoo.sparse import Pattern
from noisygraph.zoo.trust.kernels import pair_dots


def unit_features(graph: Graph) -> Rows:
    """Rows of length 1 for comparing nodes. Words have IDF, and no number drowns the rest."""
    features = graph.features
    peaks = abs(features).max(axis=0).toarray() if features.nnz else np.ones(graph.num_features)
    holders = np.bincount(features.indices, minlength=graph.num_features)
    weights = (1 + np.log(graph.num_nodes / holders.clip(min=1))) / peaks.clip(min=1)
    rows = features.copy()
    rows.data *= weights.astype(np.float32)[rows.indices]
    return l2_normalise(rows)


def similar_nodes(graph: Graph, nodes: Ints, count: int) -> list[Ints]:
    """For each of `nodes`, the other labelled nodes whose features are most like its own."""
    if graph.num_features == 0 or len(nodes) == 0:
        return [nodes[:0]] * len(nodes)
    rows, labelled = unit_features(graph), graph.labelled(*Split)
    found, cosines = NeighborSearch().nearest(rows[nodes], rows[labelled], count + 1)
    others = labelled[found]
    kept = (cosines > 0) & (others != nodes[:, None])
    return [row[keep][:count] for row, keep in zip(others, kept, strict=True)]


def weighted_links(graph: Graph, nodes: Ints) -> Rows:
    """(len(nodes), N) The weights of those nodes' edges."""
    if graph.edge_weights is None:
        return graph.adjacency[nodes]
    weights: Rows = pairs.symmetric(graph.edges, graph.num_nodes, graph.edge_weights)
    return weights[nodes]


def class_totals(graph: Graph, links: Rows) -> Floats:
    """(rows, C) The sum of each row of `links` over the nodes of each class."""
    labelled = graph.labelled(*Split)
    members = incidence(labelled, graph.labels[labelled], (graph.num_nodes, graph.num_classes))
    totals: Floats = (links @ members).toarray()
    return totals


def strongest_neighbours(graph: Graph, links: Rows, count: int) -> list[Ints]:
    """For each row of `links`, some neighbours: the labelled first, and then the heaviest."""
    result = []
    for start, stop in pairwise(links.indptr):
        others, weights = links.indices[start:stop].astype(np.int64), links.data[start:stop]
        result.append(others[np.lexsort((-weights, graph.labels[others] == UNKNOWN))[:count]])
    return result


def neighbour_overlaps(graph: Graph) -> Floats:
    """(E,) The shared neighbours of each edge's ends, each divided by 1 + its degree."""
    rows = graph.adjacency.astype(np.float32)
    rows.data *= ((1 + np.diff(rows.indptr).astype(np.float32)) ** -0.5)[rows.indices]
    return edge_dots(graph, rows)


def edge_dots(graph: Graph, rows: Rows) -> Floats:
    """(E,) rows[i] · rows[j] for each edge."""
    first, second = torch.tensor(graph.edges).T
    return pair_dots(rows, Pattern.from_sorted(first, second, graph.adjacency.shape)).numpy()
