"""Text and numbers as features, and the record with which later rows get the same features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp
from pydantic import BaseModel, ConfigDict

from noisygraph.builders.embeddings import embed, fingerprint, locate_encoder
from noisygraph.builders.tables.settings import TableSettings, TextSettings
from noisygraph.builders.terms import known_term_rows, term_rows
from noisygraph.builders.text import WordRows, known_word_rows, strip_markup, word_rows
from noisygraph.snapshots.arrays import Ints, Rows, Strings, as_rows
from noisygraph.snapshots.features import Dense, FeatureBlocks, FeatureKind
from noisygraph.snapshots.provenance import Drop
from noisygraph.snapshots.support.errors import InputError

_SettingsT = TypeVar("_SettingsT", bound=TextSettings)

_DISPLAYED_CHARACTERS = 300


class Orders(BaseModel):
    """How a shop's reviews or orders were read and linked."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    reviewer_column: str
    product_column: str
    text_columns: tuple[str, ...]
    """The reviews' columns that give words."""
    reviewers: str
    """A digest of each reviewer's id, in the order of their numbers in `Graph.purchases`."""
    min_shared: int
    reviewer_cap: int | None
    max_neighbours: int | None = None


class Featuriser(BaseModel):
    """What `Graph.featuriser` holds."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    settings: TableSettings
    """They name every column that was read, and an encoder's folder by its whole path."""
    widths: tuple[int, ...] = ()
    """How many features each of `settings.feature_columns` gave."""
    terms: tuple[int, int] = (0, 0)
    """Where the words and other terms start and stop among the features."""
    display_column: str | None = None
    encoder_fingerprint: tuple[float, ...] = ()
    orders: Orders | None = None


@dataclass(frozen=True)
class Features:
    """The features of a new graph."""

    matrix: FeatureBlocks | None = None
    """None if the nodes have nothing to make features from."""
    vocabulary: tuple[str, ...] | None = None
    kinds: Ints | None = None
    terms: tuple[int, int] = (0, 0)
    encoder_fingerprint: tuple[float, ...] = ()
    dropped: list[Drop] = field(default_factory=list)
    review_words: Rows | None = None
    reviewers: Ints | None = None
    """Where words come from reviews, how many reviewers used each."""

    def graph_fields(self, settings: TableSettings, **recorded: Any) -> dict[str, Any]:
        """The fields of `Graph` that describe them. `recorded` are fields of `Featuriser`."""
        encoder = settings.encoder and locate_encoder(settings.encoder)
        featuriser = Featuriser(
            settings=settings.model_copy(update={"encoder": encoder}),
            terms=self.terms,
            encoder_fingerprint=self.encoder_fingerprint,
            **recorded,
        )
        return {
            "feature_kinds": self.kinds,
            "feature_reviewers": self.reviewers,
            "review_words": self.review_words,
            "featuriser": featuriser.model_dump(mode="json"),
        }


def make_features(
    numbers: Mapping[str, Dense], texts: pa.ChunkedArray | None, settings: TextSettings
) -> Features:
    """Choose a vocabulary from the texts, and join its terms, the numbers and the embeddings."""
    if settings.encoder and texts is None:
        raise InputError("`encoder` has no text to embed. Name a column of text.")
    words = _choose_terms(texts, settings) if texts is not None else None
    embeddings = None
    known_as: tuple[float, ...] = ()
    if texts is not None and settings.encoder:
        encoder = locate_encoder(settings.encoder)
        embeddings, known_as = embed(texts, encoder), fingerprint(encoder)
    terms = words.vocabulary if words else ()
    if not (numbers or terms or known_as):
        return Features()

    named_numbers = [
        (column if block.shape[1] == 1 else f"{column}[{entry}]", FeatureKind.NUMBER)
        for column, block in numbers.items()
        for entry in range(block.shape[1])
    ]
    named_terms = [(t, FeatureKind.CHARACTERS if t[0] == "#" else FeatureKind.WORD) for t in terms]
    named = named_numbers + named_terms if settings.words else named_terms + named_numbers
    named += [(f"embedding[{entry}]", FeatureKind.EMBEDDING) for entry in range(len(known_as))]
    names, kinds = zip(*named, strict=True)
    is_one_list = len(numbers) == 1 and len(named) > 1 and texts is None
    start = len(named_numbers) if settings.words else 0
    return Features(
        _side_by_side(list(numbers.values()), words and words.rows, embeddings, settings),
        None if is_one_list else names,
        np.array(kinds, dtype=np.int64),
        (start, start + len(terms)),
        known_as,
        text_drops(texts.null_count, words.marked_up) if texts is not None and words else [],
    )


