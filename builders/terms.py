"""Texts as 0/1 rows over their whole useful vocabulary: words, word pairs and character n-grams.

The three kinds of term are told apart by their names: `rake`, `steel rake` and `#<rak`, where
`<` and `>` mark the ends of what stood between two spaces.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp
from numpy.lib.stride_tricks import sliding_window_view

from noisygraph.builders.text import (
    Presence,
    Texts,
    WordRows,
    batches_of,
    normalised,
    presence,
    strip_markup,
    word_tokenizer,
)
from noisygraph.snapshots.arrays import Ints, Rows, as_rows, incidence
from noisygraph.snapshots.support.memory import require_memory
from noisygraph.snapshots.support.progress import progress_bar

_FEWEST_TO_SHARE = 10
_GRAM = 4
# Kana, Han and Hangul. One of these says as much as a syllable or a word, so their n-grams have one
# or two characters.
_SYLLABIC = (
    (0x3040, 0x30FF),
    (0x3400, 0x9FFF),
    (0xAC00, 0xD7AF),
    (0xF900, 0xFAFF),
    (0x20000, 0x323AF),
)
_SYLLABIC_RUN = "[{}]+".format("".join(f"{chr(low)}-{chr(high)}" for low, high in _SYLLABIC))
_BYTES_PER_TEXT_BYTE = 30


def term_rows(
    texts: Texts, *, max_terms: int, stop_words: bool = False, stem: bool = False
) -> WordRows:
    """The terms that at least two texts have, and each text's 0/1 row.

    Words come first, then pairs, then n-grams, each in alphabetical order. Beyond `max_terms`, the
    rarest are left out. Fewer than ten texts may share nothing, so they keep every term.
    """
    tokens = _Tokens.of(texts)
    least = 1 if len(texts) < _FEWEST_TO_SHARE else 2
    names, matrices = zip(*tokens.terms(least, stop_words, stem), strict=True)
    matrix = sp.hstack(matrices, format="csr")
    terms = pa.table(
        {
            "name": pa.concat_arrays(names),
            "kind": np.repeat(np.arange(len(names)), list(map(len, names))),
            "texts": np.bincount(matrix.indices, minlength=matrix.shape[1]),
            "column": np.arange(matrix.shape[1]),
        }
    )
    if len(terms) > max_terms:
        terms = terms.sort_by([("texts", "descending"), ("name", "ascending")])[:max_terms]
    terms = terms.sort_by([("kind", "ascending"), ("name", "ascending")])
    rows = matrix[:, terms["column"].to_numpy()]
    rows.sort_indices()
    return WordRows(tuple(terms["name"].to_pylist()), as_rows(rows), tokens.marked_up)


def known_term_rows(
    texts: Texts, vocabulary: Sequence[str], *, stop_words: bool = False, stem: bool = False
) -> Rows:
    """Each text's 0/1 row over a vocabulary that `term_rows` chose from other texts."""
    names, matrices = zip(*_Tokens.of(texts).terms(1, stop_words, stem), strict=True)
    columns = pc.index_in(pa.concat_arrays(names), pa.array(vocabulary, pa.string()))
    known = np.flatnonzero(columns.is_valid())
    shape = len(columns), len(vocabulary)
    renaming = incidence(known, columns.drop_null().to_numpy(), shape)
    return as_rows(sp.hstack(matrices, format="csr") @ renaming)


