"""The ids, labels and split of a node table."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noisygraph.builders.assembly import drops
from noisygraph.builders.tables.columns import Roles
from noisygraph.builders.tables.numbers import MISSING
from noisygraph.builders.tabular import Table, to_flags
from noisygraph.snapshots.arrays import Ints
from noisygraph.snapshots.graph import SPLIT_SPELLINGS, UNKNOWN, Split
from noisygraph.snapshots.provenance import Drop
from noisygraph.snapshots.support.errors import InputError

_SPLIT_SPELLINGS = SPLIT_SPELLINGS | dict.fromkeys(MISSING, Split.NONE)
_TOTALS = ("Total", "TOTAL", "total", "Totals", "Grand Total", "Sum")
_DECIMAL = re.compile(r"[-+]?\d+(\.\d+)?")


def one_row_per_id(table: Table, roles: Roles) -> Table:
    """Drop the rows that repeat an earlier one. Rows that share an id and differ are an error."""
    keys = table.text(roles.id)
    if keys.null_count:
        row = int(to_flags(keys.is_null()).argmax())
        raise table.fault(row, roles.id, "is no id", "Give the node one, or remove the row.")
    last = len(table) - 1
    if keys[last].as_py().rstrip(":") in _TOTALS and not (
        roles.label and table.text(roles.label)[last].is_valid
    ):
        mend = "Remove the row, or move it up if it is a node."
        raise table.fault(last, roles.id, "looks like a spreadsheet's row of sums", mend)
    first = pc.index_in(keys, keys).to_numpy()
    repeated = first != np.arange(len(table))
    rows = np.flatnonzero(repeated).tolist()
    for name in roles.used[1:] if rows else ():
        again, before = table.columns[name].take(rows), table.columns[name].take(first[rows])
        if again.equals(before):
            continue
        for row, one, other in zip(rows, again.to_pylist(), before.to_pylist(), strict=True):
            if str(one).strip() != str(other).strip():
                problem = f"is also the id on {table.place(first[row])}, with another {name!r}"
                raise table.fault(row, roles.id, problem, "Keep one row for each node.")
    return table.without(repeated, "repeated")


def read_labels(
    table: Table, column: str | None, unknown: tuple[str, ...] | None
) -> tuple[Ints, tuple[str, ...], list[Drop]]:
    """Class numbers, class names in sorted order, and the labels that were read as unknown."""
    if column is None:
        return np.full(len(table), UNKNOWN, dtype=np.int64), (), []
    spellings, codes = _distinct(table, column)
    composed = (unicodedata.normalize("NFC", spelling) for spelling in spellings)
    names = [re.sub(r"^(-?\d+)[.,]0+$", r"\1", spelling) for spelling in composed]
    if unknown is None:
        unknown = _usual_unknowns(table, column, names)
    blanks = {name.casefold() for name in unknown}
    classes = sorted({name for name in names if name.casefold() not in blanks})
    if all(map(_DECIMAL.fullmatch, classes)):
        classes.sort(key=float)
    alike: dict[str, str] = {}
    for name in classes:
        plain = " ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(".").split())
        if (other := alike.setdefault(plain, name)) != name:
            row = int((codes == names.index(name)).argmax())
            mend = "Spell them alike if they are one class, or else rename one."
            raise table.fault(row, column, f"looks like the label {other!r}, but differs", mend)
    numbers = {name: number for number, name in enumerate(classes)}
    labels = np.array([*(numbers.get(name, UNKNOWN) for name in names), UNKNOWN])[codes]
    counts = np.bincount(codes, minlength=len(names))
    unread = {
        f"{spellings[code]!r}, read as unknown": counts[code]
        for code, name in enumerate(names)
        if name not in numbers
    }
    return labels, tuple(classes), drops("labels", unread)


def read_split(table: Table, column: str | None) -> Ints | None:
    """Each node's part, or None if the table assigns no node."""
    if column is None:
        return None
    spellings, codes = _distinct(table, column)
    for code, spelling in enumerate(spellings):
        if spelling.casefold() not in _SPLIT_SPELLINGS:
            mend = "Write train, val, test or none, or pass --split-column '' for a random split."
            raise table.fault(int((codes == code).argmax()), column, "is no part of a split", mend)
    parts = [_SPLIT_SPELLINGS[spelling.casefold()] for spelling in spellings]
    split: Ints = np.array([*parts, Split.NONE], dtype=np.int64)[codes]
    return None if (split == Split.NONE).all() else split


def _distinct(table: Table, column: str) -> tuple[list[str], Ints]:
    """A column's distinct values, and each row's number among them. Blanks come last."""
    cells: pa.ChunkedArray = table.text(column)
    values = cells.unique().drop_null()
    return values.to_pylist(), pc.index_in(cells, values).fill_null(len(values)).to_numpy()


def _usual_unknowns(table: Table, column: str, names: list[str]) -> tuple[str, ...]:
    """-1 marks an unknown label, unless it is one of a signed scale such as -1 and 1."""
    known = {name.removeprefix("+") for name in names if name.casefold() not in MISSING}
    if known == {"-1", "0", "1"}:
        raise InputError(
            f"{table.file}: the labels in {column!r} are -1, 0 and 1, so -1 may be a class or "
            "mean unknown. Pass --unknown-labels=-1, or --unknown-labels '' to keep it as a class."
        )
    is_signed = known == {"-1", "1"} or any(name.startswith("-") for name in known - {"-1"})
    return MISSING if is_signed else (*MISSING, "-1")
