"""`audit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import noisygraph
from noisygraph.cli import options
from noisygraph.cli.output import print_json, print_table

if TYPE_CHECKING:
    from noisygraph.auditing.result import Audit

app = typer.Typer()

_SHOWN = 10
_DOUBTFUL_RATE = 0.4
_COLUMNS = {
    "scored": ("Scored", ","),
    "flagged": ("Flagged", ","),
    "estimated_rate": ("Estimated noise", ".1%"),
    "true_rate": ("True noise", ".1%"),
    "auroc": ("AUROC", ".3f"),
    "precision_at_k": ("Precision at k", ".3f"),
}


@app.command()
def audit(
    snapshot: options.SnapshotArgument,
    out: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="Where to write the tables and the page.")
    ],
    clean: Annotated[
        Path | None,
        typer.Option("--clean", metavar="DIR", help="Also write a cleaned snapshot here."),
    ] = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Rank a snapshot's suspect labels, edges and feature rows."""
    result = noisygraph.audit(snapshot, seed=seed, device=device, out=out, clean=clean, force=force)
    notes = result.cleaned.provenance.recipe[-1].notes if result.cleaned else {}
    if as_json:
        cleaning = {"out": str(clean), **notes} if notes else None
        print_json({"out": str(out), **result.summary, "cleaned": cleaning})
        return
    shown = [name for name in _COLUMNS if name in result.figures["rows"]]
    rows = [
        [kind, *(_figure(name, figures[name]) for name in shown)]
        for kind, figures in result.figures.items()
    ]
    print_table(["", *(_COLUMNS[name][0] for name in shown)], rows)
    _print_suspects(result)
    print(f"\nWrote {out}: suspect_labels.csv lists the flagged labels, audit.html the evidence.")
    if notes:
        print(
            f"Wrote {clean}: {notes['emptied_rows']:,} rows emptied, "
            f"{notes['removed_edges']:,} edges removed, "
            f"{notes['replaced_labels']:,} labels replaced."
        )


def _print_suspects(result: "Audit") -> None:
    top = result.labels[result.labels["flagged"]].head(_SHOWN)
    if len(top):
        print()
        rows = top[["key", "label", "suggested", "score"]].itertuples(index=False)
        print_table(["Most suspect", "Label", "Suggested", "Score"], rows)
    if (result.figures["labels"]["estimated_rate"] or 0) > _DOUBTFUL_RATE:
        print(
            "\nSo high a rate can mean that the features say little about the classes. "
            "Check which columns the build used before you trust these flags."
        )


def _figure(name: str, value: float | None) -> str | None:
    return None if value is None else format(value, _COLUMNS[name][1])
