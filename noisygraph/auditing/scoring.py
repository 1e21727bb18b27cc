"""An audit's figures. Ground truth enters only here, after every score is fixed."""

import numpy as np

from noisygraph.auditing.detection import Findings, Suspicion
from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Flags, Floats, Ints
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.zoo.metrics import auc, share

Figures = dict[str, float | None]


def summarise(snapshot: Snapshot, labels: Ints, found: Findings) -> dict[str, Figures]:
    """The counts and estimated rate of each kind and, with ground truth, how good they are.

    `labels` are those that were scored: the snapshot's, after any corrections.
    """
    summary, truth = {}, _really_wrong(snapshot, labels, found)
    for kind, each in (("labels", found.labels), ("edges", found.edges), ("rows", found.rows)):
        scored = len(each.scores) if each.judged else 0
        counts: Figures = {"scored": scored, "flagged": int(each.flags.sum())}
        checked = against_truth(each, truth[kind]) if truth else {}
        summary[kind] = counts | {"estimated_rate": each.rate} | checked
    return summary


def against_truth(suspicion: Suspicion, wrong: Flags) -> Figures:
    """k is the number that are really wrong. A figure with nothing to be measured on is None."""
    scores, flags, k = suspicion.scores, suspicion.flags, int(wrong.sum())
    ranked = suspicion.judged and k > 0
    return {
        "true_rate": share(wrong),
        "auroc": auc(scores[wrong], scores[~wrong]) if ranked and k < len(wrong) else None,
        "k": k,
        "precision_at_k": _precision_at(k, scores, wrong) if ranked else None,
        "flag_precision": share(wrong[flags]),
        "flag_recall": share(flags[wrong]),
    }


def _precision_at(k: int, scores: Floats, wrong: Flags) -> float:
    """Those that tie for the last places share them."""
    last = np.sort(scores)[-k]
    above = scores > last
    return float(wrong[above].sum() + (k - above.sum()) * wrong[scores == last].mean()) / k


def _really_wrong(snapshot: Snapshot, labels: Ints, found: Findings) -> dict[str, Flags] | None:
    if not snapshot.is_noisy:
        return None
    graph, net = snapshot.graph, snapshot.net_change
    return {
        "labels": (labels != snapshot.clean_graph.labels)[found.nodes],
        "edges": pairs.contains(net.added_edges, graph.edges),
        "rows": np.isin(np.arange(graph.num_nodes), net.feature_nodes),
    }
