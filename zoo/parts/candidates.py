"""Pairs of similar nodes, which a method may turn into edges."""

import numpy as np
import scipy.sparse as sp

from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Floats, Ints, Rows, as_rows
from noisygraph.zoo.observed import Observed
from noisygraph.zoo.search.finder import Finder
from noisygraph.zoo.sparse import Pattern


def similar_pairs(rows: Rows, askers: Ints, base: Ints, k: int, finder: Finder) -> Ints:
    """(M, 2) Each asker, with the `k` nodes of `base` whose rows are most cosine-similar to its.

    An asker that is in `base` counts as one of its own `k`, but is not paired with itself. Nor
    are nodes paired that have no positive similarity: they would be chosen by number alone.
    """
    found, cosines = finder.nearest(rows[askers], rows[base], min(k, len(base)))
    asking, rank = np.nonzero(cosines > 0)
    similar = np.stack([askers[asking], base[found[asking, rank]]], axis=1)
    return similar.compress(similar[:, 0] != similar[:, 1], axis=0)


def heaviest_pairs(z: Floats, askers: Ints, base: Ints, k: int, finder: Finder) -> Ints:
    """(M, 2) As `similar_pairs`, but by the dot products of the rows of `z`."""
    # One more column gives all base rows one length, and then cosines rank as dot products do.
    squares = np.square(z[base]).sum(1, keepdims=True)
    padded = np.hstack([z[base], np.sqrt(squares.max() - squares)])
    rows = as_rows(np.vstack([padded, np.pad(z[askers], ((0, 0), (0, 1)))]))
    nodes, places = np.concatenate([base, askers]), np.arange(len(base) + len(askers))
    found = nodes[similar_pairs(rows, places[len(base) :], places[: len(base)], k, finder)]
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
