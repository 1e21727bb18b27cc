import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import noisygraph as ng
from noisygraph.snapshots import pairs
from noisygraph.snapshots.truth import Change

PLAIN = ng.planted(nodes=30, edges=80)


def weights_for(edges):
    """A weight that names its edge."""
    return np.float32(100 * edges[:, 0] + edges[:, 1])


WEIGHTED = ng.Snapshot(
    PLAIN.graph.replace(edge_weights=weights_for(PLAIN.graph.edges)), PLAIN.provenance
)
SOME_PAIRS = st.lists(st.tuples(st.integers(0, 29), st.integers(0, 29))).map(pairs.as_set)


def is_aligned(graph):
    return np.array_equal(graph.edge_weights, weights_for(graph.edges))


@given(SOME_PAIRS, SOME_PAIRS)
def test_weights_follow_their_edges_through_a_change_and_back(added, removed):
    before = WEIGHTED.graph
    after = before.with_edges(added, removed, weights_for(added))
    expected = {*map(tuple, before.edges)} - {*map(tuple, removed)} | {*map(tuple, added)}
    assert {*map(tuple, after.edges)} == expected and is_aligned(after)
    undone = Change.between(before, after, "edges").undo(after)
    assert np.array_equal(undone.edges, before.edges) and is_aligned(undone)


def test_a_changed_weight_is_recorded_and_hashed():
    weights = WEIGHTED.graph.edge_weights.copy()
    weights[5] = 0.5
    after = WEIGHTED.graph.replace(edge_weights=weights)
    assert is_aligned(Change.between(WEIGHTED.graph, after, "weight").undo(after))
    hashes = {s.content_hash for s in (PLAIN, WEIGHTED, ng.Snapshot(after, PLAIN.provenance))}
    assert len(hashes) == 3


def test_replacing_the_edges_never_misaligns_the_weights():
    graph = WEIGHTED.graph
    assert is_aligned(graph.replace(edges=graph.edges[::3]))
    as_many = pairs.sample_absent(graph.edges, 30, graph.num_edges, np.random.default_rng(0))
    with pytest.raises(ng.InputError, match="needs a weight"):
        graph.replace(edges=as_many)
    for bad in (0, -1, np.nan, np.inf):
        with pytest.raises(ng.InputError, match="above 0"):
            graph.replace(edge_weights=np.full(graph.num_edges, bad, dtype=np.float32))


def test_a_link_split_hides_weights_and_gives_them_back(tmp_path):
    linked = ng.load(ng.save(ng.split(WEIGHTED, scheme="links"), tmp_path))
    links = linked.graph.links
    assert is_aligned(linked.graph)
    assert np.array_equal(links.weights, weights_for(links.pairs) * links.is_edge)
    restored = ng.split(linked, scheme="1:1:8").graph
    assert restored.num_edges == 75 and is_aligned(restored)


def test_a_subgraph_renumbers_its_nodes():
    graph, nodes = WEIGHTED.graph, np.arange(1, 30, 2)
    inner = graph.subgraph(nodes)
    assert np.array_equal(
        inner.adjacency.toarray(), graph.adjacency.toarray()[np.ix_(nodes, nodes)]
    )
    assert np.array_equal(inner.edge_weights, weights_for(nodes[inner.edges]))
    assert np.array_equal(inner.features.toarray(), graph.features.toarray()[nodes])


def test_seed_i_takes_public_split_i():
    splits = np.stack([np.roll(PLAIN.graph.split, shift) for shift in range(3)])
    snapshot = ng.Snapshot(PLAIN.graph.replace(public_splits=splits), PLAIN.provenance)
    for seed, taken in enumerate([0, 1, 2, 0]):
        resplit = ng.split(snapshot, scheme="public", seed=seed)
        assert np.array_equal(resplit.graph.split, splits[taken])


def test_an_inductive_split_is_stored_until_the_next_split(tmp_path):
    inductive = ng.load(ng.save(ng.split(PLAIN, scheme="inductive"), tmp_path))
    assert inductive.graph.inductive and inductive.graph.num_edges == 75
    assert np.bincount(inductive.graph.split).tolist() == [3, 3, 6, 18]
    kept = ng.split(PLAIN, scheme="inductive", keep=True)
    assert np.array_equal(kept.graph.split, PLAIN.graph.split)
    assert kept.content_hash != PLAIN.content_hash
    assert not ng.split(inductive, scheme="links").graph.inductive
    with pytest.raises(ng.InputError, match="add up to"):
        ng.split(PLAIN, scheme="inductive", test=0.9)


def test_inspect_weighs_homophily():
    graph = PLAIN.graph
    within = np.equal(*graph.labels[graph.edges.T])
    weighted = graph.replace(edge_weights=np.float32(1 + 2 * within))
    figures = ng.inspect(ng.Snapshot(weighted, PLAIN.provenance))
    assert figures["weighted_homophily"] == pytest.approx(
        3 * within.sum() / (75 + 2 * within.sum())
    )
    assert (figures["edge_weights"]["min"], figures["edge_weights"]["max"]) == (1, 3)
