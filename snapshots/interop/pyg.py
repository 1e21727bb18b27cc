"""A graph as PyTorch Geometric's `Data`."""

import copy
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Ints
from noisygraph.snapshots.graph import SPLIT_NAMES, UNKNOWN, Graph, Split
from noisygraph.snapshots.support.memory import require_memory
from noisygraph.snapshots.truth import Change

if TYPE_CHECKING:
    from torch_geometric.data import Data

_Arrays = dict[str, NDArray[Any]]


def to_pyg(graph: Graph, noise: Change | None = None) -> "Data":
    """`Data` with a dense `x` and each edge in both directions. It shares no memory.

    `noise` is how `graph` differs from the clean graph, if the `Data` is to hold that too.
    """
    import torch

    from noisygraph.snapshots.interop import keyed_data

    require_memory(
        4 * graph.num_nodes * graph.num_features,
        f"A dense x of {graph.num_nodes:,} by {graph.num_features:,}",
        "Use snapshot.graph.features, which is a sparse SciPy matrix, and snapshot.graph.edges.",
    )
    x = graph.feature_blocks.toarray()
    # Each entry holds its edge's number, from 1, so that edge attributes can follow `edge_index`.
    entries = pairs.symmetric(graph.edges, graph.num_nodes, np.arange(graph.num_edges) + 1).tocoo()
    edge_numbers = entries.data - 1
    arrays: _Arrays = {
        "x": x.copy() if x is graph.feature_blocks.dense else x,
        "edge_index": np.stack(entries.coords).astype(np.int64, copy=False),
        "y": graph.labels.copy(),
        **_splits(graph),
        **_links(graph),
        **({} if noise is None else _ground_truth(graph, noise, edge_numbers)),
    }
    if graph.edge_weights is not None:
        arrays["edge_weight"] = graph.edge_weights[edge_numbers]
    data = keyed_data.Data(
        **{name: torch.from_numpy(array) for name, array in arrays.items()},
        key=graph.keys.tolist(),
        class_names=list(graph.class_names),
        vocabulary=None if graph.vocabulary is None else list(graph.vocabulary),
    )
    return copy.copy(data)  # Copying readies its lists for PyG's transforms.


def _splits(graph: Graph) -> _Arrays:
    arrays: _Arrays = {
        f"{SPLIT_NAMES[part]}_mask": (graph.split == part) & (graph.labels != UNKNOWN)
        for part in (Split.TRAIN, Split.VAL, Split.TEST)
    }
    arrays["snapshot_split"] = graph.split.copy()
    if (public := graph.public_splits) is not None:
        arrays["public_split"] = (public[0] if len(public) == 1 else public.T).copy()
    return arrays


def _links(graph: Graph) -> _Arrays:
    if (links := graph.links) is None:
        return {}
    arrays: _Arrays = {}
    for part in (Split.VAL, Split.TEST):
        prefix, chosen = f"{SPLIT_NAMES[part]}_edge_label", links.split == part
        arrays[f"{prefix}_index"] = np.ascontiguousarray(links.pairs[chosen].T)
        arrays[prefix] = links.is_edge[chosen].astype(np.float32)
        if links.weights is not None:
            arrays[f"{prefix}_weight"] = links.weights[chosen]
    return arrays


def _ground_truth(graph: Graph, noise: Change, edge_numbers: Ints) -> _Arrays:
    clean, nodes, removed = graph.labels.copy(), np.arange(graph.num_nodes), noise.removed_edges
    clean[noise.label_nodes] = noise.old_labels
    return {
        "clean_y": clean,
        "noisy_label_mask": clean != graph.labels,
        "noisy_feature_mask": np.isin(nodes, noise.feature_nodes),
        "added_edge_mask": pairs.contains(noise.added_edges, graph.edges)[edge_numbers],
        "removed_edge_index": np.concatenate([removed, removed[:, ::-1]]).T.copy(),
    }
