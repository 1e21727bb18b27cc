import numpy as np
import pytest
import torch

import noisygraph as ng
from noisygraph.experiments.workers.summaries import histograms_by_cause, summarise_curve
from noisygraph.zoo.prediction import EdgeScores
from noisygraph.zoo.trainer import Epoch


def test_edge_scores_are_sorted_by_the_cause_of_the_edge():
    clean = ng.planted()
    noisy = ng.corrupt(clean, noise="fdgn", rate=0.5)
    truth = {"clean": clean.graph.edges} | {
        change.cause: change.added_edges for change in noisy.changes if len(change.added_edges)
    }
    value = dict(zip(truth, (0.9, 0.4, 0.1), strict=True))
    listed = [(b, a, value[cause]) for cause, edges in truth.items() for a, b in edges.tolist()]
    source, target, scores = map(torch.tensor, zip(*listed, (5, 5, 77.0), strict=True))
    scores[0] = torch.nan
    found = histograms_by_cause(
        noisy, EdgeScores(source, target, {"p": scores, "flag": scores > 0})
    )
    assert {each.cause: each.mean for each in found} == pytest.approx(value)
    for each in found:
        assert max(each.counts) == len(truth[each.cause]) - (each.cause == "clean")
        assert (each.score, each.low, each.high) == ("p", 0, 1)


def test_a_curve_keeps_its_stages_its_ends_and_its_chosen_epoch():
    curve = [Epoch("warm", 0, 1.0)] + [
        Epoch("train", n, 1 / (n + 1), kept=n <= 70) for n in range(500)
    ]
    warm, train = summarise_curve(curve)
    assert (warm.epochs, warm.kept_epoch, train.epochs, train.kept_epoch) == (1, None, 500, 70)
    assert np.array(train.points)[[0, -1], :2].tolist() == [[0, 1], [499, 0.002]]
