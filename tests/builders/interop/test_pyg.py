from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Data, HeteroData

import noisygraph as ng

PATH = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])


def test_a_round_trip_keeps_the_hash(rich, tmp_path):
    back = ng.from_pyg(rich.to_pyg(), out=tmp_path / "back")
    assert ng.load(tmp_path / "back").content_hash == rich.content_hash
    assert back.provenance.dropped == ()


def test_the_data_is_what_pyg_expects(rich):
    data, graph = rich.to_pyg(), rich.graph
    assert data.validate() and data.is_undirected() and data.is_coalesced()
    assert (data.num_nodes, data.num_edges) == (40, 2 * graph.num_edges)
    assert (data.x.dtype, data.y.dtype) == (torch.float32, torch.int64)
    assert data.train_mask.tolist() == (graph.split == ng.Split.TRAIN).tolist()
    assert data.test_edge_label.tolist() == [1, 0]
    data.y += 1
    assert graph.labels.min() == -1


def test_a_dense_x_that_would_not_fit_is_refused(rich, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=1000))
    with pytest.raises(ng.InputError, match="dense x of 40 by 12"):
        rich.to_pyg()


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=30))
def test_edges_are_tidied_and_drops_counted(arcs):
    snapshot = ng.from_pyg(Data(edge_index=torch.tensor(arcs).T if arcs else None, num_nodes=6))
    proper = [arc for arc in arcs if arc[0] != arc[1]]
    assert list(map(tuple, snapshot.graph.edges)) == sorted({tuple(sorted(a)) for a in proper})
    dropped = {drop.reason: drop.count for drop in snapshot.provenance.dropped}
    assert dropped.get("self-loop", 0) == len(arcs) - len(proper)
    assert dropped.get("repeated", 0) == len(proper) - len(set(proper))
    one_way = snapshot.provenance.recipe[0].notes.get("one_way_edges_made_undirected", 0)
    assert one_way == sum(arc[::-1] not in proper for arc in set(proper))


@pytest.mark.parametrize(
    "convert",
    [
        torch.Tensor.to_sparse,
        torch.Tensor.to_sparse_csr,
        torch.Tensor.half,
        torch.Tensor.bfloat16,
        torch.Tensor.long,
        torch.Tensor.numpy,
        torch.Tensor.requires_grad_,
    ],
)
@pytest.mark.filterwarnings("ignore:Sparse CSR")
def test_any_kind_of_x(convert):
    x = [[0.0, 2.0], [0.0, 0.0], [3.0, 1.0]]
    snapshot = ng.from_pyg(Data(x=convert(torch.tensor(x)), edge_index=PATH))
    assert snapshot.graph.features.toarray().tolist() == x


def test_without_x_nodes_are_one_hot_and_isolated_ones_stay():
    graph = ng.from_pyg(Data(edge_index=PATH, y=torch.tensor([0, 1, 0, 1]))).graph
    assert (graph.features.toarray() == np.eye(4)).all()


def test_a_sparse_adjacency_gives_the_edges():
    adjacency = torch.sparse_coo_tensor(PATH, torch.ones(4), (3, 3), check_invariants=True)
    graph = ng.from_pyg(Data(x=torch.eye(3), adj_t=adjacency)).graph
    assert graph.edges.tolist() == [[0, 1], [1, 2]]


@pytest.mark.parametrize(
    ("y", "names"),
    [
        ([1, -1, 0], ("0", "1")),
        ([[1.0], [float("nan")], [0.0]], ("0", "1")),
        ([[0, 1], [0, 0], [1, 0]], ("0", "1")),
        ([2020, -100, 9], ("9", "2020")),
    ],
)
def test_any_shape_of_y(y, names):
    graph = ng.from_pyg(Data(x=torch.eye(3), y=torch.tensor(y))).graph
    assert (graph.labels.tolist(), graph.class_names) == ([1, -1, 0], names)


def test_without_masks_the_split_is_seeded():
    data = Data(x=torch.ones(100, 1), y=torch.arange(100) % 2)
    first, again, other = (ng.from_pyg(data, seed=seed).graph.split for seed in (1, 1, 2))
    assert np.bincount(first).tolist() == [10, 10, 80]
    assert first.tolist() == again.tolist() != other.tolist()


def test_the_inputs_split_is_kept():
    data = Data(x=torch.eye(4), y=torch.tensor([0, 1, 0, 1]))
    by_numbers = {"train": torch.tensor([3]), "valid": [0], "test": np.array([1])}
    assert ng.from_pyg(data, split=by_numbers).graph.split.tolist() == [1, 2, 3, 0]
    data.train_mask = torch.tensor([[1, 0], [0, 1], [0, 0], [0, 0]]).bool()
    data.test_mask = torch.tensor([0, 0, 1, 0], dtype=torch.uint8)
    assert ng.from_pyg(data).graph.split.tolist() == [0, 3, 2, 3]
    assert ng.from_pyg(data, mask_column=1).graph.split.tolist() == [3, 0, 2, 3]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"y": torch.tensor([0.5, 1, 2])}, "not a class"),
        ({"y": torch.ones(3, 2)}, "one class for each"),
        ({"y": torch.tensor([1])}, "one class for each"),
        ({"y": torch.tensor([0, 1, 2]), "class_names": ["a", "b"]}, "not among"),
        ({"edge_index": PATH.T}, r"\(2, edges\)"),
        ({"edge_index": PATH + 1}, "from 0"),
        ({"train_mask": torch.ones(3).bool(), "val_mask": torch.ones(3).bool()}, "another part"),
        ({"train_mask": torch.ones(2).bool()}, "mask of 3"),
        ({"key": ["a", "b", "a"]}, "named 'a'"),
        ({"x": torch.tensor([1.0, 2.0, float("nan")])}, "finite"),
    ],
)
def test_bad_data_is_refused(fields, cause):
    with pytest.raises(ng.InputError, match=cause):
        ng.from_pyg(Data(**{"x": torch.eye(3)} | fields))


def test_other_objects_are_refused():
    with pytest.raises(ng.InputError, match="to_homogeneous"):
        ng.from_pyg(HeteroData())
