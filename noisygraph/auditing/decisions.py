"""A reviewer's decisions about labels, from the page's CSV file or one edited in a spreadsheet."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from pathlib import Path

import numpy as np

from noisygraph.builders.tables.keyed import KEY_NAMES
from noisygraph.builders.tabular import Table, dropped_rows, read_table
from noisygraph.classifying.spreadsheet import escape_formula
from noisygraph.snapshots.arrays import Ints
from noisygraph.snapshots.graph import UNKNOWN, Graph
from noisygraph.snapshots.provenance import Drop
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import PathLike

COLUMNS = ("key", "text", "label", "suggested", "decision", "new_label", "key_checksum")

_DECISIONS = {
    **dict.fromkeys(("accept", "accepted"), "accept"),
    **dict.fromkeys(("reject", "rejected", "keep"), "reject"),
    **dict.fromkeys(("change", "changed"), "change"),
}
_ROUNDED = re.compile(r"[-+]?\d(?:[.,]\d+)?E[-+]\d+", re.IGNORECASE)
# The forms in which a spreadsheet saves what it took for a number, a date, a time or a boolean.
_CONVERTED = re.compile(
    r"[-+\d\s.,:/%E]+(?:[AP]M)?|\d+[-. ]+\w{3}(?:-\d+)?|\w{3}[- ]\d+|TRUE|FALSE"
)


def key_checksum(key: str) -> str:
    """A name for a node that a spreadsheet leaves alone, as it does not a barcode or `007`."""
    return "k" + hashlib.blake2b(key.encode(), digest_size=7).hexdigest()


@dataclass(frozen=True, eq=False)
class Decisions:
    """The nodes that a reviewer decided on, and the class that each is to have."""

    nodes: Ints = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    labels: Ints = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    files: tuple[str, ...] = ()
    dropped: tuple[Drop, ...] = ()

    def apply(self, graph: Graph) -> Graph:
        labels = graph.labels.copy()
        labels[self.nodes] = self.labels
        return graph.replace(labels=labels)

    def summary(self, graph: Graph) -> dict[str, object]:
        confirmed = int((graph.labels[self.nodes] == self.labels).sum())
        return {
            "files": list(self.files),
            "confirmed": confirmed,
            "corrected": len(self.nodes) - confirmed,
        }


def read_decisions(files: Sequence[PathLike], graph: Graph, encoding: str) -> Decisions:
    """Read files of decisions. A later file overrides an earlier one."""
    chosen: dict[int, int] = {}
    dropped: list[Drop] = []
    for file in files:
        reader = _Reader(read_table(file, {"decisions": KEY_NAMES}, encoding), graph)
        chosen |= reader.read()
        dropped += reader.dropped
    nodes, labels = np.array(sorted(chosen.items()), dtype=np.int64).reshape(-1, 2).T
    return Decisions(nodes, labels, tuple(Path(file).name for file in files), tuple(dropped))


class _Names:
    """Finds keys or class names again after our escaping, a person's typing or a spreadsheet."""

    def __init__(self, names: Iterable[str]) -> None:
        self.exact = {escape_formula(name): number for number, name in enumerate(names)}
        self.loose: dict[str | Decimal, list[int]] = defaultdict(list)
        for name, number in self.exact.items():
            self.loose[_loose_form(name)].append(number)

    def find(self, cell: str) -> list[int]:
        """The numbers of the names that the cell may stand for."""
        exact = self.exact.get(cell, self.exact.get(escape_formula(cell)))
        return [exact] if exact is not None else self.loose.get(_loose_form(cell), [])


def _loose_form(text: str) -> str | Decimal:
    """Equal for texts that differ in letter case, spacing or the spelling of a number."""
    text = " ".join(unicodedata.normalize("NFKC", text).lstrip("'").casefold().split())
    with suppress(InvalidOperation):
        if re.fullmatch(r"[-+]?\d+(?:\.\d*)?", text):
            return Decimal(text)
    return text


