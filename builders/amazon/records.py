"""A file of records in any supported form, told by its content and never by its name."""

import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from noisygraph.builders.amazon.json_records import JsonArray, JsonLines
from noisygraph.builders.amazon.stream import read_start
from noisygraph.builders.delimited import Delimited, fold
from noisygraph.builders.tabular import Table, dropped_rows, read_table
from noisygraph.snapshots.provenance import Drop
from noisygraph.snapshots.support.errors import InputError

RATING_IDS = ("first id", "second id")

_TIME = re.compile(r"\W*\d(\W?\d){8,}(E\+\d+)?\W*")
_START_BYTES = 1 << 16


class Records(Protocol):
    """Named fields that are read in batches, so that unused ones cost no memory."""

    file: Path
    fields: tuple[str, ...]

    @property
    def dropped(self) -> tuple[Drop, ...]:
        """The lines that `read` found to be no records."""

    def read(self, fields: Sequence[str]) -> Iterator[pa.Table]:
        """Those fields of every record."""


def open_records(file: Path, needed: Sequence[Sequence[str]]) -> Records:
    """Open a file. A text table's header is a line with one name from each group of `needed`."""
    if not file.is_file():
        raise InputError(f"{file} is not a file. Check the path.")
    head = read_start(file, _START_BYTES)
    start = head.lstrip()
    if not start or re.fullmatch(rb"\[\s*\]\s*", start):
        raise InputError(f"{file} is empty. Download or export it again.")
    if start.startswith(b"PAR1"):
        return _Parquet(file)
    if start.startswith(b"PK\x03\x04"):
        raise InputError(f"{file} is a workbook or a zip archive. Unzip it, or save it as CSV.")
    if start.lower().startswith((b"<!doctype", b"<html")):
        raise InputError(f"{file} is a web page, not the data. Download it again.")
    if re.match(rb"\[\s*\{", start):
        return JsonArray(file)
    if re.search(rb"""(?m)\A\{|^\{["']\w+["']:""", start):
        return JsonLines(file)
    try:
        return _open_delimited(file, head, needed)
    except UnicodeDecodeError:
        raise InputError(f'{file} is not UTF-8 text. Save it as "CSV UTF-8" or Parquet.') from None
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file} cannot be read ({error}). Download it again.") from None


def find_field(records: Records, names: Sequence[str]) -> str | None:
    """The first of `names` that the file has, whatever its letter case and punctuation."""
    header = Table(records.file, dict.fromkeys(records.fields), np.arange(0))
    return next(filter(None, map(header.find, names)), None)


def plain_text(file: Path, batch: pa.Table, field: str) -> pa.ChunkedArray:
    """A field as trimmed strings. A blank is null."""
    return Table(file, {field: batch[field]}, np.arange(0)).text(field)


def _open_delimited(file: Path, head: bytes, needed: Sequence[Sequence[str]]) -> Records:
    for names in itertools.product(*needed):
        found = Delimited.locate(file, names)
        if found.separator != " " and set(map(fold, names)) <= set(map(fold, found.names)):
            return _TextTable(found)
    if ratings := _ratings_layout(file, head):
        return _Ratings(ratings)
    return _TextTable(Delimited.locate(file, []))  # Its header will show in the error.


def _ratings_layout(file: Path, head: bytes) -> Delimited | None:
    """The layout, if the first row of three or more cells is no header but ends in a Unix time."""
    for above, line in enumerate(head.decode(errors="replace").splitlines()):
        for separator in ",;\t|":
            cells = line.split(separator)
            if len(cells) >= 4 and _TIME.fullmatch("".join(cells[3:])) and len(cells[2]) <= 9:
                return Delimited(file, separator, above, cells)
        if len(re.findall(r"[^,;\t|]*\w[^,;\t|]*", line[:1000])) >= 3:
            break
    return None


class _Parquet:
    dropped: tuple[Drop, ...] = ()

    def __init__(self, file: Path) -> None:
        self.file = file
        try:
            self.fields = tuple(pq.read_schema(file).names)
        except (pa.ArrowException, OSError):
            raise self._damaged() from None

    def read(self, fields: Sequence[str]) -> Iterator[pa.Table]:
        try:
            with pq.ParquetFile(self.file) as stored:
                yield from map(pa.table, stored.iter_batches(columns=fields))
        except (pa.ArrowException, OSError):
            raise self._damaged() from None

    def _damaged(self) -> InputError:
        return InputError(f"{self.file} is a truncated or damaged Parquet file. Copy it again.")


class _TextTable:
    def __init__(self, layout: Delimited) -> None:
        self.file = layout.file
        self.fields = tuple(name.strip() for name in layout.names)
        self.dropped: tuple[Drop, ...] = ()

    def read(self, fields: Sequence[str]) -> Iterator[pa.Table]:
        table = read_table(self.file, {field: field for field in fields})
        self.dropped = table.dropped
        yield pa.table({field: table.columns[field] for field in fields})


class _Ratings:
    """The ratings-only files of 2014 and 2018, with no header: two ids, a rating and a time."""

    def __init__(self, layout: Delimited) -> None:
        self.file = layout.file
        self.fields: tuple[str, ...] = RATING_IDS
        self.dropped: tuple[Drop, ...] = ()
        self._layout = layout

    def read(self, fields: Sequence[str]) -> Iterator[pa.Table]:
        try:
            columns, blank_lines = self._layout.read()
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            raise InputError(f"{self.file} cannot be read ({error}). Download it again.") from None
        skipped = blank_lines + self._layout.header_line
        self.dropped = dropped_rows(self.file, "no rating", skipped)
        yield pa.table(columns[:2], names=self.fields).select(fields)
