"""New nodes for a graph that has been built, from the kind of table that it was built from."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from pydantic import JsonValue, ValidationError

from noisygraph.builders.amazon.catalogue import texts_by_node
from noisygraph.builders.amazon.new_orders import NewOrders
from noisygraph.builders.amazon.records import read_whole
from noisygraph.builders.assembly import drops
from noisygraph.builders.delimited import fold
from noisygraph.builders.edges import merge_edges
from noisygraph.builders.featuriser import Featuriser, as_displayed, same_features
from noisygraph.builders.tables.columns import joined_text
from noisygraph.builders.tables.edges import WEIGHT_NAMES, read_edges
from noisygraph.builders.tables.ids import (
    ABSENT,
    match_ids,
    one_row_per_id,
    read_ids,
    refuse_row_of_sums,
)
from noisygraph.builders.tables.numbers import NumberReader
from noisygraph.builders.tables.settings import TableSettings
from noisygraph.builders.tabular import Table
from noisygraph.snapshots import pairs
from noisygraph.snapshots.arrays import Floats, Ints, Strings
from noisygraph.snapshots.features import Dense, FeatureBlocks
from noisygraph.snapshots.graph import UNKNOWN, Graph, Split
from noisygraph.snapshots.provenance import Drop
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import PathLike, as_path


@dataclass(frozen=True)
class Appended:
    """A graph with more nodes, and what became of the files."""

    graph: Graph
    """The old nodes, edges and weights are as they were. New nodes follow, with no label."""
    rows: Ints
    """The node of each distinct id in the file, in the file's order."""
    dropped: tuple[Drop, ...]
    notes: dict[str, JsonValue]


def append_nodes(
    graph: Graph,
    nodes: PathLike,
    *,
    edges: PathLike | None = None,
    reviews: PathLike | None = None,
    encoding: str = "utf-8",
) -> Appended:
    """Give the rows of a table the graph's features, and link them into it.

    Args:
        graph: As it was built. The original files are not needed.
        nodes: A table with the columns that the graph's features came from. A row that the graph
            already has stands for that node.
        edges: A table of the new nodes' edges, to old nodes and to each other.
        reviews: Instead, a table of orders or reviews. Old customers are known by their ids.
        encoding: The encoding of text files.
    """
    if edges is not None and reviews is not None:
        raise InputError("New nodes take their edges from one file. Give `edges` or `reviews`.")
    featuriser = _featuriser_of(graph)
    settings = featuriser.settings.model_copy(update={"encoding": encoding})
    table, key = _read_nodes(as_path(nodes), settings, graph.featuriser is None)
    rows = match_ids(table, key, pa.array(graph.keys, pa.string()))
    is_new = rows == ABSENT
    rows[is_new] = graph.num_nodes + np.arange(is_new.sum())
    new_keys = np.array(table.columns[key].filter(is_new).to_pylist(), dtype=object)
    keys = np.concatenate([graph.keys, new_keys])

    orders = None
    if reviews is not None:
        orders = NewOrders.read(as_path(reviews), graph, featuriser, keys, encoding)
    features, notes = _features(graph, featuriser, table, key, rows, orders)
    _refuse_reused_ids(graph, featuriser, table, key, features, rows)

    ends, weights, dropped = pairs.as_set([]), None, [*table.dropped]
    if orders is not None:
        ends, weights, left_out = orders.link(graph.num_nodes)
        dropped += left_out
    elif edges is not None:
        ends, weights, left_out = _read_edges(graph, edges, keys, settings, notes)
        dropped += left_out
    blocks, new = graph.feature_blocks, np.flatnonzero(is_new)
    added = FeatureBlocks.from_chunks([features.take(new)], len(new), blocks.dense.shape[1])
    blank = np.full(len(new), UNKNOWN)
    extended = graph.with_edges(
        ends,
        pairs.as_set([]),
        np.ones(len(ends), dtype=np.float32) if weights is None else weights,
        keys=keys,
        features=FeatureBlocks(
            sp.vstack([blocks.sparse, added.sparse], format="csr"),
            np.vstack([blocks.dense, added.dense]),
        ),
        labels=np.concatenate([graph.labels, blank]),
        split=np.concatenate([graph.split, np.full_like(blank, Split.NONE)]),
        public_splits=None,
        texts=_texts(graph, table, featuriser.display_column, new),
    )
    counts = {"new_nodes": len(new), "known_nodes": len(rows) - len(new), "new_edges": len(ends)}
    return Appended(extended, rows, tuple(drop for drop in dropped if drop.count), counts | notes)


