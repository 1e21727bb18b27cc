import numpy as np
import pytest
import scipy.sparse as sp
import torch
from scipy.spatial.distance import cdist

from noisygraph.snapshots.arrays import as_rows
from noisygraph.zoo.nn.pruning import jaccard
from noisygraph.zoo.observed import Observed
from tests.zoo import dense


@dense.sparse_and_dense
def test_is_a_gcn_on_the_edges_that_reach_the_threshold(words):
    model = dense.fitted("gcn-jaccard", dense.small_graph(words), threshold=0.13)
    x, a = dense.features(model), dense.adjacency(model, loops=False)
    similarity = 1 - torch.as_tensor(cdist(x, x, "jaccard" if words else "cosine"))
    kept = a * (similarity >= 0.13)
    assert 0 < kept.sum() < a.sum()
    assert model.notes["edges_dropped"] == round(1 - (kept.sum() / a.sum()).item(), 3)
    assert torch.equal(dense.reported_weights(model), kept)
    expected = dense.gcn(model.network, x, dense.gcn_norm(kept))
    dense.assert_same(model(model.encode()).logits, expected, model.parameters())


def test_a_node_without_features_keeps_its_edges():
    graph = dense.small_graph()
    node, features = graph.edges[0, 0], graph.features.toarray()
    features[node] = 0
    graph = graph.replace(features=as_rows(features))
    model = dense.fitted("gcn-jaccard", graph, threshold=1)
    assert dense.reported_weights(model)[node].sum() == np.count_nonzero(graph.edges == node)


@pytest.mark.parametrize("edges", [0, 100])
def test_a_wide_vocabulary_gives_the_same_similarities(edges):
    narrow = dense.WORDS.replace(edges=dense.WORDS.edges[:edges])
    wide = sp.hstack([narrow.features, sp.csr_array((80, 5000))])
    first, second = (
        jaccard(Observed(as_rows(rows), narrow.edges, 3)) for rows in (narrow.features, wide)
    )
    assert torch.equal(first, second) and len(first) == edges
