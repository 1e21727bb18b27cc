import gzip
import json

import pandas as pd
import pyarrow as pa
import pytest

import noisygraph
from noisygraph.builders import stream

YEARS = [2014, 2018, 2023]


@pytest.mark.parametrize("year", YEARS)
@pytest.mark.parametrize("form", ["plain", "gzip", "array", "parquet", "csv", "tsv"])
def test_every_release_in_every_form_gives_one_graph(shop, year, form):
    expected = shop.build().content_hash
    files = shop.files(year, packed=form == "gzip")
    for role, records in zip(
        files, [shop.review_records(year), shop.product_records(year)], strict=True
    ):
        if form == "array":
            shop.write(files[role].name, json.dumps(records, indent=4))
        elif form == "parquet":
            pd.DataFrame(records).to_parquet(files[role])
        elif form in ("csv", "tsv"):
            separator = "," if form == "csv" else "\t"
            shop.write(files[role].name, pd.DataFrame(records).to_csv(sep=separator))
    snapshot = shop.build(**files)
    assert snapshot.content_hash == expected
    assert str(year) in snapshot.provenance.credit


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(
    ("year", "header", "row"),
    [
        (2014, "", "{0},{1},5.0,1400000000"),
        (2018, "", "{1},{0},5,1400000000"),
        (2018, "My ratings;;;;\n\n", "{1};{0};5,0;1.400.000.000;"),
        (2023, "user_id,parent_asin,rating,timestamp\n", "{0},{1},5.0,1400000000000"),
    ],
)
def test_ratings_take_their_words_from_the_products(shop, year, header, row, packed):
    expected = shop.build(text="description").graph
    rows = "".join(row.format(*review) + "\n" for review in shop.reviews)
    files = shop.files(year) | {"reviews": shop.write("ratings.csv", header + rows, packed)}
    graph = shop.build(**files).graph
    assert graph.edges.tolist() == expected.edges.tolist()
    assert (graph.features != expected.features).nnz == 0
    assert graph.review_words is None
    assert "text='description'" in shop.refusal(**files, text="summary")


@pytest.mark.parametrize("threads", [1, 3])
def test_blocks_and_threads_change_nothing(shop, monkeypatch, threads):
    expected = shop.build().content_hash
    monkeypatch.setattr(stream, "BLOCK_BYTES", 150)
    monkeypatch.setattr(pa, "cpu_count", lambda: threads)
    assert shop.build(**shop.files(2014, packed=True)).content_hash == expected


def test_lines_that_arrow_refuses_are_still_read(shop):
    expected = shop.build().content_hash
    shop.reviews[0] = ("ann", "P1", "Red pot \ud83d")
    products = shop.product_records(2014)
    products[0] |= {"price": None, "new": True, "size": (1, 2)}
    meta = shop.write("odd.json", "\ufeff" + "\n".join(map(repr, products)))
    assert shop.build(meta=meta).content_hash == expected


@pytest.mark.parametrize("role", ["reviews", "meta"])
@pytest.mark.parametrize("block_bytes", [150, 1 << 20])
@pytest.mark.parametrize(
    "broken",
    [b'{"asin": "P1", "summ', b"{'asin': 'P1", b"[1]", b"null", b'{"asin": "\xff"}', b"{} {}"],
)
def test_a_broken_line_is_named(shop, monkeypatch, role, block_bytes, broken):
    monkeypatch.setattr(stream, "BLOCK_BYTES", block_bytes)
    files = shop.files(2014)
    lines = files[role].read_bytes().splitlines()
    shop.write(files[role].name, b"\n".join([*lines[:4], broken, *lines[4:]]))
    assert f"{files[role].name}, line 5 is broken" in shop.refusal(**files)


def test_metadata_is_never_run(shop):
    marker = shop.folder / "ran"
    meta = shop.write("code.json", f"{{'asin': open({str(marker)!r}, 'w')}}\n")
    assert "line 1 is broken" in shop.refusal(meta=meta)
    assert not marker.exists()


