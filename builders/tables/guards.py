"""Keeps ids, splits and copies of the label out of the features that a build chooses itself."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noisygraph.builders.labels import Labels
from noisygraph.builders.tables.numbers import Block, holds_numbers
from noisygraph.builders.tabular import Table, to_flags
from noisygraph.snapshots.arrays import Ints
from noisygraph.snapshots.graph import UNKNOWN

IDENTIFIER = "an id or an index"
LEAK = "may give away the label or the split"

# These match a column's name as `words_of` gives it.
_LABEL = re.compile(
    r".*\b(label(s|led|ed)?|class(es)?|targets?|(sub)?categor(y|ies)|ground truth)\b.*"
    r"|y( (true|pred|clean|noisy|train))?"
)
_SPLIT = re.compile(
    r".*\b(split|mask|fold)s?\b.*|(is |in )?(train|training|val|valid|validation|test)"
)
_INDEX = re.compile(
    r"(.* )?(id|ids|idx|index|key|uid|uuid)|(id|index|unnamed|level) \d+|index level \d+"
    r"|(node|row) ?(id|idx|index|no|num|number)?|"
)
_CODE = re.compile(
    r"(.* )?(bar ?code|ean|upc|gtin|isbn|sku|mpn|asin|plu|issn|pmid|zip|post ?code|phone"
    r"|timestamp|id)s?( (\d+|code|no|number))?|(.* )?(code|ref|reference|serial)"
    r"|(created|updated|modified)( at)?|(.* )?(item|art|article|product|part|model|serial|order"
    r"|account|customer) ?(no|nr|num|number)"
)
_SAMPLE = 2000
_FEWEST_TO_JUDGE = 20
_LARGEST_COUNT = 100


@lru_cache(1 << 16)  # Each name is tried against several patterns, and a table may have thousands.
def words_of(name: str) -> str:
    """In lower case and joined by spaces: "paperID_2" gives "paper id 2"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W\d_]+|\d+", spaced.lower()))


def is_named_like_label(table: Table, column: str) -> bool:
    words = words_of(column)
    if words.startswith("y") and (x := table.find("x" + words[1:])) and holds_numbers(table, x):
        return False  # A coordinate.
    return bool(_LABEL.fullmatch(words))


class Guard:
    """Each check returns why a column should give no features, or None if it may."""

    def __init__(self, table: Table, labels: Labels | None, label_columns: Sequence[str]) -> None:
        """`label_columns` are the columns of the labels and the splits."""
        self._table = table
        self._label_columns = list(map(words_of, label_columns))
        numbers = labels.numbers if labels else np.zeros(0, dtype=np.int64)
        self._rows = _spread(np.flatnonzero(numbers != UNKNOWN))
        self._labels = numbers[self._rows]
        self._class_names = labels.class_names if labels else ()
        self._num_classes = len(np.unique(self._labels))

    def against_name(self, column: str) -> str | None:
        words = words_of(column)
        # Such as species_code beside the label species.
        is_recoded = any(f" {name} " in f" {words} " for name in self._label_columns)
        if is_recoded or _SPLIT.fullmatch(words) or is_named_like_label(self._table, column):
            return LEAK
        is_index = column in self._table.index_columns or _INDEX.fullmatch(words)
        return IDENTIFIER if is_index else None

    def against_numbers(self, column: str, block: Block) -> str | None:
        if block.shape[1] > 1:
            return None
        values = block[:, 0]
        largest = np.fmax.reduce(values)
        # In a table of word counts, "phone" is a word.
        if _CODE.fullmatch(words_of(column)) and not largest <= _LARGEST_COUNT:
            return IDENTIFIER
        is_first = column == next(iter(self._table.columns))
        if is_first and values[0] in (0, 1) and (np.diff(values) == 1).all():
            return IDENTIFIER
        if largest >= 1e7 and self._are_serial_numbers(column):
            return IDENTIFIER
        is_known = np.isfinite(values[self._rows])
        distinct = np.unique(sample := values[self._rows][is_known])
        if len(distinct) != self._num_classes or (distinct % 1 != 0).any():
            return None
        is_copy = self._predict_labels(distinct.searchsorted(sample), self._labels[is_known])
        return LEAK if is_copy else None

    def against_text(self, column: str, texts: pa.ChunkedArray) -> str | None:
        filled = texts.drop_null()
        sample = filled.take(_spread(np.arange(len(filled))))
        is_code = _share(sample, r"^[!-~]*[\d/@][!-~]*$") > 0.9 and _seldom_repeat(sample)
        if is_code or _CODE.fullmatch(words_of(column)) or _share(sample, r"^https?://") > 0.5:
            return IDENTIFIER
        coded, labels = self._labelled(texts)
        # A finer or renamed class, or a path such as "Home / Garden / Steel rake".
        if 3 * len(coded.dictionary) <= len(labels):
            return LEAK if self._predict_labels(coded.indices.to_numpy(), labels) else None
        names = (self._class_names[label].casefold() for label in labels)
        pairs = zip(names, coded.to_pylist(), strict=True)
        quoting = sum(len(name) > 2 and name in cell.casefold() for name, cell in pairs)
        return LEAK if quoting >= max(0.9 * len(labels), _FEWEST_TO_JUDGE) else None

    def against_class_names(self, column: str, texts: pa.ChunkedArray) -> str | None:
        """The milder check for a title: is it the label itself, or the `name` of a class?"""
        coded, labels = self._labelled(texts)
        if len(coded.dictionary) > self._num_classes:
            return None
        names = {name.casefold() for name in self._class_names}
        are_names = all(text.casefold() in names for text in coded.dictionary.to_pylist())
        is_suspect = are_names or words_of(column) == "name"
        is_copy = is_suspect and self._predict_labels(coded.indices.to_numpy(), labels)
        return LEAK if is_copy else None

    def _labelled(self, texts: pa.ChunkedArray) -> tuple[pa.DictionaryArray, Ints]:
        """The texts and the labels of the sampled rows that have both."""
        cells = texts.take(self._rows)
        coded = cells.drop_null().combine_chunks().dictionary_encode()
        return coded, self._labels[to_flags(cells.is_valid())]

    def _are_serial_numbers(self, column: str) -> bool:
        """Whether the cells are whole numbers of one length, eight digits or more."""
        cells = self._table.text(column).drop_null()[:_SAMPLE]
        are_alike = len(pc.utf8_length(cells).unique()) == 1
        return are_alike and _share(cells, r"^\d{8,}(\.0)?$") == 1 and _seldom_repeat(cells)

    def _predict_labels(self, groups: Ints, labels: Ints) -> bool:
        """Whether each group's commonest label spares 95% of the errors of one label for all."""
        if len(labels) < _FEWEST_TO_JUDGE:
            return False
        pairs, counts = np.unique(groups.astype(np.int64) << 32 | labels, return_counts=True)
        right = np.zeros(groups.max() + 1, dtype=np.int64)
        np.maximum.at(right, pairs >> 32, counts)
        return bool(len(labels) - right.sum() < 0.05 * (len(labels) - np.bincount(labels).max()))


def _spread(rows: Ints) -> Ints:
    """A sample from all over the table, which may be sorted."""
    return rows if len(rows) <= _SAMPLE else np.random.default_rng(0).choice(rows, _SAMPLE, False)


def _share(cells: pa.ChunkedArray, pattern: str) -> float:
    return float(pc.mean(pc.match_substring_regex(cells, pattern)).as_py() or 0)


def _seldom_repeat(cells: pa.ChunkedArray) -> bool:
    return len(cells.unique()) > max(1, 0.9 * len(cells))
