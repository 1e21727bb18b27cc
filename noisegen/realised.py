"""How much a snapshot's noise really changed, whatever its nominal rate."""

import numpy as np

from noisygraph.snapshots.graph import Split
from noisygraph.snapshots.snapshot import Snapshot


def realised_noise(snapshot: Snapshot) -> dict[str, float]:
    """The net change from the clean graph, as shares of its labels, nodes and edges."""
    clean, change = snapshot.clean_graph, snapshot.net_change
    relabelled = np.bincount(clean.split[change.label_nodes], minlength=len(Split)).tolist()
    counts = {
        "train_labels": (relabelled[Split.TRAIN], len(clean.labelled(Split.TRAIN))),
        "val_labels": (relabelled[Split.VAL], len(clean.labelled(Split.VAL))),
        "features": (len(change.feature_nodes), clean.num_nodes),
        "added_edges": (len(change.added_edges), clean.num_edges),
        "removed_edges": (len(change.removed_edges), clean.num_edges),
    }
    return {name: changed / max(whole, 1) for name, (changed, whole) in counts.items()}
