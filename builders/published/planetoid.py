"""The Planetoid layout of Yang, Cohen and Salakhutdinov (2016), with its public split.

`allx` and `ally` describe the first nodes, of which `y` covers those for training; the next 500
are for validation. Row i of `tx` and `ty` describes the node on line i of `test.index`.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
import scipy.sparse as sp

from noisygraph.builders.assembly import Origins, RawGraph
from noisygraph.builders.labels import read_labels
from noisygraph.builders.published.errors import reading
from noisygraph.builders.published.pickles import load_matrix, load_neighbours
from noisygraph.builders.sources import PLANETOID_PARTS
from noisygraph.builders.splits import GivenSplits
from noisygraph.builders.values import numbered
from noisygraph.snapshots.arrays import Ints, Rows, as_rows
from noisygraph.snapshots.graph import UNKNOWN, Split
from noisygraph.snapshots.provenance import Source
from noisygraph.snapshots.support.memory import require_memory

T = TypeVar("T")

_VALIDATION_NODES = 500
_BYTES_PER_NODE = 200


def read_planetoid(files: Sequence[Path]) -> RawGraph:
    """The whole graph, from its files in the order of `PLANETOID_PARTS`.

    Citeseer has 15 nodes that no file describes. They get no features, no label and no part of
    the split; PyG puts them in class 0.
    """
    paths = dict(zip(PLANETOID_PARTS, files, strict=True))

    def read(part: str, load: Callable[[Path], T]) -> T:
        with reading(paths[part], "Planetoid"):
            return load(paths[part])

    x, y, allx, ally, tx, ty = (read(part, load_matrix) for part in PLANETOID_PARTS[:6])
    test = read("test.index", lambda file: np.array(file.read_text().split(), dtype=np.int64))
    ends = read("graph", lambda file: np.array(load_neighbours(file), np.int64).reshape(-1, 2))
    with reading(files[0].with_suffix(".*"), "Planetoid"):
        first, train = allx.shape[0], y.shape[0]
        size = int(test.max()) + 1
        require_memory(size * _BYTES_PER_NODE, f"A graph of {size:,} nodes", "Get the files again.")
        if not (x.shape[0] == train <= first == ally.shape[0] <= test.min()):
            raise ValueError("the files disagree on the number of nodes")
        if not tx.shape[0] == ty.shape[0] == len(test) == len(np.unique(test)):
            raise ValueError("tx, ty and test.index disagree")
        if ((ends < 0) | (ends >= size)).any():
            raise ValueError("an edge names a node that is not there")
        features, one_hot = _in_node_order(allx, tx, test), _in_node_order(ally, ty, test)

    labels = np.full(size, UNKNOWN, dtype=np.int64)
    labelled, classes = one_hot.nonzero()
    labels[labelled] = classes
    split = np.full(size, Split.NONE, dtype=np.int64)
    split[:train] = Split.TRAIN
    split[train : min(train + _VALIDATION_NODES, first)] = Split.VAL
    split[test] = Split.TEST
    undescribed = size - first - len(test)
    return RawGraph(
        keys=numbered(size),
        ends=ends,
        features=features,
        labels=read_labels(labels, "ally, ty", class_names=numbered(one_hot.shape[1])),
        public_splits=GivenSplits(split[None], "y, test.index"),
        origins=Origins(numbers=["allx", "tx"]),
        sources=[Source.of("raw", file) for file in files],
        notes={"nodes_without_features_or_label": undescribed} if undescribed else {},
    )


def _in_node_order(first_rows: Rows, test_rows: Rows, test: Ints) -> Rows:
    first, width = first_rows.shape
    stacked = sp.vstack([first_rows, test_rows, as_rows((1, width))], format="csr")
    origin = np.full(test.max() + 1, first + len(test))  # The empty row.
    origin[:first] = np.arange(first)
    origin[test] = first + np.arange(len(test))
    return as_rows(stacked[origin])
