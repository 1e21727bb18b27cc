import json

import networkx as nx
import numpy as np
import pytest
import torch

import noisygraph as ng


def test_a_round_trip_keeps_the_hash(rich):
    network = rich.to_networkx()
    assert list(network) == rich.graph.keys.tolist()
    assert (nx.to_numpy_array(network, weight=None) == rich.graph.adjacency.toarray()).all()
    back = ng.from_networkx(network)
    assert back.content_hash == rich.content_hash
    assert back.provenance.dropped == ()


def test_the_karate_club():
    snapshot = ng.from_networkx(nx.karate_club_graph(), label="club")
    graph = snapshot.graph
    assert (graph.num_nodes, graph.num_edges, graph.num_features) == (34, 78, 34)
    assert graph.class_names == ("Mr. Hi", "Officer")
    assert graph.labels[[0, 33]].tolist() == [0, 1]
    assert np.bincount(graph.split).tolist() == [3, 4, 27]
    assert snapshot.provenance.recipe[0].notes["weights_from"] == "weight"
    assert graph.edge_weights[:3].tolist() == [4, 5, 3]


@pytest.mark.parametrize(("kind", "repeated"), [(nx.MultiGraph, 2), (nx.MultiDiGraph, 1)])
def test_drops_are_counted(kind, repeated):
    snapshot = ng.from_networkx(kind([("a", "b"), ("a", "b"), ("b", "a"), ("c", "c"), ("c", "a")]))
    assert snapshot.graph.edges.tolist() == [[0, 1], [0, 2]]
    dropped = {drop.reason: drop.count for drop in snapshot.provenance.dropped}
    assert dropped == {"self-loop": 1, "repeated": repeated}


def test_users_attributes():
    network = nx.Graph()
    network.add_node((0, 1), y="b", x=[1, 0], age=30, height=1.5, split=" Valid")
    network.add_node("q", y=float("nan"), x=np.array([0, 2]), age=40, height=2)
    network.add_node(7, y="a", x=(3, 4), age=50, height=0, split="TRAIN")
    graph = ng.from_networkx(network).graph
    assert graph.keys.tolist() == ["(0, 1)", "q", "7"]
    assert (graph.labels.tolist(), graph.split.tolist()) == ([1, -1, 0], [1, 3, 0])
    assert graph.features.toarray().tolist() == [[1, 0], [0, 2], [3, 4]]
    graph = ng.from_networkx(network, features=["age", "height"]).graph
    assert graph.features.toarray().tolist() == [[30, 1.5], [40, 2], [50, 0]]
    assert graph.vocabulary == ("age", "height")


@pytest.mark.parametrize(
    ("nodes", "options", "cause"),
    [
        ([], {}, "no node"),
        ([1, "1"], {}, "named '1'"),
        ([(1, {"club": 0})], {"label": "clubs"}, "Did you mean 'club'"),
        ([(1, {"x": [1]}), 2], {}, "Node 2 has no 'x'"),
        ([(1, {"x": [1]}), (2, {"x": [1, 2]})], {}, "one shape"),
        ([(1, {"label": [1, 2]})], {}, "several values"),
        ([(1, {"split": "tran"})], {}, "Did you mean 'train'"),
    ],
)
def test_bad_graphs_are_refused(nodes, options, cause):
    network = nx.Graph()
    network.add_nodes_from(nodes)
    with pytest.raises(ng.InputError, match=cause):
        ng.from_networkx(network, **options)


def test_parts_are_spelt_as_in_tables():
    network = nx.path_graph(4)
    nx.set_node_attributes(network, dict(enumerate(["Training", "dev", "tst", "unused"])), "split")
    assert ng.from_networkx(network).graph.split.tolist() == [0, 1, 2, 3]


def test_tensors_are_read_as_their_values():
    network = nx.path_graph(3)
    for node, label in zip(network, torch.tensor([0, 1, -1]), strict=True):
        network.nodes[node].update(x=torch.tensor([node, 1.0], requires_grad=True), y=label)
    graph = ng.from_networkx(network).graph
    assert (graph.class_names, graph.labels.tolist()) == (("0", "1"), [0, 1, -1])
    assert graph.features.toarray().tolist() == [[0, 1], [1, 1], [2, 1]]


def test_the_names_in_a_gexf_file_are_not_classes(tmp_path):
    network = nx.cycle_graph(4)
    nx.write_gexf(network, tmp_path / "bare.gexf")
    assert ng.from_networkx(nx.read_gexf(tmp_path / "bare.gexf")).graph.num_classes == 0
    for node, name in enumerate(["Ann", "Bo", "Cy", "Di"]):
        network.add_node(node, label=name, y=node % 2)
    nx.write_gexf(network, tmp_path / "named.gexf")
    graph = ng.from_networkx(nx.read_gexf(tmp_path / "named.gexf")).graph
    assert (graph.labels.tolist(), graph.texts.tolist()) == (
        [0, 1, 0, 1],
        ["Ann", "Bo", "Cy", "Di"],
    )


def test_a_split_may_be_sparse_flags_or_lists_of_nodes():
    network = nx.path_graph("abc")
    listed = nx.Graph(network, train_nodes={"c"}, test_nodes=["a"])
    network.add_nodes_from([("c", {"is_train": True}), ("a", {"is_test": "true"})])
    for one in (listed, network):
        assert ng.from_networkx(one).graph.public_splits.tolist() == [[2, 3, 0]]


@pytest.mark.parametrize("form", ["graphml", "gml"])
def test_a_plain_graph_comes_back_whole_from_a_file(rich, tmp_path, form):
    getattr(nx, f"write_{form}")(rich.to_networkx(plain=True), tmp_path / "graph")
    back = ng.from_networkx(getattr(nx, f"read_{form}")(tmp_path / "graph"))
    assert back.content_hash == rich.content_hash


def test_other_writers_take_a_plain_graph(rich, tmp_path):
    network = rich.to_networkx(plain=True)
    from_json = nx.node_link_graph(json.loads(json.dumps(nx.node_link_data(network))))
    assert ng.from_networkx(from_json).content_hash == rich.content_hash
    nx.write_gexf(network, tmp_path / "graph")
    back = ng.from_networkx(nx.read_gexf(tmp_path / "graph")).graph
    assert (back.labels == rich.graph.labels).all()
    assert (back.edge_weights == rich.graph.edge_weights).all()
