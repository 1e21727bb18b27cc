"""Ids in users' tables, and the ways in which spreadsheets and pandas rewrite them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noisygraph.builders.quotes import has_any
from noisygraph.builders.tabular import Table, to_flags, to_numbers
from noisygraph.snapshots.arrays import Ints

ABSENT = -1

_SCIENTIFIC = r"^-?\d([.,]\d+)?[eE]\+\d+$"
_LONG_NUMBER = r"^\d{12,}$"
# A spreadsheet shows 6 digits of a long number, and stores 15.
_ENDS_IN_ZEROS = r"^(\d{6}0{6,}|\d{15}0+)$"
_ROUNDED = "is a long id that a spreadsheet or a float column has rounded"
_EXPORT_AGAIN = "Its digits are lost: export the table again, with that column as text."
_MANY_UNKNOWN = 100
_TOTALS = ("total", "totals", "grand total", "sum")


def read_ids(table: Table, *columns: str) -> Table:
    """The table with those columns as text, which the other functions here expect.

    Ids in scientific notation, such as 4.00638E+12, are refused.
    """
    texts = {column: table.text(column) for column in columns}
    for column, ids in texts.items():
        if has_any(ids, b"+"):
            rounded = to_flags(pc.match_substring_regex(ids, _SCIENTIFIC))
            if rounded.any():
                problem = f"{_ROUNDED} to scientific notation"
                raise table.fault(int(rounded.argmax()), column, problem, _EXPORT_AGAIN)
    return replace(table, columns=table.columns | texts)


def match_ids(table: Table, column: str, keys: pa.Array | pa.ChunkedArray) -> Ints:
    """The position among `keys` of each id in a column, or -1 for a blank or unknown one.

    Unknown ids that are rewritten keys are refused, since their rows would be lost.
    """
    ids = table.columns[column]
    found = _look_up(ids, keys)
    unknown = np.flatnonzero((found == ABSENT) & to_flags(ids.is_valid()))
    if unknown.size:  # pandas writes 7 as 7.0 in a column that has blanks.
        found[unknown] = _look_up(_without_decimals(ids.take(unknown)), keys)
        unknown = unknown[found[unknown] == ABSENT]
    if not unknown.size:
        return found
    strangers = ids.take(unknown).unique()

    def row_of(stranger: int) -> int:
        return int(pc.index(ids, strangers[stranger]).as_py())

    alike = _look_up(_loosely(strangers), _loosely(keys))
    # One near miss among many unknown ids may be chance. Otherwise a program has rewritten them.
    if len(np.unique(alike[alike != ABSENT])) > (len(strangers) > _MANY_UNKNOWN):
        first = int((alike != ABSENT).argmax())
        problem = f"is no known id, but {keys[int(alike[first])].as_py()!r:.60} is"
        fix = "Write the ids alike in both tables; a spreadsheet drops leading zeros."
        raise table.fault(row_of(first), column, problem, fix)
    long, rounded = (
        to_flags(pc.match_substring_regex(strangers, pattern))
        for pattern in (_LONG_NUMBER, _ENDS_IN_ZEROS)
    )
    if rounded.sum() > 0.9 * long.sum() and np.count_nonzero(found == ABSENT) > 1:
        raise table.fault(row_of(int(rounded.argmax())), column, _ROUNDED, _EXPORT_AGAIN)
    return found


def one_row_per_id(table: Table, column: str, compared: Sequence[str]) -> Table:
    """Drop the rows that repeat an earlier one. Rows that share an id and differ are an error."""
    keys = table.columns[column]
    if keys.null_count:
        row = int(to_flags(keys.is_null()).argmax())
        raise table.fault(row, column, "is no id", "Give the node one, or remove the row.")
    first = to_numbers(pc.index_in(keys, keys))
    repeated = first != np.arange(len(table))
    rows = np.flatnonzero(repeated).tolist()
    for name in compared if rows else ():
        again, before = table.columns[name].take(rows), table.columns[name].take(first[rows])
        if again.equals(before):
            continue
        for row, one, other in zip(rows, again.to_pylist(), before.to_pylist(), strict=True):
            if str(one).strip() != str(other).strip():
                problem = f"is also the id on {table.place(first[row])}, with another {name!r}"
                raise table.fault(row, column, problem, "Keep one row for each node.")
    return table.without(repeated, "repeated")


def refuse_row_of_sums(table: Table, column: str, label: str | None) -> None:
    """Refuse a last row that has no label and an id such as "Total"."""
    last = len(table) - 1
    key = table.columns[column][last].as_py() or ""
    if key.rstrip(":").lower() in _TOTALS and not (label and table.text(label)[last].is_valid):
        fix = "Remove the row, or move it up if it is a node."
        raise table.fault(last, column, "looks like a spreadsheet's row of sums", fix)


def _look_up(ids: pa.Array | pa.ChunkedArray, keys: pa.Array | pa.ChunkedArray) -> Ints:
    return to_numbers(pc.index_in(ids, keys))


def _without_decimals(ids: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring_regex(ids, r"^(-?\d+)[.,]0+$", r"\1")


def _loosely(ids: pa.ChunkedArray) -> pa.ChunkedArray:
    decomposed = pc.utf8_normalize(_without_decimals(ids), "NFKD")
    return pc.utf8_ltrim(pc.utf8_lower(decomposed), "0")
