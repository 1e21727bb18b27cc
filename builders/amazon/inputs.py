"""The two input files as arrays: products with their labels, and reviews."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noisygraph.builders.amazon.fields import ProductFields, ReviewFields
from noisygraph.builders.amazon.stored_texts import StoredTexts
from noisygraph.builders.assembly import drops
from noisygraph.builders.labels import Labels, read_labels
from noisygraph.builders.tables.columns import joined_text
from noisygraph.builders.tables.ids import read_ids, refuse_row_of_sums
from noisygraph.builders.tabular import Table, to_numbers
from noisygraph.builders.values import MISSING
from noisygraph.snapshots.arrays import Ints
from noisygraph.snapshots.provenance import Drop
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.memory import require_memory


@dataclass(frozen=True)
class Products:
    """Each product once, sorted by key."""

    keys: pa.Array
    labels: Labels
    """The classes are in alphabetical order."""
    table: Table
    """The texts that were asked for, in the order of the file."""
    rows: Ints
    """Each product's row in `table`."""
    dropped: tuple[Drop, ...]

    def text(self, fields: Sequence[str], products: Ints) -> pa.ChunkedArray:
        """Some products' text, joined from those fields."""
        rows = self.rows[products]
        columns = {field: self.table.columns[field].take(rows) for field in fields}
        return joined_text(replace(self.table, columns=columns, origin=rows), fields)


def read_products(
    fields: ProductFields, class_of: Callable[[Table], pa.Array], texts: Sequence[str], origin: str
) -> Products:
    """Read the metadata. Of a product's rows, that whose label and texts sort first counts.

    Args:
        fields: The file and its fields.
        class_of: Gives the class names of a batch of rows.
        texts: The fields to keep as text.
        origin: Says where the labels come from.
    """
    records, key, category = fields.records, fields.product, fields.category
    wanted = dict.fromkeys([key, category, *texts, *filter(None, [fields.bullets])])
    batches = _Batches(records.file)
    for batch in records.read(list(wanted)):
        columns = {text: joined_text(batch, [text]) for text in texts}
        columns[category] = pa.chunked_array([class_of(batch)])
        batches.add(batch, columns | {key: read_ids(batch, key).columns[key]})
    table = batches.table()
    refuse_row_of_sums(table, key, category)
    labels = _alphabetical(read_labels(table.columns[category], origin, unknown=MISSING))

    ranks = pa.array(labels.numbers, mask=labels.numbers < 0)
    by = pa.table(table.columns | {category: ranks})
    order = pc.sort_indices(by, [(name, "ascending") for name in (key, category, *texts)])
    keyless = table.columns[key].null_count
    rows = np.asarray(order, dtype=np.int64)[: len(table) - keyless]
    keys, numbers = table.columns[key].take(rows).combine_chunks(), labels.numbers[rows]
    is_first = np.ones(len(rows), dtype=bool)
    is_first[1:] = np.asarray(pc.not_equal(keys[1:], keys[:-1]))
    differs = numbers != numbers[is_first][np.cumsum(is_first) - 1]
    counts = {
        "Metadata without a product id": keyless,
        "Metadata repeated": int(np.sum(~is_first & ~differs)),
        "Metadata repeated with another category": int(differs.sum()),
    }
    dropped = (*records.dropped, *drops("rows", counts))
    return Products(
        keys.filter(is_first), labels.take(rows[is_first]), table, rows[is_first], dropped
    )


def read_reviews(
    fields: ReviewFields, text_fields: Sequence[str], scratch: IO[bytes]
) -> tuple[Table, StoredTexts]:
    """The ids of products and reviewers, and the texts, which go to the file `scratch`."""
    ids = fields.product, fields.reviewer
    batches = _Batches(fields.records.file)

    def texts() -> Iterator[pa.ChunkedArray]:
        for batch in fields.records.read(list(dict.fromkeys([*ids, *text_fields]))):
            columns = read_ids(batch, *ids).columns
            batches.add(batch, {field: columns[field] for field in ids})
            yield joined_text(batch, text_fields)

    stored = StoredTexts.write(scratch, texts())
    return batches.table(), stored


def _alphabetical(labels: Labels) -> Labels:
    """Ties between classes go by the alphabet, also where their names are numbers."""
    names = sorted(labels.class_names)
    numbers = to_numbers(
        pc.index_in(pa.array([*labels.class_names, None], "string"), pa.array(names, "string"))
    )
    return replace(labels, numbers=numbers[labels.numbers], class_names=tuple(names))


class _Batches:
    """The batches that have been read from a file, for as long as there is room for them."""

    def __init__(self, file: Path) -> None:
        self._file, self._bytes = file, 0
        self._first: Table | None = None
        self._batches: list[pa.Table] = []

    def add(self, batch: Table, columns: dict[str, pa.ChunkedArray]) -> None:
        self._first = self._first or replace(batch, columns=columns)
        self._batches.append(pa.table(columns))
        self._bytes += self._batches[-1].nbytes  # The join needs as much again.
        require_memory(self._bytes, f"Going on with {self._file}", "Use a smaller file.")

    def table(self) -> Table:
        if not self._first:
            raise InputError(f"{self._file} has no rows. Download or export it again.")
        if len(self._batches) == 1:  # It may know its rows' lines.
            return self._first
        return Table.of(self._file, pa.concat_tables(self._batches))
