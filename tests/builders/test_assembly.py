"""The rules that hold for every kind of source, each tried through all of them."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Data

import noisygraph as ng
from noisygraph.builders.edges import merge_edges
from noisygraph.builders.labels import read_labels
from noisygraph.builders.splits import member_fields, read_split_members
from noisygraph.builders.values import numbered


@pytest.fixture(params=["tables", "npz", "pyg", "networkx"])
def build(request, tmp_path):
    """Build from labels, weighted edges and further values for each node."""

    def run(labels, edges=((0, 1, 1.0),), **columns):
        ends, weights = np.array([edge[:2] for edge in edges]), [float(e[2]) for e in edges]
        if request.param == "tables":
            nodes = pd.DataFrame({"id": range(len(labels)), "label": labels, **columns})
            nodes.to_parquet(tmp_path / "n.parquet")
            listed = pd.DataFrame(ends, columns=["source", "target"]).assign(weight=weights)
            listed.to_parquet(tmp_path / "e.parquet")
            return ng.build_tables(nodes=tmp_path / "n.parquet", edges=tmp_path / "e.parquet")
        if request.param == "npz":
            np.savez(tmp_path / "g.npz", y=labels, edges=ends, edge_weight=weights, **columns)
            return ng.build_npz(file=tmp_path / "g.npz", largest_component=False)
        if request.param == "pyg":
            index, weight = torch.tensor(ends.T), torch.tensor(weights)
            return ng.from_pyg(Data(y=labels, edge_index=index, edge_weight=weight, **columns))
        network = nx.MultiDiGraph()
        for node, label in enumerate(labels):
            network.add_node(node, y=label, **{name: c[node] for name, c in columns.items()})
        network.add_weighted_edges_from(edges)
        return ng.from_networkx(network)

    return run


def test_spellings_of_one_label_are_one_class(build):
    snapshot = build(["Caf\u00e9", "Cafe\u0301\n", "CAFÉ", " tea", "ｔｅａ", "tea\r\n", "N/A", ""])
    assert snapshot.graph.class_names == ("Caf\u00e9", "tea")
    assert snapshot.graph.labels.tolist() == [0, 0, 0, 1, 1, 1, -1, -1]
    assert "'CAFÉ' into 'Café'" in snapshot.provenance.recipe[0].notes["labels_merged"]
    assert [(d.unit, d.count) for d in snapshot.provenance.dropped] == [("labels", 1)]


def test_numbers_are_sorted_as_numbers(build):
    assert build(["10", "9.0", "9", "-1"]).graph.class_names == ("9", "10")
    assert build([-1, 1, 1]).graph.labels.tolist() == [0, 1, 1]


def test_a_label_that_differs_on_nearly_every_node_is_refused(build):
    with pytest.raises(ng.InputError, match="28 different values on 30 nodes"):
        build([f"name {min(node, 27)}" for node in range(30)])


def test_one_label_for_each_class_is_not(build):
    assert build([*range(20), *[-1] * 80]).graph.num_classes == 20


def test_masks_are_the_public_split(build):
    masks = {"train_mask": [True, False, False, False], "valid_mask": [False, True, False, False]}
    snapshot = build([0, 1, 0, 1], **masks, test_mask=[False, False, True, False])
    assert (
        snapshot.graph.public_splits.tolist() == [snapshot.graph.split.tolist()] == [[0, 1, 2, 3]]
    )
    assert "train_mask" in snapshot.provenance.recipe[0].notes["split_from"]


def test_named_parts_are_the_public_split(build):
    graph = build([0, 1, 0, 1], split=["Training", "dev", "test\n", ""]).graph
    assert graph.public_splits.tolist() == [[0, 1, 2, 3]]


def test_weights(build):
    edges = [(0, 1, 2), (1, 0, 3), (0, 1, 1), (1, 2, 0), (2, 2, 5), (3, 2, 0.5)]
    snapshot = build([0, 1, 0, 1], edges)
    assert snapshot.graph.edges.tolist() == [[0, 1], [2, 3]]
    assert snapshot.graph.edge_weights.tolist() == [3, 0.5]
    dropped = {drop.reason: drop.count for drop in snapshot.provenance.dropped}
    assert dropped.items() >= {"weight of 0": 1, "self-loop": 1, "repeated": 1}.items()
    assert build([0, 1], [(0, 1, 1)]).graph.edge_weights is None
    with pytest.raises(ng.InputError, match="negative"):
        build([0, 1], [(0, 1, -2)])


def test_what_is_left_unread_is_named(build):
    notes = build([0, 1, 0, 1], true_label=[0, 1, 0, 1]).provenance.recipe[0].notes
    assert "true_label" in notes["unread"]
    assert notes["labels_from"] in ("y", "label") and "random" in notes["split_from"]


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4), st.integers(0, 3)), max_size=30))
def test_each_edge_keeps_its_largest_weight(listed):
    table = np.array(listed, dtype=np.int64).reshape(-1, 3)
    merged = merge_edges(table[:, :2], table[:, 2] * 2.0, numbered(5))
    dense = np.zeros((5, 5))
    for first, second, weight in listed:
        dense[first, second] = dense[second, first] = max(dense[first, second], 2 * weight)
    upper = np.triu(dense, 1)
    assert merged.pairs.tolist() == np.argwhere(upper).tolist()
    assert list(() if merged.weights is None else merged.weights) == upper[upper > 0].tolist()
    left_out = merged.zeros + merged.loops + merged.repeats + merged.reverses
    assert left_out + len(merged.pairs) == len(listed)


@pytest.mark.parametrize("weight", [np.nan, np.inf, 1e60, 1e-60])
def test_a_weight_must_fit_float32(weight):
    with pytest.raises(ng.InputError, match="from '0' to '1'"):
        merge_edges(np.array([[0, 1]]), np.array([weight]), numbered(2))


def test_letter_case_in_a_short_label_is_ambiguous():
    with pytest.raises(ng.InputError, match="only in letter case"):
        read_labels(["AA", "Aa", "aa"], "genotype")
    assert read_labels(["a", "A"], "y", class_names=["A", "a"]).numbers.tolist() == [1, 0]


def test_the_unknown_labels_can_be_named():
    labels = read_labels(["NA", "EU", "other"], "region", unknown=["Other"])
    assert (labels.class_names, labels.unknown) == (("EU", "NA"), {"other": 1})


def test_the_usual_names_of_a_part():
    names = ["train_idx", "idx_val", "Test Index", "is_train", "valMask", "test_masks", "train_ids"]
    others = ["train_pos_edge_index", "test_score", "stopping_mask", "none", "testimony"]
    assert member_fields(names + others) == names
    assert member_fields(["val"]) == []


@pytest.mark.parametrize(
    "train",
    [
        {"train_mask": [[1, 0], [0, 1], [0, 0]]},
        {"train_masks": [[True, False, False], [False, True, False]]},
        {"train_idx": [[0], [1, 1]]},
        {"train_mask_1": [0, 1, 0], "train_mask_0": [1, 0, 0]},
    ],
)
def test_several_splits_may_share_a_part(train):
    splits = read_split_members(train | {"test_idx": [2]}, 3)
    assert splits.parts.tolist() == [[0, 3, 2], [3, 0, 2]]


def test_two_spellings_of_a_part_must_agree():
    with pytest.raises(ng.InputError, match="different train nodes"):
        read_split_members({"train_mask": [1, 0, 0], "train_idx": [1]}, 3)
