"""Records in JSON Lines, in lines of Python literals, or in one JSON array."""

import json
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from noisygraph.builders.amazon.literals import literals_to_json, parse_literal
from noisygraph.builders.stream import BLOCK_BYTES, blocks, unpacked
from noisygraph.builders.tabular import Table, dropped_rows
from noisygraph.snapshots.provenance import Drop
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.memory import require_memory
from noisygraph.snapshots.support.progress import progress_bar

_Record = dict[str, Any]

_MAX_PARSERS = 4  # One thread unpacks, and it cannot feed more.
_BYTES_PER_ARRAY_BYTE = 6
_MAX_ARRAY_BYTES = 1 << 30


class JsonLines:
    """One record a line. Arrow parses whole blocks; Python takes those that Arrow refuses.

    The fields and their shapes are those found in the first block.
    """

    is_streamed = True

    def __init__(self, file: Path) -> None:
        self.file = file
        self._blank_lines = self._records_read = 0
        first = next(blocks(file, lambda _: None))
        self._literals = first.lstrip(b"{ \t\r\n").startswith(b"'")
        self._sample = [record for _, record in self._records(first, 1)]
        self.fields, self.nested = _fields_of(self._sample)

    @property
    def dropped(self) -> tuple[Drop, ...]:
        return dropped_rows(self.file, "blank", self._blank_lines)

    def read(self, fields: Sequence[str]) -> Iterator[Table]:
        """Those fields of every record, a block at a time."""
        schema = _schema_of(self._sample, fields)
        parsers = min(pa.cpu_count(), _MAX_PARSERS)
        pending: deque[Future[tuple[pa.Table, int]]] = deque()
        self._blank_lines, self._records_read, line = 0, 0, 1
        with (
            ThreadPoolExecutor(parsers) as pool,
            progress_bar(f"Reading {self.file.name}", self.file.stat().st_size) as advance,
        ):
            for block in blocks(self.file, advance):
                count = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
                pending.append(pool.submit(self._parse, block, line, count, schema))
                line += count
                if len(pending) > parsers:
                    yield self._collect(pending.popleft())
            yield from map(self._collect, pending)

    def _collect(self, parsed: Future[tuple[pa.Table, int]]) -> Table:
        table, blank_lines = parsed.result()
        self._blank_lines += blank_lines
        self._records_read += len(table)
        return Table.of(self.file, table, self._records_read - len(table))

    def _parse(
        self, block: bytes, first_line: int, count: int, schema: pa.Schema
    ) -> tuple[pa.Table, int]:
        with suppress(ValueError, pa.ArrowException):
            table = _parse_with_arrow(literals_to_json(block) if self._literals else block, schema)
            if len(table) == count or len(table) == sum(map(_has_content, block.split(b"\n"))):
                return table, count - len(table)
        records = self._records(block, first_line)
        table = _table_of(records, schema, f"{self.file}, line")
        return table, count - len(table)

    def _records(self, block: bytes, first_line: int) -> Iterator[tuple[int, _Record]]:
        for number, line in enumerate(block.split(b"\n"), first_line):
            if not line.strip():
                continue
            if (record := _parse_line(line)) is None:
                raise InputError(
                    f"{self.file}, line {number} is broken: it is not one whole record in UTF-8 "
                    f"({line.strip()[:40].decode(errors='replace')!r}). "
                    "Fix or delete that line, or download the file again."
                )
            yield number, record


class JsonArray:
    """All records in one array, as pandas or `json.dump` save them. It is parsed whole."""

    is_streamed = True

    def __init__(self, file: Path) -> None:
        self.file = file
        self.dropped: tuple[Drop, ...] = ()
        fix = "Save it as JSON Lines, one record on each line."
        content = bytearray()
        with unpacked(file) as (stream, _):
            while block := stream.read(BLOCK_BYTES):
                content += block
                if max(len(content), file.stat().st_size) > _MAX_ARRAY_BYTES:
                    raise InputError(f"{file} is one JSON array of over 1 GiB. {fix}")
                require_memory(_BYTES_PER_ARRAY_BYTE * len(content), f"The array in {file}", fix)
        try:
            self._records: list[_Record] = json.loads(content)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{file} is broken JSON ({error}). Fix it there, or download it again."
            ) from None
        if not all(isinstance(record, dict) for record in self._records):
            raise InputError(f"{file} is an array of something other than records. {fix}")
        self.fields, self.nested = _fields_of(self._records)

    def read(self, fields: Sequence[str]) -> Iterator[Table]:
        """Those fields of every record."""
        schema = _schema_of(self._records, fields)
        records = enumerate(self._records, 1)
        yield Table.of(self.file, _table_of(records, schema, f"{self.file}, record"))


def _parse_with_arrow(block: bytes, schema: pa.Schema) -> pa.Table:
    table = pa.json.read_json(
        pa.BufferReader(block),
        pa.json.ReadOptions(use_threads=False, block_size=len(block) + 1),
        pa.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
    )
    table.validate(full=True)
    return table


def _has_content(line: bytes) -> bool:
    return bool(line.strip())


def _parse_line(line: bytes) -> _Record | None:
    for parse in (json.loads, _parse_rewritten, parse_literal):
        with suppress(ValueError, RecursionError):
            record = parse(line.decode())
            return record if isinstance(record, dict) else None
    return None


def _parse_rewritten(line: str) -> object:
    """Far faster than `parse_literal`, but it knows no None, True or tuple."""
    return json.loads(literals_to_json(line.encode()))


def _fields_of(records: list[_Record]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """All fields, and those of them that hold records."""
    is_nested: dict[str, bool] = {}
    for record in records:
        for field, value in record.items():
            first = value[0] if isinstance(value, list) and value else value
            is_nested[str(field)] = is_nested.get(str(field)) or isinstance(first, dict)
    return tuple(is_nested), tuple(field for field in is_nested if is_nested[field])


def _schema_of(records: list[_Record], fields: Sequence[str]) -> pa.Schema:
    """Each field is text, a list of texts or a list of such lists: the deepest form seen."""
    shapes = [pa.string(), pa.list_(pa.string()), pa.list_(pa.list_(pa.string()))]
    depths = (max((_depth(record.get(name)) for record in records), default=0) for name in fields)
    return pa.schema((name, shapes[depth]) for name, depth in zip(fields, depths, strict=True))


def _depth(value: object) -> int:
    if not isinstance(value, list):
        return 0
    return 2 if value and isinstance(value[0], list) else 1


def _table_of(records: Iterator[tuple[int, _Record]], schema: pa.Schema, place: str) -> pa.Table:
    shapes = {field.name: field.type for field in schema}
    columns: dict[str, list[object]] = {name: [] for name in shapes}
    for number, record in records:
        for name, shape in shapes.items():
            try:
                columns[name].append(_conform(record.get(name), shape))
            except TypeError:
                raise InputError(
                    f"{place} {number}: {name} has another shape than in the first records. "
                    "Fix or delete that record."
                ) from None
    return pa.table(columns, schema)


def _conform(value: object, shape: pa.DataType) -> object:
    if value is None or value != value:  # pandas writes a missing value as NaN.
        return None
    if pa.types.is_list(shape):
        if not isinstance(value, list | tuple) and pa.types.is_list(shape.value_type):
            raise TypeError
        items = value if isinstance(value, list | tuple) else [value]
        return [_conform(item, shape.value_type) for item in items]
    if isinstance(value, list | tuple | dict):
        raise TypeError
    # Texts that were cut short can end in half an emoji, which UTF-8 cannot hold.
    return str(value).encode(errors="replace")
