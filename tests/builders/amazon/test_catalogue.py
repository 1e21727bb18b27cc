import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import noisygraph
from noisygraph.builders.amazon import links
from noisygraph.builders.amazon.weights import weigh_links

PRODUCTS = (
    "sku,title,category,price\nA,Steel rake,Garden > Tools,9\nB,Steel hoe,Garden>Tools,8\n"
    "C,Basil seeds,Garden > Seeds,2\nD,Wok lid,,4\nE,Unsold wok,Kitchen,30\n"
)
ORDERS = (
    "customer,sku,comment\nann,A,ring twice\nann,B,\nann,B,\nbob,A,\nbob,B,\nbob,C,\nbob,D,\n"
    "cy,D,leave outside\n"
)


@pytest.fixture
def build(shop):
    def run(products=PRODUCTS, orders=ORDERS, **settings):
        files = {"products": shop.write("p.csv", products), "reviews": shop.write("o.csv", orders)}
        return noisygraph.build_shop(**files, **settings)

    return run


def test_a_catalogue_worked_by_hand(build, drops):
    snapshot = build()
    graph, notes = snapshot.graph, snapshot.provenance.recipe[0].notes
    assert graph.keys.tolist() == list("ABCDE")
    assert graph.class_names == ("Garden > Seeds", "Garden > Tools", "Kitchen")
    assert graph.labels.tolist() == [1, 1, 0, -1, 2]
    assert graph.edges.tolist() == [[0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3]]
    assert graph.edge_weights.tolist() == [(1 / 2 + 1 / 4) ** 2] + [1 / 16] * 5
    assert graph.texts[0] == "Steel rake"
    assert {"rake", "steel rake", "#<ste"} <= set(graph.vocabulary)
    assert not {"ring", "garden"} & set(graph.vocabulary)
    assert notes["words_from"] == "title"
    assert notes["unread"] == "price (a shop's features are its words); reviews.comment"
    assert drops(snapshot) == {"Repeated (product, reviewer) pair": 1}


def test_options(build):
    assert build(level=1).graph.class_names == ("Garden", "Kitchen")
    assert build(min_shared=2).graph.edges.tolist() == [[0, 1]]
    assert build(reviewer_cap=3).graph.edge_weights.tolist() == [1 / 4]
    assert build(min_reviews=2).graph.keys.tolist() == list("ABD")
    assert build(words=2).graph.vocabulary == ("steel", "wok")
    limited = build(max_edges=5)
    assert limited.graph.edges.tolist() == [[0, 1], [0, 2], [0, 3]]
    assert "1 strongest" in limited.provenance.recipe[0].notes["edges"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"description_column": "title"}, {"rake"}),
        ({"text_column": "comment"}, {"ring"}),
        ({"text": "body"}, {"ring"}),
        ({"description_column": "title", "text_column": "comment"}, {"rake", "ring"}),
    ],
)
def test_named_texts_win(build, settings, words):
    assert {"rake", "ring"} & set(build(**settings).graph.vocabulary) == words


def test_a_shop_without_any_text_or_shared_buyer(build):
    graph = build("sku,category\nA,x\nB,y\n", "customer,sku\nann,A\n").graph
    assert (graph.features.toarray().tolist(), graph.num_edges) == ([[1, 0], [0, 1]], 0)


def test_neither_the_order_of_rows_nor_the_format_matters(build, shop):
    expected = build().content_hash
    for name in "po":
        pd.read_csv(shop.folder / f"{name}.csv")[::-1].to_excel(
            shop.folder / f"{name}.xlsx", index=False
        )
    files = {"products": shop.folder / "p.xlsx", "reviews": shop.folder / "o.xlsx"}
    assert noisygraph.build_shop(**files).content_hash == expected


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("min_shared", "limit"), [(1, None), (2, None), (1, 3)])
def test_weights_equal_a_dense_transcription(monkeypatch, seed, min_shared, limit):
    monkeypatch.setattr(links, "PAIRS_PER_BLOCK", 40)
    bought = (np.random.default_rng(seed).random((15, 20)) < 0.2).astype(np.float32)
    sums = bought.T @ (bought / bought.sum(axis=1, keepdims=True, dtype=float).clip(min=1))
    sums *= (bought.T @ bought >= min_shared) & ~np.eye(20, dtype=bool)
    if limit:
        rank = np.argsort(np.argsort(-sums.round(12), axis=1, kind="stable"), axis=1)
        sums *= (rank < limit) | (rank < limit).T
    edges, weights = weigh_links(sp.csr_array(bought), min_shared, limit)
    assert edges.tolist() == np.argwhere(np.triu(sums)).tolist()
    np.testing.assert_allclose(weights, sums[tuple(edges.T)] ** 2, rtol=1e-6)


def test_beauty_keeps_every_product(real_data):
    folder = real_data / "real/beauty"
    files = {"reviews": folder / "orders.csv.gz", "products": folder / "products_by_path.csv.gz"}
    graph = noisygraph.build_shop(**files).graph
    assert (graph.num_nodes, graph.num_classes, (graph.labels < 0).sum()) == (12_101, 41, 104)
