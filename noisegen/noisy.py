"""A graph on its way through a noise, with the record of what has been done to it."""

import copy
from functools import cached_property
from typing import Any, Self, TypeVar, cast

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from pydantic import JsonValue

from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Ints, Rows, as_rows
from noisygraph.snapshots.graph import Graph, HeldOutLinks, Split
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.truth import Change

T = TypeVar("T")


class Noisy:
    """What a noise takes and returns: a graph, and the changes that led to it.

    `change` is the only way to alter the graph. It works out the ground truth by comparison,
    so the record is right whoever wrote the noise.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._graph = snapshot.graph
        self._changes: tuple[Change, ...] = ()
        self._notes: dict[str, JsonValue] = {}

    @property
    def snapshot(self) -> Snapshot:
        """The snapshot that the noise was given."""
        return self._snapshot

    @cached_property
    def graph(self) -> Graph:
        """The graph as it now stands. Its arrays are read-only."""
        return _read_only(self._graph)

    @cached_property
    def clean(self) -> Graph:
        """The graph from before any noise, earlier ones included. Its labels are the true ones."""
        return _read_only(self._snapshot.clean_graph)

    @property
    def changes(self) -> tuple[Change, ...]:
        """What this noise has changed so far, oldest first."""
        return self._changes

    @property
    def notes(self) -> dict[str, JsonValue]:
        """What this noise has noted for the manifest."""
        return dict(self._notes)

    def change(
        self,
        cause: str,
        *,
        features: Any = None,
        add_edges: ArrayLike | None = None,
        remove_edges: ArrayLike | None = None,
        labels: ArrayLike | None = None,
    ) -> Self:
        """Make one stage's changes, and record them under the name `cause`.

        `features` is the whole new (N, F) matrix, dense or sparse, and `labels` the whole new
        (N,) vector; only train and validation labels may differ. Edges are (M, 2) node numbers
        in any order. Loops, edges that are already there and held-out link pairs are not added.
        """
        before = self._graph
        fields: dict[str, Any] = {}
        if features is not None:
            fields["features"] = _checked_features(before, features, cause)
        if add_edges is not None or remove_edges is not None:
            added = pairs.difference(
                _checked_pairs(before, add_edges, cause), before.held_out_pairs
            )
            kept = pairs.difference(before.edges, _checked_pairs(before, remove_edges, cause))
            fields["edges"] = pairs.union(kept, added)
        if labels is not None:
            fields["labels"] = _checked_labels(before, labels, cause)
        after = before.replace(**fields)
        change = Change.between(before, after, cause)
        if not change:
            return self
        result = copy.copy(self)
        vars(result).pop("graph", None)
        result._graph, result._changes = after, (*self._changes, change)
        return result

    def note(self, **notes: JsonValue) -> Self:
        """Keep findings, such as a shortfall, for the manifest."""
        result = copy.copy(self)
        result._notes = self._notes | notes
        return result

    def writable_graph(self) -> Graph:
        """The graph's own arrays, for code that cannot take read-only ones and changes none."""
        return self._graph


def _checked_features(graph: Graph, features: Any, cause: str) -> Rows:
    rows = as_rows(features)
    if rows.shape != graph.features.shape:
        raise InputError(
            f"The noise stage {cause!r} gave features of shape {rows.shape}. "
            f"Give the whole matrix, of shape {graph.features.shape}."
        )
    return rows.copy()  # The author may go on writing to theirs.


def _checked_pairs(graph: Graph, edges: ArrayLike | None, cause: str) -> Ints:
    given = np.asarray([] if edges is None else edges)
    if given.size and (given.shape[1:] != (2,) or given.dtype.kind not in "iu"):
        raise InputError(
            f"The noise stage {cause!r} gave edges as {given.dtype} of shape {given.shape}. "
            "Give node numbers, one pair a row."
        )
    if given.size and not 0 <= given.min() <= given.max() < graph.num_nodes:
        raise InputError(
            f"The noise stage {cause!r} gave an edge to an unknown node. "
            f"Give node numbers from 0 to {graph.num_nodes - 1}."
        )
    return pairs.as_set(given)


def _checked_labels(graph: Graph, labels: ArrayLike, cause: str) -> Ints:
    given = np.asarray(labels)
    if given.shape != graph.labels.shape or given.dtype.kind not in "iu":
        raise InputError(
            f"The noise stage {cause!r} gave labels as {given.dtype} of shape {given.shape}. "
            f"Give a class number for each of the {graph.num_nodes:,} nodes."
        )
    if not np.isin(graph.split[given != graph.labels], (Split.TRAIN, Split.VAL)).all():
        raise InputError(
            f"The noise stage {cause!r} changed a label outside the train and validation sets. "
            "Choose among graph.labelled(Split.TRAIN, Split.VAL)."
        )
    return given.astype(np.int64)


def _read_only(part: T) -> T:
    """A graph, or a part of one, as views that turn an unrecorded write into an error."""
    if isinstance(part, np.ndarray):
        view = part.view()
        view.flags.writeable = False
        return cast(T, view)
    if not isinstance(part, Graph | HeldOutLinks | sp.csr_array):
        return part
    locked = copy.copy(part)
    vars(locked).update({name: _read_only(value) for name, value in vars(part).items()})
    return cast(T, locked)
