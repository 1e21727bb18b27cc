import numpy as np
import pytest
import scipy.sparse as sp

import noisygraph
from noisygraph import InputError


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
