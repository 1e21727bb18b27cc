"""Texts as 0/1 word rows.

A word is a run of letters, digits and underscores, with their combining marks, in lower case.
"""

import html
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from noisygraph.snapshots.arrays import Ints, Rows, as_rows
from noisygraph.snapshots.support.memory import require_memory
from noisygraph.snapshots.support.progress import progress_bar

Presence: TypeAlias = "sp.csr_array[np.bool_, tuple[int, int]]"

_ASCII_WORD = re.compile(r"\w+")
_ENTITY = re.compile(r"&#?\w{1,32};")
_TAG = (
    r"(?is)<(script|style)\b.*?</(script|style)>|<!--.*?-->"
    r"|</?[a-z][a-z0-9]*\s*/?>"
    # Amazon's titles often end inside a tag, so one with attributes needs no closing bracket.
    r"""|<[a-z][a-z0-9]*(\s+[\w:-]+\s*=\s*("[^"]*"|'[^']*'|[^\s<>]+))+((\s+\w+)?\s*/?>)?"""
)
_BATCH_BYTES = 1 << 22
_REMEMBERED_PIECES = 1 << 20
_SPARE_BYTES_PER_WORD = 8  # The rows and their sorted copy, beyond what the counting holds.


class Texts(Protocol):
    """A column of strings that can be read a chunk at a time, as a `pa.ChunkedArray` can."""

    def __len__(self) -> int: ...

    def iterchunks(self) -> Iterator[pa.Array]: ...


class WordRows(NamedTuple):
    """Texts as rows over a vocabulary."""

    vocabulary: tuple[str, ...]
    rows: Rows
    marked_up: int
    """How many of the texts had HTML tags or entities."""


def word_rows(
    texts: Texts, *, words: int = 300, stop_words: bool = False, stem: bool = False
) -> WordRows:
    """The `words` words found in most texts, in alphabetical order, and each text's 0/1 row.

    Markup is stripped first, and a word needs two characters. Ties go to the word that sorts
    first, and a missing text gives an empty row.
    """
    found, batches, marked_up = _find_words(texts, stop_words, stem)
    counts = np.zeros(len(found), dtype=np.int64)
    for batch in batches:
        np.add.at(counts, batch.indices, 1)
    least = np.sort(counts)[-words:].min(initial=counts.max(initial=0))
    names = list(found)
    ranked = sorted((-counts[word], names[word]) for word in np.flatnonzero(counts >= least))
    vocabulary = tuple(sorted(name for _, name in ranked[:words]))
    return WordRows(vocabulary, _select(found, batches, vocabulary), marked_up)


def known_word_rows(texts: Texts, vocabulary: Sequence[str], *, stem: bool = False) -> Rows:
    """Each text's 0/1 row over a vocabulary that `word_rows` chose from other texts."""
    found, batches, _ = _find_words(texts, False, stem)
    return _select(found, batches, vocabulary)


def strip_markup(texts: pa.Array) -> tuple[pa.Array, int]:
    """The texts without HTML tags and with entities unescaped, and how many of them changed."""
    suspect = pc.match_substring_regex(texts, f"<|{_ENTITY.pattern}").fill_null(False)
    if not suspect.true_count:
        return texts, 0
    marked = texts.filter(suspect)
    untagged = pc.replace_substring_regex(marked, _TAG, " ").to_pylist()
    plain = pa.array(map(unescape, untagged), texts.type)
    return pc.replace_with_mask(texts, suspect, plain), pc.not_equal(marked, plain).true_count


