"""Delimited text, plain or gzipped: where its header is, and its cells as strings."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pyarrow as pa
from pyarrow import csv as arrow_csv

from noisygraph.snapshots.support.errors import InputError

MAX_ROW_BYTES = 1 << 24

_SEPARATORS = ",\t;| "
_HEADER_SEARCH_LINES = 100


def fold(name: str) -> str:
    """A column's name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


@dataclass(frozen=True)
class Delimited:
    """A text file whose header has been found."""

    file: Path
    separator: str
    header_line: int
    names: list[str]

    @classmethod
    def locate(cls, file: Path, wanted: Sequence[str]) -> "Delimited":
        """Take the first line and separator that show the most of the `wanted` columns."""
        csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
        folded = set(map(fold, wanted))
        best, best_score = None, (-1, False)
        with _open_text(file) as text:
            for number in range(1, _HEADER_SEARCH_LINES + 1):
                if not (line := text.readline(MAX_ROW_BYTES).strip("\r\n")).strip():
                    continue
                for separator in _SEPARATORS:
                    names = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                    found = len(folded.intersection(map(fold, names)))
                    # A title may mention the columns, so words count only if nothing else does.
                    score = found, len(names) > 1 and separator != " "
                    if score > best_score:
                        best, best_score = cls(file, separator, number, names), score
                if best_score == (len(folded), True):
                    break
        if best is None:
            raise InputError(f"{file} is empty. Name a table with a header row.")
        return best

    def read(self) -> tuple[list[pa.ChunkedArray], int]:
        """The columns under the header, and the number of ragged blank lines left out of them."""
        blank_lines = []

        def skip_if_blank(row: arrow_csv.InvalidRow) -> str:
            if not self.is_blank([row.text]):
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
        if any(_has_line_break(chunk) for column in columns for chunk in column.chunks):
            self._check_rows()
        return columns, len(blank_lines)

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

    def is_blank(self, cells: Sequence[str]) -> bool:
        """Whether a row holds nothing but spaces and separators."""
        return not "".join(cells).replace(self.separator, "").strip()

    def line_of(self, row: int) -> int:
        """The line on which a row of `read` starts."""
        lines = (line for line, cells in self._rows(False) if len(cells) in (0, len(self.names)))
        return next(islice(lines, row, None))

    def _check_rows(self) -> int:
        """Refuse the first broken row. Returns the number of rows."""
        count = 0
        for line, cells in self._rows(strict=True):
            if len(cells) != len(self.names) and not self.is_blank(cells):
                raise InputError(
                    f"{self.file}, line {line} has {len(cells)} fields and the header has "
                    f"{len(self.names)}: {self.separator.join(cells)!r:.60}. Mend or remove the "
                    f"line; a value that holds {self.separator!r} needs double quotes."
                )
            count += 1
        return count

    def _rows(self, strict: bool) -> Iterator[tuple[int, list[str]]]:
        with _open_text(self.file) as text:
            lines = islice(text, self.header_line, None)
            reader = csv.reader(lines, delimiter=self.separator, strict=strict)
            line = self.header_line + 1
            try:
                for cells in reader:
                    yield line, cells
                    line = self.header_line + reader.line_num + 1
            except csv.Error as error:
                if "field limit" in str(error):
                    raise InputError(
                        f"{self.file}, line {line} has a value of over {MAX_ROW_BYTES >> 20} MiB, "
                        "or a quote that is never closed. Mend the line, or use Parquet."
                    ) from None
                raise InputError(
                    f"{self.file}, line {line} has a quote that is not closed properly ({error}). "
                    'Put the value in double quotes, and write each quote inside it as "".'
                ) from None


def _has_line_break(cells: pa.StringArray) -> bool:
    characters = bytes(cells.buffers()[2])
    return b"\n" in characters or b"\r" in characters


def _open(file: Path) -> pa.NativeFile:
    with file.open("rb") as stream:
        is_gzip = stream.read(2) == b"\x1f\x8b"
    return pa.input_stream(str(file), compression="gzip" if is_gzip else None)


def _open_text(file: Path) -> io.TextIOWrapper:
    return io.TextIOWrapper(_open(file), encoding="utf-8-sig", newline="")
