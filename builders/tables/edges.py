"""An edge table as pairs of node numbers, with their weights."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from noisygraph.builders.assembly import drops
from noisygraph.builders.tables.ids import ABSENT, match_ids, read_ids
from noisygraph.builders.tables.numbers import NumberReader
from noisygraph.builders.tables.settings import TableSettings
from noisygraph.builders.tabular import read_table, to_flags
from noisygraph.snapshots.arrays import Floats, Ints
from noisygraph.snapshots.provenance import Drop
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import PathLike

WEIGHT_NAMES = ("weight", "weights", "edge_weight")


@dataclass(frozen=True)
class EdgeList:
    """The rows of an edge table that join two known nodes."""

    ends: Ints
    """(M, 2)"""
    weights: Floats | None
    weight_column: str | None
    unread: dict[str, str | None]
    dropped: list[Drop]


def read_edges(
    file: PathLike, keys: pa.Array | pa.ChunkedArray, settings: TableSettings
) -> EdgeList:
    """The edges between the nodes `keys`."""
    required = {"source_column": settings.source_column, "target_column": settings.target_column}
    table = read_table(file, required, settings.encoding)
    source, target = (table.require(name, argument) for argument, name in required.items())
    if source == target:
        raise InputError(f"Both ends of an edge are read from {source!r}. Name two columns.")
    if settings.weight_column is None:
        weight = table.find(*WEIGHT_NAMES)
    else:
        weight = settings.weight_column and table.require(settings.weight_column, "weight_column")

    table = read_ids(table, source, target)
    ends = np.stack([match_ids(table, column, keys) for column in (source, target)], axis=1)
    is_joined = (ends != ABSENT).all(axis=1)
    is_blank = np.zeros(len(table), dtype=bool)
    for column in () if is_joined.all() else (source, target):
        is_blank |= to_flags(table.columns[column].is_null())
    if (is_dangling := ~is_joined & ~is_blank).any() and not is_joined.any():
        row = int(is_dangling.argmax())
        column = source if ends[row, 0] == ABSENT else target
        problem = "is no node's id, and no edge joins two nodes"
        raise table.fault(row, column, problem, "Write the ids alike in both tables.")
    weights = None
    if weight:
        numbers = NumberReader(table.without(~is_joined, ""), settings.decimal).read(weight)
        if numbers.values.shape[1] > 1:
            raise InputError(f"{table.file}: {weight!r} holds lists. Give each edge one weight.")
        fix = "Fill it in, or set `weight_column` to '' to build without weights."
        weights = numbers.complete(None, fix)[:, 0]
    counts = {
        "an end is blank": is_blank.sum(),
        "dangling: an end is not in the node table": is_dangling.sum(),
    }
    others = (name for name in table.columns if name not in (source, target, weight))
    return EdgeList(
        ends if is_joined.all() else ends[is_joined],
        weights,
        weight or None,
        {f"edges.{name}": None for name in others},
        [*table.dropped, *drops("edges", counts)],
    )