def unescape(text: str) -> str:
    """Replace whole HTML entities only: `html.unescape` would find one in "Pens&notebooks"."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def batches_of(texts: Texts) -> Iterator[pa.Array]:
    """The texts in batches of about `_BATCH_BYTES`, whatever the size of their chunks."""
    pending, size = [], 0
    for chunk in texts.iterchunks():
        step = max(1, len(chunk) * _BATCH_BYTES // max(chunk.nbytes, 1))
        for start in range(0, len(chunk), step):
            pending.append(chunk.slice(start, step))
            size += pending[-1].nbytes
            if size >= _BATCH_BYTES:
                yield pa.concat_arrays(pending)
                pending, size = [], 0
    if pending:
        yield pa.concat_arrays(pending)


def _find_words(
    texts: Texts, stop_words: bool, stem: bool
) -> tuple[dict[str, int], list[Presence], int]:
    """Number every word, give each batch its matrix of texts by words, and count marked-up texts.

    Arrow cuts the texts at white space, so Python seldom sees the same piece twice.
    """
    found: dict[str, int] = {}
    words_of = word_tokenizer(stop_words, stem, shortest=2)

    @lru_cache(_REMEMBERED_PIECES)
    def numbers_of(piece: str) -> tuple[int, ...]:
        return tuple(found.setdefault(word, len(found)) for word in words_of(piece))

    batches, marked_up, held = [], 0, 0
    with progress_bar("Counting words", len(texts)) as advance:
        for batch, changed in map(strip_markup, batches_of(texts)):
            pieces = pc.ascii_split_whitespace(pc.ascii_lower(batch.fill_null("")))
            coded = pieces.flatten().dictionary_encode()
            numbers = pa.array(map(numbers_of, coded.dictionary.to_pylist()), pa.list_(pa.int32()))
            has_piece = presence(pieces.offsets, coded.indices, len(numbers))
            batches.append(has_piece @ presence(numbers.offsets, numbers.flatten(), len(found)))
            marked_up, held = marked_up + changed, held + batches[-1].nnz
            require_memory(
                _SPARE_BYTES_PER_WORD * held,
                f"Going on with the words of {len(texts):,} texts",
                "Choose shorter texts, such as headlines, or give fewer.",
            )
            advance(len(batch))
    return found, batches, marked_up


def word_tokenizer(stop_words: bool, stem: bool, shortest: int) -> Callable[[str], list[str]]:
    """The function that lists a text's words of at least `shortest` characters.

    `stop_words` leaves out scikit-learn's English list; `stem` applies the English Snowball
    stemmer.
    """
    # These two libraries take a second each to load, so only their options import them.
    skipped: frozenset[str] = frozenset()
    shorten: Callable[[str], str] = str
    if stop_words:
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        skipped = ENGLISH_STOP_WORDS
    if stem:
        from nltk.stem.snowball import EnglishStemmer

        shorten = cache(EnglishStemmer().stem)

    def words_of(piece: str) -> list[str]:
        words = (_ASCII_WORD if piece.isascii() else _any_word()).findall(normalised(piece))
        return [shorten(word) for word in words if len(word) >= shortest and word not in skipped]

    return words_of


def normalised(text: str) -> str:
    """In composed form and lower case."""
    return unicodedata.normalize("NFC", text).lower()


@cache
def _any_word() -> re.Pattern[str]:
    """Python's `\\w` lacks the marks and joiners of Indic, Arabic and Thai words."""
    # Left out: the variation selectors and enclosing marks, which belong to emoji.
    codes = chain(range(0x300, 0xFE00), range(0xFE10, 0x1F000))
    marks = "".join(mark for mark in map(chr, codes) if unicodedata.category(mark) in ("Mn", "Mc"))
    return re.compile(rf"\w+(?:[{marks}]+\w*|[\u200c\u200d]\w+)*")


def presence(offsets: pa.Array, columns: pa.Array, width: int) -> Presence:
    """The matrix whose row i has `columns[offsets[i]:offsets[i + 1]]`, which may repeat."""
    entries = np.ones(len(columns), dtype=bool), np.array(columns), np.array(offsets)
    return sp.csr_array(entries, shape=(len(offsets) - 1, width))


def _select(found: dict[str, int], batches: list[Presence], vocabulary: Sequence[str]) -> Rows:
    columns: Ints = np.array([found.get(word, len(found)) for word in vocabulary], dtype=np.int64)
    parts = [sp.csr_array((0, len(vocabulary)), dtype=bool)]
    while batches:  # Emptying the list frees each batch as soon as it is used.
        batch = batches.pop(0)
        shape = batch.shape[0], len(found) + 1  # The extra column stands for absent words.
        parts.append(sp.csr_array((batch.data, batch.indices, batch.indptr), shape)[:, columns])
    rows = sp.vstack(parts, format="csr")
    rows.sort_indices()
    return as_rows(rows)
