"""Ways to divide nodes and links between training, validation and testing.

Only labelled nodes are divided. The rest are in no part.
"""

import numpy as np

from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Ints
from noisygraph.snapshots.graph import UNKNOWN, Graph, HeldOutLinks, Split

Ratio = tuple[float, float, float]


def split_by_ratio(
    labels: Ints, rng: np.random.Generator, ratio: Ratio = (1, 1, 8), *, stratified: bool = False
) -> Ints:
    """Divide the labelled nodes at random, train : validation : test."""
    sizes = apportion(np.count_nonzero(labels != UNKNOWN), ratio)
    return split_by_sizes(labels, rng, sizes, stratified=stratified)


def split_by_sizes(
    labels: Ints, rng: np.random.Generator, sizes: Ints, *, stratified: bool
) -> Ints:
    """Draw `sizes` train, validation and test nodes.

    A stratified draw keeps the classes' proportions and gives every class a training node. If
    that takes more training nodes than were asked for, the later parts shrink.
    """
    if not stratified:
        return split_by_class(np.where(labels == UNKNOWN, UNKNOWN, 0), rng, sizes[None, :])
    left = np.bincount(labels[labels != UNKNOWN])
    train = np.maximum(_spread(sizes[0], left), left > 0)
    for _ in range(train.sum() - max(sizes[0], np.count_nonzero(left))):
        train[train.argmax()] -= 1
    val = _spread(sizes[1], left - train)
    test = _spread(sizes[2], left - train - val)
    return split_by_class(labels, rng, np.stack([train, val, test], axis=1))


def split_by_class(labels: Ints, rng: np.random.Generator, counts: Ints) -> Ints:
    """Draw `counts[c]` train, validation and test nodes from each class c, which has enough."""
    nodes = rng.permutation(np.flatnonzero(labels != UNKNOWN))
    nodes = nodes[np.argsort(labels[nodes], kind="stable")]
    unused = np.bincount(labels[nodes], minlength=len(counts)) - counts.sum(axis=1)
    split = np.full(len(labels), Split.NONE, dtype=np.int64)
    parts = np.tile(np.arange(len(Split)), len(counts))
    split[nodes] = np.repeat(parts, np.column_stack([counts, unused]).ravel())
    return split


def apportion(total: int | np.integer, ratio: Ratio) -> Ints:
    """Three sizes that add up to `total`. No part with a share is empty, if that can be helped."""
    ends = np.rint(total * np.cumsum(ratio) / sum(ratio)).astype(np.int64)
    sizes: Ints = np.diff(ends, prepend=0)
    for part in (Split.TRAIN, Split.TEST, Split.VAL):  # The most important part first.
        donor = sizes.argmax()
        if ratio[part] and not sizes[part] and sizes[donor] > (part != Split.TRAIN):
            sizes[donor] -= 1
            sizes[part] += 1
    return sizes


def hold_out_links(graph: Graph, rng: np.random.Generator, sizes: Ints, negatives: int) -> Graph:
    """Keep `sizes[0]` edges and hold out the rest, each with `negatives` unlinked pairs."""
    parts = np.repeat([Split.TRAIN, Split.VAL, Split.TEST], sizes)
    edge_parts = rng.permutation(parts)
    held = edge_parts != Split.TRAIN
    absent = pairs.sample_absent(graph.edges, graph.num_nodes, int(held.sum()) * negatives, rng)
    absent_parts = rng.permutation(np.repeat(edge_parts[held], negatives))
    members = np.concatenate([graph.edges[held], absent])
    order = np.argsort(pairs.encode(members))
    weights = graph.weights_of(graph.edges[held])
    links = HeldOutLinks(
        pairs=members[order],
        split=np.concatenate([edge_parts[held], absent_parts])[order],
        is_edge=order < held.sum(),
        weights=None if weights is None else np.pad(weights, (0, len(absent)))[order],
    )
    return graph.replace(edges=graph.edges[~held], links=links)


def restore_links(graph: Graph) -> Graph:
    """The graph from before `hold_out_links`."""
    if (links := graph.links) is None:
        return graph
    weights = None if links.weights is None else links.weights[links.is_edge]
    return graph.with_edges(links.pairs[links.is_edge], links.pairs[:0], weights, links=None)


def _spread(count: int, sizes: Ints) -> Ints:
    """Share out up to `count` in proportion to `sizes`, giving none more than its size."""
    total = max(int(sizes.sum()), 1)
    ends = (np.cumsum(sizes) * min(count, total) + total // 2) // total
    return np.diff(ends, prepend=0)
