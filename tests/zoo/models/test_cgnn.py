import numpy as np
import pytest
import torch
from torch.nn.functional import cosine_similarity, normalize

import noisygraph as ng
from noisygraph.zoo.functional import dropout
from noisygraph.zoo.models.cgnn import Embedded
from tests.zoo import dense


def test_loss_contrasts_a_view_with_fewer_edges_and_one_with_fewer_features():
    model = dense.fitted("cgnn", dropout=0, alpha=0.5, temperature=0.3).train()
    kept = dense.seeded(model.drop_edges).edge_sets[0].to_dense()
    assert 0.3 < kept.sum() / dense.adjacency(model, loops=False).sum() < 0.7
    x, fewer_edges = dense.features(model), dense.normalised(kept + torch.eye(40))
    fewer_features = x * (dense.seeded(dropout, model.graph.x, 0.5).to_dense() > 0)
    a = dense.gcn(model.encoder, x, fewer_edges).relu()
    b = dense.gcn(model.encoder, fewer_features, dense.normalised(dense.adjacency(model))).relu()
    scores = normalize(a) @ normalize(b).T / 0.3
    contrast = -(scores.log_softmax(0) + scores.log_softmax(1)).diagonal().mean() / 2
    logits = dense.linear(model.classifier.linear, fewer_edges @ a)
    expected = dense.supervised(model, logits) + 0.5 * contrast
    ours = dense.seeded(model.loss, dense.seeded(model, model.encode()), 0)
    dense.assert_same(ours, expected, model.parameters())


@pytest.mark.parametrize(("gamma", "omega"), [(0.5, 0.3), (0.8, 0.5)])
def test_correction_matches_a_vote_node_by_node(gamma, omega):
    model = dense.fitted("cgnn", ng.planted(edges=900).graph, gamma=gamma, omega=omega, epochs=1)
    logits, embedding = dense.seeded(torch.rand, (2, 300, 3))
    classes = model.labels.where(model.labels >= 0, logits.argmax(1))
    expected, a = model.labels.clone(), dense.adjacency(model, loops=False)
    for node in model.labelled:
        neighbours = a[node].nonzero()[:, 0]
        votes = classes[neighbours].bincount(minlength=3)
        voters = neighbours[classes[neighbours] == votes.argmax()]
        similar = cosine_similarity(embedding[voters], embedding[node]) > gamma
        if votes.max() > votes[classes[node]] and similar.float().mean() > omega:
            expected[node] = votes.argmax()
    model.correct_labels(Embedded(logits, embedding))
    assert (expected != model.labels).any()
    assert torch.equal(model.corrected, expected[model.labelled])
    assert torch.equal(model.node_scores()["relabelled"], expected != model.labels)


def test_training_mends_flipped_labels_only_after_the_warm_up():
    clean = ng.planted(edges=3000, homophily=0.95).graph
    flipped = clean.labelled(ng.Split.TRAIN)[:3]
    labels = np.where(np.isin(np.arange(300), flipped), (clean.labels + 1) % 3, clean.labels)
    for epochs, expected in ((20, []), (22, flipped.tolist())):
        model = dense.fitted("cgnn", clean.replace(labels=labels), warm_up=20, epochs=epochs)
        assert model.node_scores()["relabelled"].nonzero()[:, 0].tolist() == expected


def test_the_cap_on_the_contrast_is_recorded():
    assert dense.fitted("cgnn", contrast_nodes=10).notes == {"contrast_sampled_nodes": 10}
    assert dense.fitted("cgnn").notes == {}
