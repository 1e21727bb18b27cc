import dataclasses

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import noisygraph
from noisygraph.auditing.detection import Suspicion, label_noise_rate, score_labels, weigh_by_labels
from noisygraph.auditing.evidence import edge_dots
from noisygraph.auditing.scoring import against_truth
from noisygraph.snapshots.arrays import as_rows
from noisygraph.snapshots.support.folders import read_manifest
from tests.noisygraph.auditing.conftest import QUICK

KINDS = ("labels", "edges", "rows")


def edited(snapshot, **fields):
    """The observed graph with other fields, and no ground truth."""
    return dataclasses.replace(snapshot, graph=snapshot.graph.replace(**fields), changes=())


def test_the_stored_tables_find_the_noise_under_the_users_keys(noisy, audited):
    audit, root = audited
    manifest = read_manifest(root / "audit", "audit", 1)
    keys, net = noisy.graph.keys, noisy.net_change
    labels, edges, rows = (pd.read_parquet(root / "audit" / f"{kind}.parquet") for kind in KINDS)
    added = {tuple(pair) for pair in keys[net.added_edges]}
    checks = {
        "labels": (labels, labels.key.isin(keys[net.label_nodes])),
        "edges": (edges, [pair in added for pair in zip(edges.source, edges.target, strict=True)]),
        "rows": (rows, rows.key.isin(keys[net.feature_nodes])),
    }
    assert (len(labels), len(edges), len(rows)) == (300, noisy.graph.num_edges, 300)
    for kind, (table, wrong) in checks.items():
        assert table.score.is_monotonic_decreasing and table.score.between(0, 1).all()
        assert manifest[kind] == audit.figures[kind]
        assert manifest[kind]["auroc"] == pytest.approx(roc_auc_score(wrong, table.score))
        assert manifest[kind]["auroc"] > 0.75
        assert manifest[kind]["flagged"] == table.flagged.sum() > 0
        assert manifest[kind]["estimated_rate"] == table.flagged.mean()
        assert table.score.max() < 1
        assert manifest[kind]["estimated_rate"] == pytest.approx(np.mean(wrong), abs=0.12)
    assert labels.score.head(30).is_unique
    truth = dict(zip(keys, noisy.clean_graph.labels, strict=True))
    flagged = labels[labels.flagged]
    assert (flagged.suggested != flagged.label).all()
    assert (flagged.suggested == [f"class {truth[key]}" for key in flagged.key]).mean() > 0.7


def test_the_evidence_is_what_networkx_counts(noisy, audited):
    audit, graph = audited[0], noisy.to_networkx()
    label = dict(zip(audit.labels.key, audit.labels.label, strict=True))
    for row in audit.labels.itertuples():
        around = [label[key] for key in graph[row.key]]
        assert row.neighbours == len(around)
        assert row.neighbours_with_label == around.count(row.label)
        assert row.neighbours_with_suggested == around.count(row.suggested)
    for row in audit.edges.head(200).itertuples():
        shared = set(graph[row.source]) & set(graph[row.target])
        overlap = sum(1 / (1 + graph.degree[key]) for key in shared)
        assert row.neighbour_overlap == pytest.approx(overlap, abs=1e-5)
        assert (row.source_label, row.target_label) == (label[row.source], label[row.target])


def test_ground_truth_changes_no_score(noisy, audited):
    blind = noisygraph.audit(edited(noisy))
    for kind in KINDS:
        pd.testing.assert_frame_equal(getattr(blind, kind), getattr(audited[0], kind))
        assert set(blind.figures[kind]) == {"scored", "flagged", "estimated_rate"}


def test_edges_and_rows_are_scored_alike_whatever_scores_the_labels(noisy, audited):
    other = noisygraph.audit(noisy, probabilities=np.full((300, 3), 1 / 3))
    pd.testing.assert_frame_equal(other.edges, audited[0].edges)
    pd.testing.assert_frame_equal(other.rows, audited[0].rows)


def test_any_model_scores_each_label_without_seeing_it(noisy):
    def scored(snapshot):
        return noisygraph.audit(snapshot, model="gcn", epochs=30).labels.set_index("key")

    before = scored(noisy)
    key = before.index[-1]
    labels = np.where(noisy.graph.keys == key, (noisy.graph.labels + 1) % 3, noisy.graph.labels)
    after = scored(edited(noisy, labels=labels))
    suggestion = ["suggested", "suggested_probability"]
    assert list(after.loc[key, suggestion]) == list(before.loc[key, suggestion])
    assert after.flagged[key] and not before.flagged[key]


@pytest.mark.parametrize(("known", "classes"), [(0, 0), (0, 3), (1, 3), (4, 3)])
def test_edges_and_rows_are_audited_with_few_labels_or_none(noisy, known, classes, tmp_path):
    labels = np.where(np.arange(300) < known, noisy.graph.labels, -1)
    scarce = edited(noisy, labels=labels, class_names=noisy.graph.class_names[:classes])
    audit = noisygraph.audit(scarce, out=tmp_path / "audit", clean=tmp_path / "cleaned", **QUICK)
    assert audit.figures["labels"] == {"scored": known, "flagged": 0, "estimated_rate": None}
    wrong = audit.rows.key.isin(noisy.graph.keys[noisy.net_change.feature_nodes])
    assert roc_auc_score(wrong, audit.rows.score) > 0.8
    added = {tuple(pair) for pair in noisy.graph.keys[noisy.net_change.added_edges]}
    wrong = [(row.source, row.target) in added for row in audit.edges.itertuples()]
    assert roc_auc_score(wrong, audit.edges.score) > 0.7


