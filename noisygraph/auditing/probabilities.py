"""The user's own out-of-sample probabilities, checked and put in the graph's order."""

import os
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from noisygraph.builders.tables.keyed import read_keyed
from noisygraph.snapshots.arrays import Floats, Ints
from noisygraph.snapshots.graph import Graph, Split
from noisygraph.snapshots.provenance import Drop
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import PathLike

ProbabilitiesLike: TypeAlias = PathLike | pd.DataFrame | ArrayLike

_ROUNDING = 0.005  # For each class, as in a file saved with two decimals.


def read_probabilities(
    source: ProbabilitiesLike, graph: Graph, encoding: str
) -> tuple[Floats, tuple[Drop, ...]]:
    """(N, C) probabilities, and the rows left out. Only the labelled nodes need a row."""
    labelled = graph.labelled(*Split)
    dropped: tuple[Drop, ...] = ()
    if isinstance(source, str | os.PathLike):
        keyed = read_keyed(source, graph.keys, {}, encoding=encoding)
        nodes, values = keyed.nodes, keyed.numbers(_class_columns(keyed.table.find, graph))
        dropped = keyed.table.dropped
    elif isinstance(source, pd.DataFrame):
        frame = source.rename(columns=str)
        keys = pd.Index(frame.get("key", frame.index)).astype(str)
        if keys.has_duplicates:
            raise InputError(f"`probabilities` has the key {keys[keys.duplicated()][0]!r} twice.")
        nodes = pd.Index(graph.keys).get_indexer(keys)
        if strangers := int((nodes < 0).sum()):
            dropped = (Drop(unit="rows", reason="key not in the graph", count=strangers),)
        columns = _class_columns({name: name for name in frame.columns}.get, graph)
        nodes, values = nodes[nodes >= 0], _numbers(frame.loc[nodes >= 0, columns])
    else:
        values = _numbers(source)
        if values.shape not in {
            (size, graph.num_classes) for size in (graph.num_nodes, len(labelled))
        }:
            raise InputError(
                f"`probabilities` has the shape {values.shape}. Give one row for each node or each "
                f"labelled node, and one column for each of the {graph.num_classes} classes."
            )
        nodes = labelled if len(values) == len(labelled) else np.arange(graph.num_nodes)
    probabilities = np.full((graph.num_nodes, graph.num_classes), np.nan)
    probabilities[nodes] = values
    _check(probabilities, labelled, graph)
    probabilities[labelled] /= probabilities[labelled].sum(1, keepdims=True)
    return probabilities, dropped


def _class_columns(find: Callable[[str], str | None], graph: Graph) -> list[str]:
    """Each class's column. `find` gives a table's own spelling of a name, or None."""
    options = [[find(prefix + name) for name in graph.class_names] for prefix in ("p_", "")]
    columns = min(options, key=lambda columns: columns.count(None))
    # Two classes may differ only in their punctuation or letter case, which `find` overlooks.
    missing = [each is None or columns.count(each) > 1 for each in columns]
    if not any(missing):
        return [each for each in columns if each is not None]
    name = graph.class_names[missing.index(True)]
    raise InputError(
        f"`probabilities` has no column for the class {name!r:.60}. "
        "Give each class a column named CLASS or p_CLASS."
    )


def _numbers(values: ArrayLike) -> Floats:
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError("`probabilities` must hold numbers only.") from None


def _check(probabilities: Floats, labelled: Ints, graph: Graph) -> None:
    rows = probabilities[labelled]
    if len(missing := labelled[np.isnan(rows).any(1)]):
        raise InputError(
            f"`probabilities` lacks {len(missing):,} labelled nodes, such as "
            f"{graph.keys[missing[0]]!r:.60}. Give a row for each, under its `key`."
        )
    tolerance = min(_ROUNDING * graph.num_classes, 0.2)
    if len(bad := labelled[(rows < 0).any(1) | (abs(rows.sum(1) - 1) > tolerance)]):
        raise InputError(
            f"The `probabilities` of {graph.keys[bad[0]]!r:.60} are negative or do not sum to 1. "
            "Give probabilities, not logits or percentages."
        )
