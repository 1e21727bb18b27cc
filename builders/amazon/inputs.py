"""The two input files as arrays: products with their labels, and reviews."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noisygraph.builders.amazon.fields import ProductFields, ReviewFields
from noisygraph.builders.amazon.literals import parse_literal
from noisygraph.builders.amazon.records import plain_text
from noisygraph.builders.amazon.stored_texts import StoredTexts
from noisygraph.builders.assembly import drops
from noisygraph.builders.tables.numbers import MISSING
from noisygraph.builders.tabular import to_numbers
from noisygraph.builders.text import unescape
from noisygraph.snapshots.arrays import Ints
from noisygraph.snapshots.provenance import Drop
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.memory import require_memory


@dataclass(frozen=True)
class Products:
    """Each product once, sorted by key."""

    keys: pa.Array
    labels: Ints
    """-1 for a product without a category at the label's level."""
    class_names: list[str]
    """In alphabetical order."""
    descriptions: pa.ChunkedArray
    """In the order of the file; all null unless they were asked for."""
    description_row: Ints
    dropped: tuple[Drop, ...]


def read_products(fields: ProductFields, level: int, with_descriptions: bool) -> Products:
    """Read the metadata. Of a product's rows, that whose label and text sort first counts."""
    records, described = fields.records, fields.description if with_descriptions else ()
    wanted = [fields.product, fields.category, *described, *filter(None, [fields.bullets])]
    gathered = _Gathered(records.file)
    for batch in records.read(wanted):
        key = plain_text(records.file, batch, fields.product)
        label, text = _labels(fields, batch, level), _joined(records.file, batch, described)
        gathered.add({"key": key, "label": label, "text": text})
    table = gathered.table()
    class_names, numbers = _number_classes(table["label"])
    table = table.set_column(1, "label", numbers)

    order = pc.sort_indices(table, [(name, "ascending") for name in table.column_names])
    rows = np.asarray(order, dtype=np.int64)[: len(table) - table["key"].null_count]
    keys = table["key"].take(rows).combine_chunks()
    labels = to_numbers(table["label"])[rows]
    is_first = np.ones(len(rows), dtype=bool)
    is_first[1:] = np.asarray(pc.not_equal(keys[1:], keys[:-1]))
    differs = labels != labels[is_first][np.cumsum(is_first) - 1]
    counts = {
        "Metadata without a product id": table["key"].null_count,
        "Metadata repeated": int(np.sum(~is_first & ~differs)),
        "Metadata repeated with another category": int(differs.sum()),
    }
    return Products(
        keys.filter(is_first),
        labels[is_first],
        class_names,
        table["text"],
        rows[is_first],
        (*records.dropped, *drops("rows", counts)),
    )


def read_reviews(
    fields: ReviewFields, text_fields: Sequence[str], scratch: IO[bytes]
) -> tuple[pa.Table, StoredTexts]:
    """The columns `product` and `reviewer`, and the texts, which go to the file `scratch`."""
    file, ids = fields.records.file, {"product": fields.product, "reviewer": fields.reviewer}
    gathered = _Gathered(file)

    def texts() -> Iterator[pa.ChunkedArray]:
        for batch in fields.records.read([*ids.values(), *text_fields]):
            gathered.add({role: plain_text(file, batch, field) for role, field in ids.items()})
            yield _joined(file, batch, text_fields)

    stored = StoredTexts.write(scratch, texts())
    return gathered.table(), stored


def order_id_columns(reviews: pa.Table, products: Products) -> pa.Table:
    """Name a headerless file's ids by which one joins: 2014 and 2018 order them differently."""
    first, second = (pc.index_in(ids, products.keys).null_count for ids in reviews.columns)
    return reviews.rename_columns(["reviewer", "product"]) if second < first else reviews


