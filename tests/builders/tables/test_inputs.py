import random

import pandas as pd
import pytest

from noisygraph import InputError

ROWS = range(60)
WORDS = ["rake", "hoe", "spade", "tomato", "basil", "wok", "lid", "leash", "bowl", "steel"]
draw = random.Random(0)
SHORT, LONG = ([" ".join(draw.sample(WORDS, count)) for _ in ROWS] for count in (3, 6))
PEOPLE = [f"{draw.choice(['Ann', 'Bo', 'Cy'])} {draw.choice(['Lee', 'Wu', 'Ito'])}" for _ in ROWS]
UNIQUE = [f"Item {row}" for row in ROWS]
LARGE = [draw.randrange(20, 900) for _ in ROWS]
SMALL = [draw.random() for _ in ROWS]
FLAGS = [draw.randrange(2) for _ in ROWS]
CODES = [draw.randrange(10**12, 10**13) for _ in ROWS]
SERIES = dict.fromkeys(["f1", "f2", "f3"], LARGE)
MANY = dict.fromkeys(WORDS, LARGE)
TRADE = {"Price": LARGE, "Stock": LARGE}


@pytest.fixture(params=["csv", "parquet"])
def choose(request, build):
    """The numeric and text columns that a build takes. Its recipe must give the same graph."""

    def run(columns, **settings):
        frame = pd.DataFrame({"id": [f"n{row}" for row in ROWS], "label": FLAGS, **columns})
        nodes = frame.to_csv(index=False) if request.param == "csv" else frame
        snapshot = build(nodes, **settings)
        options = snapshot.provenance.recipe[0].options
        assert build(nodes, **options).content_hash == snapshot.content_hash
        return options["feature_columns"], options["text_column"]

    return run


@pytest.mark.parametrize(
    ("columns", "numbers", "texts"),
    [
        (
            {"Title": SHORT, "Description": LONG, **TRADE, "EAN": CODES},
            [],
            ["Title", "Description"],
        ),
        ({"Name": SHORT, "Sale price": [None, "$5"] * 30, "Weight": SMALL}, [], ["Name"]),
        ({"Body (HTML)": LONG, **TRADE, **dict.fromkeys(WORDS, FLAGS)}, [], ["Body (HTML)"]),
        ({"productName": SHORT, "Features": LONG}, [], ["productName", "Features"]),
        (
            {"title": SHORT, "abstract": LONG, "year": LARGE, "h": SMALL},
            ["h"],
            ["title", "abstract"],
        ),
        ({"text": LONG, "title": SHORT, "price": SMALL, "year": LARGE}, ["price"], ["text"]),
        ({"text": LONG, **SERIES}, [*SERIES], ["text"]),
        ({"name": SHORT}, [], ["name"]),
        ({"name": PEOPLE}, [], []),
        ({"name": PEOPLE, "age": LARGE, "income": LARGE}, ["age", "income"], []),
        ({"name": PEOPLE, "bio": LONG}, [], ["bio"]),
        ({"name": UNIQUE, **TRADE}, [*TRADE], []),
        ({"name": SHORT, **MANY, **TRADE}, [*MANY, *TRADE], []),
        ({"description": LONG, **SERIES}, [*SERIES], []),
        ({"title": SHORT, "vector": [str([value, 1]) for value in LARGE]}, ["vector"], []),
        ({"description": LONG[:9] + [None] * 51, **TRADE}, [*TRADE], []),
        ({"title": SHORT, "description": [LONG[flag] for flag in FLAGS]}, [], ["title"]),
        ({"title": SHORT, "Category Name": LONG, "File name": LONG}, [], ["title"]),
        ({"remark": LONG, "h": SMALL}, ["h"], []),
        ({"Kennung": CODES, "revenue": [value**4 for value in LARGE]}, ["revenue"], []),
        ({"phone": FLAGS, "isbn": FLAGS, "title": FLAGS}, ["phone", "isbn", "title"], []),
    ],
)
def test_the_default_choice(choose, columns, numbers, texts):
    assert choose(columns) == (numbers, texts)


@pytest.mark.parametrize(
    "name",
    ["Variant Barcode", "EAN13", "upc_code", "GTIN", "ISBN-10", "SKU", "MPN", "Item No.", "zip"],
)
def test_identifiers_are_not_features(choose, name):
    assert choose({name: [None, *LARGE[1:]], "age": LARGE}) == (["age"], [])


@pytest.mark.parametrize(
    ("settings", "numbers", "texts"),
    [
        ({"text_column": "Maker,title"}, [], ["Maker", "Title"]),
        ({"text_column": "Notes, long"}, [], ["Notes, long"]),
        ({"text_column": ""}, [*TRADE], []),
        ({"feature_columns": "EAN"}, ["EAN"], []),
        ({"feature_columns": "Price", "text_column": ["Title"]}, ["Price"], ["Title"]),
    ],
)
def test_named_columns_overrule_the_choice(choose, settings, numbers, texts):
    columns = {"Title": SHORT, "Maker": PEOPLE, "Notes, long": LONG, "EAN": CODES, **TRADE}
    assert choose(columns, **settings) == (numbers, texts)


def test_a_wide_table_is_rebuilt_without_a_list_of_its_columns(choose):
    assert choose({"title": SHORT} | {f"f{number}": SMALL for number in range(30)}) == (None, [])


@pytest.mark.parametrize(
    ("columns", "text", "cause"),
    [
        ({"bio": LONG, "age": LARGE, "pay": LARGE, "rent": LARGE}, "bio", "age,pay,rent.*drown"),
        ({"Beschreibung": LONG, "Preis": LARGE}, "Beschreibung", "Preis.*do not say which"),
        ({"Beschreibung": LONG}, "Beschreibung", "no column.*do not say which"),
    ],
)
def test_an_ambiguous_table_is_refused_with_options_that_work(choose, columns, text, cause):
    with pytest.raises(InputError, match=f"{cause}.*--text-column {text} --feature-columns ''"):
        choose(columns)
    assert choose(columns, text_column=text, feature_columns="") == ([], [text])
    assert choose(columns, text_column="") == ([name for name in columns if name != text], [])


def test_texts_are_joined_and_a_blank_loses_nothing(build):
    graph = build(
        "id,title,description\na,Red rake,<p>steel rake</p>\nb,,wok lid\nc,Red wok,\n"
    ).graph
    assert graph.vocabulary == ("lid", "rake", "red", "steel", "wok")
    assert graph.features.toarray().tolist() == [[0, 1, 1, 1, 0], [1, 0, 0, 0, 1], [0, 0, 1, 0, 1]]
