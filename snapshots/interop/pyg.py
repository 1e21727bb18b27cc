"""PyTorch Geometric's `Data`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from pydantic import JsonValue

from noisygraph.snapshots.arrays import Ints, Rows, as_rows
from noisygraph.snapshots.graph import SPLIT_NAMES, UNKNOWN, Graph, HeldOutLinks, Split
from noisygraph.snapshots.interop.foreign import ForeignGraph, part_named, sorted_links
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.memory import require_memory

if TYPE_CHECKING:
    from torch_geometric.data import Data

_LINK_PARTS = (Split.VAL, Split.TEST)


def to_pyg(graph: Graph) -> "Data":
    """`Data` with a dense `x` and each edge in both directions. It shares no memory."""
    import torch
    from torch_geometric.data import Data

    require_memory(
        4 * graph.num_nodes * graph.num_features,
        f"A dense x of {graph.num_nodes:,} by {graph.num_features:,}",
        "Use snapshot.graph.features, which is a sparse SciPy matrix, and snapshot.graph.edges.",
    )
    arrays: dict[str, NDArray[Any]] = {
        "x": graph.features.toarray(),
        "edge_index": np.stack(graph.adjacency.tocoo().coords).astype(np.int64, copy=False),
        "y": graph.labels.copy(),
    }
    for part in (Split.TRAIN, Split.VAL, Split.TEST):
        arrays[f"{SPLIT_NAMES[part]}_mask"] = graph.split == part
    if graph.public_split is not None:
        arrays["public_split"] = graph.public_split.copy()
    if (links := graph.links) is not None:
        for part in _LINK_PARTS:
            prefix, chosen = f"{SPLIT_NAMES[part]}_edge_label", links.split == part
            arrays[f"{prefix}_index"] = np.ascontiguousarray(links.pairs[chosen].T)
            arrays[prefix] = links.is_edge[chosen].astype(np.float32)
    return Data(
        **{name: torch.from_numpy(array) for name, array in arrays.items()},
        key=graph.keys.tolist(),
        class_names=list(graph.class_names),
        vocabulary=None if graph.vocabulary is None else list(graph.vocabulary),
    )


def read_pyg(
    data: "Data",
    class_names: Sequence[str] | None,
    split: Mapping[str, ArrayLike] | None,
    mask_column: int,
) -> ForeignGraph:
    """What a `Data` holds. `class_names` and `split` stand in for its own."""
    from torch_geometric.data import Data

    if not isinstance(data, Data):
        raise InputError(
            f"from_pyg takes one Data object, not a {type(data).__name__}. "
            "Pass dataset[0] of a dataset, or to_homogeneous() of a HeteroData."
        )
    fields = data.to_dict()
    num_nodes = _count_nodes(data)
    notes: dict[str, JsonValue] = {}
    if ignored := [name for name in ("edge_weight", "edge_attr") if name in fields]:
        notes["ignored"] = ", ".join(ignored)
    if split is None:
        split = {name: fields[f"{name}_mask"] for name in _masks_among(fields)}
    keys = fields.get("key", range(num_nodes))
    return ForeignGraph(
        library="pyg",
        keys=keys.tolist() if hasattr(keys, "tolist") else keys,
        arcs=_arcs(fields),
        directed=True,
        labels=_labels(_array(fields["y"]), num_nodes) if "y" in fields else [None] * num_nodes,
        features=_rows(fields["x"]) if "x" in fields else None,
        split=_split(split, num_nodes, mask_column) if split else None,
        class_names=fields.get("class_names") if class_names is None else class_names,
        vocabulary=fields.get("vocabulary"),
        public_split=_array(fields["public_split"]).copy() if "public_split" in fields else None,
        links=_links(fields),
        notes=notes,
    )


def _count_nodes(data: "Data") -> int:
    # Without x, PyG guesses from the edges, and misses isolated nodes at the end.
    if "x" not in data and "num_nodes" not in data and "y" in data and np.ndim(data.y):
        return len(data.y)
    return int(data.num_nodes or 0)


def _masks_among(fields: Mapping[str, Any]) -> list[str]:
    return [name for name in ("train", "val", "valid", "test") if f"{name}_mask" in fields]


def _array(values: Any) -> NDArray[Any]:
    import torch

    if not isinstance(values, torch.Tensor):
        return np.asarray(values)
    if values.dtype in (torch.bfloat16, torch.float16):  # NumPy lacks one, and SciPy both.
        values = values.float()
    return np.asarray(values.detach().cpu())


def _rows(x: Any) -> Rows:
    if x.ndim not in (1, 2):
        raise InputError(f"x has the shape {tuple(x.shape)}. Give one row for each node.")
    if sp.issparse(x):
        return as_rows(x).copy()
    if "sparse" in str(getattr(x, "layout", "")):
        entries = x.detach().to_sparse_coo().coalesce()
        places = tuple(_array(entries.indices()))
        return as_rows(sp.coo_array((_array(entries.values()), places), shape=tuple(x.shape)))
    return as_rows(_array(x).reshape(len(x), -1))


def _arcs(fields: Mapping[str, Any]) -> Ints:
    if "edge_index" in fields:
        index = _array(fields["edge_index"])
    elif matrices := [fields[name] for name in ("adj_t", "adj") if name in fields]:
        index = np.stack(_rows(matrices[0]).tocoo().coords)
    else:
        index = np.empty((2, 0))
    if index.size and (index.ndim != 2 or len(index) != 2 or index.dtype.kind not in "iu"):
        raise InputError(
            f"edge_index holds {index.dtype} in the shape {index.shape}. "
            "Give integers in the shape (2, edges)."
        )
    return index.T.reshape(-1, 2).astype(np.int64)


def _labels(y: NDArray[Any], num_nodes: int) -> list[object]:
    if y.ndim == 2 and y.shape[1] == 1:
        y = y[:, 0]
    elif y.ndim == 2 and np.isin(y, (0, 1)).all() and (y.sum(axis=1) <= 1).all():
        y = np.where(y.any(axis=1), y.argmax(axis=1), UNKNOWN)
    if y.shape != (num_nodes,):
        raise InputError(
            f"y has the shape {y.shape}. Give one class for each of the {num_nodes:,} nodes."
        )
    return list(y.tolist())


def _split(parts: Mapping[str, ArrayLike], num_nodes: int, column: int) -> Ints:
    split = np.full(num_nodes, Split.NONE, dtype=np.int64)
    for name, members in parts.items():
        nodes = _members(name, _array(members), num_nodes, column)
        if shared := np.count_nonzero(split[nodes] != Split.NONE):
            raise InputError(
                f"{shared:,} {name} nodes are also in another part of the split. "
                "Put each node in one part."
            )
        split[nodes] = part_named(name)
    return split


def _members(name: str, values: NDArray[Any], num_nodes: int, column: int) -> Ints:
    """The nodes that a mask, one column of several masks, or a list of node numbers names."""
    if values.ndim == 2 and len(values) == num_nodes:
        if not 0 <= column < values.shape[1]:
            raise InputError(f"Give a mask_column from 0 to {values.shape[1] - 1}, not {column}.")
        values = values[:, column]
    if values.shape == (num_nodes,) and np.isin(values, (0, 1)).all():
        return np.flatnonzero(values)
    is_numbers = values.ndim == 1 and values.dtype.kind in "iu"
    if values.size == 0 or (is_numbers and 0 <= values.min() <= values.max() < num_nodes):
        return values.astype(np.int64)
    raise InputError(
        f"The {name} nodes do not fit the graph. "
        f"Give a mask of {num_nodes:,} entries, or node numbers below that."
    )


def _links(fields: Mapping[str, Any]) -> HeldOutLinks | None:
    columns = []
    for part in _LINK_PARTS:
        prefix = f"{SPLIT_NAMES[part]}_edge_label"
        if f"{prefix}_index" in fields:
            ends = _array(fields[f"{prefix}_index"]).T
            if prefix not in fields or ends.shape != (len(fields[prefix]), 2):
                raise InputError(f"Give {prefix} a 0 or 1 for each column of {prefix}_index.")
            columns.append((ends, np.full(len(ends), part), _array(fields[prefix]) > 0))
    return sorted_links(*map(np.concatenate, zip(*columns, strict=True))) if columns else None
