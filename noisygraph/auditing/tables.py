"""The ranked suspects under the user's keys, each with evidence that a person can check."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from noisygraph.auditing.detection import Findings, Suspicion
from noisygraph.auditing.evidence import (
    class_totals,
    edge_dots,
    neighbour_overlaps,
    unit_features,
)
from noisygraph.classifying.tables import class_names, display_texts
from noisygraph.snapshots.arrays import Ints
from noisygraph.snapshots.graph import SPLIT_NAMES, Graph


def label_table(graph: Graph, found: Findings) -> pd.DataFrame:
    nodes, each = found.nodes, np.arange(len(found.nodes))
    given = graph.labels[nodes]
    suggested = found.probabilities.argmax(1) if len(nodes) else given
    votes = class_totals(graph, graph.adjacency[nodes]).astype(np.int64)
    names = {
        "key": graph.keys[nodes],
        "text": display_texts(graph)[nodes],
        "split": np.array(SPLIT_NAMES, dtype=object)[graph.split[nodes]],
        "label": class_names(graph, given),
        "suggested": class_names(graph, suggested),
    }
    evidence = {
        "label_probability": found.probabilities[each, given],
        "suggested_probability": found.probabilities[each, suggested],
        "neighbours": np.diff(graph.adjacency.indptr)[nodes],
        "neighbours_with_label": votes[each, given],
        "neighbours_with_suggested": votes[each, suggested],
    }
    return _ranked(names, found.labels, evidence)


def edge_and_row_tables(graph: Graph, found: Findings) -> tuple[pd.DataFrame, pd.DataFrame]:
    cosines = edge_dots(graph, unit_features(graph))
    first, second = graph.edges.T
    labels = pd.array(class_names(graph, graph.labels), dtype="string")
    edge_evidence = {
        "source_label": labels[first],
        "target_label": labels[second],
        "worse_row_score": np.maximum(found.rows.scores[first], found.rows.scores[second]),
        "feature_cosine": cosines,
        "neighbour_overlap": neighbour_overlaps(graph),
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
    keys = pd.array(graph.keys, dtype="string")
    return (
        _ranked({"source": keys[first], "target": keys[second]}, found.edges, edge_evidence),
        _ranked({"key": keys}, found.rows, row_evidence),
    )


def corrected_table(graph: Graph, labels: Ints, reviewed: Ints) -> pd.DataFrame:
    """Every node's label after the decisions and any cleaning, beside the one that it had."""
    decided, changed = np.isin(np.arange(graph.num_nodes), reviewed), labels != graph.labels
    statuses = {"corrected": decided & changed, "confirmed": decided, "cleaned": changed}
    columns = {
        "key": graph.keys,
        "text": display_texts(graph),
        "label": class_names(graph, labels),
        "previous_label": class_names(graph, graph.labels),
        "status": np.select(list(statuses.values()), list(statuses), "unchanged"),
    }
    return pd.DataFrame(columns, dtype="string")


def _commonness(graph: Graph) -> "pd.Series[float]":
    """The share of the nodes that have a feature, averaged over each row's own features."""
    present = abs(graph.features).sign()
    return pd.Series(present @ present.mean(axis=0)) / np.diff(present.indptr)


def _ranked(
    names: Mapping[str, Any], suspicion: Suspicion, evidence: Mapping[str, object]
) -> pd.DataFrame:
    strings = {name: pd.array(values, dtype="string") for name, values in names.items()}
    table = pd.DataFrame(
        {**strings, "score": suspicion.scores, "flagged": suspicion.flags, **evidence}
    )
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)
