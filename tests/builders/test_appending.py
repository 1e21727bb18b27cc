import numpy as np
import pytest

import noisygraph
from noisygraph import InputError
from noisygraph.builders.appending import append_nodes

NODES = "id;label;title;price\na;x;Steel rake;1,5\nb;y;Basil seeds;2\nc;x;Steel hoe;3\n"
PRODUCTS = "sku,title,category\nA,Steel rake,x\nB,Basil seeds,y\nC,Steel hoe,x\n"
ORDERS = "customer,sku\nann,A\nann,C\nbob,B\n"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture
def write(tmp_path):
    def run(name, content):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path / name

    return run


@pytest.fixture
def stored(write, tmp_path):
    """Builds a graph, and loads it after its files have gone."""

    def run(build, files, **settings):
        paths = {role: write(role, content) for role, content in files.items()}
        build(**paths, **settings, out=tmp_path / "graph")
        for path in paths.values():
            path.unlink()
        return noisygraph.load(tmp_path / "graph").graph

    return run


@pytest.fixture
def tables(stored):
    files = {"nodes": NODES, "edges": "source,target,weight\na,c,2\nb,c,4\n"}
    return lambda **settings: stored(noisygraph.build_tables, files, **settings)


@pytest.mark.parametrize("settings", [{}, {"words": 3}, {"stem": True}])
def test_a_new_node_gets_the_features_of_its_twin(tables, write, settings):
    graph = tables(**settings)
    nodes = write(
        "new", "Price,ID,Title,note\n1.5,twin,STEEL rake,\n2,b,Basil seeds,\n0,odd,Zzz,\n"
    )
    appended = append_nodes(graph, nodes)
    features = appended.graph.features.toarray()
    assert appended.rows.tolist() == [3, 1, 4]
    assert np.array_equal(features[:4], graph.features.toarray()[[0, 1, 2, 0]])
    assert not features[4].any()
    assert appended.graph.labels.tolist() == [0, 1, 0, -1, -1]
    assert appended.graph.texts[3] == "STEEL rake"
    assert appended.notes["unread"] == "note"


def test_only_the_edges_of_new_nodes_are_added(tables, write):
    nodes, edges = write("new", "id,title,price\nd,Hoe,1\n"), "source,target\nd,a\na,b\nd,ghost\n"
    appended = append_nodes(tables(), nodes, edges=write("links", edges))
    assert appended.graph.edges.tolist() == [[0, 2], [0, 3], [1, 2]]
    assert appended.graph.edge_weights.tolist() == [2, 3, 4]
    assert [drop.count for drop in appended.dropped] == [1, 1]


def test_new_orders_meet_the_baskets_of_old_customers(stored, write):
    graph = stored(noisygraph.build_shop, {"products": PRODUCTS, "reviews": ORDERS})
    nodes = write("new", "sku,title\nN,Steel rake\nM,Wok\n")
    orders = write("orders", "customer,sku\nann,N\nann,A\ndee,N\ndee,M\n")
    larger = append_nodes(graph, nodes, reviews=orders).graph
    assert larger.edges.tolist() == [[0, 2], [0, 3], [2, 3], [3, 4]]
    np.testing.assert_allclose(larger.edge_weights, [1 / 4, 1 / 9, 1 / 9, 1 / 4])
    assert np.array_equal(*larger.features.toarray()[[0, 3]])


def test_new_products_join_a_graph_of_the_papers_recipe(stored, write):
    reviews = "customer,sku,summary\n"
    reviews += "".join(f"{who},{sku},good {sku * 2}\n" for who in "uv" for sku in "ABC")
    graph = stored(noisygraph.build_amazon, {"meta": PRODUCTS, "reviews": reviews})
    later = write("orders", "customer,sku,summary\nu,N,good\nv,N,aa\nu,M,cc\n")
    larger = append_nodes(graph, write("new", "sku\nN\nM\n"), reviews=later).graph
    assert larger.edges[larger.edges[:, 1] > 2].tolist() == [[0, 3], [1, 3], [2, 3]]
    assert larger.edge_weights is None
    assert larger.vocabulary == ("aa", "bb", "cc", "good")
    assert larger.features.toarray()[3:].tolist() == [[1, 0, 0, 1], [0, 0, 1, 0]]


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("id,title,price\na,Wok lid,1\n", "already the id of a node with other features"),
        ("id,price\nd,1\n", "needs text in 'title'"),
        ("id,title\nd,Hoe\n", "needs numbers in a column 'price'"),
        ("id,title,price\nd,Hoe,1\nTotal,,1\n", "row of sums"),
    ],
)
def test_tables_that_do_not_fit_are_refused(tables, write, nodes, message):
    with pytest.raises(InputError, match=message):
        append_nodes(tables(), write("new", nodes))


def test_embeddings_are_the_encoders_own_for_old_and_new_nodes(tables, write):
    try:
        model = pytest.importorskip("sentence_transformers").SentenceTransformer(ENCODER)
    except OSError:
        pytest.skip("the encoder cannot be downloaded")
    graph = tables(encoder=ENCODER, feature_columns="", text_column="title")
    larger = append_nodes(graph, write("new", "id,title\nd,<b>Wok</b>\ne,\n")).graph
    expected = model.encode(["Steel rake", "Basil seeds", "Steel hoe", "Wok"])
    np.testing.assert_allclose(larger.feature_blocks.dense[:4], expected, atol=1e-5)
    assert not larger.feature_blocks.dense[4].any()
