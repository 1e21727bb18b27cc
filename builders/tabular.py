"""The one reader of users' tables: CSV and the like (plain or gzipped), .xlsx and Parquet.

    table = read_table("shop.csv", {"product_column": ("product", "sku")})
    products = table.text(table.require(("product", "sku"), "product_column"))

Cells of a text file are read as strings, so an id keeps its leading zeros.
"""

import dataclasses
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from noisygraph.builders.delimited import Delimited, fold
from noisygraph.builders.formats import Format, sniff
from noisygraph.builders.workbooks import read_sheet
from noisygraph.snapshots.arrays import Flags, Ints
from noisygraph.snapshots.provenance import Drop
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import PathLike, as_path

Required = Mapping[str, str | Sequence[str]]
"""The columns that a table must have: for the argument that names each, the names it may have."""

_NULL_TEXT = pa.scalar(None, pa.string())


@dataclass(frozen=True)
class Table:
    """A user's table, which can say where each of its rows stands in the file."""

    file: Path
    columns: dict[str, pa.ChunkedArray]
    """By name, as spelt in the file. `find` and `require` give that spelling."""
    origin: Ints
    """Each row's number among the rows that were read."""
    locate: Callable[[int], str] = lambda number: f"row {number + 1}"
    """Where the row of that number is in the file."""
    dropped: tuple[Drop, ...] = ()
    """Title lines, empty rows, and whatever `without` took out."""
    index_columns: tuple[str, ...] = ()
    """The columns in which pandas saved its index."""

    @classmethod
    def of(cls, file: Path, stored: pa.Table, first_row: int = 0) -> "Table":
        """Some rows of a file whose columns have types, as Parquet's do."""
        columns = [values.cast(_plain_type(values.type)) for values in stored.columns]
        index = (stored.schema.pandas_metadata or {}).get("index_columns", ())
        return cls(
            file,
            _by_name(file, stored.column_names, columns),
            np.arange(first_row, first_row + len(stored)),
            index_columns=tuple(name for name in index if isinstance(name, str)),
        )

    def __len__(self) -> int:
        return len(self.origin)

    def find(self, *names: str) -> str | None:
        """The column of the first of these names that the table has."""
        return find_column(self.file, self.columns, names)

    def require(self, names: str | Sequence[str], argument: str) -> str:
        """As `find`, but a missing column is an error that recommends `argument`."""
        return require_column(self.file, self.columns, names, argument)

    def text(self, column: str) -> pa.ChunkedArray:
        """A column as strings without the spaces around them. A blank cell is null."""
        return plain_text(self.file, column, self.columns[column])

    def place(self, row: int) -> str:
        """Where a row is: "line 7" of a text file, or "row 6" of another."""
        return self.locate(int(self.origin[row]))

    def fault(self, row: int, column: str, problem: str, fix: str) -> InputError:
        """The error for one cell. `problem` continues a sentence about the value."""
        value = self.columns[column][int(row)].as_py()
        shown = "a blank" if value in (None, "") else f"{value!r:.60}"
        return InputError(
            f"{self.file}, {self.place(row)}: {shown} in the column {column!r} {problem}. {fix}"
        )

    def without(self, rows: Flags, reason: str) -> "Table":
        """The table less the flagged rows, which are counted in `dropped`."""
        if not rows.any():
            return self
        kept = pa.array(~rows)
        return dataclasses.replace(
            self,
            columns={name: values.filter(kept) for name, values in self.columns.items()},
            origin=self.origin[~rows],
            dropped=(*self.dropped, *dropped_rows(self.file, reason, int(rows.sum()))),
        )


def read_table(file: PathLike, required: Required, encoding: str = "utf-8") -> Table:
    """Read a table. Its header is the first row that has the `required` columns."""
    return read_any_table(
        as_path(file), list(map(_as_names, required.values())), encoding, required
    )


