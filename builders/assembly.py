"""The one route from what a reader found to a snapshot, for every kind of source."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.sparse as sp
from pydantic import JsonValue

from noisygraph.builders.edges import Edges, merge_edges, merge_links
from noisygraph.builders.labels import Labels
from noisygraph.builders.splits import GivenSplits
from noisygraph.builders.values import Column, distinct_names
from noisygraph.snapshots.arrays import Floats, Ints, Strings, as_rows
from noisygraph.snapshots.features import FeatureBlocks
from noisygraph.snapshots.graph import UNKNOWN, Graph, HeldOutLinks
from noisygraph.snapshots.provenance import Drop, Provenance, Source, Step
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.splits import Ratio, split_by_ratio
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.settings import Settings, check_seed

_NAMES_SHOWN, _UNREAD_SHOWN = 20, 200


@dataclass(frozen=True, kw_only=True)
class Origins:
    """The columns, fields or attributes that a reader used, and those that it left unread."""

    ids: Sequence[str] = ()
    words: Sequence[str] = ()
    numbers: Sequence[str] = ()
    weights: Sequence[str] = ()
    texts: Sequence[str] = ()
    unread: Mapping[str, str | None] = field(default_factory=dict)
    """Each name, with the reason where there is one to give."""


@dataclass(frozen=True, eq=False, kw_only=True)
class RawGraph:
    """A graph as a reader found it: edges may repeat, and most parts may be missing."""

    keys: Column
    ends: Ints
    """(M, 2) node numbers, in any order and direction."""
    origins: Origins
    weights: Floats | None = None
    """(M,)"""
    lists_both_directions: bool = False
    """Whether the format writes an undirected edge twice, so that a reverse is no dropped row."""
    features: Any = None
    """(N, F) An array, a SciPy matrix or `FeatureBlocks`. None gives one-hot features."""
    vocabulary: Sequence[str] | None = None
    labels: Labels | None = None
    public_splits: GivenSplits | None = None
    split: GivenSplits | None = None
    """The one split in force, where that is not the public split that the seed picks."""
    ratio: Ratio = (1, 1, 8)
    """For a random split, if none is given."""
    texts: Strings | None = None
    links: HeldOutLinks | None = None
    """In any order and direction."""
    graph_fields: Mapping[str, Any] = field(default_factory=dict)
    """Further fields of `Graph`, which are passed on as they are."""
    sources: Sequence[Source] = ()
    dropped: Sequence[Drop] = ()
    notes: Mapping[str, JsonValue] = field(default_factory=dict)
    portable: bool = True
    """Whether the same files give the same graph on any machine."""


def assemble(
    raw: RawGraph,
    source: str,
    settings: Settings | None,
    seed: int,
    *,
    name: str | None = None,
    credit: str | None = None,
    simulated: bool = False,
) -> Snapshot:
    """The clean snapshot of `raw`, whose recipe is `build SOURCE` with these settings.

    Seed i takes public split i, modulo their number. Without a split, the seed draws one.
    """
    seed = check_seed(seed)
    keys = distinct_names(raw.keys, "nodes")
    labels = raw.labels or Labels(np.full(len(keys), UNKNOWN), (), "")
    _check_labels(labels, len(keys))
    edges = merge_edges(raw.ends, raw.weights, keys)
    links, dropped_links = merge_links(raw.links, edges) if raw.links else (None, {})
    split, split_origin = _choose_split(raw, labels, seed)
    graph = Graph(
        keys=keys,
        features=_features(raw, keys),
        vocabulary=None if raw.vocabulary is None else tuple(map(str, raw.vocabulary)),
        edges=edges.pairs,
        edge_weights=edges.weights,
        labels=labels.numbers,
        class_names=labels.class_names,
        split=split,
        public_splits=raw.public_splits.parts if raw.public_splits else None,
        texts=raw.texts,
        links=links,
        **raw.graph_fields,
    )
    step = Step(
        command="build",
        name=source,
        seed=seed,
        options=settings.model_dump(mode="json") if settings else {},
        notes=_notes(raw, labels, split_origin, edges),
        portable=raw.portable,
    )
    provenance = Provenance(
        name=name or source,
        recipe=(step,),
        sources=tuple(raw.sources),
        dropped=(*_dropped(raw, labels, edges), *drops("held-out pairs", dropped_links)),
        credit=credit,
        simulated=simulated,
    )
    return Snapshot(graph, provenance)


def drops(unit: str, counts: Mapping[str, int | np.integer]) -> list[Drop]:
    """A record for each reason that dropped something."""
    return [Drop(unit=unit, reason=why, count=int(count)) for why, count in counts.items() if count]


def _check_labels(labels: Labels, num_nodes: int) -> None:
    """Refuse names or measurements. A few classes with one example each are few-shot labels."""
    classes, labelled = len(labels.class_names), np.count_nonzero(labels.numbers != UNKNOWN)
    are_many = classes >= np.clip(num_nodes / 2, 10, 200)
    if are_many and classes > 0.8 * labelled and not labels.is_declared:
        raise InputError(
            f"{labels.origin!r} has {classes:,} different values on {labelled:,} nodes, so it "
            "holds names or measurements and not class labels. Take the labels from elsewhere, "
            "or group the values into classes."
        )


def _features(raw: RawGraph, keys: Strings) -> FeatureBlocks:
    if raw.features is None:
        return FeatureBlocks.of(sp.eye_array(len(keys)))
    if raw.features.shape[0] != len(keys):
        raise InputError(
            f"There are {raw.features.shape[0]:,} rows of features for {len(keys):,} nodes. "
            "Give one row for each node."
        )
    if isinstance(raw.features, FeatureBlocks):
        return raw.features
    with np.errstate(over="ignore"):
        matrix = raw.features.astype(np.float32)  # A copy, so that the caller may change theirs.
        matrix = as_rows(matrix) if sp.issparse(matrix) else matrix
        totals = matrix.sum(axis=1, dtype=np.float64)  # A NaN or an infinity spreads to its total.
    if (broken := np.flatnonzero(~np.isfinite(totals))).size:
        raise InputError(
            f"The features of {len(broken):,} nodes, such as {keys[broken[0]]!r:.60}, hold NaN or "
            "infinity. Give finite numbers in their place, such as 0."
        )
    return FeatureBlocks.of(matrix)


def _choose_split(raw: RawGraph, labels: Labels, seed: int) -> tuple[Ints, str]:
    """The split in force, and where it came from."""
    if not (given := raw.split or raw.public_splits):
        shares = ":".join(f"{share:g}" for share in raw.ratio)
        drawn = split_by_ratio(labels.numbers, np.random.default_rng(seed), raw.ratio)
        return drawn, f"a random draw, {shares}"
    count = len(given.parts)
    which = f" (split {seed % count} of {count}, counting from 0)" if count > 1 else ""
    return given.parts[seed % count], given.origin + which


def _notes(raw: RawGraph, labels: Labels, split_origin: str, edges: Edges) -> dict[str, JsonValue]:
    origins = raw.origins
    by_reason: dict[str | None, list[str]] = {}
    for name, reason in origins.unread.items():
        by_reason.setdefault(reason, []).append(name)
    notes: dict[str, JsonValue] = {
        "ids_from": _listing(origins.ids),
        "labels_from": labels.origin,
        "labels": not labels.class_names and "none, so the graph serves link prediction only",
        "labels_merged": _listing(
            [f"{one!r} into {name!r}" for one, name in labels.merged.items()]
        ),
        "words_from": _listing(origins.words),
        "numbers_from": _listing(origins.numbers),
        "features": raw.features is None and "none given, so each node has a one-hot row",
        "weights_from": _listing(origins.weights) if edges.weights is not None else "",
        "edges_given_their_largest_weight": edges.conflicts,
        "one_way_edges_made_undirected": (
            raw.lists_both_directions and len(edges.pairs) - edges.reverses
        ),
        "display_text_from": _listing(origins.texts),
        "split_from": split_origin,
        "unread": "; ".join(
            _listing(names, _UNREAD_SHOWN) + (f" ({reason})" if reason else "")
            for reason, names in by_reason.items()
        ),
    }
    return {name: note for name, note in notes.items() if note} | dict(raw.notes)


def _dropped(raw: RawGraph, labels: Labels, edges: Edges) -> tuple[Drop, ...]:
    unknown = {f"{value!r}, read as unknown": count for value, count in labels.unknown.items()}
    merged = {
        "weight of 0": edges.zeros,
        "self-loop": edges.loops,
        "repeated": edges.repeats,
        "reverse of another edge": 0 if raw.lists_both_directions else edges.reverses,
    }
    found = *raw.dropped, *drops("labels", unknown), *drops("edges", merged)
    return tuple(drop for drop in found if drop.count)


def _listing(names: Sequence[str], most: int = _NAMES_SHOWN) -> str:
    """Thousands of names would swamp a recipe, so the rest are counted."""
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more:,} more" if more > 0 else "")
