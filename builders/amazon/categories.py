"""A product's class, from a plain category or from a path of them."""

import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noisygraph.builders.amazon.fields import ProductFields
from noisygraph.builders.amazon.literals import parse_literal
from noisygraph.builders.tabular import Table, is_list, plain_text, to_numbers
from noisygraph.builders.text import unescape

_STEP = re.compile(r"(?<=[^\s>])\s*>+\s*(?=[^\s>])")


def category_at_level(fields: ProductFields, batch: Table, level: int) -> pa.Array:
    """The entry at `level` of the first category path. A plain category is its own class."""
    if not is_list(batch.columns[fields.category].type):

        def entry(cell: str) -> str | None:
            if (path := _listed_path(cell)) is None:
                return cell
            return (path[level - 1] or None) if len(path) >= level else None

        return _for_each_distinct(batch.text(fields.category).combine_chunks(), entry)
    entries = _entry(_first_paths(batch, fields.category), level - 1)
    labels = plain_text(batch.file, fields.category, pa.chunked_array([entries])).combine_chunks()
    if (bullets := _bullets(fields, batch)) is not None:
        labels = _without_bullets(labels, bullets)
    return _for_each_distinct(labels, str)


def category_path(fields: ProductFields, batch: Table, level: int | None) -> pa.Array:
    """The first category path, written A > B and cut after `level` entries."""

    def joined(path: list[str]) -> str | None:
        return " > ".join([step for step in path if step][:level]) or None

    if not is_list(batch.columns[fields.category].type):

        def rewritten(cell: str) -> str | None:
            path = _listed_path(cell)
            return joined(_STEP.split(unescape(cell)) if path is None else path)

        return _for_each_distinct(batch.text(fields.category).combine_chunks(), rewritten)
    paths = _first_paths(batch, fields.category).to_pylist()
    bullets = _bullets(fields, batch)
    names = []
    for path, appended in zip(
        paths, [None] * len(paths) if bullets is None else bullets.to_pylist(), strict=True
    ):
        name = joined([_trimmed(step) for step in path or () if step not in (appended or ())])
        names.append(name and unescape(name))
    return pa.array(names, pa.string())


def _for_each_distinct(cells: pa.Array, name_of: Callable[[str], str | None]) -> pa.Array:
    coded = cells.dictionary_encode()
    names = (name_of(cell) for cell in coded.dictionary.to_pylist())
    return pa.array([name and unescape(name) for name in names], pa.string()).take(coded.indices)


def _listed_path(cell: str) -> list[str] | None:
    """A CSV copy of the metadata holds each path as the text of a list."""
    if cell.startswith("["):
        with suppress(ValueError):
            if isinstance(path := parse_literal(cell), list):
                return list(map(_trimmed, path[0] if path and isinstance(path[0], list) else path))
    return None


def _trimmed(step: object) -> str:
    return "" if step is None else str(step).strip()


def _first_paths(batch: Table, column: str) -> pa.Array:
    paths = batch.columns[column].combine_chunks()
    return _entry(paths, 0) if is_list(paths.type.value_type) else paths


def _bullets(fields: ProductFields, batch: Table) -> pa.Array | None:
    if fields.bullets and is_list(batch.columns[fields.bullets].type):
        return batch.columns[fields.bullets].combine_chunks()
    return None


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
