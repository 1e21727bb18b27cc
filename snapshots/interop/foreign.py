"""What another library's graph holds, and how that becomes a snapshot."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
import scipy.sparse as sp
from pydantic import JsonValue

from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Flags, Ints, Rows, as_rows
from noisygraph.snapshots.graph import (
    SPLIT_NAMES,
    SPLIT_SPELLINGS,
    UNKNOWN,
    Graph,
    HeldOutLinks,
    Split,
)
from noisygraph.snapshots.provenance import Drop, Provenance, Step
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.splits import split_by_ratio
from noisygraph.snapshots.support.errors import InputError, unknown_name
from noisygraph.snapshots.support.settings import check_seed


@dataclass(frozen=True, eq=False)
class ForeignGraph:
    """A graph as another library gave it: edges may repeat, and most parts may be missing."""

    library: str
    keys: Sequence[object]
    arcs: Ints
    """(M, 2) in any order."""
    directed: bool
    """Whether an undirected edge is written as two arcs."""
    labels: Sequence[object]
    """Class numbers or names. None, NaN, a blank and negative numbers mean unknown."""
    features: Rows | None
    split: Ints | None
    class_names: Sequence[object] | None
    vocabulary: Sequence[object] | None
    public_split: Ints | None
    links: HeldOutLinks | None
    notes: dict[str, JsonValue] = field(default_factory=dict)

    def to_snapshot(self, provenance: Provenance, seed: int) -> Snapshot:
        """Tidy the edges, number the classes, and supply features and a split if there are none."""
        rng = np.random.default_rng(check_seed(seed))
        labels, class_names = _number_classes(self.labels, self.class_names)
        edges, dropped, one_way = self._tidy_edges()
        features, notes = self.features, dict(self.notes)
        if features is None:
            features = as_rows(sp.eye_array(len(self.keys)))
            notes["features"] = "none given, so each node has a one-hot row"
        if one_way:
            notes["one_way_edges_made_undirected"] = one_way
        graph = Graph(
            keys=np.array(_distinct_names(self.keys, "nodes"), dtype=object),
            features=features,
            edges=edges,
            labels=labels,
            split=split_by_ratio(labels, rng) if self.split is None else self.split,
            class_names=class_names,
            vocabulary=None if self.vocabulary is None else tuple(map(str, self.vocabulary)),
            public_split=self.public_split,
            links=self.links,
        )
        step = Step(command="build", name=self.library, seed=seed, notes=notes)
        history = {"recipe": (step,), "dropped": dropped}
        return Snapshot(graph, provenance.model_copy(update=history))

    def _tidy_edges(self) -> tuple[Ints, tuple[Drop, ...], int]:
        """The set of edges, what was dropped, and how many edges ran only one way."""
        if len(self.arcs) and not 0 <= self.arcs.min() <= self.arcs.max() < len(self.keys):
            raise InputError(
                f"The edges name nodes {self.arcs.min()} to {self.arcs.max()}, and there are "
                f"{len(self.keys):,} nodes. Number the nodes from 0."
            )
        proper = self.arcs[self.arcs[:, 0] != self.arcs[:, 1]]
        edges = pairs.as_set(proper)
        distinct, one_way = len(edges), 0
        if self.directed:
            distinct = int(np.count_nonzero(np.diff(np.sort(pairs.encode(proper)), prepend=-1)))
            one_way = 2 * len(edges) - distinct
        counts = {"loop": len(self.arcs) - len(proper), "repeated": len(proper) - distinct}
        dropped = (Drop(unit="edges", reason=why, count=n) for why, n in counts.items() if n)
        return edges, tuple(dropped), one_way


def part_named(name: object) -> Split:
    """The part of a split that a user's word stands for. No word is `Split.NONE`."""
    word = "none" if _is_blank(name) else str(name).strip().lower()
    if word not in SPLIT_SPELLINGS:
        raise unknown_name("split", word, SPLIT_NAMES)
    return SPLIT_SPELLINGS[word]


def sorted_links(ends: Ints, split: Ints, is_edge: Flags) -> HeldOutLinks:
    """Held-out pairs given in any order and direction."""
    ends = np.sort(ends.astype(np.int64), axis=1)
    order = np.argsort(pairs.encode(ends))
    return HeldOutLinks(ends[order], split[order], is_edge[order])


def _number_classes(
    labels: Sequence[object], class_names: Sequence[object] | None
) -> tuple[Ints, tuple[str, ...]]:
    try:
        values = {label: _class_of(label) for label in set(labels)}
    except TypeError:
        raise InputError("A node has several labels. Give each one number or name.") from None
    found = {value for value in values.values() if value is not None}
    numbers: dict[int | str | None, int]
    if class_names is None:
        ordered = sorted(found, key=lambda value: (isinstance(value, str), value))
        names = _distinct_names(ordered, "classes")
        numbers = {value: number for number, value in enumerate(ordered)}
    else:
        names = _distinct_names(class_names, "classes")
        numbers = {value: number for number, name in enumerate(names) for value in (number, name)}
        if strays := found - numbers.keys():
            raise InputError(
                f"The label {min(strays, key=str)!r} is not among the {len(names)} class names. "
                "Give a name for every class."
            )
    number_of = {label: numbers.get(value, UNKNOWN) for label, value in values.items()}
    return np.array([number_of[label] for label in labels], dtype=np.int64), tuple(names)


def _class_of(label: Any) -> int | str | None:
    if _is_blank(label):
        return None
    if isinstance(label, bool) or not isinstance(label, Real):
        return str(label)
    if not float(label).is_integer():
        raise InputError(f"The label {label} is not a class. Give whole numbers or names.")
    return None if label < 0 else int(float(label))


def _is_blank(value: object) -> bool:
    return value is None or str(value).strip() in ("", "<NA>") or value != value


def _distinct_names(values: Sequence[object], owners: str) -> list[str]:
    names = [str(value) for value in values]
    if len(set(names)) < len(names):
        [(name, _)] = Counter(names).most_common(1)
        raise InputError(f"Several {owners} are named {name!r}. Give each its own name.")
    return names
