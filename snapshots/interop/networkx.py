"""A graph as a NetworkX graph. Node attributes are named as the columns of nodes.parquet."""

import json
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from noisygraph.snapshots.arrays import Ints
from noisygraph.snapshots.graph import SPLIT_NAMES, Graph

if TYPE_CHECKING:
    import networkx as nx


def to_networkx(graph: Graph, plain: bool = False) -> "nx.Graph[Any]":
    """An undirected graph whose nodes are the keys. It shares no memory.

    If `plain`, every attribute is one number or string, as the file formats require.
    """
    import networkx as nx

    network: nx.Graph[Any] = nx.Graph(feature_width=graph.num_features)
    for name, values in _graph_lists(graph).items():
        network.graph[name] = json.dumps(values) if plain else values
    columns = _node_columns(graph, plain)
    records = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    network.add_nodes_from(zip(graph.keys, records, strict=True))
    ends = graph.keys[graph.edges.T]
    if graph.edge_weights is None:
        network.add_edges_from(zip(*ends, strict=True))
    else:
        network.add_weighted_edges_from(zip(*ends, graph.edge_weights.tolist(), strict=True))
    return network


def _node_columns(graph: Graph, plain: bool) -> dict[str, list[Any]]:
    rows = graph.feature_blocks.tocsr().copy()
    spans = [slice(*span) for span in pairwise(rows.indptr.tolist())]
    # GML and GEXF keep `label` for the node's name.
    columns: dict[str, list[Any]] = {"y" if plain else "label": graph.labels.tolist()}
    columns["split"] = columns["snapshot_split"] = _part_names(graph.split)
    if graph.public_splits is not None:
        columns["public_split"] = [" ".join(_part_names(row)) for row in graph.public_splits.T]
    for name, values, form in (
        ("feature_index", rows.indices, "{}"),
        ("feature_value", rows.data, "{:.9g}"),  # Nine digits tell all float32 numbers apart.
    ):
        lists = (values[span] for span in spans)
        columns[name] = [" ".join(map(form.format, v.tolist())) if plain else v for v in lists]
    return columns


def _graph_lists(graph: Graph) -> dict[str, list[Any]]:
    lists: dict[str, list[Any]] = {"class_names": list(graph.class_names)}
    if graph.vocabulary is not None:
        lists["vocabulary"] = list(graph.vocabulary)
    if (links := graph.links) is not None:
        fields = *graph.keys[links.pairs.T], _part_names(links.split), links.is_edge.tolist()
        lists["held_out_links"] = list(zip(*fields, strict=True))
        if links.weights is not None:
            lists["held_out_weights"] = links.weights.tolist()
    return lists


def _part_names(split: Ints) -> list[str]:
    return [SPLIT_NAMES[part] for part in split.tolist()]