def _featuriser_of(graph: Graph) -> Featuriser:
    """A graph that was not built from tables takes its features as numbers."""
    if graph.featuriser is None:
        return Featuriser(settings=TableSettings())
    try:
        return Featuriser.model_validate(graph.featuriser)
    except ValidationError:
        raise InputError("The graph's featuriser.json is damaged. Build it again.") from None


def _read_nodes(file: Path, settings: TableSettings, is_plain: bool) -> tuple[Table, str]:
    names = tuple(dict.fromkeys([settings.id_column, "id", "key"]))
    table = read_whole(file, [names], settings.encoding)
    if (key := table.find(*names)) is None:
        raise _lacks(table, f"the ids in a column {settings.id_column!r}")
    if not len(table):
        raise InputError(f"{file} has no row under its header. Name a table of new nodes.")
    used = (*(settings.text_column or ()), *(settings.feature_columns or ()))
    compared = table.columns if is_plain else filter(None, map(table.find, used))
    table = read_ids(table, key)
    refuse_row_of_sums(table, key, None)
    return one_row_per_id(table, key, list(compared)), key


def _features(
    graph: Graph,
    featuriser: Featuriser,
    table: Table,
    key: str,
    rows: Ints,
    orders: NewOrders | None,
) -> tuple[FeatureBlocks, dict[str, JsonValue]]:
    """The features of every row of the table, and notes on its columns."""
    settings = featuriser.settings
    if graph.featuriser is None and not _is_one_hot(graph):
        featuriser = _as_numbers(graph, table)
        settings = featuriser.settings
    wanted = settings.text_column or ()
    found = [column for name in wanted if (column := table.find(name))]
    if wanted and not found:
        raise _lacks(table, f"text in {' or '.join(map(repr, wanted))}")
    texts = joined_text(table, found)
    from_reviews = featuriser.orders is not None and bool(featuriser.orders.text_columns)
    if orders is not None and from_reviews:
        joined = texts_by_node(None, orders.texts, orders.node, orders.baskets.shape[1])
        texts = texts_by_node(texts, joined.take(rows), np.arange(len(rows)), len(rows))
    numbers = _numbers(table, featuriser)
    if graph.vocabulary is None and not numbers:  # A new node has no one-hot feature of its own.
        features = FeatureBlocks.of(
            sp.csr_array((len(table), graph.num_features), dtype=np.float32)
        )
    else:
        has_text = bool(wanted) or from_reviews
        features = same_features(
            featuriser, graph.vocabulary or (), list(numbers.values()), texts if has_text else None
        )
    used = {key, *found, *numbers, table.find(featuriser.display_column or key)}
    notes = {
        "missing_columns": ", ".join(name for name in wanted if not table.find(name)),
        "unread": ", ".join([name for name in table.columns if name not in used][:200]),
    }
    return features, {name: note for name, note in notes.items() if note}


def _as_numbers(graph: Graph, table: Table) -> Featuriser:
    """A list column `features`, or else a column for each name of the vocabulary."""
    names, widths = graph.vocabulary or (), (1,) * graph.num_features
    if table.find("features"):
        names, widths = ("features",), (graph.num_features,)
    elif not names or not all(map(table.find, names)):
        raise InputError(
            "The graph does not record how its features were made. Build it again with `build "
            f"tables` or `build shop`, or give {table.file} a column 'features' with lists of "
            f"{graph.num_features:,} numbers."
        )
    return Featuriser(settings=TableSettings(feature_columns=names), widths=widths)


