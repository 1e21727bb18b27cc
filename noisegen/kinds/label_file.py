"""Labels from a file, such as an annotator's or a language model's, with their real errors."""

import re
import unicodedata
from pathlib import Path

import numpy as np

from noisygraph.builders.tables.keyed import read_keyed
from noisygraph.builders.tabular import Table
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
    key_column: str | None = None
    """The column of the nodes' keys. By default key, id, sku or the like."""
    label_column: str = "label"
    """The column of the class names."""
    encoding: str = "utf-8"
    """The encoding of a CSV file, such as cp1252 or utf-16."""


def labels_file(noisy: Noisy, rng: np.random.Generator, settings: LabelFileSettings) -> Noisy:
    """Take the train and validation labels from a file, such as an annotator's."""
    graph, file = noisy.graph, settings.file.expanduser()
    require_labels(graph)
    required = {"label_column": settings.label_column}
    keyed = read_keyed(
        file, graph.keys, required, key_column=settings.key_column, encoding=settings.encoding
    )
    label_column, wanted = keyed.columns["label_column"], graph.labelled(Split.TRAIN, Split.VAL)
    used = np.isin(keyed.nodes, wanted)
    table = keyed.table.without(~used, "not a labelled train or validation node")
    classes = _classes(table, label_column, graph)
    known = classes != UNKNOWN
    if not known.any():
        raise InputError(
            f"{file} labels no train or validation node. Check that {keyed.key_column!r} holds "
            f"keys such as {graph.keys[wanted[0]]!r:.60}, and {label_column!r} their classes."
        )
    nodes = keyed.nodes[used][known]
    return relabel(noisy, "file-labels", nodes, classes[known], settings).note(
        file_sha256=checksum(file),
        labels_read=len(nodes),
        nodes_without_a_label=len(wanted) - len(nodes),
        unused_rows={drop.reason: drop.count for drop in table.without(~known, "no label").dropped},
    )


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


def _loosely(name: str) -> list[str]:
    """A class name's words, whatever their letter case and Unicode form. pandas writes 7 as 7.0."""
    plain = unicodedata.normalize("NFKC", re.sub(r"^(-?\d+)[.,]0+$", r"\1", name))
    return plain.casefold().rstrip(".").replace("_", " ").split()


LABELS_FILE = Noise("labels-file", labels_file, LabelFileSettings, may_change_nothing=True)
