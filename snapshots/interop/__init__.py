"""Graphs to and from other libraries. Neither library is imported until it is needed."""

from noisygraph.snapshots.interop.networkx import read_networkx, to_networkx
from noisygraph.snapshots.interop.pyg import read_pyg, to_pyg

__all__ = ["read_networkx", "read_pyg", "to_networkx", "to_pyg"]
