"""A graph together with its history and the ground truth of its noise."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile
from typing import TYPE_CHECKING, Any

from noisygraph.snapshots.graph import Graph
from noisygraph.snapshots.hashing import content_hash
from noisygraph.snapshots.provenance import CLEANING_CAUSES, Provenance, Step
from noisygraph.snapshots.truth import Change, undo

if TYPE_CHECKING:
    import networkx as nx
    from torch_geometric.data import Data


@dataclass(frozen=True, eq=False)
class Snapshot:
    """What `build`, `split` and `corrupt` make, and every other command takes."""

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
        """SHA-256 of the data. The recipe and the private reviewer table are outside it."""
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
        """The child that `step` makes of this snapshot; `suffix` extends its name."""
        history = {
            "name": f"{self.name}-{suffix}",
            "recipe": (*self.provenance.recipe, step),
            "parent_hash": self.content_hash,
        }
        provenance = self.provenance.model_copy(update=history)
        return Snapshot(graph, provenance, (*self.changes, *filter(None, changes)))

    def to_pyg(self) -> "Data":
        """The observed graph as PyG `Data`. It holds test labels, as PyG's datasets do."""
        from noisygraph.snapshots.interop import to_pyg

        return to_pyg(self.graph)

    def to_networkx(self) -> "nx.Graph[Any]":
        """The observed graph as a NetworkX graph whose nodes are the keys."""
        from noisygraph.snapshots.interop import to_networkx

        return to_networkx(self.graph)
