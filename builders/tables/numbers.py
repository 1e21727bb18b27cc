"""Cells as numbers: one in a cell, or a list of them. A file has one decimal mark."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from noisygraph.builders.delimited import fold
from noisygraph.builders.quotes import has_any
from noisygraph.builders.tabular import Table, is_list, is_string, to_flags
from noisygraph.builders.values import MISSING
from noisygraph.snapshots.arrays import Flags, Ints

Block: TypeAlias = NDArray[np.float32]

_SAMPLE = 200
_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
# Wider than what can be read, so that a column of "$5" is not taken for text.
_NUMBER_LIKE = (
    r"(?i)^(true|false|[-+(\x{2212}\p{Sc} ]*(\d+([.,'\p{Zs}]\d{3})*([.,]\d*)?|[.,]\d+)"
    r"(e[-+]?\d+)?[-%)\p{Sc}\p{Zs}]*)$"
)
_LIST_LIKE = r"^\[\s*[-+.]?\d"
_BARE_LIST_LIKE = r"(?i)^[-+.\d(\[{][-+.,;|\de\s)\]}]*$"
_AMBIGUOUS = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"


@dataclass(frozen=True)
class Numbers:
    """A column as it was parsed."""

    table: Table
    column: str
    values: Block
    """(N, 1), or (N, F) for lists. NaN stands for a blank."""
    unreadable_row: int | None

    @property
    def has_blanks(self) -> bool:
        return bool(np.isnan(self.values).any())

    def complete(self, fill: float | None, fix_for_blank: str) -> Block:
        """The values, with `fill` for the blanks. Anything else that is no number is refused."""
        if self.unreadable_row is not None:
            fix = "Write numbers as 1234.5, or name other columns."
            problem = "is not a plain finite number"
            raise self.table.fault(self.unreadable_row, self.column, problem, fix)
        if not (missing := np.isnan(self.values)).any():
            return self.values
        if fill is None:
            row = int(missing.any(axis=1).argmax())
            raise self.table.fault(row, self.column, "leaves a number missing", fix_for_blank)
        return np.where(missing, np.float32(fill), self.values)


class NumberReader:
    """Reads the numeric columns of one table, all under the same decimal mark."""

    def __init__(self, table: Table, decimal: str | None = None, usual: str | None = None) -> None:
        """`decimal` is the file's mark, if it is known. `usual` is taken if the file shows none."""
        self._table, self._usual = table, usual
        self.decimal = decimal
        """The mark that was given, or that the columns read so far have shown."""
        self._is_given = decimal is not None

    def read(self, column: str) -> Numbers:
        """Parse a column of numbers or of lists."""
        table, cells = self._table, self._table.columns[column]
        is_written_list = is_string(cells.type) and (
            fold(column) == "features" or holds_lists(table, column) or _are_bare_lists(cells)
        )
        if is_written_list:
            cells = _split_lists(table.text(column))
        rows, width = np.arange(len(table)), 1
        if is_list(cells.type):
            rows, width = self._rows_and_width(column, cells)
            cells = pc.list_flatten(cells)
            if is_string(cells.type):  # A program wrote them, whatever saved the file later.
                cells = _as_floats(cells, "," if _shown_marks(cells).keys() == {","} else ".")
        elif is_string(cells.type):
            cells = self._parse(column, cells)
        if _is_numeric(cells.type):
            flat = np.asarray(cells.cast(pa.float32(), safe=False).to_numpy(), dtype=np.float32)
        else:
            flat = np.where(to_flags(cells.is_null()), np.float32("nan"), np.float32("inf"))
        values = flat.reshape(-1, width)
        if len(rows) < len(table):
            values = np.full((len(table), width), np.nan, dtype=np.float32)
            values[rows] = flat.reshape(-1, width)
        unreadable = np.isinf(flat)
        row = int(rows[unreadable.argmax() // width]) if unreadable.any() else None
        return Numbers(table, column, values, row)

    def _rows_and_width(self, column: str, lists: pa.ChunkedArray) -> tuple[Ints, int]:
        lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
        rows = np.flatnonzero(lengths)
        width = int(np.bincount(lengths[rows], minlength=2)[1:].argmax()) + 1
        if (odd := rows[lengths[rows] != width]).size:
            problem = f"has {lengths[odd[0]]} entries and most rows have {width}"
            raise self._table.fault(odd[0], column, problem, "Give every row the same number.")
        return rows, width

    def _parse(self, column: str, cells: pa.ChunkedArray) -> pa.ChunkedArray:
        with suppress(pa.ArrowInvalid):  # The quick way, for tables with thousands of columns.
            plain = cells.cast(pa.float64())
            if self.decimal == "." or not has_any(cells, b"."):
                return plain
        cells = _filled(cells)
        shown = _shown_marks(cells)
        for mark, row in shown.items():
            self.decimal = self.decimal or mark
            if mark != self.decimal:
                problem = f"has the decimal mark {mark!r}, and the file's is {self.decimal!r}"
                raise self._table.fault(row, column, problem, "Write all numbers with one mark.")
        if not (shown or self._is_given) and (doubtful := _matches(cells, _AMBIGUOUS)).any():
            if len(marks := self._marks_in_file or set(self._usual or "")) != 1:
                raise self._table.fault(
                    int(doubtful.argmax()),
                    column,
                    "may have a decimal mark or a thousands separator, and the file's other "
                    "numbers do not settle which",
                    "Name the decimal mark with `decimal`.",
                )
            [self.decimal] = marks
        return _as_floats(cells, self.decimal or ".")

    @cached_property
    def _marks_in_file(self) -> set[str]:
        table = self._table
        columns = (name for name, cells in table.columns.items() if is_string(cells.type))
        numeric = (table.columns[name] for name in columns if holds_numbers(table, name))
        return {mark for cells in numeric for mark in _shown_marks(_filled(cells))}


def holds_numbers(table: Table, column: str) -> bool:
    """Whether a column is numeric, or most of its first filled cells look so."""
    values = table.columns[column]
    if not is_string(values.type):
        return _is_numeric(values.type) and not to_flags(values.is_null(nan_is_null=True)).all()
    with suppress(pa.ArrowInvalid):
        if np.isfinite(values[:_SAMPLE].cast(pa.float64()).to_numpy()).any():
            return True
    return _mostly_match(values, _NUMBER_LIKE)


def holds_lists(table: Table, column: str) -> bool:
    """Whether a column holds lists of numbers: as such, in brackets, or under `features`."""
    values = table.columns[column]
    if is_list(values.type):
        return _is_numeric(values.type.value_type)
    if not is_string(values.type) or _starts_with_number(values):
        return False
    return _mostly_match(values, _BARE_LIST_LIKE if fold(column) == "features" else _LIST_LIKE)


def _are_bare_lists(cells: pa.ChunkedArray) -> bool:
    if _starts_with_number(cells):
        return False
    return _mostly_match(cells, _BARE_LIST_LIKE) and not _mostly_match(cells, _NUMBER_LIKE)


def _starts_with_number(cells: pa.ChunkedArray) -> bool:
    with suppress(IndexError, TypeError, ValueError):
        return bool(np.isfinite(float(cells[0].as_py())))
    return False


def _shown_marks(cells: pa.ChunkedArray) -> dict[str, int]:
    """Each decimal mark that some cell leaves in no doubt, with the first such cell."""
    shown = {}
    for mark, other in (".,", ",."):
        with_fraction = rf"({_grouped(mark)}|[-+]?\d*)[{mark}]\d+(e[-+]?\d+)?"
        in_millions = rf"[-+]?[1-9]\d{{0,2}}([{other}]\d{{3}}){{2,}}"
        for start, part in ((0, cells[:_SAMPLE]), (_SAMPLE, cells[_SAMPLE:])):
            if not pc.any(pc.match_substring(part, mark)).as_py() and not (
                pc.any(pc.greater(pc.count_substring(part, other), 1)).as_py()
            ):
                continue
            clear = _matches(part, f"^({with_fraction}|{in_millions})$")
            if (clear := clear & ~_matches(part, _AMBIGUOUS)).any():
                shown[mark] = start + int(clear.argmax())
                break
    return shown


def _as_floats(cells: pa.ChunkedArray, mark: str) -> pa.ChunkedArray:
    """Blanks as null, true and false as 1 and 0, and what is no number as infinity."""
    if mark == ".":
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.float64())
    cells = _filled(cells)
    for word, number in (("true", "1"), ("false", "0")):
        cells = pc.if_else(pc.equal(cells, word), number, cells)
    is_grouped = pc.match_substring_regex(cells, rf"^{_grouped(mark)}([{mark}]\d*)?$")
    cells = pc.if_else(is_grouped, pc.replace_substring_regex(cells, _separator(mark), ""), cells)
    cells = pc.replace_substring(cells, mark, ".")
    return pc.if_else(pc.match_substring_regex(cells, _NUMBER), cells, "inf").cast(pa.float64())


def _separator(mark: str) -> str:
    """What may stand between thousands beside that decimal mark."""
    return rf"[{'.,'.replace(mark, '')}'\p{{Zs}}]"


def _grouped(mark: str) -> str:
    return rf"[-+]?[1-9]\d{{0,2}}({_separator(mark)}\d{{3}})+"


def _filled(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    cells = pc.ascii_lower(pc.utf8_trim_whitespace(cells))
    cells = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
    return pc.if_else(pc.is_in(cells, pa.array(("", "none", *MISSING))), None, cells)


def _split_lists(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    has_decimal_commas = pc.any(pc.match_substring(cells, ";")).as_py()
    for separator in ";" if has_decimal_commas else ",|":
        cells = pc.replace_substring(cells, separator, " ")
    return pc.ascii_split_whitespace(_filled(pc.utf8_trim(cells, "[](){} ")))


def _matches(cells: pa.ChunkedArray, pattern: str) -> Flags:
    return to_flags(pc.match_substring_regex(cells, pattern))


def _mostly_match(cells: pa.ChunkedArray, pattern: str) -> bool:
    sample = _filled(cells[:_SAMPLE]).drop_null()
    if len(sample) < min(len(cells), _SAMPLE) / 2:
        sample = _filled(cells).drop_null()[:_SAMPLE]
    return len(sample) > 0 and bool(_matches(sample, pattern).mean() >= 0.5)


def _is_numeric(kind: pa.DataType) -> bool:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal
    return any(test(kind) for test in tests)
