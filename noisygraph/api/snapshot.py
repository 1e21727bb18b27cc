"""Snapshots, and the types that every other function shares."""

from noisygraph.snapshots.graph import Graph, Split
from noisygraph.snapshots.planted import planted
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.storage import load, save
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.progress import show_progress
from noisygraph.snapshots.support.settings import Settings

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
