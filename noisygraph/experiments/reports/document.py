"""A report's content, apart from any format. All of its strings are plain text."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

PAPER = "paper"
"""The heading of a column of published figures."""

Style = Literal["", "best", "own", "paper", "absent", "failed"]


@dataclass(frozen=True)
class Text:
    """One cell of a table."""

    value: str
    style: Style = ""

    @property
    def plain(self) -> str:
        """For a terminal, where signs stand in for bold type."""
        return "> " * (self.style == "own") + self.value + " *" * (self.style == "best")


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[Text]]
    labels: int = 1
    """How many of the first columns hold words. The rest hold numbers."""
    headings: list[tuple[str, ...]] = field(default_factory=list)
    """The header on several levels, for formats that can group columns: a path for each."""
    footer: list[list[Text]] = field(default_factory=list)

    @property
    def heading_rows(self) -> list[list[tuple[str, int]]]:
        """Each level's headings, with the number of columns that each spans."""
        paths = self.headings or [(name,) for name in self.header]
        rows = [
            [(path[-1], len(list(run))) for path, run in itertools.groupby(p[:end] for p in paths)]
            for end in range(1, len(paths[0]))
        ]
        groups = [row for row in rows if any(name for name, _ in row)]
        return [*groups, [(path[-1], 1) for path in paths]]

    def widths(self, header: Sequence[str]) -> list[int]:
        """The characters that each column needs under this header."""
        rows = [*self.rows, *self.footer]
        return [
            max(len(name), *(len(row[i].plain) for row in rows)) for i, name in enumerate(header)
        ]

    def cut(self, width: int) -> list["Table"]:
        """Parts that each fit a terminal, with a paper's column kept beside ours."""
        needs = [3 + each for each in self.widths(self.header)]
        words = list(range(self.labels))
        parts = [words.copy()]
        for column in range(self.labels, len(self.header)):
            if self.header[column] == PAPER and column > self.labels:
                continue
            own = (
                [column, column + 1] if PAPER in self.header[column + 1 : column + 2] else [column]
            )
            if parts[-1] != words and sum(needs[each] for each in parts[-1] + own) > width:
                parts.append(words.copy())
            parts[-1] += own
        return [
            replace(
                self,
                header=[self.header[column] for column in part],
                rows=[[row[column] for column in part] for row in self.rows],
                footer=[[row[column] for column in part] for row in self.footer],
            )
            for part in parts
        ]


@dataclass(frozen=True)
class Section:
    title: str
    tables: list[Table]
    notes: list[str] = field(default_factory=list)
    brief: bool = False
    """Whether a terminal shows it too."""
