"""Delimited text, plain or gzipped: where its header is, and its cells as strings."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

import pyarrow as pa
from pyarrow import csv as arrow_csv

from noisygraph.builders.quotes import find_swallowed_rows, has_any
from noisygraph.snapshots.support.errors import InputError

MAX_ROW_BYTES = 1 << 24

_SEPARATORS = ",\t;| "
HEADER_SEARCH_LINES = 100
_QUOTE_FIX = 'Put the value in double quotes, and write each quote inside it as "".'


def fold(name: str) -> str:
    """A column's name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


@dataclass(frozen=True)
class Delimited:
    """A text file, with the line and the separator that give its header."""

    file: Path
    encoding: str
    separator: str
    header_line: int
    names: list[str]

    @classmethod
    def candidates(cls, file: Path, encoding: str) -> Iterator["Delimited"]:
        """Each of the first lines under each common separator."""
        csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
        for number, line in enumerate(islice(_lines(file, encoding), HEADER_SEARCH_LINES), 1):
            for separator in _SEPARATORS if line.strip() else "":
                cells = csv.reader([line.strip("\r\n")], delimiter=separator, skipinitialspace=True)
                yield cls(file, encoding, separator, number, next(cells))

    @classmethod
    def locate(cls, file: Path, wanted: Collection[Sequence[str]], encoding: str) -> "Delimited":
        """The first candidate that has the most columns. Each of `wanted` lists one's names."""
        groups = [set(map(fold, names)) for names in wanted]
        best, best_score = None, (-1, False)
        for candidate in cls.candidates(file, encoding):
            names = set(map(fold, candidate.names))
            found = sum(not names.isdisjoint(group) for group in groups)
            is_spaced = candidate.separator == " "
            # A title may mention the columns, so its words count only if all of them are there.
            if is_spaced and found < len(groups):
                found = 0
            score = found, len(candidate.names) > 1 and not is_spaced
            if score > best_score:
                best, best_score = candidate, score
            if best_score == (len(groups), True):
                break
        if best is None:
            raise InputError(f"{file} is empty. Name a table with a header row.")
        return best

    def read(self) -> tuple[list[pa.ChunkedArray], int]:
        """The columns under the header, and the number of ragged blank lines left out of them."""
        blank_lines = []

        def skip_if_blank(row: arrow_csv.InvalidRow) -> str:
            if not self._is_blank([row.text]):
                return "error"
            blank_lines.append(row.number)
            return "skip"

        try:
            columns = self._parse(None)
        except pa.ArrowInvalid:
            try:
                columns = self._parse(skip_if_blank)
            except pa.ArrowInvalid:
                if self._check_rows():
                    raise
                return [pa.chunked_array([], pa.string()) for _ in self.names], 0
        # Arrow lets an open quote swallow the rows after it, which shows as a line break in a cell.
        if any(has_any(cells, b"\r\n") for cells in columns):
            self._check_rows()
            if (row := find_swallowed_rows(columns, self.separator)) is not None:
                raise InputError(
                    f"{self.file}, line {self.line_of(row)} opens a quote that closes on a later "
                    f"line, so that one cell swallows the rows between. {_QUOTE_FIX} If the cell "
                    "is meant to hold those lines, save the table as Parquet or .xlsx."
                )
        return columns, len(blank_lines)

    def line_of(self, row: int) -> int:
        """The line on which a row of `read` starts."""
        lines = (line for line, cells in self._rows(False) if len(cells) in (0, len(self.names)))
        return next(islice(lines, row, None))

    def _parse(
        self, on_ragged_row: Callable[[arrow_csv.InvalidRow], str] | None
    ) -> list[pa.ChunkedArray]:
        numbers = [str(number) for number in range(len(self.names))]
        cells = arrow_csv.read_csv(
            _open(self.file),
            arrow_csv.ReadOptions(
                skip_rows=self.header_line,
                column_names=numbers,
                block_size=MAX_ROW_BYTES,
                encoding=self.encoding,
                use_threads=on_ragged_row is None,  # Keep Python code off Arrow's threads.
            ),
            arrow_csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged_row,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(numbers, pa.string())),
        )
        return list(cells.columns)

    def _is_blank(self, cells: Sequence[str]) -> bool:
        return not "".join(cells).replace(self.separator, "").strip()

    def _check_rows(self) -> int:
        """Refuse the first broken row. Returns the number of rows."""
        rows = 0
        for line, cells in self._rows(strict=True):
            if len(cells) != len(self.names) and not self._is_blank(cells):
                raise InputError(
                    f"{self.file}, line {line} has {len(cells)} fields and the header has "
                    f"{len(self.names)}: {self.separator.join(cells)!r:.60}. Fix or remove the "
                    f"line; a value that holds {self.separator!r} or a quote needs double quotes."
                )
            rows += 1
        return rows

    def _rows(self, strict: bool) -> Iterator[tuple[int, list[str]]]:
        lines = islice(_lines(self.file, self.encoding), self.header_line, None)
        reader = csv.reader(lines, delimiter=self.separator, strict=strict)
        line = self.header_line + 1
        try:
            for cells in reader:
                yield line, cells
                line = self.header_line + reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"{self.file}, line {line} has a quote that is not closed properly ({error}). "
                + _QUOTE_FIX
            ) from None


def _open(file: Path) -> pa.NativeFile:
    with file.open("rb") as stream:
        is_gzip = stream.read(2) == b"\x1f\x8b"
    return pa.input_stream(str(file), compression="gzip" if is_gzip else None)


def _lines(file: Path, encoding: str) -> Iterator[str]:
    """The file's lines, of which none is ever held beyond the limit."""
    with io.TextIOWrapper(_open(file), encoding=encoding, newline="") as text:
        for number in count(1):
            if not (line := text.readline(MAX_ROW_BYTES)):
                return
            if len(line) == MAX_ROW_BYTES:
                raise InputError(
                    f"{file}, line {number} is over {MAX_ROW_BYTES >> 20} MiB long. "
                    "Save the table with one row on each line, or as Parquet."
                )
            yield line.removeprefix("\ufeff") if number == 1 else line