class _Reader:
    """One file of decisions."""

    def __init__(self, table: Table, graph: Graph) -> None:
        self.table, self.graph, self.dropped = table, graph, list(table.dropped)
        self.columns = {name: column for name in COLUMNS if (column := table.find(name))}
        self.columns["key"] = table.require(KEY_NAMES, "decisions")
        self.cells = {name: table.text(column).to_pylist() for name, column in self.columns.items()}
        self.keys, self.classes = _Names(graph.keys), _Names(graph.class_names)
        self.checksums = {key_checksum(key): node for node, key in enumerate(graph.keys)}

    def read(self) -> dict[int, int]:
        """The chosen class of each decided node."""
        file = self.table.file
        if not self.columns.keys() & {"decision", "new_label"}:
            raise InputError(
                f"{file} has no column 'decision' or 'new_label'. Download the decisions from "
                "audit.html, or fill in those columns of suspect_labels.csv."
            )
        chosen: dict[int, int] = {}
        skipped = {"undecided": 0, "key not in the graph": 0, "repeated": 0}
        for row in range(len(self.table)):
            decided = self._cell(row, "decision") or self._cell(row, "new_label")
            node = self._node(row, strict=bool(decided))
            label = self._chosen_label(row, node) if decided and node is not None else None
            if node is not None:
                self._check_given_label(row, node, label)
            if node is None or label is None:
                skipped["key not in the graph" if decided else "undecided"] += 1
            elif node not in chosen:
                chosen[node] = label
            elif chosen[node] == label:
                skipped["repeated"] += 1
            else:
                raise self._fault(row, "key", "has two different decisions", "Remove one.")
        if skipped["key not in the graph"] and not chosen:
            raise InputError(f"No key of {file} is in the graph. Name the audited snapshot.")
        for reason, count in skipped.items():
            self.dropped += dropped_rows(file, reason, count)
        return chosen

    def _node(self, row: int, strict: bool) -> int | None:
        """The row's node, or None if the graph has none. `strict` refuses an unreadable key."""
        key = self._cell(row, "key")
        nodes, checked = self.keys.find(key), self.checksums.get(self._cell(row, "key_checksum"))
        if checked is not None:
            same = _loose_form(key) == _loose_form(self.graph.keys[checked])
            if same or (not nodes and _CONVERTED.fullmatch(key)):
                return checked
        if len(nodes) == 1:
            return nodes[0]
        damaged = _ROUNDED.fullmatch(key) and not self._cell(row, "key_checksum")
        if strict and (nodes or damaged or not key):
            fix = "A spreadsheet may have changed it: import the column as text."
            raise self._fault(row, "key", "does not name one node", fix)
        return None

    def _chosen_label(self, row: int, node: int) -> int:
        word = self._cell(row, "decision")
        decision = _DECISIONS.get(str(_loose_form(word))) if word else "change"
        new_label = self._class(row, "new_label")
        if decision == "change" or (decision == "reject" and new_label is not None):
            label = new_label
        elif decision == "reject":
            label = self._class(row, "label")
            label = int(self.graph.labels[node]) if label is None else label
        elif decision == "accept":
            label = self._class(row, "suggested")
        elif len(named := self.classes.find(word)) == 1:
            label = named[0]
        else:
            fix = "Write accept to take the suggestion, reject to keep the label, or a class."
            raise self._fault(row, "decision", "is not a decision", fix)
        if label is None or label == UNKNOWN:
            raise self._fault(row, "decision", "names no class", "Write one under 'new_label'.")
        if new_label not in (None, label):
            raise self._fault(row, "new_label", "contradicts the decision", "Clear one of them.")
        return label

    def _check_given_label(self, row: int, node: int, chosen: int | None) -> None:
        """The file's label must be the graph's, unless the graph already has the correction."""
        cell, current = self._cell(row, "label"), self.graph.labels[node]
        if cell and current != chosen and current not in self.classes.find(cell):
            fix = "Write a correction under 'new_label'. If the row is out of date, remove it."
            raise self._fault(row, "label", "is not this node's label in the snapshot", fix)

    def _class(self, row: int, column: str) -> int | None:
        if not (cell := self._cell(row, column)):
            return None
        if len(found := self.classes.find(cell)) != 1:
            fix = "Spell it as in the graph. To add a class, build the graph again."
            raise self._fault(row, column, "is not a class of the graph", fix)
        return found[0]

    def _cell(self, row: int, column: str) -> str:
        return (self.cells[column][row] or "") if column in self.cells else ""

    def _fault(self, row: int, column: str, problem: str, fix: str) -> InputError:
        return self.table.fault(row, self.columns[column], problem, fix)
