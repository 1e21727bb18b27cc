"""What a column's cells suggest."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noisygraph.builders.tables.numbers import holds_numbers, is_string, parse_numbers
from noisygraph.builders.tabular import Table
from noisygraph.builders.text import strip_markup

_SAMPLE = 1000
_LARGEST_SMALL = 10
_CODE = re.compile(r"\s*\d{8,}(\.0)?\s*")
_TOO_FEW_TO_SHARE = 20
_WORD = re.compile(r"\b[^\W\d_]{2,}\b")
_SAMPLED_CHARACTERS = 1000


def is_small(table: Table, column: str) -> bool:
    """Whether a column's numbers can stand beside 0/1 words without drowning them."""
    numbers, _ = parse_numbers(table.columns[column])
    known = numbers[np.isfinite(numbers)].astype(np.float64)
    return bool(known.size and np.sqrt(np.mean(known**2)) <= _LARGEST_SMALL)


def holds_codes(table: Table, column: str) -> bool:
    """Whether a column holds long whole numbers of one length that seldom repeat."""
    first = table.columns[column][0].as_py()
    # The first cell rules out most columns, which matters in a table with thousands.
    if (first not in (None, "") and not _CODE.fullmatch(str(first))) or not holds_numbers(
        table, column
    ):
        return False
    cells = _sample(table, column).to_pylist()
    are_alike = len(set(map(len, cells))) == 1 and all(map(_CODE.fullmatch, cells))
    return are_alike and len(set(cells)) > max(1, 0.9 * len(cells))


def counts_rows(table: Table, column: str) -> bool:
    """Whether the column is an index that was saved in front of the table."""
    if column != next(iter(table.columns)) or not holds_numbers(table, column):
        return False
    cells = table.text(column)
    counts = (pc.cast(np.arange(len(table)) + start, "string") for start in (0, 1))
    return any(pc.all(pc.equal(cells, count), skip_nulls=False).as_py() for count in counts)


def holds_text(table: Table, column: str, words: float = 1.5) -> bool:
    """Whether cells average that many words, and most have one in common with some other cells.

    "Item 17" and a name that no other node shares a word of say nothing about a class.
    """
    if not is_string(table.columns[column].type):
        return False
    cells, _ = strip_markup(pc.utf8_slice_codeunits(_sample(table, column), 0, _SAMPLED_CHARACTERS))
    rows = [set(_WORD.findall(cell.lower())) for cell in cells.to_pylist()]
    counts = Counter(word for row in rows for word in row)
    least = 1 if len(rows) < _TOO_FEW_TO_SHARE else 2
    telling = {word for word, count in counts.items() if least <= count < len(rows)}
    is_wordy = counts.total() >= words * len(rows)
    return is_wordy and sum(not telling.isdisjoint(row) for row in rows) > len(rows) / 2


def is_mostly_filled(table: Table, column: str) -> bool:
    return bool(table.text(column).null_count <= len(table) / 2)


def may_name_the_class(table: Table, column: str, label: str | None) -> bool:
    """Whether a text repeats itself as much as the label does, as a class's description would."""
    if label is None:
        return False
    texts, classes = (pc.count_distinct(table.text(name)).as_py() for name in (column, label))
    return bool(texts <= classes < len(table))


def _sample(table: Table, column: str) -> pa.Array:
    """Filled cells from all over the table, which may be sorted."""
    cells = table.text(column).drop_null()
    rows = np.linspace(0, len(cells), min(len(cells), _SAMPLE), endpoint=False, dtype=np.int64)
    return cells.take(rows).combine_chunks()
