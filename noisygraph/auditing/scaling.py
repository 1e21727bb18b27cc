"""Numbers on the scale of the words beside them."""

import numpy as np

from snapshots.graph import Graph


def balanced(graph: Graph) -> Graph:
    """Where most features are 0 or 1, shrink each column that averages over 1 to a top of 1.

    A price beside the words of a text would otherwise make all rows look alike.
    """
    features, width = graph.features, graph.num_features
    columns, sizes = features.indices, np.abs(features.data)
    numbers = np.bincount(columns[sizes != 1], minlength=width) > 0
    if not 0 < numbers.sum() < width / 2:
        return graph
    largest = np.ones(width, dtype=np.float32)
    np.maximum.at(largest, columns, sizes)
    large = np.bincount(columns, sizes, width) > graph.num_nodes
    scaled = features.copy()
    scaled.data /= np.where(large, largest, 1)[columns]
    return graph.replace(features=scaled)
