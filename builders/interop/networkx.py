"""Reading NetworkX graphs."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from noisygraph.builders.assembly import Origins, RawGraph
from noisygraph.builders.interop.exported import with_splits
from noisygraph.builders.labels import read_labels
from noisygraph.builders.named_arrays import FEATURES, TEXTS, WEIGHTS, Fields, listed
from noisygraph.builders.splits import (
    GivenSplits,
    member_fields,
    part_named,
    read_split_members,
    read_split_names,
)
from noisygraph.builders.values import display_texts, scalar
from noisygraph.snapshots.arrays import Floats, Rows, as_rows
from noisygraph.snapshots.graph import HeldOutLinks
from noisygraph.snapshots.support.errors import InputError

if TYPE_CHECKING:
    import networkx as nx

_LABELS = ("label", "y")
# NetworkX's GraphML and GEXF readers add these to every graph.
_FILE_ATTRIBUTES = ("node_default", "edge_default", "mode")


def read_networkx(
    network: "nx.Graph[Any]",
    *,
    label: str | None,
    unknown_labels: Sequence[object] | None,
    features: str | Sequence[str] | None,
    split: str | None,
    weight: str | None,
) -> RawGraph:
    """What a graph holds. The arguments are those of `noisygraph.from_networkx`."""
    import networkx as nx

    if not isinstance(network, nx.Graph):
        raise InputError(f"from_networkx takes a NetworkX graph, not a {type(network).__name__}.")
    keys, listed_edges = list(network), list(network.edges(data=True))
    number = {node: position for position, node in enumerate(keys)}
    nodes = _columns([attributes for _, attributes in network.nodes(data=True)], "node attribute")
    edges = _columns([attributes for _, _, attributes in listed_edges], "edge attribute")
    whole = Fields(
        {str(name): value for name, value in network.graph.items() if name not in _FILE_ATTRIBUTES},
        "graph attribute",
    )

    label = _usual_label(nodes, keys) if label is None else nodes.find((), label)
    labels = None
    if label:
        names = _decoded(whole, "class_names") if label in _LABELS else None
        labels = read_labels(nodes.take(label), label, class_names=names, unknown=unknown_labels)
    numbers, matrix, vocabulary = _read_features(nodes, whole, keys, features)
    given = _read_split(nodes, whole, number, split)
    exported, public = (
        _named_splits(nodes, name) if split is None else None
        for name in ("snapshot_split", "public_split")
    )
    weight = edges.find(WEIGHTS, weight)
    text = nodes.find([name for name in (*TEXTS, "label") if name in nodes.unread])
    ends = (number[node] for first, second, _ in listed_edges for node in (first, second))
    raw = RawGraph(
        keys=keys,
        ends=np.fromiter(ends, dtype=np.int64).reshape(-1, 2),
        weights=_weights(weight, edges.take(weight)) if weight else None,
        lists_both_directions=network.is_directed(),
        features=matrix,
        vocabulary=vocabulary,
        labels=labels,
        texts=display_texts(nodes.take(text)) if text else None,
        links=_links(whole, number),
        origins=Origins(
            numbers=numbers,
            weights=listed(weight),
            texts=listed(text),
            unread=nodes.unread
            | dict.fromkeys(f"edge attribute {name}" for name in edges.unread)
            | dict.fromkeys(f"graph attribute {name}" for name in whole.unread),
        ),
    )
    return with_splits(raw, given, exported, public)


def _columns(records: Sequence[Mapping[Any, Any]], kind: str) -> Fields:
    """One list for each attribute, with None where a record lacks it."""
    names = dict.fromkeys(name for record in records for name in record)
    return Fields({str(name): [record.get(name) for record in records] for name in names}, kind)


def _decoded(whole: Fields, name: str) -> Any:
    """A list among the graph's attributes. `to_networkx(plain=True)` writes it as JSON."""
    value = whole.take(name)
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise InputError(f"The graph attribute {name!r} is text. Give a list.") from None


def _usual_label(nodes: Fields, keys: Sequence[object]) -> str | None:
    """`label` or `y`. In GEXF and GML files `label` is the node's name, and not its class.

    Letter case counts here: in Gephi's files, `Label` is a name and `Y` is a position.
    """
    if "label" in nodes:
        names = list(map(str, nodes.peek("label")))
        is_key = all(isinstance(name, str) for name in nodes.peek("label")) and names == keys
        if is_key or ("y" in nodes and len(set(names)) == len(names)):
            return "y" if "y" in nodes else None
    return next((name for name in _LABELS if name in nodes), None)


