"""Snapshots from other libraries' graphs."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from noisygraph.builders.assembly import assemble
from noisygraph.builders.interop.networkx import read_networkx
from noisygraph.builders.interop.pyg import read_pyg
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.storage import save_if_asked
from noisygraph.snapshots.support.folders import PathLike

if TYPE_CHECKING:
    import networkx as nx
    from torch_geometric.data import Data


def from_pyg(
    data: "Data | Sequence[Data]",
    *,
    class_names: Sequence[str] | None = None,
    unknown_labels: Sequence[object] | None = None,
    split: Mapping[str, ArrayLike] | None = None,
    mask_column: int | None = None,
    weight: str | None = None,
    name: str = "pyg",
    credit: str | None = None,
    simulated: bool = False,
    seed: int = 0,
    out: PathLike | None = None,
    force: bool = False,
) -> Snapshot:
    """Make a clean snapshot of a PyG `Data`. Edges become undirected.

    The recipe's notes say which attributes were used as what, and which were left unread.

    Args:
        data: A `Data`, or the three that `RandomLinkSplit` returns, whose held-out pairs are kept.
        class_names: The name of each class number. By default, `data.class_names` or the numbers.
        unknown_labels: The labels that mean unknown. By default, negative numbers and blanks.
        split: Masks or node numbers by part, as from OGB's `get_idx_split`. By default, the data's
            own, such as `train_mask` or `train_idx`. Either becomes the public split.
        mask_column: Which of several splits is in force. By default, `seed` picks it.
        weight: The attribute of edge weights, or "" for none. By default, `edge_weight`.
        name: The snapshot's name.
        credit: Who made the data, for the card that `publish` writes.
        simulated: Whether the data is simulated, for that card too.
        seed: Picks one of several splits, or draws a 1:1:8 split if there is none.
        out: A folder to save the snapshot in.
        force: Replace a snapshot that is already in `out`.

    Returns:
        The snapshot.

    Example:
        >>> from torch_geometric.datasets import KarateClub
        >>> ng.from_pyg(KarateClub()[0]).graph
        Graph(34 nodes, 78 edges, 34 features, 4 classes)
    """
    raw = read_pyg(
        data,
        class_names=class_names,
        unknown_labels=unknown_labels,
        split=split,
        mask_column=mask_column,
        weight=weight,
    )
    snapshot = assemble(raw, "pyg", None, seed, name=name, credit=credit, simulated=simulated)
    return save_if_asked(snapshot, out, force)


def from_networkx(
    graph: "nx.Graph[Any]",
    *,
    label: str | None = None,
    unknown_labels: Sequence[object] | None = None,
    features: str | Sequence[str] | None = None,
    split: str | None = None,
    weight: str | None = None,
    name: str = "networkx",
    credit: str | None = None,
    simulated: bool = False,
    seed: int = 0,
    out: PathLike | None = None,
    force: bool = False,
) -> Snapshot:
    """Make a clean snapshot of a NetworkX graph. Edges become undirected.

    The recipe's notes say which attributes were used as what, and which were left unread. Give
    "" for `label`, `features`, `split` or `weight` to go without.

    Args:
        graph: Any kind of NetworkX graph. Its nodes, as text, become the keys.
        label: The node attribute of classes. By default, `label` or `y`.
        unknown_labels: The labels that mean unknown. By default, negative numbers and `NA`.
        features: The node attribute of features, or several. By default, `features` or `x`.
        split: The node attribute that holds "train", "val" or "test". By default, `split`, or
            else masks such as `train_mask`. It becomes the public split.
        weight: The edge attribute of weights. By default, `weight`.
        name: The snapshot's name.
        credit: Who made the data, for the card that `publish` writes.
        simulated: Whether the data is simulated, for that card too.
        seed: Picks one of several splits, or draws a 1:1:8 split if there is none.
        out: A folder to save the snapshot in.
        force: Replace a snapshot that is already in `out`.

    Returns:
        The snapshot.

    Example:
        >>> import networkx as nx
        >>> ng.from_networkx(nx.karate_club_graph(), label="club").graph.class_names
        ('Mr. Hi', 'Officer')
    """
    raw = read_networkx(
        graph,
        label=label,
        unknown_labels=unknown_labels,
        features=features,
        split=split,
        weight=weight,
    )
    snapshot = assemble(raw, "networkx", None, seed, name=name, credit=credit, simulated=simulated)
    return save_if_asked(snapshot, out, force)
