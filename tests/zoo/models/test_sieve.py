import dataclasses

import numpy as np
import pytest

import noisygraph as ng
from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import as_rows
from noisygraph.zoo.evaluator import auc

CLEAN = ng.planted(nodes=1200, edges=4000, features=300, classes=5, words=20, homophily=0.9)


@pytest.mark.parametrize("mode", ["redraw", "swap"])
def test_trust_is_lower_where_the_noise_is(mode):
    noisy = ng.corrupt(CLEAN, noise="fdgn", rate=0.3, feature_mode=mode)
    run, truth = ng.train(noisy, "sieve"), noisy.net_change
    nodes, edges = run.table("node_scores"), run.table("edge_scores")
    labelled = nodes.label_trust.dropna()
    cases = [
        (nodes.row_trust, np.isin(nodes.index, truth.feature_nodes)),
        (edges.trust, pairs.contains(truth.added_edges, noisy.graph.edges)),
        (labelled, np.isin(labelled.index, truth.label_nodes)),
    ]
    for trust, is_noise in cases:
        assert auc(trust[~is_noise].to_numpy(), trust[is_noise].to_numpy()) > 0.7
    assert run.metrics["test_accuracy"] > ng.train(noisy, "gcn").metrics["test_accuracy"]


def test_edges_keep_their_trust_where_the_features_say_nothing():
    graph = ng.planted(nodes=1500, edges=9000, features=100, classes=5).graph
    shuffled = graph.features[np.random.default_rng(0).permutation(graph.num_nodes)]
    snapshot = dataclasses.replace(CLEAN, graph=graph.replace(features=as_rows(shuffled)))
    run = ng.train(snapshot, "sieve")
    assert run.record.notes["edge_noise_share"] < 0.25  # 12% of the edges join two classes.
    assert run.metrics["test_accuracy"] > 0.9
