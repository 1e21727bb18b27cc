import numpy as np
import pytest
import scipy.sparse as sp
import torch
from torch.testing import assert_close
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import to_dense_adj

import noisygraph as ng
from noisygraph.snapshots.arrays import as_rows
from noisygraph.snapshots.features import FeatureBlocks
from noisygraph.zoo.conditioning import Conditioning
from noisygraph.zoo.evaluator import observe
from noisygraph.zoo.features import BlockMatrix

SNAPSHOT = ng.planted()
SIZE = SNAPSHOT.graph.num_nodes
WORDS = SNAPSHOT.graph.features.toarray()


def normal(columns):
    return np.random.default_rng(columns).normal(size=(SIZE, columns)).astype(np.float32)


def with_features(features):
    return ng.Snapshot(SNAPSHOT.graph.replace(features=features), SNAPSHOT.provenance)


def observed(features):
    graph = with_features(features).graph
    return observe(graph, torch.device("cpu"), Conditioning.fit(graph))[0]


@pytest.mark.parametrize("name", ["cora", "citeseer"])
def test_the_citation_graphs_are_unchanged(real_data, name):
    with np.load(real_data / "graphs" / f"{name}.npz") as file:
        parts = file["attr_data"], file["attr_indices"], file["attr_indptr"]
        features = as_rows(sp.csr_array(parts, shape=file["attr_shape"]) > 0)
    graph = ng.planted(nodes=features.shape[0]).graph.replace(features=features)
    assert Conditioning.fit(graph).summary == {}


@pytest.mark.parametrize("dense_columns", [0, 3, 63])
def test_wild_columns_get_one_scale_wherever_they_are_stored(dense_columns):
    numbers = normal(3) * [2e4, 1e-6, 2] + [5e4, 0, 2000]
    features, cut = np.hstack([WORDS, numbers], dtype=np.float32), 63 - dense_columns
    graph = observed(FeatureBlocks(as_rows(features[:, :cut]), features[:, cut:].copy()))
    scaled = numbers / [*numbers.std(0)[:2], 1]
    assert np.allclose(graph.features.toarray(), np.hstack([WORDS, scaled]), atol=1e-3)
    assert np.allclose(graph.x.to_dense(), np.hstack([WORDS, scaled - scaled.mean(0)]), atol=1e-3)
    assert graph.x_normalised is graph.x


@pytest.mark.parametrize("density", [0.15, 0.5])
def test_dense_words_are_centred_for_networks_alone(density):
    words = np.random.default_rng(0).random((SIZE, 700)) < density
    graph, weight = observed(as_rows(words)), torch.as_tensor(normal(700).T[:, :4].copy())
    assert isinstance(graph.x, BlockMatrix) == (density < 0.3)
    centred = torch.as_tensor(words - words.mean(0)).float()
    assert_close(graph.x @ weight, centred @ weight, atol=1e-4, rtol=1e-4)
    assert np.array_equal(graph.x_raw.to_dense(), words)


def test_a_large_vocabulary_is_tf_idf_beside_an_embedding_that_keeps_its_shape():
    words = np.random.default_rng(0).random((SIZE, 8000)) < 0.01
    embedding = normal(40) * np.float32([1e-20] + [0.05] * 39)
    graph = observed(FeatureBlocks(as_rows(words), embedding))
    x, tf_idf = graph.x.to_dense().numpy(), words * (np.log(301 / (1 + words.sum(0))) + 1)
    assert np.allclose(x[:, :8000], 4 * tf_idf / np.linalg.norm(tf_idf, axis=1)[:, None], atol=1e-5)
    gain = 1 / (3 * np.median(embedding.std(0)))
    assert np.allclose(x[:, 8000:], gain * (embedding - embedding.mean(0)), atol=1e-4)


def test_dense_features_never_pass_through_csr(monkeypatch):
    snapshot = ng.planted(words=0)
    monkeypatch.delattr(FeatureBlocks, "tocsr")
    assert ng.train(snapshot, "gcn", epochs=2, normalise=True).record.conditioning["centred"] == 60


def test_an_income_column_does_no_harm_and_is_scaled_as_in_training_on_a_new_graph():
    features = np.hstack([WORDS, 5e4 + 2e4 * normal(1)])
    snapshot = with_features(features)
    run = ng.train(snapshot, "mlp", epochs=40)
    assert run.record.conditioning == {"scaled": 1, "centred": 1}
    assert (
        run.metrics["test_accuracy"]
        > ng.train(SNAPSHOT, "mlp", epochs=40).metrics["test_accuracy"] - 0.05
    )
    assert ng.train(snapshot, "mlp", epochs=40, conditioning=False).metrics["test_accuracy"] < 0.6
    few = ng.Snapshot(snapshot.graph.subgraph(np.arange(3)), snapshot.provenance)
    assert np.allclose(run.predict(few).filter(like="p_"), run.predictions.filter(like="p_")[:3])


def test_edge_weights_are_balanced_whatever_their_unit():
    # A path of light edges, and one of heavy edges in the same proportions.
    edges, weights = np.array([[0, 1], [1, 2], [3, 4], [4, 5]]), np.float32([1e-5, 3e-5, 20, 60])
    graph = SNAPSHOT.graph.replace(edges=edges, edge_weights=weights)
    seen = observe(graph, torch.device("cpu"))[0]
    balanced = [1 / 2**0.5, 3 / 6**0.5] * 2
    assert seen.balanced_weights.tolist() == pytest.approx(balanced)
    expected = gcn_norm(seen.edge_index, seen.edge_weight, SIZE)
    assert_close(seen.gcn_adjacency.to_dense(), to_dense_adj(expected[0], None, expected[1])[0])
