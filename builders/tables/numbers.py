"""Cells as numbers: one in a cell, or a list of them."""

from contextlib import suppress
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from noisygraph.builders.delimited import fold
from noisygraph.builders.tabular import Table, to_flags

Block: TypeAlias = NDArray[np.float32]

MISSING = ("na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "?")
"""How R, pandas, spreadsheets and databases write a blank, in lower case."""

_SAMPLE = 200
_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
# Wider than what can be read, so that a column of "$5" or "1 200" is refused, not passed over.
_NUMBER_LIKE = (
    r"(?i)^(true|false|[-+(\x{2212}\p{Sc} ]*(\d+([.,'\p{Zs}]\d{3})*([.,]\d*)?|[.,]\d+)"
    r"(e[-+]?\d+)?[-%)\p{Sc}\p{Zs}]*)$"
)
_LIST_LIKE = r"^\[\s*[-+.]?\d"


def holds_numbers(table: Table, column: str) -> bool:
    """Whether a column is numeric, or most of its first filled cells look so."""
    values = table.columns[column]
    if not is_string(values.type):
        return _is_numeric(values.type) and not to_flags(values.is_null(nan_is_null=True)).all()
    with suppress(pa.ArrowInvalid):  # The quick way, for tables with thousands of columns.
        if np.isfinite(values[:_SAMPLE].cast(pa.float64()).to_numpy()).any():
            return True
    return _mostly_match(values, _NUMBER_LIKE)


def holds_lists(table: Table, column: str) -> bool:
    """Whether a column holds lists of numbers, as such or written in brackets."""
    values = table.columns[column]
    if _is_list(values.type):
        return _is_numeric(values.type.value_type)
    return is_string(values.type) and _mostly_match(values, _LIST_LIKE)


def read_numbers(table: Table, column: str, fill: float | None) -> Block:
    """An (N, 1) block for a column of numbers, or (N, F) for a column of lists."""
    values, width = table.columns[column], 1
    if is_string(values.type) and (fold(column) == "features" or not holds_numbers(table, column)):
        values = _split_lists(table.text(column))
    filled = np.arange(len(table))
    if _is_list(values.type):
        lengths = pc.list_value_length(values).fill_null(0).to_numpy()
        filled = np.flatnonzero(lengths)
        width = int(np.bincount(lengths[filled], minlength=2)[1:].argmax()) + 1
        if (odd := filled[lengths[filled] != width]).size:
            problem = f"has {lengths[odd[0]]} entries and most rows have {width}"
            raise table.fault(odd[0], column, problem, "Give every row the same number.")
        values = pc.list_flatten(values)

    numbers, unreadable = parse_numbers(values)
    if unreadable is not None:
        raise table.fault(
            filled[unreadable // width],
            column,
            "is not a plain finite number",
            "Write numbers as 1234.5, or choose other columns with --feature-columns.",
        )
    block = numbers.reshape(-1, width)
    if len(filled) < len(table):
        block = np.full((len(table), width), np.nan, dtype=np.float32)
        block[filled] = numbers.reshape(-1, width)
    if (missing := np.isnan(block)).any():
        if fill is None:
            row = int(missing.argmax()) // width
            mend = "Fill it in, or pass --fill-missing 0."
            raise table.fault(row, column, "leaves a feature without a value", mend)
        return np.where(missing, np.float32(fill), block)
    return block


def parse_numbers(values: pa.ChunkedArray) -> tuple[Block, int | None]:
    """The values with NaN for blanks, and the position of the first that is no number."""
    unreadable = np.zeros(len(values), dtype=bool)
    if is_string(values.type):
        try:
            values = values.cast(pa.float64())
        except pa.ArrowInvalid:
            values = _respell(values)
            unreadable = to_flags(pc.invert(pc.match_substring_regex(values, _NUMBER)))
            values = pc.if_else(unreadable, None, values).cast(pa.float64())
    elif not _is_numeric(values.type):
        return np.empty(0, dtype=np.float32), 0
    numbers = np.asarray(values.cast(pa.float32(), safe=False).to_numpy(), dtype=np.float32)
    unreadable |= np.isinf(numbers)
    return numbers, int(unreadable.argmax()) if unreadable.any() else None


def _respell(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Blanks as null, true and false as 1 and 0, and numbers as 1234.5."""
    cells = pc.replace_substring(_filled(cells), "\N{MINUS SIGN}", "-")
    for word, number in (("true", "1"), ("false", "0")):
        cells = pc.if_else(pc.equal(cells, word), number, cells)
    # 1,234 alone could be either. It takes a cell such as 0,5 or 1,234.5 to settle it.
    marks = [mark for mark in ".," if _is_decimal_mark(mark, cells)]
    if len(marks) != 1:
        return cells
    mark, grouping = marks[0], rf"[{'.,'.replace(marks[0], '')}'\p{{Zs}}]"
    grouped = pc.match_substring_regex(cells, rf"^{_grouped_by(grouping)}([{mark}]\d*)?$")
    cells = pc.if_else(grouped, pc.replace_substring_regex(cells, grouping, ""), cells)
    return pc.replace_substring(cells, mark, ".")


def _is_decimal_mark(mark: str, cells: pa.ChunkedArray) -> bool:
    marked = cells.filter(pc.match_substring_regex(cells, f"[{mark}][^.,]*$"))
    thousands = pc.match_substring_regex(marked, f"^{_grouped_by(f'[{mark}]')}$")
    return pc.all(thousands).as_py() is False


def _grouped_by(separator: str) -> str:
    return rf"[-+]?[1-9]\d{{0,2}}({separator}\d{{3}})+"


def _filled(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    cells = pc.ascii_lower(pc.utf8_trim_whitespace(cells))
    return pc.if_else(pc.is_in(cells, pa.array(("", "none", *MISSING))), None, cells)


def _split_lists(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    has_decimal_commas = pc.any(pc.match_substring(cells, ";")).as_py()
    for separator in ";" if has_decimal_commas else ",|":
        cells = pc.replace_substring(cells, separator, " ")
    return pc.ascii_split_whitespace(_filled(pc.utf8_trim(cells, "[](){} ")))


def _mostly_match(cells: pa.ChunkedArray, pattern: str) -> bool:
    sample = _filled(cells[:_SAMPLE]).drop_null()
    if len(sample) < min(len(cells), _SAMPLE) / 2:
        sample = _filled(cells).drop_null()[:_SAMPLE]
    return bool((pc.mean(pc.match_substring_regex(sample, pattern)).as_py() or 0) >= 0.5)


def _is_numeric(kind: pa.DataType) -> bool:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal
    return any(test(kind) for test in tests)


def is_string(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string())


def _is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
