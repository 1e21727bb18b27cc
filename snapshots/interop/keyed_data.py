"""A PyG `Data` whose list of keys follows the nodes through PyG's transforms.

`Data.subgraph` takes strings only in a list, whereas `RemoveIsolatedNodes` indexes every node
attribute with a tensor. Each transform starts by copying its input, so that is where a list that
does both is put in. Both classes pickle as their bases, so a saved `Data` loads without noisygraph.
"""

from collections import UserList
from typing import Any

import numpy as np
import torch_geometric.data


class _Keys(list[str]):
    def __getitem__(self, index: Any) -> Any:
        if getattr(index, "ndim", 0) == 0:
            return super().__getitem__(index)
        return np.array(self, dtype=object)[index.tolist()].tolist()

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (), None, iter(self)


class Data(torch_geometric.data.Data):  # type: ignore[misc]
    """PyG's `Data`, with each node's name in the list `key`."""

    def __copy__(self) -> Any:
        copied = super().__copy__()
        if isinstance(getattr(copied, "key", None), list):
            copied.key = _Keys(copied.key)
        for name in ("class_names", "vocabulary"):
            # PyG takes a list that is as long as the nodes or edges for an attribute of theirs.
            names = getattr(copied, name, None)
            if isinstance(names, list) and len(names) in (copied.num_nodes, copied.num_edges):
                copied[name] = UserList(names)
        return copied

    def __reduce__(self) -> Any:
        if type(self) is not Data:  # A `Batch` derives from this class.
            return super().__reduce__()
        return torch_geometric.data.Data, (), vars(self)