def test_an_endless_line_is_refused(shop, monkeypatch):
    monkeypatch.setattr(stream, "BLOCK_BYTES", 10)
    monkeypatch.setattr(stream, "MAX_LINE_BYTES", 20)
    assert "one record on each line" in shop.refusal()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda content: gzip.compress(content)[:-30], "truncated archive"),
        (lambda content: gzip.compress(content)[:-8] + bytes(8), "damaged archive"),
        (lambda content: gzip.compress(gzip.compress(content)), "gzipped twice"),
        (lambda content: b"\n", "is empty"),
        (lambda content: b"<!DOCTYPE html><p>Not found", "web page"),
        (lambda content: b"PAR1" + content, "damaged Parquet"),
        (lambda content: b"PK\x03\x04" + content, "zip archive"),
        (lambda content: content.decode().encode("utf-16"), "not UTF-8"),
        (lambda content: b"[\n" + content, "broken JSON (Expecting ',' delimiter: line 3"),
        (lambda content: b"reviewer,product,text\n", "has no rows"),
        (lambda content: b"who,what,said,when\nann,P1,Good,1400000000\n", "`product_column`"),
        (lambda content: b"reviewer,product,text\n,P1,Good\n", "has both ids"),
        (lambda content: content.replace(b"reviewerID", b"who"), "`reviewer_column`"),
    ],
)
def test_unreadable_files(shop, spoil, cause):
    files = shop.files()
    shop.write(files["reviews"].name, spoil(files["reviews"].read_bytes()))
    assert cause in shop.refusal(**files)


@pytest.mark.parametrize("year", YEARS)
def test_swapped_files(shop, year):
    reviews, meta = shop.files(year).values()
    assert "are swapped" in shop.refusal(reviews=meta, meta=reviews)
    assert "holds reviews, not" in shop.refusal(reviews=reviews, meta=reviews)
    assert "holds product metadata, not" in shop.refusal(reviews=meta, meta=meta)


def test_mismatched_files(shop):
    newer = shop.lines("newer.json", shop.product_records(2023))
    assert "different releases" in shop.refusal(meta=newer)
    assert "is not a file" in shop.refusal(meta=shop.folder / "absent")
    shop.categories = {"Q1": "Tools"}
    assert "do not match" in shop.refusal()


def shop_tables(shop, review_header, product_header, separator=",", above=""):
    tables = {
        "reviews": pd.DataFrame(shop.reviews, columns=review_header),
        "products": pd.DataFrame(shop.categories.items(), columns=product_header),
    }
    return {
        role: shop.write(f"{role}.csv", above + table.to_csv(sep=separator, index=False))
        for role, table in tables.items()
    }


def test_plain_tables_go_through_both_builders(shop):
    expected = shop.build().content_hash
    files = shop_tables(
        shop, ["Reviewer", "PRODUCT", "Text"], ["id", "Category"], ";", "Export\n\n"
    )
    built = noisygraph.build_shop(**files, paper_recipe=True)
    assert (built.content_hash, built.provenance.credit) == (expected, None)
    assert shop.build(reviews=files["reviews"], meta=files["products"]).content_hash == expected


def test_a_shop_names_its_columns(shop):
    expected = shop.build().content_hash
    files = shop_tables(shop, ["buyer", "bought", "said"], ["code", "aisle"])
    with pytest.raises(noisygraph.InputError, match="`product_column`"):
        noisygraph.build_shop(**files)
    names = {"reviewer": "buyer", "product": "bought", "text": "said", "id": "code"}
    settings = {f"{part}_column": name for part, name in names.items()}
    built = noisygraph.build_shop(**files, **settings, category_column="aisle", paper_recipe=True)
    assert built.content_hash == expected
    assert noisygraph.build_shop(**files, **built.provenance.recipe[0].options).graph.num_edges == 2


def test_a_category_is_one_class_however_it_is_typed(shop, drops):
    shop.categories |= {"P2": "POTS & PANS ", "P5": "N/A", "P6": "Pots & Pans"}
    files = shop_tables(shop, ["reviewer", "product", "text"], ["product", "category"])
    snapshot = noisygraph.build_shop(**files, paper_recipe=True)
    assert snapshot.graph.class_names == ("Pots & Pans", "Tools")
    assert drops(snapshot)["Product without a category"] == 1


def test_ids_keep_their_leading_zeros(shop):
    shop.reviews = [(who, key.replace("P", "00"), text) for who, key, text in shop.reviews]
    shop.categories = {key.replace("P", "00"): name for key, name in shop.categories.items()}
    files = shop_tables(shop, ["reviewer", "product", "text"], ["product", "category"])
    assert noisygraph.build_shop(**files).graph.keys.tolist() == ["001", "002", "003", "004", "005"]
