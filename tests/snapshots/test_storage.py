import dataclasses
import json

import numpy as np
import pandas as pd
import pytest

import noisygraph as ng
from noisygraph.snapshots.arrays import as_rows, replace_rows
from noisygraph.snapshots.graph import PRIVATE_FIELDS, HeldOutLinks
from noisygraph.snapshots.provenance import Step
from noisygraph.snapshots.truth import Change


@pytest.fixture(scope="module")
def clean():
    snapshot = ng.planted(nodes=40, edges=90, features=12)
    graph = snapshot.graph
    links = HeldOutLinks(
        graph.edges[:2], np.array([1, 2]), np.array([True, True]), np.float32([7, 9])
    )
    graph = graph.replace(
        edges=graph.edges[2:],
        links=links,
        vocabulary=tuple("abcdefghijkl"),
        edge_weights=np.arange(1, 89, dtype=np.float32),
        public_splits=np.stack([graph.split, graph.split[::-1]]),
        texts=np.array([f"Café {node}" for node in range(40)], dtype=object),
        featuriser={"terms": 12},
        feature_kinds=np.arange(12) % 4,
        feature_reviewers=np.arange(12),
        review_words=graph.features[:5],
        purchases=np.array([[0, 1], [0, 2]]),
    )
    return ng.Snapshot(graph, snapshot.provenance)


@pytest.fixture(scope="module")
def noisy(clean):
    before = clean.graph
    rows = replace_rows(before.features, np.array([3, 5]), as_rows(np.eye(2, 12) / 2))
    middle = before.with_edges(
        np.array([[38, 39]]), before.edges[:1], np.float32([0.5]), features=rows
    )
    after = middle.replace(labels=np.where(before.split == 0, 0, before.labels))
    changes = [Change.between(before, middle, "first"), Change.between(middle, after, "second")]
    changes[1] = dataclasses.replace(changes[1], fake_reviews=np.array([[0, 3], [0, 5]]))
    return clean.derive(after, Step(command="corrupt", name="by-hand"), "noisy", changes)


def test_a_saved_snapshot_loads_whole(clean, noisy, tmp_path):
    loaded = ng.load(ng.save(noisy, tmp_path / "out"))
    assert loaded.content_hash == noisy.content_hash != clean.content_hash
    assert loaded.provenance == noisy.provenance
    assert loaded.provenance.parent_hash == clean.content_hash
    assert loaded.graph.purchases.tolist() == [[0, 1], [0, 2]]
    assert loaded.graph.texts[7] == "Café 7" and loaded.graph.featuriser == {"terms": 12}
    assert loaded.graph.feature_kinds.tolist() == [0, 1, 2, 3] * 3
    assert loaded.graph.feature_reviewers.tolist() == list(range(12))
    assert loaded.changes[0].fake_reviews is None
    assert loaded.changes[1].fake_reviews.tolist() == [[0, 3], [0, 5]]
    assert ng.verify(tmp_path / "out")["ok"]
    assert ng.Snapshot(loaded.clean_graph, clean.provenance).content_hash == clean.content_hash


def test_pandas_alone_reads_it(noisy, tmp_path):
    folder = ng.save(noisy, tmp_path / "out")
    nodes = pd.read_parquet(folder / "nodes.parquet")
    assert list(nodes) == ["node_id", "key", "label", "split", "feature_index", "feature_value"]
    assert (nodes.feature_index[5].tolist(), nodes.feature_value[5].tolist()) == ([1], [0.5])
    assert nodes.split.value_counts().to_dict() == {"test": 32, "train": 4, "val": 4}
    assert pd.read_parquet(folder / "noise_features.parquet").node_id.tolist() == [3, 5]
    assert pd.read_parquet(folder / "edges.parquet").weight.tolist() == [*range(2, 89), 0.5]
    assert pd.read_parquet(folder / "noise_edges.parquet").old_weight.tolist() == [0, 1]
    assert list(pd.read_parquet(folder / "public_split.parquet")) == ["node_id", "split", "split_1"]


def test_the_private_files_are_outside_the_hash(noisy, tmp_path):
    folder = ng.save(noisy, tmp_path / "out")
    for name in (
        "purchases.parquet",
        "texts.parquet",
        "feature_origins.parquet",
        "featuriser.json",
    ):
        (folder / name).unlink()
    loaded = ng.load(folder)
    assert all(getattr(loaded.graph, field) is None for field in PRIVATE_FIELDS)
    assert loaded.content_hash == noisy.content_hash


def test_a_flipped_byte_in_any_file_is_refused(noisy, tmp_path):
    folder = ng.save(noisy, tmp_path / "out")
    for file in folder.iterdir():
        original = file.read_bytes()
        for position in range(0, len(original), len(original) // 7):
            damaged = bytearray(original)
            damaged[position] ^= 1
            file.write_bytes(damaged)
            with pytest.raises(ng.InputError, match=file.name):
                ng.load(folder)
        file.write_bytes(original)


def test_a_later_format_asks_for_an_upgrade(clean, tmp_path):
    file = ng.save(clean, tmp_path / "out") / "manifest.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format_version": 99}))
    with pytest.raises(ng.InputError, match="Upgrade"):
        ng.load(file.parent)
