"""Ways to corrupt edges."""

import math
from typing import TYPE_CHECKING

import numpy as np

from noisygraph.noisegen.noisy import Noisy
from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Ints
from noisygraph.snapshots.graph import Graph
from noisygraph.snapshots.support.memory import require_memory

if TYPE_CHECKING:
    from noisygraph.zoo.neighbors.search import NeighborSearch

_BYTES_PER_NEW_EDGE = 200


def taken_pairs(graph: Graph) -> Ints:
    """The pairs that noise may not add: the edges, and held-out links of both kinds."""
    return graph.edges if graph.links is None else pairs.union(graph.edges, graph.links.pairs)


def add_random_edges(noisy: Noisy, rng: np.random.Generator, share: float) -> Noisy:
    """Add uniformly random non-edges: `share` times the clean graph's edge count."""
    num_nodes, count = noisy.graph.num_nodes, round(share * noisy.clean.num_edges)
    _require_room(count)
    # Draw against the graph as the noise found it, then replace the few pairs that an earlier
    # stage has taken. Switching that stage off then leaves all the other pairs the same.
    at_start, now = taken_pairs(noisy.snapshot.graph), taken_pairs(noisy.graph)
    drawn = pairs.difference(pairs.sample_absent(at_start, num_nodes, count, rng), now)
    if missing := count - len(drawn):
        spare = pairs.sample_absent(pairs.union(at_start, now, drawn), num_nodes, missing, rng)
        drawn = pairs.union(drawn, spare)
    return noisy.change("random-edges", add_edges=drawn)


def remove_random_edges(noisy: Noisy, rng: np.random.Generator, share: float) -> Noisy:
    """Remove uniformly random edges: `share` times the clean graph's edge count, or all."""
    count = round(share * noisy.clean.num_edges)
    removed = noisy.graph.edges[rng.permutation(noisy.graph.num_edges)[:count]]
    return noisy.change("removed-edges", remove_edges=removed)


def link_similar(
    noisy: Noisy,
    rng: np.random.Generator,
    nodes: Ints,
    k: float,
    cause: str,
    search: "NeighborSearch",
) -> Noisy:
    """Link each node to the k non-neighbours whose clean rows are nearest to its present row.

    A fractional k is met on average. Rows with a cosine of 0 have nothing in common and are
    not linked: all would tie, and the first nodes would collect the edges of every empty row.
    """
    graph = noisy.graph
    k = min(k, graph.num_nodes - 1)
    if k == 0 or len(nodes) == 0:
        return noisy
    _require_room(len(nodes) * k)
    loops = np.stack([nodes, nodes], axis=1)
    barred = pairs.adjacency(np.concatenate([taken_pairs(graph), loops]), graph.num_nodes)
    queries, index = graph.feature_blocks.take(nodes), noisy.clean.feature_blocks.tocsr()
    partners, cosines = search.nearest(queries, index, math.ceil(k), barred[nodes])
    wanted = np.arange(math.ceil(k)) + rng.random((len(nodes), 1)) < k
    rows, ranks = np.nonzero(wanted & (partners >= 0) & (cosines != 0))
    return noisy.change(cause, add_edges=np.stack([nodes[rows], partners[rows, ranks]], axis=1))


def _require_room(count: float) -> None:
    require_memory(_BYTES_PER_NEW_EDGE * count, f"Adding {count:,.0f} edges", "Ask for fewer.")
