import re
from collections import Counter
from itertools import pairwise

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from noisygraph.builders.terms import known_term_rows, term_rows


def column(texts):
    return pa.chunked_array([texts], pa.string())


def named(vocabulary, rows):
    return [{vocabulary[term] for term in row.nonzero()[0]} for row in rows.toarray()]


def terms_of(text):
    """The definition, written out."""
    text = (text or "").lower()
    words = re.findall(r"\w+", text)
    padded = [f"<{token}>" for token in text.split()]
    grams = {f"#{token[start : start + 4]}" for token in padded for start in range(len(token) - 3)}
    return {*words, *map(" ".join, pairwise(words)), *grams}


TEXTS = st.lists(st.none() | st.text("abB1é- \n", max_size=12), min_size=1, max_size=14)


@given(TEXTS, TEXTS)
def test_terms_follow_their_definition(texts, later):
    counts = Counter(term for text in texts for term in terms_of(text))
    useful = {term for term, count in counts.items() if count > 1 or len(texts) < 10}
    vocabulary, rows, _ = term_rows(column(texts), max_terms=10_000)
    assert sorted(vocabulary) == sorted(useful)
    assert named(vocabulary, rows) == [terms_of(text) & useful for text in texts]
    rows = known_term_rows(column(later), vocabulary)
    assert named(vocabulary, rows) == [terms_of(text) & useful for text in later]


def test_the_rarest_terms_go_first():
    assert term_rows(column(["a b", "b", "b c", "c"]), max_terms=2).vocabulary == ("b", "c")


def test_chinese_titles_share_terms_without_sharing_words():
    first, second = named(*term_rows(column(["红色花盆大号", "陶瓷花盆"]), max_terms=99)[:2])
    assert first & second == {"#花", "#盆", "#花盆"}


@pytest.mark.parametrize("word", ["बिल्ली", "แมวน้ำ", "كِتَاب", "caf\xe9"])
def test_words_keep_their_combining_marks(word):
    typed = word.replace("\xe9", "e\u0301")
    assert term_rows(column([f"{typed}!"]), max_terms=99).vocabulary[0] == word
