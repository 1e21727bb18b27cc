"""What `inspect` and a dataset card say of a snapshot, with cleaning told apart from noise."""

from noisygraph.snapshots.provenance import CLEANING_CAUSES
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.statistics import Figures, summarise


def describe(snapshot: Snapshot) -> Figures:
    """The snapshot's statistics and history, as plain JSON values."""
    figures = summarise(snapshot)
    if noise := figures["noise"]:
        noise["by_cause"] = [
            stage for stage in noise["by_cause"] if stage["cause"] not in CLEANING_CAUSES
        ]
    return figures | {"cleaning": _cleaning(snapshot)}


def _cleaning(snapshot: Snapshot) -> Figures | None:
    if not snapshot.provenance.is_cleaned:
        return None
    changes = [change for change in snapshot.changes if change.cause in CLEANING_CAUSES]
    return {
        "emptied_rows": sum(len(change.feature_nodes) for change in changes),
        "removed_edges": sum(len(change.removed_edges) for change in changes),
        "replaced_labels": sum(len(change.label_nodes) for change in changes),
    }
