"""Tells a cell of several lines from rows that two stray quotes have joined into one cell.

Both are valid CSV. Joined rows give themselves away: each of their lines is a whole row.
"""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_SAMPLED_ROWS = 1000
_LINES_BEYOND_CHANCE = 4


def has_any(cells: pa.ChunkedArray, characters: bytes) -> bool:
    """A quick look into the buffers of a column of strings. False means that no cell has one."""
    contents = (bytes(chunk.buffers()[2] or b"") for chunk in cells.chunks)
    return any(character in content for content in contents for character in characters)


def find_swallowed_rows(columns: Sequence[pa.ChunkedArray], separator: str) -> int | None:
    """The first row with a cell whose lines are rows of the table, or None."""
    suspects, broken_cells = [], 0
    for position, cells in enumerate(columns):
        if not has_any(cells, b"\r\n"):
            continue
        is_broken = pc.match_substring_regex(cells, r"[\r\n]")
        broken_cells += pc.sum(is_broken).as_py()
        is_wide = pc.greater_equal(pc.count_substring(cells, separator), len(columns) - 1)
        rows = np.flatnonzero(pc.and_(is_broken, is_wide))
        # The text of a cell may fit by chance, so another column must look as it does elsewhere.
        other = 0 if position else min(1, len(columns) - 1)
        shapes = set(map(_shape, columns[other][:_SAMPLED_ROWS].to_pylist()))
        for row, cell in zip(rows.tolist(), cells.take(rows).to_pylist(), strict=True):
            whole = separator * position + cell + separator * (len(columns) - 1 - position)
            lines = [line.split(separator) for line in re.split(r"[\r\n]+", whole)]
            inner = lines[1:] if position else lines[:-1]
            if all(len(line) == len(columns) for line in lines) and all(
                _shape(line[other]) in shapes for line in inner
            ):
                suspects.append((row, len(lines)))
    # Many ordinary cells of several lines show that the writer quotes properly.
    if 2 * len(suspects) < broken_cells:
        suspects = [(row, lines) for row, lines in suspects if lines >= _LINES_BEYOND_CHANCE]
    return min(suspects)[0] if suspects else None


def _shape(cell: str) -> tuple[bool, ...]:
    """Whether a cell has digits, letters and spaces."""
    return tuple(bool(re.search(kind, cell.strip())) for kind in (r"\d", r"[^\W\d]", r"\s"))
