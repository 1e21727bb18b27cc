import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

from noisygraph.builders import text
from noisygraph.builders.text import known_word_rows, strip_markup, word_rows


def column(*texts):
    return pa.chunked_array([texts], pa.string())


def words_by_text(vocabulary, rows):
    return [{vocabulary[word] for word in np.flatnonzero(row)} for row in rows.toarray()]


@given(st.lists(st.text("abAB1_ \n-'.éÉΣ中\u00a0", max_size=14), max_size=8))
def test_words_are_those_of_scikit_learn(texts):
    texts = [*texts, "some words"]
    reference = CountVectorizer(binary=True)
    expected = reference.fit_transform(texts).toarray()
    vocabulary, rows, _ = word_rows(column(*texts), words=1000)
    assert list(vocabulary) == list(reference.get_feature_names_out())
    assert np.array_equal(rows.toarray(), expected)


@pytest.mark.parametrize("batch_bytes", [1, 1 << 20])
def test_the_words_in_most_texts_win_and_ties_go_by_the_alphabet(monkeypatch, batch_bytes):
    monkeypatch.setattr(text, "_BATCH_BYTES", batch_bytes)
    texts = pa.chunked_array([["zz yy yy yy yy", None], ["zz bb", "cc, ZZ!", "a"]])
    vocabulary, rows, _ = word_rows(texts, words=2)
    assert vocabulary == ("bb", "zz")
    assert rows.toarray().tolist() == [[0, 1], [0, 0], [1, 1], [0, 1], [0, 0]]


def test_stop_words_and_stems():
    texts = column("The hoses are leaking", "a hose leaks")
    assert word_rows(texts, stop_words=True)[0] == ("hose", "hoses", "leaking", "leaks")
    found = word_rows(texts, stop_words=True, stem=True)
    assert words_by_text(found.vocabulary, found.rows) == [{"hose", "leak"}] * 2


def test_a_letter_and_its_separate_accent_are_one_letter():
    assert word_rows(column("caf\u00e9", "cafe\u0301"))[0] == ("café",)


def test_rows_over_a_given_vocabulary():
    rows = known_word_rows(column("green hoses", None), ["hose", "absent"], stem=True)
    assert rows.toarray().tolist() == [[1, 0], [0, 0]]


def test_no_words_give_an_empty_vocabulary():
    vocabulary, rows, _ = word_rows(column(None, "!"))
    assert (vocabulary, rows.shape) == ((), (2, 0))


@pytest.mark.parametrize(
    ("marked", "plain"),
    [
        ("one<br />two<BR>three", "one two three"),
        ('<a href="x">salt &amp; pepper&#33;</a>', "salt & pepper!"),
        ('Vogue <span class="a-size-medium b" For style > all', "Vogue For style > all"),
        ("<style>p {color: red}</style>text<!-- note -->", "text"),
    ],
)
def test_markup_goes(marked, plain):
    texts, changed = strip_markup(pa.array([marked, None, "clean"]))
    assert (texts[0].as_py().split(), changed) == (plain.split(), 1)


@pytest.mark.parametrize("prose", ["I <3 it, 2<3 and 5>4", "Pens&notebooks <5", "a<b and so c>d"])
def test_prose_that_resembles_markup_stays(prose):
    texts, changed = strip_markup(pa.array([prose]))
    assert (texts.to_pylist(), changed) == ([prose], 0)
