"""The one reader of users' tables: CSV, TSV and the like (plain or gzipped), and Parquet.

    table = read_table("shop.csv", {"--product-column": "product"})
    products = table.text(table.require("product", "--product-column"))

Cells of a text file are read as strings, so an id keeps its leading zeros.
"""

import dataclasses
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from noisygraph.builders.delimited import Delimited, fold
from noisygraph.snapshots.arrays import Flags, Ints
from noisygraph.snapshots.provenance import Drop
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import PathLike

_NULL_TEXT = pa.scalar(None, pa.string())


@dataclass(frozen=True)
class Table:
    """A user's table, which can say where each of its rows stands in the file."""

    file: Path
    columns: dict[str, pa.ChunkedArray]
    """By name, as spelt in the file. `find` and `require` give that spelling."""
    origin: Ints
    """Each row's number among the rows that were read."""
    layout: Delimited | None = None
    dropped: tuple[Drop, ...] = ()
    """Title lines, empty rows, and whatever `without` took out."""
    index_columns: tuple[str, ...] = ()
    """The columns in which pandas saved its index."""

    def __len__(self) -> int:
        return len(self.origin)

    def find(self, name: str) -> str | None:
        """The column of that name, whatever its letter case, spaces and punctuation."""
        if name in self.columns:
            return name
        folded = fold(name)
        matches = [column for column in self.columns if fold(column) == folded]
        if len(matches) > 1:
            raise InputError(
                f"{self.file} has the columns {matches[0]!r} and {matches[1]!r}, and either "
                f"could be {name!r}. Rename one."
            )
        return matches[0] if matches else None

    def require(self, name: str, option: str) -> str:
        """As `find`, but a missing column is an error that recommends `option`."""
        if (column := self.find(name)) is None:
            raise _no_column(self.file, name, option, list(self.columns))
        return column

    def text(self, column: str) -> pa.ChunkedArray:
        """A column as strings without the spaces around them. A blank cell is null."""
        values = self.columns[column]
        if pa.types.is_nested(values.type):
            raise InputError(
                f"{self.file}: the column {column!r} holds {values.type}. "
                "Give it one plain value in each row."
            )
        if pa.types.is_floating(values.type):  # pandas keeps integers with blanks as floats.
            values = values.cast(pa.float64())
            values = pc.if_else(pc.is_nan(values), None, values)
            if pc.all(pc.and_(pc.equal(pc.floor(values), values), _fits_int(values))).as_py():
                values = values.cast(pa.int64())
        try:
            trimmed = pc.utf8_trim_whitespace(values.cast(pa.string()))
        except pa.ArrowException:
            raise InputError(
                f"{self.file}: the column {column!r} holds {values.type}, which is not text. "
                "Save it as strings."
            ) from None
        return pc.if_else(pc.equal(trimmed, ""), _NULL_TEXT, trimmed)

    def place(self, row: int) -> str:
        """Where a row is: "line 7" of a text file, or "row 6" of a Parquet file."""
        number = int(self.origin[row])
        return f"line {self.layout.line_of(number)}" if self.layout else f"row {number + 1}"

    def fault(self, row: int, column: str, problem: str, mend: str) -> InputError:
        """The error for one cell. `problem` continues a sentence about the value."""
        value = self.columns[column][int(row)].as_py()
        shown = "a blank" if value in (None, "") else f"{value!r:.60}"
        return InputError(
            f"{self.file}, {self.place(row)}: {shown} in the column {column!r} {problem}. {mend}"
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


def read_table(file: PathLike, required: Mapping[str, str]) -> Table:
    """Read a table. `required` maps an option to the column it names, which must be there.

    The header of a text file is the first line with those columns, under any common separator.
    """
    path = Path(file)
    if not path.is_file():
        raise InputError(f"{path} is not a file. Name a CSV, TSV or Parquet table.")
    with path.open("rb") as stream:
        magic = stream.read(4)
    if magic == b"PK\x03\x04":
        raise InputError(f"{path} is a workbook or a zip archive. Save the table as CSV.")
    try:
        table = _read_parquet(path) if magic == b"PAR1" else _read_text(path, required)
    except UnicodeDecodeError:
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8" or Parquet.') from None
    except (pa.ArrowException, OSError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path} cannot be read ({cause:.120}). Export it again.") from None
    for option, name in required.items():
        table.require(name, option)
    return table.without(_rows_that_hold(table, dict.fromkeys(table.columns, "")), "empty")


def to_flags(values: pa.Array | pa.ChunkedArray) -> Flags:
    """Arrow's booleans for NumPy. A null is false."""
    return np.asarray(values.fill_null(False), dtype=bool)


def to_numbers(values: pa.Array | pa.ChunkedArray) -> Ints:
    """Arrow's integers for NumPy. A null is -1."""
    return np.array(values.fill_null(-1), dtype=np.int64)


def dropped_rows(file: Path, reason: str, count: int) -> tuple[Drop, ...]:
    """The record of a file's rows that were left out, if there were any."""
    return (Drop(unit="rows", reason=f"{file.name}: {reason}", count=count),) if count else ()


def _read_parquet(file: Path) -> Table:
    stored = pq.ParquetFile(file).read()
    columns = [values.cast(_plain_type(values.type)) for values in stored.columns]
    index = (stored.schema.pandas_metadata or {}).get("index_columns", ())
    return Table(
        file,
        _by_name(file, stored.column_names, columns),
        np.arange(len(stored)),
        index_columns=tuple(name for name in index if isinstance(name, str)),
    )


def _plain_type(kind: pa.DataType) -> pa.DataType:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return pa.large_string() if pa.types.is_string_view(kind) else kind


def _read_text(file: Path, required: Mapping[str, str]) -> Table:
    layout = Delimited.locate(file, list(required.values()))
    present = set(map(fold, layout.names))
    for option, name in required.items():
        if fold(name) not in present:
            raise _no_column(file, name, option, layout.names)
    columns, blank_lines = layout.read()
    dropped = dropped_rows(file, "above the header", layout.header_line - 1)
    dropped += dropped_rows(file, "blank", blank_lines)
    named = _by_name(file, layout.names, columns)
    table = Table(file, named, np.arange(len(columns[0])), layout, dropped)
    header = {name: cell.strip() for name, cell in zip(named, layout.names, strict=True)}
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
        if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
            same = pc.or_kleene(same, pc.equal(pc.utf8_trim_whitespace(values), cells[name]))
        rows &= to_flags(same)
    return rows


def _fits_int(values: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.less(pc.abs(values), 2.0**63)


def _no_column(file: Path, name: str, option: str, names: Sequence[str]) -> InputError:
    shown = ", ".join(f"{column!r:.40}" for column in names[:10]) + ", ..." * (len(names) > 10)
    return InputError(
        f"{file} has no column {name!r}; its header holds {shown}. "
        f"Name the column with {option}, or add a header row."
    )
