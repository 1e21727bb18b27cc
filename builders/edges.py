"""Edges as a source lists them, made into an undirected set with weights."""

from dataclasses import dataclass

import numpy as np

from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Floats, Ints, Strings
from noisygraph.snapshots.graph import HeldOutLinks
from noisygraph.snapshots.support.errors import InputError


@dataclass(frozen=True, eq=False)
class Edges:
    """Each undirected edge once, and how many of the listed edges were left out."""

    pairs: Ints
    weights: Floats | None
    """None if there were none, or all are 1."""
    zeros: int
    loops: int
    repeats: int
    reverses: int
    conflicts: int
    """The edges that were listed with different weights."""


def merge_edges(ends: Ints, weights: Floats | None, keys: Strings) -> Edges:
    """The set of the (M, 2) edges `ends`. A weight of 0 is no edge, and a negative one is refused.

    An edge that is listed more than once, in either direction, keeps its largest weight. So
    neither a repeated row nor writing both directions changes a graph.
    """
    if len(ends) and not 0 <= ends.min() <= ends.max() < len(keys):
        raise InputError(
            f"The edges name nodes {ends.min()} to {ends.max()}, and there are {len(keys):,} "
            "nodes. Number the nodes from 0."
        )
    first, second = ends.astype(np.int64, copy=False).T
    kept = first != second
    zeros = 0
    if weights is not None:
        weights = _checked(weights, ends, keys)
        zeros = int(np.count_nonzero(weights == 0))
        kept &= weights != 0
    # The lowest bit holds the direction, so one sort shows both repeats and reverses.
    codes = pairs.encode(np.stack([np.minimum(first, second), np.maximum(first, second)]).T)
    codes = (codes << 1 | (first > second))[kept]
    if weights is None:
        codes.sort()
    else:
        order = np.argsort(codes)
        codes, weights = codes[order], weights[kept][order]
    directed = int(np.count_nonzero(np.diff(codes, prepend=-1)))
    starts = np.flatnonzero(np.diff(codes >> 1, prepend=-1))
    conflicts = 0
    if weights is not None:
        largest = np.maximum.reduceat(weights, starts)
        conflicts = int(np.count_nonzero(largest != np.minimum.reduceat(weights, starts)))
        weights = None if (largest == 1).all() else largest
    return Edges(
        pairs.decode(codes[starts] >> 1),
        weights,
        zeros=zeros,
        loops=len(ends) - zeros - len(codes),
        repeats=len(codes) - directed,
        reverses=directed - len(starts),
        conflicts=conflicts,
    )


def merge_links(listed: HeldOutLinks, edges: Edges) -> tuple[HeldOutLinks, dict[str, int]]:
    """Held-out pairs in any order and direction as a set, and how many were left out for what."""
    ends, is_edge = np.sort(listed.pairs, axis=1), listed.is_edge
    if is_edge.all() or not is_edge.any():
        raise InputError(
            "The held-out link pairs need both edges and negatives. Give some of each."
        )
    is_loop, is_observed = ends[:, 0] == ends[:, 1], pairs.contains(edges.pairs, ends)
    if leaked := np.count_nonzero(is_observed & is_edge):
        raise InputError(
            f"{leaked:,} held-out links are also edges of the graph, perhaps in the other "
            "direction, so a model would see them. Split the links as undirected ones, as PyG's "
            "RandomLinkSplit(is_undirected=True) does."
        )
    rows = np.flatnonzero(~is_observed & ~is_loop)
    codes = pairs.encode(ends[rows])
    # Of a repeated pair, an edge outranks a negative, and a test pair outranks a validation pair.
    order = np.lexsort((-listed.split[rows], ~is_edge[rows], codes))
    kept = rows[order[np.diff(codes[order], prepend=-1) != 0]]
    weights = is_edge if listed.weights is None else listed.weights
    links = HeldOutLinks(
        ends[kept],
        listed.split[kept],
        is_edge[kept],
        None if edges.weights is None else weights[kept].astype(np.float32),
    )
    return links, {
        "self-loop": int(is_loop.sum()),
        "a negative that is an edge": int(is_observed.sum()),
        "repeated": len(rows) - len(kept),
    }


def _checked(given: Floats, ends: Ints, keys: Strings) -> Floats:
    if given.shape != (len(ends),):
        raise InputError(
            f"The weights have the shape {given.shape}. "
            f"Give one for each of the {len(ends):,} edges."
        )
    with np.errstate(over="ignore"):
        weights = given.astype(np.float32)
    if (wrong := (given != 0) & ~(np.isfinite(weights) & (weights > 0))).any():
        edge = int(wrong.argmax())
        source, target = keys[ends[edge]]
        problem = "negative" if given[edge] < 0 else "not a number that float32 can hold"
        raise InputError(
            f"The weight {given[edge]} of the edge from {source!r:.60} to {target!r:.60} is "
            f"{problem}. Give positive weights, or 0 for no edge. To build without weights, set "
            "`weight` (for tables, `weight_column`) to ''."
        )
    return weights