def _numbers(table: Table, featuriser: Featuriser) -> dict[str, Dense]:
    settings, numbers = featuriser.settings, {}
    reader = NumberReader(table, usual=settings.decimal)
    for name, width in zip(settings.feature_columns or (), featuriser.widths, strict=True):
        if (column := table.find(name)) is None:
            raise _lacks(table, f"numbers in a column {name!r}")
        block = numbers[column] = reader.read(column).complete(settings.fill_missing, "Fill it in.")
        if block.shape[1] != width:
            problem = f"has {block.shape[1]:,} numbers, and the graph's nodes have {width:,}"
            raise table.fault(0, column, problem, "Give as many.")
    return numbers


def _refuse_reused_ids(
    graph: Graph,
    featuriser: Featuriser,
    table: Table,
    key: str,
    features: FeatureBlocks,
    rows: Ints,
) -> None:
    """A row with a known id and other contents would be scored as the node that it is not."""
    old = np.flatnonzero(rows < graph.num_nodes)
    settings = featuriser.settings
    if not old.size or _is_one_hot(graph) or (featuriser.orders and featuriser.orders.text_columns):
        return
    given, stored = features.take(old), graph.feature_blocks.take(rows[old])
    differences = given - stored
    if not all(map(table.find, settings.text_column or ())):  # Less text gives fewer terms.
        differences = (differences[:, slice(*featuriser.terms)]).maximum(0)
    if (differs := abs(differences).max(axis=1).toarray().ravel() > 1e-3).any():
        problem = "is already the id of a node with other features"
        fix = "Give the row a new id, or build and fit again with the changed table."
        raise table.fault(int(old[differs.argmax()]), key, problem, fix)


def _read_edges(
    graph: Graph,
    file: PathLike,
    keys: Strings,
    settings: TableSettings,
    notes: dict[str, JsonValue],
) -> tuple[Ints, Floats | None, list[Drop]]:
    """The edges that touch a new node, their weights, and what was left out. Adds to `notes`."""
    is_usual = fold(settings.weight_column or "") in map(fold, WEIGHT_NAMES)
    weight = "" if graph.edge_weights is None else None if is_usual else settings.weight_column
    settings = settings.model_copy(update={"decimal": None, "weight_column": weight})
    listed = read_edges(file, pa.array(keys, pa.string()), settings)
    if listed.unread:
        notes["unread"] = ", ".join(filter(None, [str(notes.get("unread", "")), *listed.unread]))
    is_new = listed.ends.max(axis=1, initial=0) >= graph.num_nodes
    weights = None if listed.weights is None else listed.weights[is_new]
    if weights is None and graph.edge_weights is not None:
        notes["weights"] = "none given, so new edges have the graph's median weight"
        weights = np.full(is_new.sum(), np.median(graph.edge_weights))
    merged = merge_edges(listed.ends[is_new], weights, keys)
    counts = {
        "between two nodes that the graph already has": (~is_new).sum(),
        "weight of 0": merged.zeros,
        "self-loop": merged.loops,
        "repeated, in either direction": merged.repeats + merged.reverses,
    }
    return merged.pairs, merged.weights, [*listed.dropped, *drops("edges", counts)]


def _texts(graph: Graph, table: Table, name: str | None, new: Ints) -> Strings | None:
    if graph.texts is None:
        return None
    column = table.find(name) if name else None
    texts = joined_text(table, [column] if column else [])
    return np.concatenate([graph.texts, as_displayed(texts.take(new))])


def _is_one_hot(graph: Graph) -> bool:
    rows = graph.feature_blocks.sparse
    return graph.vocabulary is None and rows.nnz == graph.num_nodes == graph.num_features


def _lacks(table: Table, what: str) -> InputError:
    shown = ", ".join(f"{name!r:.40}" for name in list(table.columns)[:12])
    return InputError(
        f"{table.file} needs {what}, as the table had that the graph was built from. "
        f"Its header holds {shown}."
    )
