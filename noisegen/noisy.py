"""A graph on its way through a noise, with the record of what has been done to it."""

import copy
import dataclasses
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self, TypeVar, cast

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from pydantic import JsonValue

from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Floats, Ints, as_rows
from noisygraph.snapshots.features import FeatureBlocks
from noisygraph.snapshots.graph import Graph, HeldOutLinks, Split
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.truth import Change

T = TypeVar("T")


class Noisy:
    """What a noise takes and returns: a graph, and the changes that led to it.

    `change` is the only way to alter the graph. It works out the ground truth by comparison,
    so the record is right whoever wrote the noise.

    Args:
        snapshot: The snapshot to start from. `corrupt` makes the first `Noisy` for you.
        weight_seed: Seeds the weights that new edges get in a weighted graph.

    Example:
        >>> noisy = ng.Noisy(ng.planted())
        >>> noisy = noisy.change("cut", remove_edges=noisy.graph.edges[:5])
        >>> noisy.clean.num_edges - noisy.graph.num_edges
        5
    """

    def __init__(self, snapshot: Snapshot, weight_seed: Sequence[int] = ()) -> None:
        self._snapshot, self._weight_seed = snapshot, weight_seed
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
        fake_reviews: ArrayLike | None = None,
    ) -> Self:
        """Make one stage's changes, and record them in the ground truth.

        Args:
            cause: The stage's name in the ground truth.
            features: The whole new (N, F) matrix, dense or sparse.
            add_edges: (M, 2) node numbers, in any order. Loops, edges that are already there and
                held-out link pairs are skipped. In a weighted graph, each new edge gets the
                weight of a random real one.
            remove_edges: (M, 2) node numbers, in any order.
            labels: The whole new (N,) vector. Only train and validation labels may differ.
            fake_reviews: (R, 2) The account number and the node of each fake review behind the
                stage. It is kept as ground truth only.

        Returns:
            A new `Noisy`. This one stays as it is.
        """
        before = self._graph
        fields: dict[str, Any] = {}
        if features is not None:
            fields["features"] = _checked_features(before, features, cause)
        if labels is not None:
            fields["labels"] = _checked_labels(before, labels, cause)
        if add_edges is None and remove_edges is None:
            after = before.replace(**fields)
        else:
            added = _checked_pairs(before, add_edges, cause)
            added = pairs.difference(added, before.held_out_pairs)
            removed = pairs.difference(_checked_pairs(before, remove_edges, cause), added)
            after = before.with_edges(added, removed, self._weights_for(added), **fields)
        change = Change.between(before, after, cause)
        if fake_reviews is not None:
            reviews = _checked_reviews(before, fake_reviews, cause)
            change = dataclasses.replace(change, fake_reviews=reviews)
        if not change:
            return self
        result = copy.copy(self)
        vars(result).pop("graph", None)
        result._graph, result._changes = after, (*self._changes, change)
        return result

    def note(self, **notes: JsonValue) -> Self:
        """Keep findings, such as a shortfall, for the manifest.

        Args:
            **notes: JSON values, by name.

        Returns:
            A new `Noisy`. This one stays as it is.
        """
        result = copy.copy(self)
        result._notes = self._notes | notes
        return result

    def writable_graph(self) -> Graph:
        """The graph's own arrays, for code that cannot take read-only ones and changes none."""
        return self._graph

    def _weights_for(self, added: Ints) -> Floats | None:
        """Weights drawn from the clean graph's. A real edge that comes back regains its own."""
        if self._graph.edge_weights is None:
            return None
        clean, weights = self._snapshot.clean_graph, np.ones(len(added), dtype=np.float32)
        if clean.edge_weights is not None and clean.num_edges:
            rng = np.random.default_rng([*self._weight_seed, len(self._changes)])
            weights[:] = rng.choice(clean.edge_weights, len(added))
            is_real = pairs.contains(clean.edges, added)
            weights[is_real] = clean.weights_of(added[is_real])
        return weights


def _checked_features(graph: Graph, features: Any, cause: str) -> FeatureBlocks:
    # Copy, since the author may go on writing to their matrix.
    if sp.issparse(features):
        features = as_rows(features).copy()
    elif not isinstance(features, FeatureBlocks):
        features = np.asarray(features, dtype=np.float32).copy()
    if features.shape != graph.feature_blocks.shape:
        raise InputError(
            f"The noise stage {cause!r} gave features of shape {features.shape}. "
            f"Give the whole matrix, of shape {graph.feature_blocks.shape}."
        )
    return FeatureBlocks.of(features)


def _checked_reviews(graph: Graph, reviews: ArrayLike, cause: str) -> Ints:
    given = np.asarray(reviews)
    are_pairs = given.shape[1:] == (2,) and given.dtype.kind in "iu"
    if not are_pairs or (given < 0).any() or (given[:, 1] >= graph.num_nodes).any():
        raise InputError(
            f"The noise stage {cause!r} gave bad `fake_reviews`. Give an account number and a "
            "node number in each row."
        )
    return given.astype(np.int64)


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
    if not isinstance(part, Graph | FeatureBlocks | HeldOutLinks | sp.csr_array):
        return part
    locked = copy.copy(part)
    vars(locked).update({name: _read_only(value) for name, value in vars(part).items()})
    return cast(T, locked)