def read_any_table(
    file: Path, wanted: Sequence[Sequence[str]], encoding: str, required: Required | None = None
) -> Table:
    """Read a table whose header is the first row with the most of the `wanted` columns."""

    def check(names: Collection[str]) -> None:
        for argument, accepted in (required or {}).items():
            require_column(file, [name.strip() for name in names], accepted, argument)

    with reading(file, encoding):
        match sniff(file):
            case Format.PARQUET:
                table = Table.of(file, pq.ParquetFile(file).read())
            case Format.WORKBOOK:
                table = _read_workbook(file, wanted)
            case Format.DELIMITED:
                layout = Delimited.locate(file, wanted, encoding)
                check(layout.names)  # Under a wrong header, the rows would seem to be at fault.
                table = _read_delimited(layout)
            case _:
                raise InputError(f"{file} holds JSON. Save the table as CSV, .xlsx or Parquet.")
    check(table.columns)
    return table.without(_rows_that_hold(table, dict.fromkeys(table.columns, "")), "empty")


def _read_delimited(layout: Delimited) -> Table:
    """The table under a header that has been found."""
    columns, blank_lines = layout.read()
    dropped = dropped_rows(layout.file, "above the header", layout.header_line - 1)
    dropped += dropped_rows(layout.file, "blank", blank_lines)
    return _under_header(
        layout.file, layout.names, columns, lambda row: f"line {layout.line_of(row)}", dropped
    )