def test_a_tiny_graph_without_edges(tmp_path):
    tiny = noisygraph.planted(nodes=6, edges=3, features=4, words=0)
    audit = noisygraph.audit(edited(tiny, edges=tiny.graph.edges[:0]), out=tmp_path / "audit")
    assert audit.figures["edges"] == {"scored": 0, "flagged": 0, "estimated_rate": None}
    assert audit.rows.score.between(0, 1).all()


def test_a_graph_without_features_is_audited_by_its_edges(tmp_path):
    clean = noisygraph.planted(nodes=150, edges=900, homophily=0.95)
    labels = np.where(np.arange(150) < 8, (clean.graph.labels + 1) % 3, clean.graph.labels)
    bare = edited(clean, labels=labels, features=as_rows(np.zeros((150, 0))), vocabulary=None)
    audit = noisygraph.audit(bare, out=tmp_path / "audit")
    assert audit.labels.key.head(8).isin(clean.graph.keys[:8]).sum() >= 7
    assert audit.figures["rows"] == {"scored": 0, "flagged": 0, "estimated_rate": None}


def test_a_heterophilous_graph_has_only_its_labels_judged(audited, tmp_path):
    across = noisygraph.planted(nodes=150, edges=900, homophily=0.05)
    audit = noisygraph.audit(across, out=tmp_path / "audit", **QUICK)
    unjudged = {"scored": 0, "flagged": 0, "estimated_rate": None}
    assert audit.figures["edges"] == audit.figures["rows"] == unjudged
    assert audit.figures["labels"]["scored"] == 150 and not audit.summary["homophilous"]
    assert "were not judged" in (tmp_path / "audit" / "audit.html").read_text(encoding="utf-8")
    assert audited[0].homophilous and audited[0].warning is None


def test_the_label_rate_counts_only_the_surer_half_of_each_class():
    first = np.array([0.9, 0.8, 0.6, 0.55, 0.01, 0.02, 0.03, 0.04])
    given = np.array([0, 1, 1, 1, 1, 1, 0, 0])
    assert label_noise_rate(np.stack([first, 1 - first], axis=1), given) == 1 / 4


def test_a_label_at_long_odds_is_flagged_though_the_surer_half_has_no_error():
    first = np.array([*[0.9999] * 8, *[0.0001] * 8, 0.999, 0.9])
    given, nobody = np.repeat([0, 1], [8, 10]), np.zeros(18, dtype=bool)
    found = score_labels(np.stack([first, 1 - first], axis=1), given, nobody)
    assert list(np.flatnonzero(found.flags)) == [16]


def test_an_edge_gains_trust_where_its_labels_agree():
    trust = np.array([1, 1, 1, 0, 0, 0, 0.5, 0.5, 0.5])
    ends = np.array([*[[0, 0]] * 3, *[[0, 1]] * 3, [1, 1], [1, 0], [1, -1]])
    # Real edges agree at the rate (3.5 + 1) / (4 + 2), and wrong ones at (0.5 + 1) / (4 + 2).
    assert weigh_by_labels(trust, ends) == pytest.approx([1, 1, 1, 0, 0, 0, 0.75, 0.25, 0.5])


def test_tied_scores_share_the_last_places():
    scores, wrong = np.array([0.9, 0.5, 0.5, 0.1]), np.array([True, True, False, False])
    assert against_truth(Suspicion(scores, scores > 0.6, None), wrong) == {
        "true_rate": 0.5,
        "auroc": 0.875,
        "k": 2,
        "precision_at_k": 0.75,
        "flag_precision": 1.0,
        "flag_recall": 0.5,
    }


def test_a_price_beside_the_words_does_not_drown_them(noisy, audited):
    prices = np.random.default_rng(0).uniform(2, 300, (300, 1))
    features = as_rows(np.hstack([prices, noisy.graph.features.toarray()]))
    priced = dataclasses.replace(noisy, graph=noisy.graph.replace(features=features), changes=())
    edges = noisygraph.audit(priced, **QUICK).figures["edges"]
    assert edges["flagged"] == pytest.approx(audited[0].figures["edges"]["flagged"], rel=0.3)


@given(st.integers(30, 200), st.integers(0, 9))
def test_edge_dots_are_those_of_the_dense_rows(height, width):
    rng, graph = np.random.default_rng(height), noisygraph.planted(nodes=height, edges=height).graph
    dense = rng.normal(size=(height, width)) * (rng.random((height, width)) < 0.4)
    first, second = graph.edges.T
    expected = (dense[first] * dense[second]).sum(1)
    assert edge_dots(graph, as_rows(dense)) == pytest.approx(expected, abs=1e-5)
