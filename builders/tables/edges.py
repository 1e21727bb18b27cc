"""An edge table as pairs of node numbers."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from noisygraph.builders.assembly import drops, undirected
from noisygraph.builders.tables.settings import TableSettings
from noisygraph.builders.tabular import Table, to_numbers
from noisygraph.snapshots.arrays import Ints
from noisygraph.snapshots.provenance import Drop
from noisygraph.snapshots.support.errors import InputError

_ABSENT = -1


def read_edges(
    table: Table, keys: pa.ChunkedArray, settings: TableSettings
) -> tuple[Ints, list[Drop]]:
    """The undirected edges between the nodes `keys`, and what was left out."""
    source = table.require(settings.source_column, "--source-column")
    target = table.require(settings.target_column, "--target-column")
    if source == target:
        raise InputError(f"Both ends of an edge are read from {source!r}. Name two columns.")
    cells = pa.chunked_array(table.text(source).chunks + table.text(target).chunks, pa.string())
    nodes = _look_up(cells, keys)
    blank = np.asarray(cells.is_null())
    if (strangers := np.flatnonzero((nodes == _ABSENT) & ~blank)).size:
        # pandas writes 7 as 7.0 in a column that has blanks.
        nodes[strangers] = _look_up(_without_decimals(cells.take(strangers)), keys)
        strangers = strangers[nodes[strangers] == _ABSENT]

    def fault(cell: int, problem: str) -> InputError:
        column = (source, target)[cell // len(table)]
        mend = "Write the ids alike in both tables, or remove the edge."
        return table.fault(cell % len(table), column, problem, mend)

    if strangers.size:
        unknown = cells.take(strangers)
        alike = _look_up(_loosely(unknown), _loosely(keys))
        # One near miss may be chance. More show that a program has rewritten the ids.
        if len(np.unique(alike[alike != _ABSENT])) > 1:
            first = int((alike != _ABSENT).argmax())
            key = keys[int(alike[first])].as_py()
            raise fault(strangers[first], f"is no node's id, but {key!r:.60} is")
    ends = nodes.reshape(2, -1).T
    joined = (ends != _ABSENT).all(axis=1)
    if strangers.size and not joined.any():
        raise fault(strangers[0], "is no node's id, and no edge joins two nodes")
    incomplete = np.count_nonzero(blank.reshape(2, -1).any(axis=0))
    counts = {
        "an end is blank": incomplete,
        "dangling: an end is not in the node table": np.count_nonzero(~joined) - incomplete,
    }
    edges, dropped = undirected(ends[joined])
    return edges, drops("edges", counts) + dropped


def _look_up(cells: pa.ChunkedArray, keys: pa.ChunkedArray) -> Ints:
    return to_numbers(pc.index_in(cells, keys))


def _without_decimals(ids: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring_regex(ids, r"^(-?\d+)\.0+$", r"\1")


def _loosely(ids: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.utf8_ltrim(pc.utf8_lower(_without_decimals(ids)), "0")
