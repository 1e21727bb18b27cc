import random

import numpy as np
import pytest

import noisygraph


def words_of(graph, rows):
    return [" ".join(np.array(graph.vocabulary)[row > 0]) for row in rows.toarray()]


def test_the_recipe_on_a_shop_worked_by_hand(shop, drops):
    snapshot = shop.build()
    graph = snapshot.graph
    assert graph.keys.tolist() == ["P1", "P2", "P3"]
    assert graph.edges.tolist() == [[0, 1], [1, 2]]
    assert (graph.class_names, graph.labels.tolist()) == (("Pots & Pans", "Tools"), [0, 0, 1])
    assert words_of(graph, graph.features) == ["big pot red", "blue fine pan red", "it saw sharp"]
    assert "drill" in graph.vocabulary and "only" not in graph.vocabulary
    assert sorted(words_of(graph, graph.review_words)) == [
        *("big pot", "blue pan", "fine", "it saw", "pan red", "pot red", "saw sharp")
    ]
    reviewer, node = graph.purchases.T
    assert sorted(node[reviewer == one].tolist() for one in range(3)) == [[0, 1], [0, 1, 2], [1, 2]]
    assert drops(snapshot) == {
        "Product with fewer than 2 reviews": 1,
        "Reviewer with fewer than 2 reviews": 1,
        "Product without an edge": 2,
        "No edge": 1,
    }


@pytest.mark.parametrize(
    ("text", "words"),
    [("body", "bodyp1"), ("both", "big bodyp1 pot red"), ("description", "mum p1 titlep1")],
)
@pytest.mark.parametrize("year", [2014, 2018, 2023])
def test_sources_of_text(shop, year, text, words):
    graph = shop.build(**shop.files(year), text=text).graph
    assert words_of(graph, graph.features)[0] == words
    assert not {"home", "pans", "tools", "deep"} & set(graph.vocabulary)
    assert graph.review_words.shape == (7, graph.num_features)


def test_every_number_is_an_option(shop):
    assert shop.build(min_shared=1).graph.edges.tolist() == [[0, 1], [0, 2], [1, 2], [1, 3], [2, 3]]
    assert shop.build(min_shared=1, min_reviews=1).graph.num_classes == 3
    assert shop.build(min_shared=1, min_reviews=1, classes=2).graph.num_nodes == 4
    assert shop.build(words=2).graph.vocabulary == ("drill", "pan")
    assert "it" not in shop.build(stop_words=True).graph.vocabulary
    assert "lone" in shop.build(stem=True).graph.vocabulary
    assert sorted(shop.build(ratio="1:1:1").graph.split) == [0, 1, 2]
    assert "one class is left, 'Deep'" in shop.refusal(level=3)


def test_dirt_is_counted_and_changes_nothing(shop, drops):
    clean = shop.build()
    shop.reviews[0] = ("ann", "P1", "<b>Red</b>&nbsp;pot")
    shop.reviews += [("bob", "P1", "Big pot"), ("bob", "P1", None), ("bob", "P2", "Bad")]
    shop.reviews += [("ann", "gone", "x"), ("ann", "bare", "x"), (None, "P1", "x"), ("bob", "", "")]
    products = shop.product_records(2018)
    products[1]["category"][1] = "Pots &amp; Pans"
    products += [products[0], products[2] | {"category": []}, {"title": "No id"}]
    products += [{"asin": "bare", "category": ["Home", "A bullet"], "feature": ["A bullet"]}]
    files = shop.files() | {"meta": shop.lines("dirty.json", products)}
    shop.write("reviews.json.gz", "\n" + files["reviews"].read_text().replace("\n", "\r\n \n", 1))
    dirty = shop.build(**files)
    assert dirty.content_hash == clean.content_hash
    assert drops(dirty) == drops(clean) | {
        "Metadata without a product id": 1,
        "Metadata repeated": 1,
        "Metadata repeated with another category": 1,
        "reviews.json.gz: blank": 2,
        "No product or reviewer id": 2,
        "Product without metadata": 1,
        "Product without a category": 1,
        "Repeated (product, reviewer) pair": 3,
        "HTML tags or entities (the rest is kept)": 1,
    }


