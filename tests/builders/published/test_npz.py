import numpy as np
import pytest
import scipy.sparse as sp

import noisygraph
from noisygraph import InputError
from noisygraph.builders.sources import SOURCES


def write(folder, **changes):
    # Node 1 is alone and 2-4 is a small component. 0, 3 and 5 form the largest.
    ends = [0, 3, 3, 5, 2], [3, 0, 5, 5, 4]
    matrices = {"adj": sp.csr_array((np.ones(5), ends), shape=(6, 6)), "attr": sp.eye_array(6)}
    arrays = {
        f"{name}_{part}": getattr(matrix.tocsr(), part)
        for name, matrix in matrices.items()
        for part in ("data", "indices", "indptr", "shape")
    }
    arrays |= {
        "labels": [0, 0, 0, 1, 1, 1],
        "class_names": ["a", "b"],
        "node_names": list("uvwxyz"),
    }
    arrays = {name: value for name, value in (arrays | changes).items() if value is not None}
    np.savez(folder / "small.npz", **arrays)
    return folder / "small.npz"


def test_keeps_the_largest_component_undirected(tmp_path):
    snapshot = noisygraph.build_npz(file=write(tmp_path))
    graph = snapshot.graph
    assert graph.keys.tolist() == ["u", "x", "z"]
    assert graph.edges.tolist() == [[0, 1], [1, 2]]
    assert graph.features.indices.tolist() == [0, 3, 5]
    assert (graph.labels.tolist(), graph.class_names) == ([0, 1, 1], ("a", "b"))
    assert sorted(graph.split) == [0, 1, 2]
    assert [drop.count for drop in snapshot.provenance.dropped] == [3, 1, 1, 1]


def test_whole_graph_with_dense_attributes_and_no_names(tmp_path):
    changes = {"attr_matrix": np.ones((6, 2)), "labels": [10, 2, -1, 2, 2, 2], "class_names": None}
    graph = noisygraph.build_npz(file=write(tmp_path, **changes), largest_component=False).graph
    assert (graph.features.shape, graph.num_edges) == ((6, 2), 3)
    assert (graph.labels.tolist(), graph.class_names) == ([1, 0, -1, 0, 0, 0], ("2", "10"))


def test_pickled_names_are_not_loaded(tmp_path):
    file = write(tmp_path, node_names=np.array(list("uvwxyz"), dtype=object))
    assert noisygraph.build_npz(file=file).graph.keys.tolist() == ["0", "3", "5"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"adj_indptr": None}, "has no edges"),
        ({"labels": [0, 1]}, "one class for each of the 6"),
        ({"labels": np.ones((6, 2))}, "one class for each"),
        ({"labels": np.zeros(6, dtype=object)}, "not in the npz layout"),
        ({"adj_indices": [3, 4, 0, 5, 99]}, "not in the npz layout"),
        ({"attr_data": None}, "attr_data"),
    ],
)
def test_bad_files(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        noisygraph.build_npz(file=write(tmp_path, **changes))


def test_a_truncated_file(tmp_path):
    file = write(tmp_path)
    file.write_bytes(file.read_bytes()[:500])
    with pytest.raises(InputError, match="cut short"):
        noisygraph.build_npz(file=file)


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("cora", (2485, 5069, 1433, 7)),
        ("citeseer", (2110, 3668, 3703, 6)),
        ("photo", (7487, 119043, 745, 8)),
        ("computers", (13381, 245778, 767, 10)),
    ],
)
def test_real_graphs_match_the_papers_table_5(real_data, name, sizes):
    graph = noisygraph.build(name, raw=real_data / "graphs").graph
    assert (graph.num_nodes, graph.num_edges, graph.num_features, graph.num_classes) == sizes


def test_names_are_stripped_and_features_are_optional(tmp_path):
    changes = {f"attr_{part}": None for part in ("data", "indices", "indptr", "shape")}
    file = write(tmp_path, **changes, node_names=[f"{name}\n".encode() for name in "uvwxyz"])
    graph = noisygraph.build_npz(file=file).graph
    assert graph.keys.tolist() == ["u", "x", "z"]
    assert (graph.features.toarray() == np.eye(3)).all()


def test_a_file_with_a_split_keeps_every_node(tmp_path):
    file = write(tmp_path, idx_train=[1, 3], idx_test=[5], year=np.arange(6))
    snapshot = noisygraph.build_npz(file=file)
    assert snapshot.graph.public_splits.tolist() == [[3, 0, 3, 0, 3, 2]]
    assert snapshot.provenance.recipe[0].notes["unread"] == "year"
    cut = noisygraph.build_npz(file=file, largest_component=True).graph
    assert cut.public_splits.tolist() == [[3, 0, 2]]


def test_a_recipe_from_before_weights_and_splits_ignores_both(tmp_path):
    file = write(tmp_path, adj_data=np.arange(1.0, 6), idx_train=[0])
    assert noisygraph.build_npz(file=file).graph.edge_weights.tolist() == [3, 2, 4]
    old = noisygraph.build_npz(file=file, weight="", public_split=False)
    step = old.provenance.recipe[0].model_copy(update={"options": {"largest_component": True}})
    stored = noisygraph.Snapshot(old.graph, old.provenance.model_copy(update={"recipe": (step,)}))
    assert noisygraph.verify(stored, rebuild=True, raw=tmp_path)["rebuilt"]


@pytest.mark.parametrize("name", ["chameleon", "squirrel", "actor", "minesweeper", "tolokers"])
def test_heterophilous_graphs_equal_their_files(real_data, name):
    raw = real_data / "real" / "heterophilous"
    graph = noisygraph.build(name, raw=raw, seed=7).graph
    with np.load(raw / SOURCES[name].files[0]) as arrays:
        assert (graph.features.toarray() == arrays["node_features"]).all()
        assert (graph.labels == arrays["node_labels"]).all()
        assert graph.num_edges == len(arrays["edges"])
        assert graph.adjacency[*arrays["edges"].T].all()
        for number, part in enumerate(["train", "val", "test"]):
            assert ((graph.public_splits == number) == arrays[f"{part}_masks"]).all()
            assert ((graph.split == number) == arrays[f"{part}_masks"][7]).all()


def test_usual_names_are_found_in_any_letter_case(tmp_path):
    arrays = {"X": np.ones((4, 2)), "Y": [0, 1, 1, 0], "Split": ["train", "test", "val", "none"]}
    np.savez(tmp_path / "g.npz", Edges=[[0, 1], [1, 2], [0, 2]], **arrays)
    graph = noisygraph.build_npz(file=tmp_path / "g.npz").graph
    assert (graph.num_features, graph.labels.tolist()) == (2, [0, 1, 1, 0])
    assert graph.split.tolist() == [0, 2, 1, 3]
