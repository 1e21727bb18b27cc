"""What commands print. Users' text is printed as text, never read as markup."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from noisygraph.snapshots.support.outputs import check_output
from noisygraph.text import cell, in_words, one_line

if TYPE_CHECKING:
    from noisygraph.snapshots.snapshot import Snapshot


def print_json(value: object) -> None:
    """The one value that `--json` puts on standard output."""
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None
) -> None:
    """Print a table. Each value is written as `cell` writes it."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    cells = [[cell(value) for value in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, title_justify="left", show_edge=False)
    table.title = title and one_line(title)
    for number, name in enumerate(header):
        numeric = number > 0 and all(row[number][:1] in "0123456789+-" for row in cells)
        table.add_column(one_line(name), justify="right" if numeric else "left", overflow="fold")
    for row in cells:
        table.add_row(*row)
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200  # A file or a pipe has no margin to wrap at.
    console.print(table)


def deliver_snapshot(
    snapshot: "Snapshot", out: Path | None, force: bool, as_json: bool, parent: Path | None = None
) -> None:
    """Report a snapshot that a command made, perhaps from the folder `parent`.

    Without `--out` it is first saved under processed/.
    """
    from noisygraph.snapshots.storage import save

    if out is None:
        out = Path("processed", snapshot.name)
        check_output(out, "snapshot", force=force, inputs=[parent])
        save(snapshot, out, force=force)
    graph, history = snapshot.graph, snapshot.provenance
    step = history.recipe[-1]
    drops = [drop.model_dump() for drop in history.dropped if step.command == "build"]
    sizes = {
        "nodes": graph.num_nodes,
        "edges": graph.num_edges,
        "features": graph.num_features,
        "classes": graph.num_classes,
    }
    if as_json:
        identity = {"out": str(out), "name": snapshot.name, "content_hash": snapshot.content_hash}
        print_json(identity | sizes | {"dropped": drops, "notes": step.notes})
        return
    print(f"Wrote {out}: " + ", ".join(f"{count:,} {name}" for name, count in sizes.items()))
    print_notes(step.notes)
    print_dropped(drops)


def print_notes(notes: Mapping[str, object]) -> None:
    """What a step found, one finding a line."""
    for name, note in notes.items():
        print(f"{one_line(name).replace('_', ' ').capitalize()}: {in_words(note)}")


def print_dropped(drops: Sequence[Mapping[str, Any]]) -> None:
    """The rows that a reader left out, if any."""
    if drops:
        rows = [(drop["reason"], drop["count"], drop["unit"]) for drop in drops]
        print_table(["Dropped", "Count", "Unit"], rows)
