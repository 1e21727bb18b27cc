"""A file of records in any supported form, read a batch at a time."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Protocol

import pyarrow as pa
import pyarrow.parquet as pq

from noisygraph.builders.amazon.json_records import JsonArray, JsonLines
from noisygraph.builders.delimited import Delimited
from noisygraph.builders.formats import Format, sniff
from noisygraph.builders.tabular import (
    Table,
    dropped_rows,
    find_column,
    read_any_table,
    reading,
)
from noisygraph.snapshots.provenance import Drop
from noisygraph.snapshots.support.errors import InputError

RATING_IDS = ("first id", "second id")

_TIME = re.compile(r"\W*\d(\W?\d){8,}(E\+\d+)?\W*")


class Records(Protocol):
    """Named fields that are read in batches, so that unused ones cost no memory."""

    file: Path
    fields: tuple[str, ...]
    nested: tuple[str, ...]
    """The fields that hold records of their own."""
    is_streamed: bool
    """Whether the file is JSON or Parquet, and not a table of text or a workbook."""

    @property
    def dropped(self) -> tuple[Drop, ...]:
        """The lines that `read` found to be no records."""

    def read(self, fields: Sequence[str]) -> Iterator[Table]:
        """Those fields of every record."""


def open_records(file: Path, wanted: Sequence[Sequence[str]], encoding: str) -> Records:
    """Open a file. A table's header is the row with one name from each list of `wanted`."""
    with reading(file, encoding):
        match kind := sniff(file):
            case Format.PARQUET:
                return _Parquet(file)
            case Format.JSON_ARRAY:
                return JsonArray(file)
            case Format.JSON_LINES:
                return JsonLines(file)
        if kind == Format.DELIMITED and (layout := _ratings_layout(file, encoding)):
            columns, blank_lines = layout.read()
            table = Table.of(file, pa.table(columns[:2], names=RATING_IDS))
            dropped = dropped_rows(file, "no rating", blank_lines + layout.header_line)
            return _InMemory(replace(table, dropped=dropped))
    return _InMemory(read_any_table(file, wanted, encoding))


def read_whole(file: Path, wanted: Sequence[Sequence[str]], encoding: str) -> Table:
    """A small file of records as one table, without its nested fields."""
    if sniff(file) not in (Format.JSON_ARRAY, Format.JSON_LINES):
        return read_any_table(file, wanted, encoding)
    records = open_records(file, wanted, encoding)
    batches = records.read([field for field in records.fields if field not in records.nested])
    table = Table.of(file, pa.concat_tables(pa.table(batch.columns) for batch in batches))
    return replace(table, dropped=records.dropped)


def find_field(records: Records, names: Sequence[str]) -> str | None:
    """The first of `names` that the file has, whatever its letter case and punctuation."""
    return find_column(records.file, records.fields, names)


def _ratings_layout(file: Path, encoding: str) -> Delimited | None:
    """The ratings-only files of 2014 and 2018 have no header: two ids, a rating and a Unix time."""
    header_line = None
    for row in Delimited.candidates(file, encoding):
        if header_line not in (None, row.header_line):
            break
        if row.separator == " ":
            continue
        cells = row.names
        if len(cells) >= 4 and _TIME.fullmatch("".join(cells[3:])) and len(cells[2]) <= 9:
            return replace(row, header_line=row.header_line - 1)
        if sum(bool(cell.strip()) for cell in cells) >= 3:
            header_line = row.header_line
    return None


class _Parquet:
    is_streamed = True
    dropped: tuple[Drop, ...] = ()

    def __init__(self, file: Path) -> None:
        self.file = file
        try:
            schema = pq.read_schema(file)
        except (pa.ArrowException, OSError):
            raise self._damaged() from None
        self.fields = tuple(schema.names)
        self.nested = tuple(
            field.name for field in schema if re.search("struct|map", str(field.type))
        )

    def read(self, fields: Sequence[str]) -> Iterator[Table]:
        try:
            with pq.ParquetFile(self.file) as stored:
                start = 0
                for batch in stored.iter_batches(columns=fields):
                    yield Table.of(self.file, pa.table(batch), start)
                    start += len(batch)
        except (pa.ArrowException, OSError):
            raise self._damaged() from None

    def _damaged(self) -> InputError:
        return InputError(f"{self.file} is a truncated or damaged Parquet file. Copy it again.")


class _InMemory:
    """A table that is read whole. It hands its cells over once, so that they can be freed."""

    is_streamed = False
    nested: tuple[str, ...] = ()

    def __init__(self, table: Table) -> None:
        self.file, self.fields, self.dropped = table.file, tuple(table.columns), table.dropped
        self._unread = [table]

    def read(self, fields: Sequence[str]) -> Iterator[Table]:
        table = self._unread.pop()
        table = replace(table, columns={field: table.columns[field] for field in fields})
        yield table
