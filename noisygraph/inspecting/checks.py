"""What must hold of every snapshot, beyond the checksums and the checks of loading."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from noisygraph.snapshots.graph import Graph, Split
from noisygraph.snapshots.hashing import content_hash
from noisygraph.snapshots.provenance import CLEANING_CAUSES
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.storage import SnapshotLike, load
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import MANIFEST, as_path
from noisygraph.snapshots.tables import to_tables
from noisygraph.snapshots.truth import Change

_CHANGED_PARTS = ("feature_nodes", "added_edges", "removed_edges", "label_nodes")


def load_checked(given: SnapshotLike) -> Snapshot:
    """Load a snapshot, and refuse it at its first fault."""
    snapshot = load(given)
    searches = [_graph_faults(snapshot.graph), _truth_faults(snapshot)]
    if not isinstance(given, Snapshot):
        searches.insert(0, _file_faults(snapshot, as_path(given)))
    for faults in searches:
        if fault := next(faults, None):
            raise InputError(f"{given} fails its checks: {fault}. Copy it again, or make it anew.")
    return snapshot


def _file_faults(snapshot: Snapshot, folder: Path) -> Iterator[str]:
    manifest, graph = json.loads((folder / MANIFEST).read_bytes()), snapshot.graph
    facts = {
        "content_hash": snapshot.content_hash,
        "num_nodes": graph.num_nodes,
        "num_edges": graph.num_edges,
    }
    for name, found in facts.items():
        if (stated := manifest.get(name)) != found:
            yield f"its {name} is {found}, and its manifest says {stated!r:.70}"
    if not all(isinstance(key, str) for key in graph.keys):
        yield "a node's key is not text"
    # Loading skips columns that follow from others, such as node_id, but pandas users read them.
    for name, runs in to_tables(graph, snapshot.changes).items():
        if not _holds(folder / f"{name}.parquet", runs):
            yield f"{name}.parquet holds rows or columns that the content hash does not cover"


def _holds(file: Path, runs: Iterable[pa.Table]) -> bool:
    rest = pq.ParquetFile(file).read()
    for run in runs:
        if not rest.slice(0, len(run)).equals(run):
            return False
        rest = rest.slice(len(run))
    return len(rest) == 0


def _graph_faults(graph: Graph) -> Iterator[str]:
    if len(set(graph.keys.tolist())) < graph.num_nodes:
        yield "two nodes have the same key"
    if not all(isinstance(name, str) for name in graph.class_names):
        yield "a class name is not text"
    if len(set(graph.class_names)) < graph.num_classes:
        yield "two classes have the same name"
    if graph.links is not None and not np.isin(graph.links.split, (Split.VAL, Split.TEST)).all():
        yield "a held-out link is neither for validation nor for testing"


def _truth_faults(snapshot: Snapshot) -> Iterator[str]:
    """Undo the stages one by one. The parent of noise or cleaning must turn up on the way."""
    graph, changes, history = snapshot.graph, snapshot.changes, snapshot.provenance
    altered = bool(history.recipe) and history.recipe[-1].alters_data
    found_parent = not altered or history.parent_hash in (None, snapshot.content_hash)
    for stage, change in reversed(list(enumerate(changes))):
        place = f"stage {stage} ({change.cause!r})"
        if (before := _undo_exactly(change, graph)) is None:
            yield f"the ground truth of {place} does not fit the graph"
            return
        seen = np.isin(graph.split[change.label_nodes], (Split.TRAIN, Split.VAL))
        if not seen.all() and change.cause not in CLEANING_CAUSES:
            yield f"{place} changed a test label, or another outside training and validation"
        graph = before
        found_parent = found_parent or content_hash(graph, changes[:stage]) == history.parent_hash
    if not found_parent:
        yield "undoing the last step does not give the snapshot that it was made from"


def _undo_exactly(change: Change, after: Graph) -> Graph | None:
    """The graph before a stage, if the stage's record is just the difference between the two."""
    try:
        before = change.undo(after)
    except (IndexError, ValueError):
        return None
    actual = Change.between(before, after, change.cause)
    same = (np.array_equal(getattr(actual, part), getattr(change, part)) for part in _CHANGED_PARTS)
    return before if all(same) else None
