"""The feature rows of a node table."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from noisygraph.builders.tables.columns import Roles
from noisygraph.builders.tables.numbers import Block, read_numbers
from noisygraph.builders.tables.settings import TableSettings
from noisygraph.builders.tabular import Table
from noisygraph.builders.text import word_rows
from noisygraph.snapshots.arrays import Rows, as_rows
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.progress import track


def read_features(
    table: Table, roles: Roles, settings: TableSettings
) -> tuple[Rows, tuple[str, ...] | None]:
    """The numbers, then the words, and their names. With neither, each node is its own feature."""
    parts: list[Rows] = []
    names: list[str] = []
    blocks: list[Block] = []
    for column in track(roles.features, "Reading features"):
        block = read_numbers(table, column, settings.fill_missing)
        width = block.shape[1]
        names += [column] if width == 1 else [f"{column}[{entry}]" for entry in range(width)]
        blocks.append(block)
    if blocks:
        parts.append(as_rows(np.hstack(blocks)))
    if roles.texts:
        vocabulary, rows, _ = word_rows(
            _joined(table, roles.texts),
            words=settings.words,
            stop_words=settings.stop_words,
            stem=settings.stem,
        )
        if not vocabulary and not blocks:
            raise InputError(
                f"{table.file}: {' + '.join(map(repr, roles.texts))} holds no word of two or more "
                "characters. Name another column with --text-column, or pass '' to go without."
            )
        parts.append(rows)
        names += vocabulary
    if not parts:
        return as_rows(sp.eye_array(len(table))), None
    features = parts[0] if len(parts) == 1 else as_rows(sp.hstack(parts, format="csr"))
    is_one_list = len(blocks) == 1 and len(names) > 1 and not roles.texts
    return features, None if is_one_list else tuple(names)


def _joined(table: Table, columns: tuple[str, ...]) -> pa.ChunkedArray:
    if len(columns) == 1:
        return table.text(columns[0])
    texts = (table.text(column).cast(pa.large_string()) for column in columns)
    space = pa.scalar(" ", pa.large_string())
    return pc.binary_join_element_wise(*texts, space, null_handling="replace")
