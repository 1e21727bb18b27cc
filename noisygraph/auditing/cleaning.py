"""A snapshot without what an audit flags."""

import numpy as np

from noisygraph.auditing.judging import FOLDS, judge
from noisygraph.noisegen.noisy import Noisy
from noisygraph.snapshots.arrays import scale_rows
from noisygraph.snapshots.graph import UNKNOWN, Split
from noisygraph.snapshots.provenance import CLEANING_CAUSES, Step
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.zoo.devices import choose_device


def cleaned(snapshot: Snapshot, *, seed: int = 0, device: str = "auto") -> Snapshot:
    """Empty the flagged rows, remove the flagged edges, and give flagged labels their suggestion.

    The flags come from an audit of its own, which sees train and validation labels only.
    """
    graph, chosen = snapshot.graph, choose_device(device)
    visible = np.isin(graph.split, (Split.TRAIN, Split.VAL))
    seen = graph.replace(labels=np.where(visible, graph.labels, UNKNOWN))
    found = judge(seen, seed, chosen)
    features = scale_rows(graph.features, (~found.rows.flags).astype(np.float32))
    labels = graph.labels.copy()
    labels[found.nodes[found.labels.flags]] = found.beliefs[found.labels.flags].argmax(1)

    rows_cause, edges_cause, labels_cause = CLEANING_CAUSES
    result = (
        Noisy(snapshot)
        .change(rows_cause, features=features)
        .change(edges_cause, remove_edges=graph.edges[found.edges.flags])
        .change(labels_cause, labels=labels)
    )
    step = Step(
        command="clean",
        name="audit",
        seed=seed,
        options={"device": chosen.type},
        notes={
            "fitted_on": f"train and validation labels, in {FOLDS} folds",
            "emptied_rows": sum(len(change.feature_nodes) for change in result.changes),
            "removed_edges": int(found.edges.flags.sum()),
            "replaced_labels": int(found.labels.flags.sum()),
        },
        portable=False,
    )
    return snapshot.derive(result.writable_graph(), step, "cleaned", result.changes)
