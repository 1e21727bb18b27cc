"""NetworkX graphs. Node attributes are named as the columns of nodes.parquet."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from noisygraph.snapshots.arrays import Ints, Rows, as_rows
from noisygraph.snapshots.graph import SPLIT_NAMES, Graph, HeldOutLinks
from noisygraph.snapshots.interop.foreign import ForeignGraph, part_named, sorted_links
from noisygraph.snapshots.support.errors import InputError, unknown_name

if TYPE_CHECKING:
    import networkx as nx

_Attributes = Mapping[str, Any]


def to_networkx(graph: Graph) -> "nx.Graph[Any]":
    """An undirected graph whose nodes are the keys. It shares no memory."""
    import networkx as nx

    rows = graph.features.copy()
    spans = [slice(*span) for span in pairwise(rows.indptr.tolist())]
    columns = {
        "label": graph.labels.tolist(),
        "split": _part_names(graph.split),
        "feature_index": [rows.indices[span] for span in spans],
        "feature_value": [rows.data[span] for span in spans],
    }
    if graph.public_split is not None:
        columns["public_split"] = _part_names(graph.public_split)
    network: nx.Graph[Any] = nx.Graph(
        class_names=list(graph.class_names), feature_width=graph.num_features
    )
    records = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    network.add_nodes_from(zip(graph.keys, records, strict=True))
    network.add_edges_from(zip(*graph.keys[graph.edges.T], strict=True))
    if graph.vocabulary is not None:
        network.graph["vocabulary"] = list(graph.vocabulary)
    if (links := graph.links) is not None:
        fields = *graph.keys[links.pairs.T], _part_names(links.split), links.is_edge.tolist()
        network.graph["held_out_links"] = list(zip(*fields, strict=True))
    return network


def read_networkx(
    network: "nx.Graph[Any]",
    label: str | None,
    features: str | Sequence[str] | None,
    split: str | None,
) -> ForeignGraph:
    """What a graph holds under the named node attributes, or else under the usual ones."""
    import networkx as nx

    if not isinstance(network, nx.Graph):
        raise InputError(f"from_networkx takes a NetworkX graph, not a {type(network).__name__}.")
    number = {node: position for position, node in enumerate(network)}
    nodes: list[_Attributes] = [attributes for _, attributes in network.nodes(data=True)]
    known = {name for attributes in nodes for name in attributes}
    label = _choose(label, ("label", "y"), known)
    if features is None or isinstance(features, str):
        features = _choose(features, ("feature_index", "features", "x"), known)
        vocabulary = network.graph.get("vocabulary") if features == "feature_index" else None
    else:
        vocabulary = [_choose(name, (), known) for name in features]
    ends = (number[node] for edge in network.edges() for node in edge)
    ignored = sorted({str(name) for *_, details in network.edges(data=True) for name in details})
    return ForeignGraph(
        library="networkx",
        keys=list(network),
        arcs=np.fromiter(ends, dtype=np.int64).reshape(-1, 2),
        directed=network.is_directed(),
        labels=[None if label is None else attributes.get(label) for attributes in nodes],
        features=None if features is None else _rows(network, features),
        split=_split(nodes, _choose(split, ("split",), known)),
        class_names=network.graph.get("class_names") if label in ("label", None) else None,
        vocabulary=vocabulary,
        public_split=_split(nodes, _choose(None, ("public_split",), known)),
        links=_links(network.graph.get("held_out_links"), number),
        notes={"ignored": ", ".join(ignored)} if ignored else {},
    )


def _part_names(split: Ints) -> list[str]:
    return [SPLIT_NAMES[part] for part in split.tolist()]


def _choose(asked: str | None, usual: Iterable[str], known: Collection[str]) -> str | None:
    if asked is None:
        return next((name for name in usual if name in known), None)
    if asked not in known:
        raise unknown_name("node attribute", asked, map(str, known))
    return asked


def _split(nodes: Sequence[_Attributes], attribute: str | None) -> Ints | None:
    if attribute is None:
        return None
    return np.array([part_named(attributes.get(attribute)) for attributes in nodes], dtype=np.int64)


def _column(network: "nx.Graph[Any]", attribute: str) -> list[Any]:
    values = dict(network.nodes(data=attribute))
    for node, value in values.items():
        if value is None:
            raise InputError(f"Node {node!r} has no {attribute!r}. Give every node its features.")
    return list(values.values())


def _rows(network: "nx.Graph[Any]", attributes: str | Sequence[str]) -> Rows:
    if attributes == "feature_index":
        return _sparse_rows(network)
    names = [attributes] if isinstance(attributes, str) else attributes
    columns = [_column(network, name) for name in names]
    try:
        return as_rows(np.column_stack([np.array(values, dtype=np.float32) for values in columns]))
    except (TypeError, ValueError):
        raise InputError(
            f"The features {attributes!r} are not numbers of one shape. "
            "Give each node a number, or a list of the same length."
        ) from None


def _sparse_rows(network: "nx.Graph[Any]") -> Rows:
    index_lists, value_lists = _column(network, "feature_index"), _column(network, "feature_value")
    try:
        owners = np.repeat(np.arange(len(network)), [len(row) for row in index_lists])
        indices = np.concatenate(index_lists).astype(np.int64)
        shape = len(network), network.graph.get("feature_width", indices.max(initial=-1) + 1)
        return as_rows(sp.coo_array((np.concatenate(value_lists), (owners, indices)), shape=shape))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"feature_index and feature_value do not make rows ({error}). "
            "Give each node two lists of one length."
        ) from None


def _links(
    records: Sequence[tuple[Any, Any, str, bool]] | None, number: Mapping[Any, int]
) -> HeldOutLinks | None:
    if records is None:
        return None
    try:
        rows = [(number[a], number[b], part_named(part), linked) for a, b, part, linked in records]
    except KeyError as error:
        raise InputError(
            f"The held-out links name the node {error}, which the graph lacks. "
            'Delete graph.graph["held_out_links"], or restore the node.'
        ) from None
    table = np.array(rows, dtype=np.int64).reshape(-1, 4)
    return sorted_links(table[:, :2], table[:, 2], table[:, 3] > 0)
