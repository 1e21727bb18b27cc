import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics.pairwise import cosine_similarity

import noisygraph
from noisygraph import Split
from noisygraph.noisegen.kinds import instance_dependent
from noisygraph.noisegen.kinds.instance_dependent import feature_logits, topology_logits

NAMES = ["labels-feature", "labels-topology", "labels-confidence"]


@pytest.mark.parametrize("words", [10, 0])
def test_feature_noise_follows_the_cosine_to_each_class(words):
    graph = noisygraph.planted(words=words).graph
    x = graph.features.toarray().astype(float)
    expected = cosine_similarity(x, np.eye(3)[graph.labels].T @ x) / 0.01
    assert feature_logits(graph, np.arange(300)) == pytest.approx(expected, abs=1e-3)


def test_topology_noise_is_close_to_the_authors_dense_pagerank(clean):
    graph = clean.graph
    looped = graph.adjacency.toarray() + np.eye(400)
    pagerank = 0.9 * np.linalg.inv(np.eye(400) - 0.1 * looped / looped.sum(axis=1, keepdims=True))
    pagerank[pagerank < np.sort(pagerank, axis=None)[-64 * 400]] = 0
    pagerank /= pagerank.sum(axis=1, keepdims=True)
    np.fill_diagonal(pagerank, 0)
    expected = softmax(pagerank @ np.eye(3)[graph.labels] / 0.01, axis=1)
    found = softmax(topology_logits(graph, np.arange(400)), axis=1)
    assert found == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("rate", [0.25, 0.9])
def test_exactly_the_rate_is_wrong(clean, name, rate):
    brief = {"epochs": 3} if name == "labels-confidence" else {}
    wrong = noisygraph.corrupt(clean, noise=name, rate=rate, **brief).net_change.label_nodes
    assert np.bincount(clean.graph.split[wrong]).tolist() == [40 * rate] * 2


def test_nodes_and_classes_are_drawn_by_their_probabilities(monkeypatch, altered):
    start = noisygraph.planted(nodes=20_000, edges=0)
    start = altered(start, labels=np.zeros(20_000, int), split=np.full(20_000, Split.TRAIN))
    q = np.array([[0.9, 0.02, 0.08], [0.7, 0.3, 1e-9]])
    monkeypatch.setattr(instance_dependent, "feature_logits", lambda _, nodes: np.log(q[nodes % 2]))
    labels = noisygraph.corrupt(start, noise="labels-feature", rate=0.05).graph.labels
    shares = np.array([np.bincount(labels[kind::2], minlength=3)[1:] for kind in (0, 1)]) / 1000
    assert shares == pytest.approx(q[:, 1:] / 0.4, abs=0.04)


def test_isolated_nodes_keep_their_labels(clean, altered):
    start = altered(clean, edges=clean.graph.edges[:100])
    noisy = noisygraph.corrupt(start, noise="labels-topology", rate=1)
    linked = np.intersect1d(start.graph.edges, start.graph.labelled(Split.TRAIN, Split.VAL))
    assert np.array_equal(noisy.net_change.label_nodes, linked)
    assert noisy.provenance.recipe[-1].notes == {"shortfall": 80 - len(linked)}


def test_confidence_noise_falls_on_the_nodes_that_look_like_another_class(altered):
    start = noisygraph.planted(nodes=600, homophily=1)
    odd = start.graph.labelled(Split.TRAIN, Split.VAL)[::10]
    labels = start.graph.labels.copy()
    labels[odd] = (labels[odd] + 1) % 3
    noisy = noisygraph.corrupt(
        altered(start, labels=labels), noise="labels-confidence", rate=0.2, epochs=20
    )
    assert (noisy.graph.labels == start.graph.labels)[odd].mean() > 0.5  # Uniform noise gives 0.1.
