"""Figures that describe a snapshot. Homophily and class sizes count true classes."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Ints
from noisygraph.snapshots.graph import SPLIT_NAMES, UNKNOWN, Graph, Split
from noisygraph.snapshots.homophily import chance_homophily, homophily
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.truth import Change

Figures = dict[str, Any]

CLEAN = -1


def summarise(snapshot: Snapshot) -> Figures:
    """Sizes, structure, classes, split, realised noise and history, as plain JSON values."""
    graph, clean = snapshot.graph, snapshot.clean_graph
    return {
        "name": snapshot.name,
        "content_hash": snapshot.content_hash,
        "nodes": graph.num_nodes,
        "features": graph.num_features,
        "classes": graph.num_classes,
        "feature_density": _share(
            graph.feature_blocks.row_counts().sum(), graph.num_nodes * graph.num_features
        ),
        "dense_features": graph.feature_blocks.dense.shape[1],
        **_structure(graph, clean.labels),
        "observed_label_homophily": homophily(graph.edges, graph.labels),
        "split": _by_part(np.bincount(graph.split, minlength=len(Split))),
        "inductive": graph.inductive,
        "public_splits": 0 if graph.public_splits is None else len(graph.public_splits),
        "unlabelled": int(np.count_nonzero(graph.labels == UNKNOWN)),
        "class_balance": [
            {"name": name, "nodes": int(sizes.sum()), **_by_part(sizes)}
            for name, sizes in zip(graph.class_names, class_sizes(clean), strict=True)
        ],
        "held_out_links": _held_out_links(graph),
        "noise": _noise(snapshot) if snapshot.is_noisy else None,
        **snapshot.provenance.model_dump(mode="json"),
    }


def degrees(graph: Graph) -> Ints:
    """(N,) The number of edges at each node."""
    return np.bincount(graph.edges.ravel(), minlength=graph.num_nodes)


def class_sizes(graph: Graph) -> Ints:
    """(C, 4) The number of nodes of each class in each part of the split."""
    known = graph.labels != UNKNOWN
    cells = graph.labels[known] * len(Split) + graph.split[known]
    return np.bincount(cells, minlength=graph.num_classes * len(Split)).reshape(-1, len(Split))


def edge_origins(snapshot: Snapshot) -> Ints:
    """(E,) `CLEAN` for an edge of the clean graph, else the stage that last added it."""
    edges = snapshot.graph.edges
    origins = np.full(len(edges), CLEAN)
    noisy = np.flatnonzero(~pairs.contains(snapshot.clean_graph.edges, edges))
    for stage, change in enumerate(snapshot.changes):
        origins[noisy[pairs.contains(change.added_edges, edges[noisy])]] = stage
    return origins


def label_transitions(snapshot: Snapshot) -> "sp.csr_array[np.int64, tuple[int, int]]":
    """(C, C) Train and validation nodes by true class (row) and observed label (column)."""
    graph, clean = snapshot.graph, snapshot.clean_graph
    nodes = clean.labelled(Split.TRAIN, Split.VAL)
    nodes = nodes[graph.labels[nodes] != UNKNOWN]
    cells = clean.labels[nodes], graph.labels[nodes]
    ones = np.ones(len(nodes), dtype=np.int64)
    return sp.csr_array((ones, cells), shape=(graph.num_classes, graph.num_classes))


def _share(part: float | np.integer[Any], whole: float) -> float | None:
    return float(part / whole) if whole else None


def _by_part(counts: Ints) -> dict[str, int]:
    return dict(zip(SPLIT_NAMES, counts.tolist(), strict=True))


def _structure(graph: Graph, labels: Ints) -> Figures:
    counts = degrees(graph)
    return {
        "edges": graph.num_edges,
        "degrees": _spread(counts),
        "edge_weights": _spread(graph.edge_weights),
        "isolated": int(np.count_nonzero(counts == 0)),
        "homophily": homophily(graph.edges, labels),
        "weighted_homophily": _weighted_homophily(graph, labels),
        "chance_homophily": chance_homophily(graph.edges, labels),
    }


def _spread(values: NDArray[Any] | None) -> Figures | None:
    if values is None or len(values) == 0:
        return None
    return {
        "min": values.min().item(),
        "median": float(np.median(values)),
        "mean": float(values.mean(dtype=np.float64)),
        "max": values.max().item(),
    }


def _weighted_homophily(graph: Graph, labels: Ints) -> float | None:
    if graph.edge_weights is None:
        return None
    first, second = labels[graph.edges.T]
    weights = graph.edge_weights.astype(np.float64) * ((first != UNKNOWN) & (second != UNKNOWN))
    return _share(weights[first == second].sum(), weights.sum())


def _held_out_links(graph: Graph) -> Figures | None:
    if (links := graph.links) is None:
        return None
    return {
        SPLIT_NAMES[part]: {
            "edges": int(np.count_nonzero(links.is_edge[links.split == part])),
            "non_edges": int(np.count_nonzero(~links.is_edge[links.split == part])),
        }
        for part in (Split.VAL, Split.TEST)
    }


def _noise(snapshot: Snapshot) -> Figures:
    clean = snapshot.clean_graph
    return {
        "clean": _structure(clean, clean.labels),
        "by_cause": [
            _realised(change, clean) for change in snapshot.changes if change.alters_graph
        ],
        "net": _realised(snapshot.net_change, clean),
        "fraud": _fraud(snapshot),
    }


def _fraud(snapshot: Snapshot) -> Figures | None:
    stages = [c.fake_reviews for c in snapshot.changes if c.fake_reviews is not None]
    accounts = sum(len(np.unique(reviews[:, 0])) for reviews in stages)
    return {"accounts": accounts, "reviews": sum(map(len, stages))} if stages else None


def _realised(change: Change, clean: Graph) -> Figures:
    """Counts, and their shares of the nodes, clean edges, and train and validation labels."""
    counted = {
        "feature_rows": (change.feature_nodes, clean.num_nodes),
        "added_edges": (change.added_edges, clean.num_edges),
        "removed_edges": (change.removed_edges, clean.num_edges),
        "labels": (change.label_nodes, len(clean.labelled(Split.TRAIN, Split.VAL))),
    }
    return {
        "cause": change.cause,
        **{
            name: {"count": len(changed), "rate": _share(len(changed), whole)}
            for name, (changed, whole) in counted.items()
        },
        "added_edge_homophily": homophily(change.added_edges, clean.labels),
    }