def same_features(
    featuriser: Featuriser,
    vocabulary: Sequence[str],
    numbers: Sequence[Dense],
    texts: pa.ChunkedArray | None,
) -> FeatureBlocks:
    """The features of further nodes, in the columns of the graph that has that `vocabulary`."""
    settings, words, embeddings = featuriser.settings, None, None
    if texts is not None:
        words = known_rows(texts, vocabulary[slice(*featuriser.terms)], settings)
    if texts is not None and (encoder := settings.encoder):
        now, then = fingerprint(encoder), featuriser.encoder_fingerprint
        if len(now) != len(then) or not np.allclose(now, then, atol=5e-3):
            raise InputError(
                f"The encoder {encoder!r} has changed since the graph was built. "
                "Restore that model, or build and fit again."
            )
        embeddings = embed(texts, encoder)
    return _side_by_side(numbers, words, embeddings, settings)


def known_rows(texts: pa.ChunkedArray, terms: Sequence[str], settings: TextSettings) -> Rows:
    """Each text's 0/1 row over the terms that were chosen under these settings."""
    if settings.words:
        return known_word_rows(texts, terms, stem=settings.stem)
    return known_term_rows(texts, terms, stop_words=settings.stop_words, stem=settings.stem)


def as_displayed(texts: pa.ChunkedArray) -> Strings:
    """Texts as a person should see them: on one line, without markup, and cut if long."""
    start = pc.utf8_slice_codeunits(texts, 0, 10 * _DISPLAYED_CHARACTERS).combine_chunks()
    words = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(strip_markup(start)[0].fill_null("")))
    line = pc.binary_join(words, pa.scalar(" ", start.type))
    return np.array(pc.utf8_slice_codeunits(line, 0, _DISPLAYED_CHARACTERS).to_pylist(), object)


def for_recipe(settings: _SettingsT) -> _SettingsT:
    """A recipe may be published, so it holds the name of an encoder's folder and not its path."""
    if settings.encoder and Path(located := locate_encoder(settings.encoder)).is_absolute():
        return settings.model_copy(update={"encoder": Path(located).name})
    return settings


def text_drops(missing: int, marked_up: int) -> list[Drop]:
    return [
        Drop(unit="texts", reason="Text missing (its row is kept)", count=missing),
        Drop(unit="texts", reason="HTML tags or entities (the rest is kept)", count=marked_up),
    ]


def _choose_terms(texts: pa.ChunkedArray, settings: TextSettings) -> WordRows:
    stop_words, stem = settings.stop_words, settings.stem
    if settings.words:
        return word_rows(texts, words=settings.words, stop_words=stop_words, stem=stem)
    return term_rows(texts, max_terms=settings.max_terms, stop_words=stop_words, stem=stem)


def _side_by_side(
    numbers: Sequence[Dense], words: Rows | None, embeddings: Dense | None, settings: TextSettings
) -> FeatureBlocks:
    """Dense columns go last, where they need no indices. A plain bag of words follows them."""
    if words is None:
        return FeatureBlocks.of(np.hstack(numbers))
    dense = [*numbers]
    if numbers and settings.words:
        words, dense = as_rows(sp.hstack([as_rows(np.hstack(numbers)), words], format="csr")), []
    dense += [] if embeddings is None else [embeddings]
    return FeatureBlocks(words, np.hstack([np.empty((words.shape[0], 0), np.float32), *dense]))
