"""What `inspect` and a dataset card say of a snapshot, with cleaning told apart from noise."""

import dataclasses
from itertools import dropwhile

from snapshots.provenance import CLEANING_CAUSES
from snapshots.snapshot import Snapshot
from snapshots.statistics import Figures, summarise


def describe(snapshot: Snapshot) -> Figures:
    """The snapshot's statistics and history, as plain JSON values."""
    figures = summarise(from_first_noise(snapshot))
    if noise := figures["noise"]:
        noise["by_cause"] = [
            stage for stage in noise["by_cause"] if stage["cause"] not in CLEANING_CAUSES
        ]
    return figures | {"content_hash": snapshot.content_hash, "cleaning": _cleaning(snapshot)}


def from_first_noise(snapshot: Snapshot) -> Snapshot:
    """The snapshot without the record of any cleaning that came before all noise.

    Cleaning a graph does not make its earlier state the truth.
    """
    changes = tuple(dropwhile(lambda change: change.cause in CLEANING_CAUSES, snapshot.changes))
    if len(changes) == len(snapshot.changes):
        return snapshot
    return dataclasses.replace(snapshot, changes=changes)


def _cleaning(snapshot: Snapshot) -> Figures | None:
    if not snapshot.provenance.is_cleaned:
        return None
    changes = [change for change in snapshot.changes if change.cause in CLEANING_CAUSES]
    return {
        "emptied_rows": sum(len(change.feature_nodes) for change in changes),
        "removed_edges": sum(len(change.removed_edges) for change in changes),
        "replaced_labels": sum(len(change.label_nodes) for change in changes),
    }
