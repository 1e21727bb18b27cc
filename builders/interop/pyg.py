"""Reading PyTorch Geometric's `Data`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from noisygraph.builders.assembly import RawGraph
from noisygraph.builders.interop.exported import with_splits
from noisygraph.builders.named_arrays import (
    Fields,
    as_pairs,
    count_nodes,
    read_named_arrays,
    read_splits,
)
from noisygraph.builders.splits import GivenSplits, read_split_members
from noisygraph.snapshots.graph import SPLIT_NAMES, HeldOutLinks, Split
from noisygraph.snapshots.support.errors import InputError

if TYPE_CHECKING:
    from torch_geometric.data import Data

# What RandomLinkSplit calls the pairs of one part, without and with `split_labels`.
_PAIR_FIELDS = ("edge_label_index", "pos_edge_label_index", "neg_edge_label_index")


def read_pyg(
    data: "Data | Sequence[Data]",
    *,
    class_names: Sequence[str] | None,
    unknown_labels: Sequence[object] | None,
    split: Mapping[str, ArrayLike] | None,
    mask_column: int | None,
    weight: str | None,
) -> RawGraph:
    """What a `Data` holds. The arguments are those of `noisygraph.from_pyg`."""
    fields = Fields(_plain(_attributes(data)), "attribute")
    num_nodes = count_nodes(fields)
    exported = public = None
    if split is not None:
        given = read_split_members(_plain(split), num_nodes)
    else:
        if isinstance(nested := fields.find(("split_idx", "split")), str):
            nested = fields.take(nested) if isinstance(fields.peek(nested), dict) else None
        given = read_split_members(nested, num_nodes) if nested else read_splits(fields, num_nodes)
        exported = _coded_splits(fields, "snapshot_split", num_nodes)
        public = _coded_splits(fields, "public_split", num_nodes)
    links = _links(fields)
    raw = read_named_arrays(
        fields, num_nodes, weight=weight, class_names=class_names, unknown_labels=unknown_labels
    )
    raw = with_splits(
        replace(raw, lists_both_directions=True, links=links), given, exported, public
    )
    if mask_column is not None and given:
        raw = replace(raw, split=_column(given, mask_column))
    return raw


def _attributes(data: "Data | Sequence[Data]") -> dict[str, Any]:
    """The attributes of a `Data`, or of the three that `RandomLinkSplit` makes, as one."""
    from torch_geometric.data import Data

    match data:
        case Data() if part := next((name for name in _PAIR_FIELDS if name in data), None):
            raise InputError(
                f"This Data has {part}, so it is one part of a link split. Pass all three parts "
                f"together, as from_pyg((train, val, test)), or delete {part}."
            )
        case Data():
            attributes: dict[str, Any] = data.to_dict()
        case (Data(), Data() as val, Data() as test) if any(name in test for name in _PAIR_FIELDS):
            # The validation part passes messages over all the training edges, and no others.
            attributes = {name: value for name, value in val if "edge_label" not in name}
            for prefix, part in (("val", val), ("test", test)):
                attributes |= {f"{prefix}_{n}": value for n, value in part if "edge_label" in n}
        case _:
            raise InputError(
                f"from_pyg takes one Data object, not a {type(data).__name__}. "
                "Pass dataset[0] of a dataset, or to_homogeneous() of a HeteroData."
            )
    if "edge_index" not in attributes and "train_pos_edge_index" in attributes:
        attributes["edge_index"] = attributes.pop("train_pos_edge_index")
    return attributes


def _plain(value: Any) -> Any:
    """A value with its tensors as NumPy arrays or SciPy matrices."""
    import torch

    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if not isinstance(value, torch.Tensor):
        return value
    tensor = value.detach().cpu()
    if tensor.dtype in (torch.bfloat16, torch.float16):  # NumPy lacks one, and SciPy both.
        tensor = tensor.float()
    if tensor.layout == torch.strided:
        return np.asarray(tensor)
    entries = tensor.to_sparse_coo().coalesce()
    places = tuple(entries.indices().numpy())
    return sp.coo_array((entries.values().numpy(), places), shape=tuple(tensor.shape))


def _coded_splits(fields: Fields, name: str, num_nodes: int) -> GivenSplits | None:
    """(N,) or (N, S) `Split` values, as `to_pyg` writes them."""
    if name not in fields or np.shape(fields.peek(name))[:1] != (num_nodes,):
        return None
    return GivenSplits(np.array(fields.take(name), np.int64).reshape(num_nodes, -1).T.copy(), name)


def _column(splits: GivenSplits, column: int) -> GivenSplits | None:
    if len(splits.parts) == 1:
        return None
    if not 0 <= column < len(splits.parts):
        raise InputError(f"Give a `mask_column` from 0 to {len(splits.parts) - 1}, not {column}.")
    return GivenSplits(splits.parts[[column]], f"{splits.origin} (column {column})")


def _links(fields: Fields) -> HeldOutLinks | None:
    found = []
    for part in (Split.VAL, Split.TEST):
        for kind in (*_PAIR_FIELDS, "pos_edge_index", "neg_edge_index"):
            if (name := f"{SPLIT_NAMES[part]}_{kind}") not in fields:
                continue
            ends, label = as_pairs(name, fields.take(name)), name.removesuffix("_index")
            values = fields.take(label)
            if kind.startswith(("pos", "neg")):
                values = np.full(len(ends), kind.startswith("pos"))
            elif np.shape(values) != (len(ends),):
                raise InputError(f"Give {label} a 0 or 1 for each column of {name}.")
            is_edge, weights = np.asarray(values) > 0, fields.take(f"{label}_weight")
            parts = np.full(len(ends), part)
            found.append((ends, parts, is_edge, is_edge if weights is None else weights))
    return HeldOutLinks(*map(np.concatenate, zip(*found, strict=True))) if found else None