@dataclass(frozen=True)
class _Tokens:
    """Texts cut at white space. Python sees each distinct token once, and arrays do the rest."""

    distinct: list[str]
    sequence: Ints
    """The tokens of all texts in order, as positions in `distinct`."""
    offsets: Ints
    """Where each text starts in `sequence`."""
    marked_up: int

    @classmethod
    def of(cls, texts: Texts) -> "_Tokens":
        parts, lengths, marked_up, size = [], [np.zeros(1, dtype=np.int64)], 0, 0
        with progress_bar("Finding words", len(texts)) as advance:
            for batch, changed in map(strip_markup, batches_of(texts)):
                marked_up, size = marked_up + changed, size + batch.nbytes
                require_memory(
                    _BYTES_PER_TEXT_BYTE * size,
                    f"The whole vocabulary of {len(texts):,} texts",
                    "Name shorter columns, such as titles, or keep only the commonest `words`.",
                )
                spaced = pc.replace_substring_regex(batch.fill_null(""), _SYLLABIC_RUN, r" \0 ")
                tokens = pc.utf8_split_whitespace(pc.ascii_lower(spaced))
                parts.append(tokens.flatten().cast(pa.large_string()))
                lengths.append(np.diff(tokens.offsets))
                advance(len(batch))
        coded = pa.chunked_array(parts, pa.large_string()).dictionary_encode().combine_chunks()
        distinct = list(map(normalised, coded.dictionary.to_pylist()))
        return cls(distinct, coded.indices.to_numpy(), np.concatenate(lengths).cumsum(), marked_up)

    def terms(
        self, least: int, stop_words: bool, stem: bool
    ) -> Iterator[tuple[pa.Array, Presence]]:
        """For each kind of term, the names that `least` texts have, and the texts' rows."""
        tokenize = word_tokenizer(stop_words, stem, shortest=1)
        of_token = pa.array(map(tokenize, self.distinct), pa.list_(pa.string()))
        words = of_token.flatten().dictionary_encode()
        numbered = pa.LargeListArray.from_arrays(of_token.offsets, words.indices)
        in_order = numbered.take(self.sequence)
        sequence = in_order.flatten().to_numpy().astype(np.int64)
        offsets = in_order.offsets.to_numpy()[self.offsets]
        names = words.dictionary
        kept, rows = _common(presence(offsets, sequence, len(names)), least)
        yield names.take(kept), rows

        owner = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
        firsts = np.flatnonzero(owner[:-1] == owner[1:])
        pairs = pa.array(sequence[firsts] << 32 | sequence[firsts + 1]).dictionary_encode()
        has_pair = presence(firsts.searchsorted(offsets), pairs.indices, len(pairs.dictionary))
        kept, rows = _common(has_pair, least)
        codes = pairs.dictionary.to_numpy()[kept]
        first, second = names.take(codes >> 32), names.take(codes & 0xFFFFFFFF)
        yield pc.binary_join_element_wise(first, second, " "), rows

        names, has_gram = _character_grams(self.distinct)
        has_token = presence(self.offsets, self.sequence, len(self.distinct))
        kept, rows = _common(has_token @ has_gram, least)
        yield names.take(kept), rows


def _common(matrix: Presence, least: int) -> tuple[Ints, Presence]:
    """The columns that `least` rows have, and the matrix of those columns."""
    matrix.sum_duplicates()
    kept = np.flatnonzero(np.bincount(matrix.indices, minlength=matrix.shape[1]) >= least)
    return kept, matrix[:, kept]


def _character_grams(tokens: Sequence[str]) -> tuple[pa.Array, Presence]:
    """The distinct n-grams of the tokens, and the matrix of tokens by n-grams."""
    padded = [f"<{token}>".replace("\0", "") if token else "" for token in tokens]
    # Three NULs keep a window within its token, and NumPy reads them as the end of a string.
    joined = ("\0" * (_GRAM - 1)).join([*padded, "\0"])
    codes = np.frombuffer(joined.encode("utf-32-le"), dtype=np.uint32)
    lengths = np.fromiter(map(len, padded), np.int64, len(padded))
    starts = np.concatenate([[0], (lengths + _GRAM - 1).cumsum()])
    is_syllabic = np.zeros(len(codes), dtype=bool)
    for low, high in _SYLLABIC:
        is_syllabic |= (codes >= low) & (codes <= high)
    is_letter = (codes != 0) & ~is_syllabic

    # Whether an n-gram of 4, 1 or 2 characters starts at each position.
    has_gram = np.zeros((len(codes), 3), dtype=bool)
    if len(codes) >= _GRAM:
        has_gram[: 1 - _GRAM, 0] = sliding_window_view(is_letter, _GRAM).all(axis=1)
    has_gram[:, 1] = is_syllabic
    has_gram[:-1, 2] = is_syllabic[:-1] & is_syllabic[1:]
    position, kind = has_gram.nonzero()
    size = np.array([_GRAM, 1, 2], dtype=np.int8)[kind]
    spelt = np.full((len(position), 1 + _GRAM), ord("#"), dtype=np.uint32)
    for place in range(_GRAM):
        spelt[:, 1 + place] = codes[position + place] * (place < size)
    grams = pa.array(spelt.view(f"<U{1 + _GRAM}").ravel(), pa.string()).dictionary_encode()
    if isinstance(grams, pa.ChunkedArray):
        grams = grams.combine_chunks()
    names = grams.dictionary
    return names, presence(position.searchsorted(starts), grams.indices, len(names))
