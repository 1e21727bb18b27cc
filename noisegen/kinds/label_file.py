"""Labels from a file, such as an annotator's or a language model's, with their real errors."""

import re
import unicodedata
from pathlib import Path

import numpy as np

from noisygraph.builders.tabular import Table, read_table
from noisygraph.builders.values import MISSING
from noisygraph.noisegen.noise import Noise
from noisygraph.noisegen.noisy import Noisy
from noisygraph.noisegen.steps.labels import RelabelSettings, relabel, require_labels
from noisygraph.snapshots.arrays import Ints
from noisygraph.snapshots.graph import UNKNOWN, Graph, Split
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import checksum


class LabelFileSettings(RelabelSettings):
    file: Path
    """A table with a node's key and its label in each row."""
    id_column: str = "id"
    """The column of the nodes' keys."""
    label_column: str = "label"
    """The column of the class names."""


def labels_file(noisy: Noisy, rng: np.random.Generator, settings: LabelFileSettings) -> Noisy:
    """Take the train and validation labels from a file, such as an annotator's."""
    graph, file = noisy.graph, settings.file.expanduser()
    require_labels(graph)
    columns = {"id_column": settings.id_column, "label_column": settings.label_column}
    table = read_table(file, columns)
    id_column, label_column = (table.require(name, option) for option, name in columns.items())
    nodes = _nodes(table, id_column, graph)
    wanted = graph.labelled(Split.TRAIN, Split.VAL)
    table = table.without(nodes < 0, "not a node of the graph")
    nodes = nodes[nodes >= 0]
    used = np.isin(nodes, wanted)
    table, nodes = table.without(~used, "not a labelled train or validation node"), nodes[used]
    classes = _classes(table, label_column, graph)
    known = classes != UNKNOWN
    table, nodes, classes = table.without(~known, "no label"), nodes[known], classes[known]
    if len(nodes) == 0:
        raise InputError(
            f"{file} labels no train or validation node. Check that {id_column!r} holds keys "
            f"such as {graph.keys[wanted[0]]!r:.60}, and {label_column!r} their classes."
        )
    distinct, first, group = np.unique(nodes, return_index=True, return_inverse=True)
    if (clashes := np.flatnonzero(classes != classes[first][group])).size:
        row = int(clashes[0])
        problem = f"is also on {table.place(first[group[row]])}, with another label"
        raise table.fault(row, id_column, problem, "Keep one row for each node.")
    table = table.without(first[group] != np.arange(len(nodes)), "repeated")
    return relabel(noisy, "file-labels", nodes, classes, settings).note(
        file_sha256=checksum(file),
        labels_read=len(distinct),
        nodes_without_a_label=len(wanted) - len(distinct),
        unused_rows={drop.reason: drop.count for drop in table.dropped},
    )


def _nodes(table: Table, column: str, graph: Graph) -> Ints:
    """Each row's node, or -1."""
    node_of = {key: node for node, key in enumerate(graph.keys)}
    ids = [cell or "" for cell in table.text(column).to_pylist()]
    nodes = np.array([node_of.get(id_, node_of.get(_whole(id_), -1)) for id_ in ids], np.int64)
    # A node whose id a spreadsheet has rewritten would otherwise keep its true label unnoticed.
    unnamed = {key.casefold().lstrip("0"): key for key in np.delete(graph.keys, nodes[nodes >= 0])}
    for row in np.flatnonzero(nodes < 0).tolist():
        if ids[row] and (key := unnamed.get(_whole(ids[row]).casefold().lstrip("0"))):
            problem = f"is no node's key, but {key!r:.60} is"
            raise table.fault(row, column, problem, "Write the keys as the snapshot has them.")
    return nodes


def _classes(table: Table, column: str, graph: Graph) -> Ints:
    """Each row's class, or -1 where the label is blank."""
    cells = table.text(column).to_pylist()
    loose = [_loosely(name) for name in graph.class_names]
    number_of = {None: UNKNOWN} | {name: number for number, name in enumerate(graph.class_names)}
    for cell in dict.fromkeys(cells):
        if cell in number_of:
            continue
        if loose.count(_loosely(cell)) == 1:
            number_of[cell] = loose.index(_loosely(cell))
        elif cell.casefold() in (*MISSING, "-1"):
            number_of[cell] = UNKNOWN
        else:
            fix = f"Leave it blank, or write one of: {', '.join(graph.class_names):.400}."
            raise table.fault(cells.index(cell), column, "is not a class of the graph", fix)
    return np.array([number_of[cell] for cell in cells], dtype=np.int64)


def _whole(text: str) -> str:
    """7.0 as 7: pandas writes the first in a column that has blanks."""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)


def _loosely(name: str) -> list[str]:
    """A class name's words, whatever their letter case and Unicode form."""
    return unicodedata.normalize("NFKC", _whole(name)).casefold().replace("_", " ").split()


LABELS_FILE = Noise("labels-file", labels_file, LabelFileSettings, may_change_nothing=True)
