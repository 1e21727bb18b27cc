"""Predictions under the user's keys and class names."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from noisygraph.snapshots.arrays import Floats, Ints, Strings
from noisygraph.snapshots.graph import Graph


def class_names(graph: Graph, labels: Ints) -> Strings:
    """The name of each label, and None for an unknown one."""
    return np.array([*graph.class_names, None], dtype=object)[labels]


def display_texts(graph: Graph) -> Strings:
    """Each node's display text, which is empty if the graph has none."""
    return np.full(graph.num_nodes, "", dtype=object) if graph.texts is None else graph.texts


def prediction_table(graph: Graph, probabilities: Floats, classes: Sequence[str]) -> pd.DataFrame:
    """Each node's given label, and its two most probable classes."""
    # Two blank classes give a graph with one class or none something to name.
    names = np.array([*classes, None, None], dtype=object)
    padded = np.pad(probabilities, ((0, 0), (0, 2)))
    nodes, (best, second) = np.arange(len(padded)), np.argsort(-padded, kind="stable")[:, :2].T
    columns = {
        "key": graph.keys,
        "text": display_texts(graph),
        "label": class_names(graph, graph.labels),
        "predicted": names[best],
        "confidence": padded[nodes, best].astype(np.float64),
        "runner_up": names[second],
        "runner_up_confidence": padded[nodes, second].astype(np.float64),
    }
    texts = ("key", "text", "label", "predicted", "runner_up")
    return pd.DataFrame(columns).astype(dict.fromkeys(texts, "string"))
