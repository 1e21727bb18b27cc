"""The ranked suspects under the user's keys, each with evidence that a person can check."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from noisygraph.auditing.judging import Findings, Suspicion
from noisygraph.snapshots.arrays import Strings
from noisygraph.snapshots.graph import SPLIT_NAMES, UNKNOWN, Graph
from noisygraph.zoo.observed import Observed
from noisygraph.zoo.trust.edges import shared_neighbours


def label_table(graph: Graph, found: Findings) -> pd.DataFrame:
    nodes, names = found.nodes, np.array(graph.class_names, dtype=object)
    given, suggested = graph.labels[nodes], found.beliefs.argmax(1)
    votes = graph.adjacency[nodes] @ (graph.labels[:, None] == np.arange(graph.num_classes))
    each = np.arange(len(nodes))
    subject = {
        "key": graph.keys[nodes],
        "split": np.array(SPLIT_NAMES, dtype=object)[graph.split[nodes]],
        "label": names[given],
        "suggested": names[suggested],
    }
    evidence = {
        "suggested_probability": found.beliefs.max(1),
        "neighbours": np.diff(graph.adjacency.indptr)[nodes],
        "neighbours_with_label": votes[each, given].astype(np.int64),
        "neighbours_with_suggested": votes[each, suggested].astype(np.int64),
    }
    return _ranked(subject, found.labels, evidence)


def edge_and_row_tables(graph: Graph, found: Findings) -> tuple[pd.DataFrame, pd.DataFrame]:
    observed = Observed(graph.features, graph.edges, graph.num_classes)
    cosines = observed.feature_cosines(observed.edge_pattern).numpy()
    first, second = graph.edges.T
    names = np.array([*graph.class_names, None], dtype=object)
    labels = names[np.where(graph.labels == UNKNOWN, graph.num_classes, graph.labels)]
    edge_evidence = {
        "source_label": pd.array(labels[first], dtype="string"),
        "target_label": pd.array(labels[second], dtype="string"),
        "worse_row_score": found.rows.scores[graph.edges].max(1),
        "feature_cosine": cosines,
        "neighbour_overlap": shared_neighbours(observed.adjacency, observed.edge_pattern).numpy(),
    }
    ends, degrees = graph.edges.ravel(), np.diff(graph.adjacency.indptr)
    totals = np.bincount(ends, cosines.repeat(2), graph.num_nodes)
    flagged = np.bincount(graph.edges[found.edges.flags].ravel(), minlength=graph.num_nodes)
    row_evidence = {
        "features": np.diff(graph.features.indptr),
        "feature_commonness": _commonness(graph),
        "neighbours": degrees,
        "neighbour_cosine": totals / np.where(degrees > 0, degrees, np.nan),
        "flagged_edges": flagged,
    }
    keys = graph.keys
    return (
        _ranked({"source": keys[first], "target": keys[second]}, found.edges, edge_evidence),
        _ranked({"key": keys}, found.rows, row_evidence),
    )


def _commonness(graph: Graph) -> "pd.Series[float]":
    """The share of the nodes that have a feature, averaged over each row's own features."""
    present = abs(graph.features).sign()
    return pd.Series(present @ present.mean(axis=0)) / np.diff(present.indptr)


def _ranked(
    subject: Mapping[str, Strings], suspicion: Suspicion, evidence: Mapping[str, object]
) -> pd.DataFrame:
    names = {name: pd.array(values, dtype="string") for name, values in subject.items()}
    table = pd.DataFrame(
        {**names, "score": suspicion.scores, "flagged": suspicion.flags, **evidence}
    )
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)
