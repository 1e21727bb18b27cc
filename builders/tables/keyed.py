"""A user's table that says something about the nodes of a graph: labels, decisions or scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from unicodedata import normalize

import numpy as np
import pyarrow as pa

from noisygraph.builders.tables.ids import ABSENT, match_ids, one_row_per_id, read_ids
from noisygraph.builders.tables.numbers import Block, NumberReader
from noisygraph.builders.tabular import Required, Table, read_table
from noisygraph.snapshots.arrays import Ints, Strings
from noisygraph.snapshots.support.folders import PathLike

KEY_NAMES = ("key", "id", "node", "node_id", "sku", "asin", "product", "product_id", "item")


@dataclass(frozen=True)
class Keyed:
    """At most one row for each node."""

    table: Table
    """The rows whose keys the graph has. The others are counted in `table.dropped`."""
    nodes: Ints
    """The node of each row."""
    key_column: str
    columns: Mapping[str, str]
    """The file's spelling of each required column, by its argument."""

    def text(self, argument: str) -> pa.ChunkedArray:
        """A required column as strings, in composed form as class names are. A blank is null."""
        cells = self.table.text(self.columns[argument]).to_pylist()
        return pa.chunked_array([[cell and normalize("NFC", cell) for cell in cells]], pa.string())

    def numbers(self, columns: Sequence[str]) -> Block:
        """(rows, len(columns)) The numbers in those columns of the file. None may be blank."""
        reader = NumberReader(self.table)
        return np.hstack([reader.read(column).complete(None, "Fill it in.") for column in columns])


def read_keyed(
    file: PathLike,
    keys: Strings,
    required: Required,
    *,
    key_column: str | None = None,
    encoding: str = "utf-8",
) -> Keyed:
    """Read a table whose rows name nodes by their keys.

    Args:
        file: A table in any format that `read_table` takes.
        keys: The graph's keys.
        required: The other columns that it must have.
        key_column: The column of keys. By default `key`, `id`, `sku` or the like.
        encoding: The encoding of a text file.
    """
    key_names = key_column or KEY_NAMES
    table = read_table(file, {"key_column": key_names, **required}, encoding)
    key = table.require(key_names, "key_column")
    columns = {argument: table.require(names, argument) for argument, names in required.items()}
    table = read_ids(table, key)
    nodes = match_ids(table, key, pa.array(keys, pa.string()))
    if len(table) and (nodes == ABSENT).all():
        problem = "is not in the graph, and nor is any other"
        raise table.fault(0, key, problem, f"Use the graph's keys, such as {keys[0]!r:.60}.")
    known = nodes != ABSENT
    table = table.without(~known, "key blank or not in the graph")
    as_in_graph = pa.chunked_array([keys[nodes[known]]], pa.string())
    table = replace(table, columns=table.columns | {key: as_in_graph})
    distinct = one_row_per_id(table, key, list(columns.values()) or list(table.columns))
    return Keyed(distinct, nodes[known][np.isin(table.origin, distinct.origin)], key, columns)
