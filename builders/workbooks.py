"""One sheet of an Excel workbook as named columns."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from noisygraph.builders.delimited import HEADER_SEARCH_LINES, fold
from noisygraph.snapshots.support.errors import InputError

_EXACT_BELOW = 1e15  # A spreadsheet keeps 15 digits.


class Sheet(NamedTuple):
    names: list[str]
    columns: list[pa.ChunkedArray]
    header_row: int
    """Counted from 1, as the spreadsheet shows it."""
    other_sheets: list[str]


def read_sheet(file: Path, wanted: Sequence[Sequence[str]]) -> Sheet:
    """The sheet and the header row that have the most columns. Each of `wanted` lists one's names.

    Of equally good sheets, the first is taken. The others are named in the result.
    """
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with file.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        opened = {n: book.get_sheet_by_name(n, load_merged_cells=True) for n in book.sheet_names}
        sheets = {name: sheet.to_python(skip_empty_area=False) for name, sheet in opened.items()}
    except CalamineError as error:
        raise InputError(
            f"{file} is a zip archive or a damaged workbook ({error}). "
            "Unzip it, or save it again as .xlsx or CSV."
        ) from None
    groups = [set(map(fold, names)) for names in wanted]
    scores = {}
    for name, rows in sheets.items():
        for number, row in enumerate(rows[:HEADER_SEARCH_LINES], 1):
            if cells := {fold(str(cell)) for cell in row if cell != ""}:
                scores[name, number] = sum(not cells.isdisjoint(g) for g in groups), len(cells) > 1
    if not scores:
        raise InputError(f"{file} is empty. Name a table with a header row.")
    chosen, header_row = max(scores, key=scores.__getitem__)
    rows = sheets[chosen]
    # A cell that is merged downwards shows in each of its rows, and is stored in the first.
    for (top, left), (bottom, _) in opened[chosen].merged_cell_ranges:
        if top >= header_row and left < len(rows[0]):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]
    columns = list(zip(*rows[header_row - 1 :], strict=True))
    return Sheet(
        [_as_text(cells[0]) for cells in columns],
        [_as_column(cells[1:]) for cells in columns],
        header_row,
        [name for name, rows in sheets.items() if rows and name != chosen],
    )


def _as_column(cells: Sequence[Any]) -> pa.ChunkedArray:
    """Numbers stay numbers, so that no decimal mark is in doubt. A mixed column is text."""
    filled = [cell for cell in cells if cell != ""]
    if filled and all(type(cell) in (int, float) and abs(cell) < _EXACT_BELOW for cell in filled):
        return pa.chunked_array([[None if cell == "" else cell for cell in cells]], pa.float64())
    return pa.chunked_array([list(map(_as_text, cells))], pa.string())


def _as_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return f"{cell:.0f}" if abs(cell) < _EXACT_BELOW else f"{cell:.14E}"
    return str(cell)
