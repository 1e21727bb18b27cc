import tempfile
from types import SimpleNamespace

import numpy as np
import psutil
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders.amazon.fields import open_pair
from builders.amazon.inputs import read_reviews
from builders.amazon.settings import ShopRecipe
from builders.amazon.stored_texts import StoredTexts


@given(st.lists(st.lists(st.none() | st.text(max_size=3), max_size=5), max_size=5), st.integers(0))
def test_stored_texts_act_as_the_column_in_memory(batches, seed):
    rng, kind = np.random.default_rng(seed), pa.large_string()
    column = pa.chunked_array(batches, kind)
    with tempfile.TemporaryFile() as file:
        stored = StoredTexts.write(file, (pa.chunked_array([batch], kind) for batch in batches))
        for _ in range(3):
            assert pa.chunked_array(stored.iterchunks(), kind).equals(column)
            assert (len(stored), stored.null_count) == (len(column), column.null_count)
            flags = rng.random(len(column)) < 0.7
            stored, column = stored.filter(flags), column.filter(flags)


def test_bodies_are_not_held_in_memory(shop):
    files = shop.files()
    records = [record | {"reviewText": "long " * 2000} for record in shop.review_records(2018)]
    reviews = shop.lines("long.json", records * 100)
    fields, _ = open_pair(reviews, files["meta"], ShopRecipe(), "--meta")
    before = pa.total_allocated_bytes()
    with tempfile.TemporaryFile() as scratch:
        ids, texts = read_reviews(fields, ["reviewText"], scratch)
        assert pa.total_allocated_bytes() - before < reviews.stat().st_size / 20
        assert len(ids) == len(texts) == 1100


@pytest.mark.parametrize(
    ("free", "message"),
    [(10, r".json.gz needs about"), (5000, "the words of 9 texts needs about")],
)
def test_a_dump_that_outgrows_the_memory_is_refused(shop, monkeypatch, free, message):
    body = " ".join(f"word{number}" for number in range(200))
    records = [record | {"reviewText": body} for record in shop.review_records(2018)]
    files = shop.files() | {"reviews": shop.lines("wordy.json.gz", records)}
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=free))
    assert message in shop.refusal(**files, text="body")