@contextmanager
def reading(file: Path, encoding: str) -> Iterator[None]:
    """Turn what the libraries raise over a bad file into an `InputError`."""
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(f"Unknown `encoding` {encoding!r:.40}. Try cp1252 or utf-16.") from None
    try:
        yield
    except UnicodeError:
        raise InputError(
            f"{file} is not {encoding.upper()} text. Name its encoding with `encoding`, such as "
            'cp1252 or utf-16, or save it as "CSV UTF-8".'
        ) from None
    except (pa.ArrowException, OSError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{file} cannot be read ({cause:.120}). Export it again.") from None


def find_column(file: Path, columns: Collection[str], names: Sequence[str]) -> str | None:
    """The first of `names` among `columns`, whatever its letter case, spaces and punctuation."""
    for name in names:
        if name in columns:
            return name
        folded = fold(name)
        matches = [column for column in columns if fold(column) == folded]
        if len(matches) > 1:
            raise InputError(
                f"{file} has the columns {matches[0]!r} and {matches[1]!r}, and either "
                f"could be {name!r}. Rename one."
            )
        if matches:
            return matches[0]
    return None


def require_column(
    file: Path, columns: Collection[str], names: str | Sequence[str], argument: str
) -> str:
    """As `find_column`, but a missing column is an error that recommends `argument`."""
    if (column := find_column(file, columns, _as_names(names))) is not None:
        return column
    shown = ", ".join(f"{name!r:.40}" for name in list(columns)[:12])
    raise InputError(
        f"{file} has no column {' or '.join(map(repr, _as_names(names)))}; its header holds "
        f"{shown}{', ...' * (len(columns) > 12)}. Name the column with `{argument}`, or add a "
        "header row."
    )


def named_columns(
    file: Path, columns: Collection[str], names: Sequence[str], argument: str
) -> list[str]:
    """The file's spelling of the columns that an argument lists."""
    whole = find_column(file, columns, [",".join(names)]) if len(names) > 1 else None
    if whole and not all(find_column(file, columns, [name]) for name in names):
        return [whole]  # One column with a comma in its name.
    return [require_column(file, columns, name, argument) for name in names]


def plain_text(file: Path, column: str, values: pa.ChunkedArray) -> pa.ChunkedArray:
    """The values of a file's column as strings without the spaces around them, or null."""
    if pa.types.is_nested(values.type):
        raise InputError(
            f"{file}: the column {column!r} holds {values.type}. "
            "Give it one plain value in each row."
        )
    if pa.types.is_floating(values.type):  # pandas keeps integers with blanks as floats.
        exact_below = 2.0 ** (np.finfo(values.type.to_pandas_dtype()).nmant + 1)
        values = values.cast(pa.float64())
        values = pc.if_else(pc.is_nan(values), None, values)
        if pc.all(pc.equal(pc.floor(values), values)).as_py():
            # A larger one has lost digits, and is written with an exponent to show it.
            is_exact = pc.less(pc.abs(values), exact_below)
            whole = pc.if_else(is_exact, values, None).cast(pa.int64()).cast(pa.string())
            if whole.null_count > values.null_count:
                rounded = [value and f"{value:.15E}" for value in values.to_pylist()]
                whole = pc.coalesce(whole, pa.array(rounded, pa.string()))
            values = whole
    try:
        trimmed = pc.utf8_trim_whitespace(values.cast(pa.string()))
    except pa.ArrowException:
        raise InputError(
            f"{file}: the column {column!r} holds {values.type}, which is not text. "
            "Save it as strings."
        ) from None
    return pc.if_else(pc.equal(trimmed, ""), _NULL_TEXT, trimmed)


def to_flags(values: pa.Array | pa.ChunkedArray) -> Flags:
    """Arrow's booleans for NumPy. A null is false."""
    return np.asarray(values.fill_null(False), dtype=bool)


def is_string(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string())


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def to_numbers(values: pa.Array | pa.ChunkedArray) -> Ints:
    """Arrow's integers for NumPy. A null is -1."""
    return np.array(values.fill_null(-1), dtype=np.int64)


def dropped_rows(file: Path, reason: str, count: int) -> tuple[Drop, ...]:
    """The record of a file's rows that were left out, if there were any."""
    return (Drop(unit="rows", reason=f"{file.name}: {reason}", count=count),) if count else ()


def _plain_type(kind: pa.DataType) -> pa.DataType:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return pa.large_string() if pa.types.is_string_view(kind) else kind


def _read_workbook(file: Path, wanted: Sequence[Sequence[str]]) -> Table:
    sheet = read_sheet(file, wanted)
    dropped = dropped_rows(file, "above the header", sheet.header_row - 1)
    for name in sheet.other_sheets:
        dropped += (Drop(unit="sheets", reason=f"{file.name}: {name!r} was not read", count=1),)
    return _under_header(
        file, sheet.names, sheet.columns, lambda row: f"row {sheet.header_row + 1 + row}", dropped
    )


def _under_header(
    file: Path,
    names: Sequence[str],
    columns: Sequence[pa.ChunkedArray],
    locate: Callable[[int], str],
    dropped: tuple[Drop, ...],
) -> Table:
    named = _by_name(file, names, columns)
    table = Table(file, named, np.arange(len(columns[0])), locate, dropped)
    header = {name: cell.strip() for name, cell in zip(named, names, strict=True)}
    return table.without(_rows_that_hold(table, header), "the header again")


def _by_name(
    file: Path, names: Sequence[str], columns: Sequence[pa.ChunkedArray]
) -> dict[str, pa.ChunkedArray]:
    names = [name.strip() or f"Unnamed: {number}" for number, name in enumerate(names)]
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{file} has {count} columns named {name!r}. Rename or remove one.")
    return dict(zip(names, columns, strict=True))


def _rows_that_hold(table: Table, cells: Mapping[str, str]) -> Flags:
    """The rows with exactly these cells. A null counts as an empty string."""
    rows = np.ones(len(table), dtype=bool)
    for name, values in table.columns.items():
        if not rows.any():
            break
        same = pc.is_null(values, nan_is_null=True)
        if is_string(values.type):
            same = pc.or_kleene(same, pc.equal(pc.utf8_trim_whitespace(values), cells[name]))
        rows &= to_flags(same)
    return rows


def _as_names(names: str | Sequence[str]) -> Sequence[str]:
    return (names,) if isinstance(names, str) else names
