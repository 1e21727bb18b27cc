"""Two tables as a graph that keeps every node, in the file's order."""

from collections.abc import Sequence

import numpy as np
from pydantic import JsonValue

from noisygraph.builders.assembly import Built
from noisygraph.builders.tables.columns import Roles, assign_roles
from noisygraph.builders.tables.edges import read_edges
from noisygraph.builders.tables.features import read_features
from noisygraph.builders.tables.nodes import one_row_per_id, read_labels, read_split
from noisygraph.builders.tables.settings import TableSettings
from noisygraph.builders.tabular import Table, read_table
from noisygraph.snapshots.graph import Graph
from noisygraph.snapshots.provenance import Source
from noisygraph.snapshots.splits import split_by_ratio
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import PathLike

_NAMES_SHOWN = 20


def read_tables(
    nodes: PathLike, edges: PathLike, settings: TableSettings, rng: np.random.Generator
) -> tuple[Built, TableSettings]:
    """The graph of a node table and an edge table, and settings that name the chosen columns.

    It is split 1:1:8 unless the nodes bring a split.
    """
    node_table = read_table(nodes, {"--id-column": settings.id_column})
    if not len(node_table):
        raise InputError(f"{nodes} has no row under its header. Name a table of nodes.")
    roles = assign_roles(node_table, settings)
    node_table = one_row_per_id(node_table, roles)
    labels, class_names, unknown = read_labels(node_table, roles.label, settings.unknown_labels)
    given_split = read_split(node_table, roles.split)
    features, vocabulary = read_features(node_table, roles, settings)

    ends = {"--source-column": settings.source_column, "--target-column": settings.target_column}
    edge_table = read_table(edges, ends)
    keys = node_table.text(roles.id)
    edge_set, dropped_edges = read_edges(edge_table, keys, settings)
    graph = Graph(
        keys=np.array(keys.to_pylist(), dtype=object),
        features=features,
        edges=edge_set,
        labels=labels,
        split=split_by_ratio(labels, rng) if given_split is None else given_split,
        class_names=class_names,
        vocabulary=vocabulary,
        public_split=given_split,
    )
    built = Built(
        graph,
        [Source.of("nodes", nodes), Source.of("edges", edges)],
        [*node_table.dropped, *unknown, *edge_table.dropped, *dropped_edges],
        _notes(node_table, roles, graph),
    )
    return built, _as_chosen(settings, roles)


def _as_chosen(settings: TableSettings, roles: Roles) -> TableSettings:
    """Thousands of names would swamp a recipe. So many numbers are always all taken, unnamed."""
    features = roles.features if len(roles.features) <= _NAMES_SHOWN else settings.feature_columns
    return settings.model_copy(update={"text_column": roles.texts, "feature_columns": features})


def _notes(table: Table, roles: Roles, graph: Graph) -> dict[str, JsonValue]:
    notes: dict[str, JsonValue] = {"ids_from": roles.id}
    if graph.class_names:
        notes["labels_from"] = roles.label
    else:
        notes["labels"] = "none, so the graph serves link prediction only"
    if graph.public_split is not None:
        notes["split_from"] = roles.split
    elif graph.class_names:
        notes["split"] = "1:1:8 at random"
    if roles.features:
        notes["numbers_from"] = _listing(roles.features)
    if roles.texts:
        notes["words_from"] = _listing(roles.texts)
    if not roles.features and not roles.texts:
        notes["features_from"] = "no column, so each node has a feature of its own"
    if ignored := _ignored(table, roles):
        notes["ignored_columns"] = ignored
    return notes


def _ignored(table: Table, roles: Roles) -> str:
    used = set(roles.used)
    by_reason: dict[str | None, list[str]] = {}
    for name in table.columns:
        if name not in used:
            by_reason.setdefault(roles.reasons.get(name), []).append(name)
    return "; ".join(
        _listing(names) + (f" ({reason})" if reason else "") for reason, names in by_reason.items()
    )


def _listing(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