def test_a_review_without_text_still_links(shop, drops):
    shop.reviews[0] = ("ann", "P1", None)
    snapshot = shop.build()
    assert snapshot.graph.num_edges == 2
    assert drops(snapshot)["Text missing (its row is kept)"] == 1


def test_neither_row_order_nor_reviewer_names_show_in_the_snapshot(shop):
    shop.reviews += [("ann", "P1", "Tan pot"), ("cat", "P2", "Good")]
    expected = shop.build()
    for seed in range(4):
        shop.reviews = [(who[::-1] + "x", *rest) for who, *rest in shop.reviews]
        random.Random(seed).shuffle(shop.reviews)
        shop.categories = dict(reversed(shop.categories.items()))
        shuffled = shop.build()
        assert shuffled.content_hash == expected.content_hash
        assert np.array_equal(shuffled.graph.purchases, expected.graph.purchases)


def test_classes_of_equal_size_are_kept_by_name(shop):
    shop.categories = {"P1": "Cups", "P2": "Bags", "P3": "Axes"}
    shop.reviews = [(who, key, "ok") for who in "ab" for key in shop.categories]
    assert shop.build(classes=2).graph.class_names == ("Axes", "Bags")


def test_a_cap_on_reviewers_is_recorded(shop, drops):
    shop.reviews += [("bot", key, "spam") for key in ("P1", "P2", "P3", "P4")]
    assert shop.build().graph.num_edges == 5
    capped = shop.build(reviewer_cap=3)
    assert capped.graph.edges.tolist() == [[0, 1], [1, 2]]
    assert capped.provenance.recipe[0].options["reviewer_cap"] == 3
    assert drops(capped)["Over the cap of 3 reviews (they link no products)"] == 1


def test_metadata_that_misses_most_reviews_is_noted(shop):
    shop.reviews += [("ann", f"other{number}", "x") for number in range(20)]
    assert "20 of 31 reviews have no metadata" in shop.build().provenance.recipe[0].notes["warning"]


@pytest.mark.parametrize(
    ("settings", "cause", "mend"),
    [
        ({"min_shared": 3}, "No edge is left", "lower `min_shared`"),
        ({"min_reviews": 9}, "No edge is left", "lower `min_reviews`"),
        ({"reviewer_cap": 2}, "No edge is left", "raise `reviewer_cap`"),
        ({"level": 1}, "Only one class is left, 'Home'", "raise `level`"),
        ({"level": 4}, "No reviewed product has a category", "`level`"),
        ({"min_shared": 0}, "min_shared=0", "greater than or equal to 1"),
        ({"text": "title"}, "text='title'", "'summary'"),
        ({"ratio": "0:1:1"}, "ratio", "above 0"),
        ({"min_share": 1}, "Unknown setting", "'min_shared'"),
    ],
)
def test_recipes_that_cannot_work(shop, settings, cause, mend):
    message = shop.refusal(**settings)
    assert cause in message and mend in message


def test_one_class_after_linking(shop):
    shop.reviews.remove(("ann", "P3", "Sharp saw"))
    assert "Only one class is left, 'Pots & Pans'" in shop.refusal(min_reviews=1)


def test_the_record_replays(shop):
    files = shop.files()
    built = shop.build(**files, seed=3, words=5, ratio=(1, 1, 1), out=shop.folder / "out")
    history = noisygraph.load(shop.folder / "out").provenance
    (step,) = history.recipe
    again = noisygraph.build_amazon(
        **{source.role: shop.folder / source.file for source in history.sources},
        seed=step.seed,
        **step.options,
    )
    assert (step.name, step.options["text"]) == ("amazon", "summary")
    assert again.content_hash == built.content_hash
    assert "McAuley" in history.credit and not history.simulated
