import numpy as np
import pytest

import noisygraph as ng
from noisygraph.snapshots.graph import HeldOutLinks


@pytest.fixture(scope="module")
def rich():
    """A clean snapshot with every part that a round trip keeps."""
    snapshot = ng.planted(nodes=40, edges=90, features=12)
    graph = snapshot.graph
    labels = np.where(np.arange(40) % 9 == 0, -1, graph.labels)
    graph = graph.replace(
        edges=graph.edges[3:],
        features=graph.features * np.float32(0.3),
        labels=labels,
        edge_weights=np.linspace(0.1, 3, graph.num_edges - 3, dtype=np.float32),
        class_names=("z", "10", "1", "a class with no node"),
        links=HeldOutLinks(
            graph.edges[:3],
            np.array([2, 1, 2]),
            np.array([True, True, False]),
            np.float32([0.7, 2, 0]),
        ),
        vocabulary=tuple("abcdefghijkl"),
        public_splits=np.stack([graph.split[::-1], np.roll(graph.split, 1)]),
    )
    return ng.Snapshot(graph, snapshot.provenance)
