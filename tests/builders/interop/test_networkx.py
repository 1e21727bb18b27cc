import networkx as nx
import numpy as np
import pytest

import noisygraph as ng


def test_a_round_trip_keeps_the_hash(rich):
    network = rich.to_networkx()
    assert list(network) == rich.graph.keys.tolist()
    assert (nx.to_numpy_array(network) == rich.graph.adjacency.toarray()).all()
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
