"""The last steps of a build, shared by the published graphs and users' tables."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
from pydantic import JsonValue

from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Ints, Strings
from noisygraph.snapshots.graph import Graph
from noisygraph.snapshots.provenance import Drop, Provenance, Source, Step
from noisygraph.snapshots.snapshot import Snapshot


@dataclass(frozen=True)
class Built:
    """A graph, with what its reader used, left out and found."""

    graph: Graph
    sources: Iterable[Source]
    dropped: Iterable[Drop]
    notes: dict[str, JsonValue] = field(default_factory=dict)

    def as_snapshot(self, name: str, step: Step, credit: str | None = None) -> Snapshot:
        """Record the build as the first step of a recipe."""
        provenance = Provenance(
            name=name,
            recipe=(step.model_copy(update={"notes": self.notes}),),
            sources=tuple(self.sources),
            dropped=tuple(self.dropped),
            credit=credit,
        )
        return Snapshot(self.graph, provenance)


def drops(unit: str, counts: Mapping[str, int | np.integer]) -> list[Drop]:
    """A record for each reason that dropped something."""
    return [Drop(unit=unit, reason=why, count=int(count)) for why, count in counts.items() if count]


def undirected(ends: Ints) -> tuple[Ints, list[Drop]]:
    """(M, 2) directed edges as a set, and how many were loops, repeats and reverses."""
    codes = np.sort(pairs.encode(ends)[ends[:, 0] != ends[:, 1]])
    distinct = int(np.count_nonzero(np.diff(codes, prepend=-1)))
    edges = pairs.as_set(ends)
    counts = {
        "self-loop": len(ends) - len(codes),
        "repeated": len(codes) - distinct,
        "reverse of another edge": distinct - len(edges),
    }
    return edges, drops("edges", counts)


def numbered(count: int) -> Strings:
    """Names for nodes or classes that a source only numbers."""
    return np.array([str(number) for number in range(count)], dtype=object)
