"""Putting a paper's figures beside the cells that they belong to."""

import csv
from collections.abc import Sequence

from noisygraph.experiments.planning.plan import Published
from noisygraph.experiments.records import Cell
from noisygraph.experiments.selection import Selection
from noisygraph.snapshots.support.errors import InputError

_CONDITIONS = ("dataset", "split", "noise")


def with_published(cells: Sequence[Cell], published: Published) -> list[Cell]:
    """The cells with their figures. Each figure must belong to exactly one cell."""
    figures: list[dict[str, str]] = [{} for _ in cells]
    for measure, table in published.model_dump(exclude={"source"}).items():
        lines = [line.strip() for line in table.splitlines() if line.strip()]
        rows = [[text.strip() for text in row] for row in csv.reader(lines, skipinitialspace=True)]
        for row in rows[1:]:
            if len(row) != len(rows[0]):
                raise InputError(f"The row {', '.join(row)} does not have {len(rows[0])} values.")
            values = dict(zip(rows[0], row, strict=True))
            where = {key: values.pop(key) for key in _CONDITIONS if key in values}
            for model, figure in values.items():
                if figure:
                    figures[_find(cells, where, model)][measure] = figure.replace("±", " ± ")
    return [
        cell.model_copy(update={"published": found})
        for cell, found in zip(cells, figures, strict=True)
    ]


def _find(cells: Sequence[Cell], where: dict[str, str], model: str) -> int:
    selection = Selection.parse(where)
    found = [
        number
        for number, cell in enumerate(cells)
        if cell.model.label.casefold() == model.casefold() and selection.takes(cell.place)
    ]
    if len(found) != 1:
        raise InputError(
            f"The figure of {model} on {', '.join(where.values())} fits {len(found)} cells of the "
            "plan, and must fit one. Fix its row, or delete it."
        )
    return found[0]
