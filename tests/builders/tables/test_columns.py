import random

import numpy as np
import pandas as pd
import pytest

from noisygraph import InputError

ROWS = range(60)
WORDS = ["rake", "hoe", "spade", "tomato", "basil", "wok", "lid", "leash", "bowl", "steel"]
draw = random.Random(0)
SHORT, LONG = ([" ".join(draw.sample(WORDS, count)) for _ in ROWS] for count in (3, 6))
PRICES = [draw.randrange(20, 900) for _ in ROWS]
CODES = [draw.randrange(10**12, 10**13) for _ in ROWS]
FLAGS = [draw.randrange(2) for _ in ROWS]
LABELS = [("garden", "kitchen")[flag] for flag in FLAGS]


def nodes(**columns):
    return pd.DataFrame({"id": [f"n{row}" for row in ROWS], "label": LABELS, **columns})


@pytest.fixture(params=["csv", "parquet"])
def choose(request, build):
    """The numeric and text columns that a build takes. Its recipe must give the same graph."""

    def run(columns, **settings):
        frame = nodes(**columns)
        table = frame.to_csv(index=False) if request.param == "csv" else frame
        snapshot = build(table, **settings)
        (step,) = snapshot.provenance.recipe
        assert build(table, **step.options).content_hash == snapshot.content_hash
        used = step.options["feature_columns"], step.options["text_column"]
        assert all(name in str(step.notes) for name in columns), "a column went unmentioned"
        return used

    return run


@pytest.mark.parametrize(
    ("columns", "numbers", "texts"),
    [
        ({"Body": LONG, "Title": SHORT, "Price": PRICES}, ["Price"], ["Title", "Body"]),
        ({"Beschreibung": LONG, "Preis": PRICES}, ["Preis"], ["Beschreibung"]),
        ({"name": SHORT, "sale": [None, "$5"] * 30, "mass": [None, 2] * 30}, [], ["name"]),
        ({"title": SHORT, "vector": [str([price, 1]) for price in PRICES]}, ["vector"], ["title"]),
        ({"phone": FLAGS[::-1], "isbn": FLAGS[::-1]}, ["phone", "isbn"], []),
    ],
)
def test_the_text_and_the_numbers_are_used(choose, columns, numbers, texts):
    assert choose(columns) == (numbers, texts)


@pytest.mark.parametrize(
    "column",
    [
        {"Variant Barcode": PRICES},
        {"Item No.": PRICES},
        {"Kennung": CODES},
        {"slug": [f"AB-{code}" for code in CODES]},
        {"photo": [f"https://example.org/{text}" for text in SHORT]},
        {"aisle": FLAGS},
        {"shelf": [f"{label} {'xy'[row % 2]}" for row, label in enumerate(LABELS)]},
        {"trail": [f"Home / {label} / {text}" for label, text in zip(LABELS, LONG, strict=True)]},
        {"title": LABELS},
        {"name": [("Garten", "Küche")[flag] for flag in FLAGS]},
    ],
    ids=lambda column: next(iter(column)),
)
def test_ids_and_copies_of_the_label_give_no_features(choose, column):
    assert choose(column | {"age": PRICES}) == (["age"], [])


@pytest.mark.parametrize(
    ("settings", "numbers", "texts"),
    [
        ({"text_column": "shelf,title"}, ["Price"], ["shelf", "Title"]),
        ({"text_column": "Notes, long"}, ["Price"], ["Notes, long"]),
        ({"text_column": ""}, ["Price"], []),
        ({"feature_columns": "EAN"}, ["EAN"], []),
        ({"feature_columns": "", "text_column": ["Title"]}, [], ["Title"]),
    ],
)
def test_named_columns_win(choose, settings, numbers, texts):
    columns = {"Title": SHORT, "shelf": LABELS, "Notes, long": LONG, "EAN": CODES, "Price": PRICES}
    assert choose(columns, **settings) == (numbers, texts)


def test_the_order_of_text_columns_is_immaterial(build):
    frame = nodes(maker=SHORT[::-1], title=SHORT, blurb=LONG)
    assert build(frame).content_hash == build(frame.iloc[:, ::-1]).content_hash


def test_texts_are_joined_and_the_title_is_displayed(build):
    table = "id,description,title\na,<p>steel rake</p>,Red  rake\nb,wok lid,\nc,,Red wok\n"
    graph = build(table, words=10).graph
    assert graph.vocabulary == ("lid", "rake", "red", "steel", "wok")
    assert graph.features.toarray().tolist() == [[0, 1, 1, 1, 0], [1, 0, 0, 0, 1], [0, 0, 1, 0, 1]]
    assert graph.texts.tolist() == ["Red rake", "", "Red wok"]


def test_a_file_has_one_decimal_mark(build):
    graph = build("id;share;sales\na;0,5;950\nb;0,25;12.500\n").graph
    assert graph.features.toarray().tolist() == [[0.5, 950], [0.25, 12500]]
    with pytest.raises(InputError, match=r"line 2: '1.5'.*decimal mark"):
        build("id;share;sales\na;0,5;1.5\n")
    doubtful = "id;sales\na;1.200\nb;950\n"
    with pytest.raises(InputError, match=r"line 2: '1.200'.*`decimal`"):
        build(doubtful)
    assert build(doubtful, decimal=",").graph.features.max() == 1200
    assert build(doubtful, decimal=".").graph.features.min() == np.float32(1.2)


def test_edge_weights(build):
    table, edges = "id\na\nb\nc\n", "source,target,weight,km\na,b,2.5,7\nb,c,0,8\nc,a,1,9\n"
    graph = build(table, edges).graph
    assert (graph.edges.tolist(), graph.edge_weights.tolist()) == ([[0, 1], [0, 2]], [2.5, 1])
    assert build(table, edges, weight_column="km").graph.edge_weights.tolist() == [7, 9, 8]
    plain = build(table, edges, weight_column="")
    assert plain.graph.edge_weights is None
    assert plain.provenance.recipe[0].notes["unread"] == "edges.weight, edges.km"
    with pytest.raises(InputError, match="negative"):
        build(table, edges.replace("2.5", "-1"))


@pytest.mark.parametrize("rounded", ["4.00638E+12", "4,00638E+12", "4006380000000"])
def test_ids_that_a_spreadsheet_rounded_are_refused(build, rounded):
    table = "id\n1\n2\n4006381333931\n4006381333932\n"
    with pytest.raises(InputError, match=r"line 3.*rounded"):
        build(table, f"source;target\n1;2\n{rounded};1\n{rounded};2\n")


@pytest.mark.parametrize(
    ("header", "rows", "parts"),
    [
        ("train_mask,test_mask", ["1,0", "0,1", "0,0"], [[0, 2, 3]]),
        ("split_1,split_0", ["val,train", "test,", "train,test"], [[0, 3, 2], [1, 2, 0]]),
    ],
)
def test_masks_and_several_splits_are_public(build, header, rows, parts):
    table = f"id,label,{header}\n" + "".join(f"n{n},x,{row}\n" for n, row in enumerate(rows))
    assert build(table).graph.public_splits.tolist() == parts
