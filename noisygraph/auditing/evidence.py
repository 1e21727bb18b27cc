"""What a person can check about a suspect: similar nodes, neighbours, and overlaps."""

from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Floats, Ints, Rows, as_rows, incidence, scale_rows
from noisygraph.snapshots.graph import UNKNOWN, Graph, Split
from noisygraph.zoo.neighbors.search import NeighborSearch

_BUFFER_ENTRIES = 1 << 25
_BLOCK_ROWS = 256


def unit_features(graph: Graph) -> Rows:
    """Rows of length 1 for comparing nodes. Words have IDF, and no number drowns the rest."""
    features = graph.features
    peaks = abs(features).max(axis=0).toarray() if features.nnz else np.ones(graph.num_features)
    holders = np.bincount(features.indices, minlength=graph.num_features)
    weights = (1 + np.log(graph.num_nodes / holders.clip(min=1))) / peaks.clip(min=1)
    rows = features.copy()
    rows.data *= weights.astype(np.float32)[rows.indices]
    return scale_rows(rows, 1 / np.sqrt(rows.power(2).sum(axis=1)).clip(min=1e-30))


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
    scale = sp.diags_array(1 / np.sqrt(1 + np.diff(graph.adjacency.indptr)))
    return row_products(as_rows(graph.adjacency @ scale), graph.edges)


def row_products(rows: Rows, ends: Ints) -> Floats:
    """rows[i] · rows[j] for each pair, in time proportional to the shorter of the two rows.

    A block of the longer rows is written into one long vector, and the shorter rows are shifted
    to their partners' places in it. One sparse product then gives the block's results.
    """
    lengths, width = np.diff(rows.indptr), max(rows.shape[1], 1)
    long, short = np.where(lengths[ends[:, 0]] >= lengths[ends[:, 1]], ends.T, ends.T[::-1])
    step = int(np.clip(_BUFFER_ENTRIES // width, 1, _BLOCK_ROWS))
    starts, order = np.arange(0, rows.shape[0], step), np.argsort(long)
    buffer, products = np.zeros(step * width, dtype=np.float32), np.zeros(len(ends), np.float32)
    blocks = np.split(order, np.searchsorted(long[order], starts[1:]))
    for start, chosen in zip(starts.tolist(), blocks, strict=True):
        block, partners = rows[start : start + step].tocoo(), rows[short[chosen]]
        places = block.row * width + block.col
        shifts = ((long[chosen] - start) * width).astype(np.int32).repeat(np.diff(partners.indptr))
        shifted = partners.data, partners.indices + shifts, partners.indptr
        buffer[places] = block.data
        products[chosen] = sp.csr_array(shifted, shape=(len(chosen), len(buffer))) @ buffer
        buffer[places] = 0
    return products
