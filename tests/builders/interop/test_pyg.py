import pickle
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import torch_geometric.transforms as T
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
    assert data.train_mask.tolist() == ((graph.split == 0) & (graph.labels >= 0)).tolist()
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


def test_a_split_as_node_numbers_is_the_public_split():
    fields = {"train_idx": torch.tensor([3]), "test_index": torch.tensor([0, 1])}
    given = ng.from_pyg(Data(x=torch.eye(4), y=torch.tensor([0, 1, 0, 1]), **fields))
    restored = ng.split(ng.split(given, scheme="1:1:2"), scheme="public")
    assert restored.graph.split.tolist() == [2, 2, 3, 0]


def test_an_exported_split_becomes_public_only_if_it_is_replaced():
    snapshot = ng.planted(nodes=60, edges=200)
    assert ng.from_pyg(snapshot.to_pyg()).content_hash == snapshot.content_hash
    data = T.RandomNodeSplit(num_splits=3, num_val=5, num_test=5)(snapshot.to_pyg())
    graph = ng.from_pyg(data, seed=2).graph
    assert ((graph.public_splits == ng.Split.TEST) == data.test_mask.T.numpy()).all()
    assert (graph.split == graph.public_splits[2]).all()


def test_no_unlabelled_node_is_in_a_mask(rich):
    data = rich.to_pyg()
    assert (rich.graph.split[rich.graph.labels < 0] != ng.Split.NONE).any()
    assert data.y[data.train_mask | data.val_mask | data.test_mask].min() == 0


@pytest.mark.parametrize(
    "transform",
    [
        T.RemoveIsolatedNodes(),
        T.LargestConnectedComponents(),
        T.Compose([Data.clone, T.NormalizeFeatures(), T.AddSelfLoops(), T.RemoveIsolatedNodes()]),
        T.Compose([T.LargestConnectedComponents(3), T.ToDevice("cpu"), T.RemoveIsolatedNodes()]),
        T.ToSparseTensor(layout=torch.sparse_csr),
    ],
)
@pytest.mark.filterwarnings("ignore:Sparse invariant")
def test_names_survive_transforms(transform):
    whole = ng.planted(nodes=60, edges=40, features=60)
    graph = whole.graph.replace(vocabulary=tuple(f"word{n}" for n in range(60)))
    back = ng.from_pyg(transform(ng.Snapshot(graph, whole.provenance).to_pyg())).graph
    nodes = [graph.keys.tolist().index(key) for key in back.keys]
    assert back.vocabulary == graph.vocabulary
    assert (back.labels == graph.labels[nodes]).all()
    assert (back.adjacency != graph.adjacency[nodes][:, nodes]).nnz == 0


def test_saved_data_loads_without_noisygraph(rich):
    saved = pickle.dumps(T.ToDevice("cpu")(rich.to_pyg()).sort())
    assert b"noisygraph" not in saved
    assert ng.from_pyg(pickle.loads(saved)).content_hash == rich.content_hash


def test_the_snapshot_does_not_share_the_users_memory():
    x = torch.ones(3, 2)
    graph = ng.from_pyg(Data(x=x)).graph
    x += 1
    assert graph.features.max() == 1


def test_the_ground_truth_restores_the_clean_graph():
    clean = ng.planted(nodes=100, edges=300)
    noisy = ng.corrupt(ng.corrupt(clean, noise="fdgn"), noise="edges", mode="rewire")
    data, before = noisy.to_pyg(ground_truth=True), clean.to_pyg()
    assert data.clean_y.tolist() == before.y.tolist() != data.y.tolist()
    assert data.noisy_label_mask.tolist() == (data.y != before.y).tolist()
    assert data.noisy_feature_mask.tolist() == (data.x != before.x).any(dim=1).tolist()
    restored = torch.cat([data.edge_index[:, ~data.added_edge_mask], data.removed_edge_index], 1)
    assert sorted(restored.T.tolist()) == before.edge_index.T.tolist()
    assert "clean_y" not in noisy.to_pyg()


@pytest.mark.parametrize("options", [{}, {"split_labels": True}, {"disjoint_train_ratio": 0.3}])
def test_the_parts_of_a_link_split_are_kept_together(options):
    whole = ng.planted(nodes=60, edges=200)
    parts = T.RandomLinkSplit(is_undirected=True, **options)(whole.to_pyg())
    graph = ng.from_pyg(parts).graph
    held = graph.links.pairs[graph.links.is_edge]
    assert np.bincount(graph.links.split[graph.links.is_edge]).tolist() == [0, 20, 40]
    assert sorted([*held.tolist(), *graph.edges.tolist()]) == whole.graph.edges.tolist()
    with pytest.raises(ng.InputError, match=r"edge_label_index.*all three"):
        ng.from_pyg(parts[2])


def test_a_link_split_that_leaks_reverse_edges_is_refused():
    parts = T.RandomLinkSplit()(ng.planted(nodes=60, edges=200).to_pyg())
    with pytest.raises(ng.InputError, match="is_undirected=True"):
        ng.from_pyg(parts)


def test_weights_come_from_any_attribute():
    data = Data(x=torch.eye(3), edge_index=PATH, edge_attr=torch.tensor([[2], [2], [0], [0]]))
    assert ng.from_pyg(data).provenance.recipe[0].notes["unread"] == "edge_attr"
    assert ng.from_pyg(data, weight="edge_attr").graph.edge_weights.tolist() == [2]
