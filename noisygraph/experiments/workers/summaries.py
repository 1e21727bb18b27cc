"""What a sweep keeps of a fit's training curve and learned edge scores."""

import itertools
from collections.abc import Sequence

import numpy as np

from noisygraph.experiments.records import CLEAN, Histogram, Stage
from noisygraph.snapshots import pairs, statistics
from noisygraph.snapshots.arrays import Ints
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.zoo.prediction import EdgeScores
from noisygraph.zoo.trainer import Epoch

_CURVE_POINTS = 25
_BINS = 40


def summarise_curve(curve: Sequence[Epoch]) -> list[Stage]:
    stages = []
    for name, run in itertools.groupby(curve, lambda epoch: epoch.stage):
        rows = list(run)
        chosen = np.unique(np.linspace(0, len(rows) - 1, _CURVE_POINTS).round().astype(int))
        kept = [row.epoch for row in rows if row.kept]
        points = [(rows[i].epoch, rows[i].loss, rows[i].val_score) for i in chosen]
        stages.append(
            Stage(name=name, epochs=len(rows), kept_epoch=kept[-1] if kept else None, points=points)
        )
    return stages


def histograms_by_cause(snapshot: Snapshot, edge_scores: EdgeScores) -> list[Histogram]:
    """Each score over the observed edges, apart for the clean ones and for each noise's."""
    source, target = (end.cpu().numpy() for end in (edge_scores.source, edge_scores.target))
    names, cause = _causes(snapshot, np.minimum(source, target), np.maximum(source, target))
    histograms = []
    for score, tensor in edge_scores.scores.items():
        if not tensor.is_floating_point():
            continue  # A flag, not a score.
        values = tensor.detach().cpu().double().numpy()
        scored = np.isfinite(values) & (cause >= 0)
        values, causes = values[scored], cause[scored]
        # Rounding keeps a cosine of 1.0000001 from widening the usual range, 0 to 1.
        low, high = (round(float(end), 4) for end in (values.min(initial=0), values.max(initial=1)))
        for number in np.unique(causes):
            own = values[causes == number]
            counts = np.histogram(own.clip(low, high), _BINS, (low, high))[0].tolist()
            histograms.append(
                Histogram(
                    score=score,
                    cause=names[number],
                    low=low,
                    high=high,
                    counts=counts,
                    mean=own.mean(),
                )
            )
    return histograms


def _causes(snapshot: Snapshot, first: Ints, second: Ints) -> tuple[list[str], Ints]:
    """The causes' names, and each pair's place among them: -1 if it is not an observed edge."""
    edges = pairs.encode(snapshot.graph.edges)
    names = list(dict.fromkeys([CLEAN, *(change.cause for change in snapshot.changes)]))
    origins = statistics.edge_origins(snapshot)
    of_edge = np.zeros(len(edges), dtype=np.int64)
    for stage, change in enumerate(snapshot.changes):
        of_edge[origins == stage] = names.index(change.cause)
    codes = pairs.encode(np.stack([first, second], axis=1).astype(np.int64))
    position = np.searchsorted(edges, codes)
    found = np.append(edges, -1)[position] == codes
    return names, np.where(found, np.append(of_edge, -1)[position], -1)