def _read_features(
    nodes: Fields, whole: Fields, keys: Sequence[object], asked: str | Sequence[str] | None
) -> tuple[list[str], Any, Sequence[str] | None]:
    """The attributes that were read, the matrix, and the names of its columns."""
    if asked is None or isinstance(asked, str):
        names = listed(nodes.find(("feature_index", "features", *FEATURES), asked))
    else:
        names = [found for name in asked if (found := nodes.find((), name))]
    if names == ["feature_index"]:
        names.append("feature_value")
        return names, _sparse_rows(nodes, whole), _decoded(whole, "vocabulary")
    blocks = []
    for name in names:
        values = nodes.take(name)
        for key, value in zip(keys, values, strict=True):
            if value is None:
                raise InputError(f"Node {key!r} has no {name!r}. Give every node its features.")
        try:
            blocks.append(np.array(list(map(_numbers, values)), np.float32).reshape(len(keys), -1))
        except (TypeError, ValueError):
            raise InputError(
                f"The features {name!r} are not numbers of one shape. "
                "Give each node a number, or a list of the same length."
            ) from None
    if not blocks:
        return [], None, None
    is_named = not (asked is None or isinstance(asked, str))
    vocabulary = [
        name if block.shape[1] == 1 else f"{name}[{column}]"
        for name, block in zip(names, blocks, strict=True)
        for column in range(block.shape[1])
    ]
    return names, np.hstack(blocks), vocabulary if is_named else None


def _numbers(value: Any) -> Any:
    """Numbers from a tensor on any device, or from text in which spaces separate them."""
    if isinstance(value, str):
        return value.split()
    return value.tolist() if hasattr(value, "detach") else value


def _sparse_rows(nodes: Fields, whole: Fields) -> Rows:
    try:
        indices, values = (
            [np.array(() if row is None else _numbers(row), kind) for row in nodes.take(name)]
            for name, kind in (("feature_index", np.int64), ("feature_value", np.float32))
        )
        owners = np.repeat(np.arange(len(indices)), list(map(len, indices)))
        columns = np.concatenate(indices, dtype=np.int64)
        width = whole.take("feature_width")
        shape = len(indices), columns.max(initial=-1) + 1 if width is None else width
        return as_rows(sp.coo_array((np.concatenate(values), (owners, columns)), shape=shape))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"feature_index and feature_value do not make rows ({error}). "
            "Give each node two lists of one length."
        ) from None


def _weights(name: str, values: Sequence[Any]) -> Floats:
    """As in NetworkX, an edge without the attribute weighs 1."""
    try:
        return np.array([1 if value is None else float(value) for value in values], np.float64)
    except (TypeError, ValueError):
        raise InputError(
            f"The edge attribute {name!r} is not one number for each edge. Name another with "
            "`weight`, or set that to '' for no weights."
        ) from None


def _read_split(
    nodes: Fields, whole: Fields, number: Mapping[Any, int], asked: str | None
) -> GivenSplits | None:
    """From an attribute that names the parts, from masks on the nodes, or from lists of nodes."""
    name = nodes.find(("split",), asked)
    if name or asked is not None:
        return read_split_names({name: nodes.take(name)}) if name else None
    members = {}
    for name in member_fields(nodes.unread):
        flags = [_flag(value) for value in nodes.peek(name)]
        if all(np.isin(flag, (0, 1)).all() for flag in flags):
            members[name] = np.array(np.broadcast_arrays(*flags))
            nodes.take(name)
    for name in () if members else member_fields(whole.unread):
        values = [scalar(value) for value in whole.take(name)]
        is_mask = len(values) == len(number) and all(value in (0, 1) for value in values)
        are_keys = not is_mask and all(value in number for value in values)
        members[name] = np.array([number[value] for value in values] if are_keys else values)
    return read_split_members(members, len(number))


def _flag(value: Any) -> Any:
    """One node's entry of a mask, or of several. Files may hold it as text."""
    value = scalar(value)
    if isinstance(value, str):
        return {"true": 1, "1": 1, "false": 0, "0": 0}.get(value.lower(), np.nan)
    return 0 if value is None else _numbers(value)


def _named_splits(nodes: Fields, name: str) -> GivenSplits | None:
    """An attribute with one word for each split, as `to_networkx` writes it."""
    if name not in nodes:
        return None
    words = [str(value or "").split() for value in nodes.take(name)]
    columns = {f"{name}[{n}]": column for n, column in enumerate(zip_longest(*words))}
    splits = read_split_names(columns)
    return splits and replace(splits, origin=name)


def _links(whole: Fields, number: Mapping[Any, int]) -> HeldOutLinks | None:
    if not (records := _decoded(whole, "held_out_links")):
        return None
    weights = _decoded(whole, "held_out_weights")
    try:
        rows = [(number[a], number[b], part_named(part), linked) for a, b, part, linked in records]
    except KeyError as error:
        raise InputError(
            f"The held-out links name the node {error}, which the graph lacks. "
            'Delete graph.graph["held_out_links"], or restore the node.'
        ) from None
    table = np.array(rows, dtype=np.int64)
    return HeldOutLinks(table[:, :2], table[:, 2], table[:, 3] > 0, weights and np.array(weights))
