"""Snapshots from other libraries' graphs."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from noisygraph.snapshots.interop import read_networkx, read_pyg
from noisygraph.snapshots.provenance import Provenance
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.storage import save_if_asked
from noisygraph.snapshots.support.folders import PathLike

if TYPE_CHECKING:
    import networkx as nx
    from torch_geometric.data import Data


def from_pyg(
    data: "Data",
    *,
    class_names: Sequence[str] | None = None,
    split: Mapping[str, ArrayLike] | None = None,
    mask_column: int = 0,
    name: str = "pyg",
    credit: str | None = None,
    simulated: bool = False,
    seed: int = 0,
    out: PathLike | None = None,
    force: bool = False,
) -> Snapshot:
    """A clean snapshot of a PyG `Data`. Edges become undirected; loops and repeats are counted.

    The split is `split` (node numbers or masks by part, as from OGB's `get_idx_split`), or else
    the data's masks, or else a random 1:1:8 drawn with `seed`. `mask_column` chooses among masks
    that hold several splits. `credit` and `simulated` go into the card that `publish` writes.
    """
    provenance = Provenance(name=name, credit=credit, simulated=simulated)
    snapshot = read_pyg(data, class_names, split, mask_column).to_snapshot(provenance, seed)
    return save_if_asked(snapshot, out, force)


def from_networkx(
    graph: "nx.Graph[Any]",
    *,
    label: str | None = None,
    features: str | Sequence[str] | None = None,
    split: str | None = None,
    name: str = "networkx",
    credit: str | None = None,
    simulated: bool = False,
    seed: int = 0,
    out: PathLike | None = None,
    force: bool = False,
) -> Snapshot:
    """A clean snapshot of a NetworkX graph. Edges become undirected; loops and repeats are counted.

    `label`, `features` and `split` name node attributes: by default `label` or `y`, `features`
    or `x`, and `split`. `features` may also list attributes that each hold one number. A graph
    without a split gets a random 1:1:8, drawn with `seed`.
    """
    provenance = Provenance(name=name, credit=credit, simulated=simulated)
    snapshot = read_networkx(graph, label, features, split).to_snapshot(provenance, seed)
    return save_if_asked(snapshot, out, force)
