"""A graph together with its history and the ground truth of its noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile
from typing import TYPE_CHECKING, Any

from noisygraph.snapshots.graph import Graph
from noisygraph.snapshots.hashing import content_hash
from noisygraph.snapshots.interop.networkx import to_networkx
from noisygraph.snapshots.interop.pyg import to_pyg
from noisygraph.snapshots.provenance import CLEANING_CAUSES, Provenance, Step
from noisygraph.snapshots.truth import Change, undo

if TYPE_CHECKING:
    import networkx as nx
    from torch_geometric.data import Data


@dataclass(frozen=True, eq=False)
class Snapshot:
    """What `build`, `split` and `corrupt` make, and every other command takes.

    Example:
        >>> noisy = ng.corrupt(ng.planted(), noise="edges")
        >>> noisy.graph.num_edges > noisy.clean_graph.num_edges
        True
    """

    graph: Graph
    """The observed graph."""
    provenance: Provenance
    changes: tuple[Change, ...] = ()
    """The ground truth of the noise, oldest first."""

    def __repr__(self) -> str:
        return f"Snapshot({self.name!r}, {self.graph!r})"

    @property
    def name(self) -> str:
        return self.provenance.name

    @property
    def is_noisy(self) -> bool:
        return bool(self._since_clean)

    @property
    def _since_clean(self) -> list[Change]:
        """The stages from the first noise on. Cleaning does not make an earlier state the truth."""
        return list(dropwhile(lambda change: change.cause in CLEANING_CAUSES, self.changes))

    @cached_property
    def content_hash(self) -> str:
        """SHA-256 of the data. The recipe and the private fields are outside it."""
        return content_hash(self.graph, self.changes)

    @cached_property
    def clean_graph(self) -> Graph:
        """The graph from before any noise."""
        return undo(self.graph, self._since_clean)

    @cached_property
    def net_change(self) -> Change:
        """How the observed graph differs from the clean one, over all stages of the noise."""
        return Change.between(self.clean_graph, self.graph, "net")

    def derive(
        self, graph: Graph, step: Step, suffix: str, changes: Sequence[Change] = ()
    ) -> "Snapshot":
        """Make the snapshot that follows this one in a recipe. `split` and `corrupt` call this.

        Args:
            graph: The new graph.
            step: The step that made it.
            suffix: What to add to the name.
            changes: The ground truth of what the step changed.

        Returns:
            A snapshot whose parent is this one.
        """
        history = {
            "name": f"{self.name}-{suffix}",
            "recipe": (*self.provenance.recipe, step),
            "parent_hash": self.content_hash,
        }
        provenance = self.provenance.model_copy(update=history)
        return Snapshot(graph, provenance, (*self.changes, *filter(None, changes)))

    def to_pyg(self, *, ground_truth: bool = False) -> "Data":
        """The observed graph as PyG `Data`. It holds test labels, as PyG's datasets do.

        Args:
            ground_truth: Add what the noise changed: `clean_y`, `noisy_label_mask`,
                `noisy_feature_mask`, `added_edge_mask` and `removed_edge_index`.

        Returns:
            A `Data` with a dense `x`, each edge in both directions, `y` and the three masks.

        Example:
            >>> data = ng.corrupt(ng.planted(), noise="labels-uniform").to_pyg(ground_truth=True)
            >>> bool((data.noisy_label_mask == (data.y != data.clean_y)).all())
            True
        """
        return to_pyg(self.graph, self.net_change if ground_truth else None)

    def to_networkx(self, *, plain: bool = False) -> "nx.Graph[Any]":
        """The observed graph as a NetworkX graph whose nodes are the keys.

        Args:
            plain: Make every attribute one number or string, which NetworkX's writers need.

        Returns:
            An undirected graph, with each node's label, split and features as attributes.

        Example:
            >>> import networkx as nx
            >>> nx.write_graphml(ng.planted().to_networkx(plain=True), "planted.graphml")
        """
        return to_networkx(self.graph, plain)
