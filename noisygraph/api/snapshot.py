"""Snapshots, and the types that every other function shares."""

import sys
from typing import TYPE_CHECKING, TypeAlias

from noisygraph.snapshots import storage
from noisygraph.snapshots.graph import Graph, Split
from noisygraph.snapshots.planted import planted
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.storage import SnapshotLike, save
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.progress import show_progress
from noisygraph.snapshots.support.settings import Settings

if TYPE_CHECKING:
    from torch_geometric.data import Data

    GraphLike: TypeAlias = SnapshotLike | Data
else:
    GraphLike = SnapshotLike

__all__ = [
    "Graph",
    "InputError",
    "Settings",
    "Snapshot",
    "Split",
    "load",
    "planted",
    "save",
    "show_progress",
]


def load(snapshot: GraphLike) -> Snapshot:
    """Read a snapshot's folder, checking its files against the manifest.

    Args:
        snapshot: The folder. A `Snapshot` is returned as it is, and a PyG `Data` is converted as
            `from_pyg` does by default. Every function that takes a snapshot takes all three.

    Returns:
        The snapshot.

    Example:
        >>> ng.load(ng.save(ng.planted(), "clean")).graph
        Graph(300 nodes, 1,200 edges, 60 features, 3 classes)
    """
    if is_pyg_data(snapshot):
        from noisygraph.api.interop import from_pyg

        return from_pyg(snapshot)
    return storage.load(snapshot)


def is_pyg_data(value: object) -> bool:
    """Whether it is a `Data` or `HeteroData`. Nobody can hold one before PyG is imported."""
    pyg = sys.modules.get("torch_geometric.data")
    return pyg is not None and isinstance(value, pyg.Data | pyg.HeteroData)
