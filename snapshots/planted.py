"""A simulated graph with planted classes, of any size: for checks, tests and benchmarks."""

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Floats, Ints, Rows, incidence
from noisygraph.snapshots.graph import Graph
from noisygraph.snapshots.provenance import Provenance, Step
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.splits import split_by_ratio
from noisygraph.snapshots.support.settings import Settings, Share, check_seed


class _Shape(Settings):
    nodes: PositiveInt
    edges: NonNegativeInt
    features: PositiveInt
    classes: PositiveInt
    homophily: Share
    words: NonNegativeInt


def planted(
    *,
    nodes: int = 300,
    edges: int = 1200,
    features: int = 60,
    classes: int = 3,
    homophily: float = 0.85,
    words: int = 10,
    seed: int = 0,
) -> Snapshot:
    """Simulate a graph whose edges and features both follow the classes, split 1:1:8.

    Args:
        nodes: The number of nodes.
        edges: The number of edges. Degrees are skewed, and a small or dense graph may get fewer.
        features: The number of features.
        classes: The number of classes, which are of equal size.
        homophily: The share of edges drawn within a class. The others join any two nodes.
        words: The most 0/1 features that a node has. 0 gives dense real features.
        seed: The random seed.

    Returns:
        A clean snapshot that is marked as simulated.

    Example:
        >>> ng.planted(nodes=500, classes=5).graph
        Graph(500 nodes, 1,200 edges, 60 features, 5 classes)
    """
    sizes = {"nodes": nodes, "edges": edges, "features": features, "classes": classes}
    shape = _Shape.parse({**sizes, "homophily": homophily, "words": words})
    return _simulate(shape, check_seed(seed))


def _simulate(shape: _Shape, seed: int) -> Snapshot:
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(shape.nodes) % shape.classes)
    graph = Graph(
        keys=np.array([f"n{node}" for node in range(shape.nodes)], dtype=object),
        features=(_word_rows if shape.words else _real_rows)(labels, shape, rng),
        edges=_edges(labels, shape.edges, shape.homophily, rng),
        labels=labels,
        split=split_by_ratio(labels, rng),
        class_names=tuple(f"class {number}" for number in range(shape.classes)),
    )
    step = Step(command="build", name="planted", seed=seed, options=shape.model_dump())
    return Snapshot(graph, Provenance(name="simulated", recipe=(step,), simulated=True))


def _real_rows(labels: Ints, shape: _Shape, rng: np.random.Generator) -> Floats:
    width = shape.features
    centres = rng.standard_normal((shape.classes, width), dtype=np.float32) * 3 / width**0.5
    rows = rng.standard_normal((shape.nodes, width), dtype=np.float32)
    rows += centres[labels]
    return rows


def _word_rows(labels: Ints, shape: _Shape, rng: np.random.Generator) -> Rows:
    width, classes = shape.features, shape.classes
    owners = np.repeat(np.arange(shape.nodes), shape.words)
    drawn = (width * rng.random(len(owners)) ** 2).astype(np.int64)  # Low numbers are common.
    class_word = np.minimum(drawn // classes * classes + labels[owners], width - 1)
    drawn = np.where(rng.random(len(owners)) < 0.5, class_word, drawn)
    return incidence(owners, drawn, (shape.nodes, width))


def _edges(labels: Ints, count: int, homophily: float, rng: np.random.Generator) -> Ints:
    draws = count + count // 4 + 16  # Repeats and loops are lost.
    by_class, sizes = np.argsort(labels, kind="stable"), np.bincount(labels)
    first = (len(labels) * rng.random(draws) ** 2).astype(np.int64)
    own = labels[first]
    classmate = by_class[(np.cumsum(sizes) - sizes)[own] + rng.integers(sizes[own])]
    anyone = rng.integers(len(labels), size=draws)
    second = np.where(rng.random(draws) < homophily, classmate, anyone)
    drawn = pairs.as_set(np.stack([first, second], axis=1))
    return drawn[np.sort(rng.permutation(len(drawn))[:count])]
