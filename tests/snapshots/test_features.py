import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import noisygraph as ng
from noisygraph.snapshots import features
from noisygraph.snapshots.arrays import as_rows
from noisygraph.snapshots.features import FeatureBlocks
from noisygraph.snapshots.truth import Change

BASE = ng.planted(nodes=20, edges=30)


def snapshot_of(matrix):
    return ng.Snapshot(BASE.graph.replace(features=matrix), BASE.provenance)


def cut(matrix, column):
    return FeatureBlocks(as_rows(matrix[:, :column]), matrix[:, column:].copy())


@given(st.integers(0, 6), st.integers(0, 6), st.sampled_from([0, 0.3, 1]))
def test_the_cut_changes_neither_values_nor_hash_nor_ground_truth(first, second, zeros):
    rng = np.random.default_rng(first)
    matrix = np.float32(rng.normal(size=(20, 6)) * (rng.random((20, 6)) >= zeros))
    edited = matrix.copy()
    edited[3, 0], edited[17, 5] = 9, 9
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(features, "_ENTRIES_PER_CHUNK", 25)
        before, after = snapshot_of(cut(matrix, first)), snapshot_of(cut(edited, second))
        assert before.content_hash == snapshot_of(cut(matrix, 6)).content_hash
        assert np.array_equal(before.graph.features.toarray(), matrix)
        assert before.graph.features.data.all()
        assert before.graph.feature_blocks.column_counts().tolist() == (matrix != 0).sum(0).tolist()
        change = Change.between(before.graph, after.graph, "edit")
        assert change.feature_nodes.tolist() == [3, 17]
        assert np.array_equal(change.undo(after.graph).feature_blocks.toarray(), matrix)


def test_a_dense_graph_keeps_its_hash_of_format_1():
    assert ng.planted(words=0).content_hash.startswith("246f34ef96c0e27dc205149a55418508")


def test_an_embedding_beside_words_is_held_dense_and_read_by_pandas(tmp_path):
    embedding = np.random.default_rng(0).normal(size=(20, 32)).astype(np.float32)
    embedding[4, 7] = 0
    whole = sp.hstack([BASE.graph.features, sp.csr_array(embedding)], format="csr")
    snapshot = snapshot_of(whole)
    loaded = ng.load(ng.save(snapshot, tmp_path))
    for graph in (snapshot.graph, loaded.graph):
        assert np.array_equal(graph.feature_blocks.dense, embedding)
        assert (graph.features != whole).nnz == 0
    row = pd.read_parquet(tmp_path / "nodes.parquet").loc[4]
    assert row.feature_index.tolist() == whole[[4]].indices.tolist()
    assert row.feature_value.tolist() == whole[[4]].data.tolist()
    assert BASE.graph.feature_blocks.dense.size == 0


def test_dense_features_get_no_whole_array_of_indices(tmp_path, monkeypatch):
    monkeypatch.setattr(features, "_ENTRIES_PER_CHUNK", 1 << 14)
    snapshot = ng.planted(nodes=2000, edges=100, features=500, words=0)
    tracemalloc.start()
    ng.inspect(ng.split(snapshot, scheme="links", out=tmp_path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < snapshot.graph.feature_blocks.dense.nbytes * 0.75


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_features_must_be_finite(bad):
    for matrix in (np.ones((20, 3)), np.eye(20)):
        matrix[1, 1] = bad
        with pytest.raises(ng.InputError, match="finite"):
            snapshot_of(matrix)
