"""Pairs of similar nodes, which a method may turn into edges."""

import numpy as np
import scipy.sparse as sp

from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Floats, Ints, Rows, as_rows
from noisygraph.zoo.neighbors.search import NeighborSearch
from noisygraph.zoo.observed import Observed
from noisygraph.zoo.sparse import Pattern


def similar_pairs(rows: Rows, queries: Ints, index: Ints, k: int, search: NeighborSearch) -> Ints:
    """(M, 2) Each query, with the `k` nodes of `index` whose rows are most cosine-similar to its.

    A query that is in `index` counts as one of its own `k`, but is not paired with itself. Nor
    are nodes paired that have no positive similarity: they would be chosen by number alone.
    """
    found, cosines = search.nearest(rows[queries], rows[index], min(k, len(index)))
    owner, rank = np.nonzero(cosines > 0)
    similar = np.stack([queries[owner], index[found[owner, rank]]], axis=1)
    return similar.compress(similar[:, 0] != similar[:, 1], axis=0)


def heaviest_pairs(z: Floats, queries: Ints, index: Ints, k: int, search: NeighborSearch) -> Ints:
    """(M, 2) As `similar_pairs`, but by the dot products of the rows of `z`."""
    # One more column gives all index rows one length, and then cosines rank as dot products do.
    squares = np.square(z[index]).sum(1, keepdims=True)
    padded = np.hstack([z[index], np.sqrt(squares.max() - squares)])
    rows = as_rows(np.vstack([padded, np.pad(z[queries], ((0, 0), (0, 1)))]))
    nodes, places = np.concatenate([index, queries]), np.arange(len(index) + len(queries))
    found = nodes[similar_pairs(rows, places[len(index) :], places[: len(index)], k, search)]
    return found.compress(found[:, 0] != found[:, 1], axis=0)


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