def _number_classes(labels: pa.ChunkedArray) -> tuple[list[str], pa.ChunkedArray]:
    """Sorted class names, and each label's number among them.

    Spellings that differ only in entities or letter case are one class, named by the commonest.
    """
    counted = pc.value_counts(labels.drop_null()).to_pylist()
    stored = [name for _, name in sorted((-row["counts"], row["values"]) for row in counted)]
    spelling: dict[str, str] = {}
    names = [spelling.setdefault(name.casefold(), name) for name in map(unescape, stored)]
    class_names = sorted(name for name in set(names) if name.casefold() not in MISSING)
    numbers = pc.index_in(pa.array(names, pa.string()), pa.array(class_names, pa.string()))
    return class_names, numbers.take(pc.index_in(labels, pa.array(stored, pa.string())))


class _Gathered:
    """The batches that have been read from a file, for as long as there is room for them."""

    def __init__(self, file: Path) -> None:
        self._file, self._bytes = file, 0
        self._tables: list[pa.Table] = []

    def add(self, columns: dict[str, pa.ChunkedArray]) -> None:
        self._tables.append(pa.table(columns))
        self._bytes += self._tables[-1].nbytes  # The join needs as much again.
        require_memory(self._bytes, f"Going on with {self._file}", "Use a smaller file.")

    def table(self) -> pa.Table:
        if not any(map(len, self._tables)):
            raise InputError(f"{self._file} has no rows. Download or export it again.")
        return pa.concat_tables(self._tables)


def _joined(file: Path, batch: pa.Table, fields: Sequence[str]) -> pa.ChunkedArray:
    """The text of several fields, each a string or a list of strings, as one."""
    parts = []
    for field in fields:
        if _is_list(batch[field].type):
            sentences = batch[field].cast(pa.list_(pa.string()))
            batch = batch.drop_columns(field).append_column(field, pc.binary_join(sentences, " "))
        parts.append(plain_text(file, batch, field))
    if len(parts) > 1:
        spaced = pc.binary_join_element_wise(*parts, " ", null_handling="replace")
        parts = [plain_text(file, pa.table({"text": spaced}), "text")]
    # All texts together may pass the 2 GB that Arrow's plain strings can hold.
    return (parts[0] if parts else pa.nulls(len(batch))).cast(pa.large_string())


def _labels(fields: ProductFields, batch: pa.Table, level: int) -> pa.Array:
    """The entry at `level` of the first category path. A plain category is its own label."""
    if not _is_list(batch[fields.category].type):
        cells = plain_text(fields.records.file, batch, fields.category).combine_chunks()
        coded = cells.dictionary_encode()
        names = [_label_in_cell(cell, level) for cell in coded.dictionary.to_pylist()]
        return pa.array(names, pa.string()).take(coded.indices)
    paths = batch[fields.category].combine_chunks()
    if _is_list(paths.type.value_type):
        paths = _entry(paths, 0)
    labels = plain_text(fields.records.file, pa.table({"label": _entry(paths, level - 1)}), "label")
    if fields.bullets and _is_list(batch[fields.bullets].type):
        return _without_bullets(labels.combine_chunks(), batch[fields.bullets].combine_chunks())
    return labels.combine_chunks()


def _label_in_cell(cell: str, level: int) -> str | None:
    """A CSV copy of the metadata holds each path as the text of a list."""
    if cell.startswith("["):
        with suppress(ValueError):
            if isinstance(path := parse_literal(cell), list):
                path = path[0] if path and isinstance(path[0], list) else path
                return (str(path[level - 1]).strip() or None) if len(path) >= level else None
    return cell


def _without_bullets(labels: pa.Array, bullets: pa.Array) -> pa.Array:
    """Where a path is too short, its appended feature bullets must not pass for a label."""
    owner = pc.list_parent_indices(bullets)
    same = pc.equal(labels.take(owner), pc.utf8_trim_whitespace(bullets.flatten().cast("string")))
    is_bullet = np.zeros(len(labels), dtype=bool)
    is_bullet[to_numbers(owner.filter(same))] = True
    return pc.if_else(is_bullet, None, labels)


def _entry(lists: pa.Array, position: int) -> pa.Array:
    too_short = to_numbers(pc.list_value_length(lists)) <= position
    return lists.values.take(pa.array(to_numbers(lists.offsets)[:-1] + position, mask=too_short))


def _is_list(shape: pa.DataType) -> bool:
    return bool(pa.types.is_list(shape) or pa.types.is_large_list(shape))
