import dataclasses

import numpy as np
import pytest
import torch

import noisygraph as ng
from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import as_rows
from noisygraph.zoo import fitting
from noisygraph.zoo.metrics import auc
from noisygraph.zoo.models.sieve import Sieve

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


def fitted(graph):
    model = fitting.fit(graph, Sieve, Sieve.Settings(epochs=40), 0, torch.device("cpu"))
    return model, fitting.predict(model, 0).logits.softmax(1).numpy()


def accuracy(graph, probabilities):
    return (probabilities.argmax(1) == graph.labels)[graph.split == ng.Split.TEST].mean()


def half_labelled(graph):
    return graph.replace(split=np.where(np.arange(graph.num_nodes) % 2, 0, ng.Split.TEST))


def test_it_learns_which_classes_link_to_which_and_distrusts_no_such_edge():
    """Class 0 links to 1, and 2 to 3. The features say nothing."""
    rng = np.random.default_rng(0)
    graph = ng.planted(nodes=800, edges=10, features=40, classes=4).graph
    drawn, labels = rng.integers(800, size=(12_000, 2)), rng.permutation(graph.labels)
    edges = pairs.as_set(drawn[labels[drawn[:, 0]] == labels[drawn[:, 1]] ^ 1])
    graph = half_labelled(graph.replace(labels=labels, edges=edges))
    model, probabilities = fitted(graph)
    assert accuracy(graph, probabilities) > 0.9
    assert model.edge_scores().scores["trust"].min() == 1


def test_held_out_logits_do_not_know_their_own_label():
    """Labels drawn at random can be memorised, but not predicted."""
    labels = np.random.default_rng(0).permutation(CLEAN.graph.labels)
    model, _ = fitted(half_labelled(CLEAN.graph.replace(labels=labels)))
    confidence, predicted = model.held_out_logits().softmax(1).max(1)
    assert (predicted == model.targets).float().mean() < 0.27
    assert confidence.mean() < 0.3


def test_it_does_not_impose_the_shares_of_the_training_labels():
    graph = ng.planted(nodes=1500, edges=6000, classes=10, features=100).graph
    graph = graph.replace(labels=np.maximum(graph.labels - 7, 0), class_names=("a", "b", "c"))
    uneven = ng.split(dataclasses.replace(CLEAN, graph=graph), scheme="per-class").graph
    assert accuracy(uneven, fitted(uneven)[1]) > 0.95


def test_the_heavy_edges_decide_where_there_are_no_features():
    graph = half_labelled(ng.planted(nodes=600, edges=6000, classes=3, homophily=0.1).graph)
    within = np.equal(*graph.labels[graph.edges.T])
    weights = np.where(within, 1e-3, 1e-6).astype(np.float32)
    graph = graph.replace(features=graph.features[:, :0], edge_weights=weights)
    assert accuracy(graph, fitted(graph)[1]) > 0.9


def test_the_edges_decide_beside_one_useless_column():
    graph = ng.planted(nodes=500, edges=2000, homophily=0.8).graph
    graph = graph.replace(features=as_rows(np.random.default_rng(0).normal(size=(500, 1))))
    model, probabilities = fitted(graph)
    assert accuracy(graph, probabilities) > 0.88  # Label propagation has 0.94.
    assert model.edge_scores().scores["trust"].min() == 1


def test_nodes_without_edges_are_calibrated_though_all_training_nodes_had_edges():
    graph = half_labelled(ng.planted(nodes=3000, edges=20_000, classes=5, words=3).graph)
    model, with_edges = fitted(graph)
    test = graph.split == ng.Split.TEST
    cut = graph.replace(edges=graph.edges[:0])
    without = fitting.predict(fitting.transfer(model, graph, cut, 0), 0).logits.softmax(1).numpy()
    assert 0.4 < accuracy(graph, without) < accuracy(graph, with_edges) - 0.1
    assert without[test].max(1).mean() == pytest.approx(accuracy(graph, without), abs=0.05)


@pytest.mark.parametrize("known", [0, 1, 3])
def test_it_fits_with_hardly_any_label(known):
    graph = ng.planted(nodes=30, edges=60).graph
    labels = np.where(np.arange(30) < known, graph.labels, -1)
    _, probabilities = fitted(fitting.train_on_all_labels(graph.replace(labels=labels)))
    assert probabilities.sum(1) == pytest.approx(np.ones(30))


@pytest.mark.parametrize("labelled", [True, False])
def test_it_predicts_links_without_features(labelled):
    graph = ng.planted(nodes=300, edges=2000, classes=6, homophily=0.95).graph
    labels = graph.labels if labelled else np.full(300, -1)
    graph = graph.replace(features=graph.features[:, :0], labels=labels)
    links = ng.split(dataclasses.replace(CLEAN, graph=graph), scheme="links")
    assert ng.train(links, "sieve").metrics["test_auc"] > 0.8
