"""The command `audit`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import noisygraph
from noisygraph.cli import options
from noisygraph.cli.output import print_dropped, print_json, print_table

if TYPE_CHECKING:
    from noisygraph.auditing.result import Audit

app = typer.Typer()

_SHOWN = 10
_TEXT_WIDTH = 50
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
        Path, typer.Option(metavar="DIR", help="Where to write the tables and the review page.")
    ],
    decisions: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A reviewer's decisions. May be repeated."),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The model that scores the labels. Default: sieve."),
    ] = None,
    assignments: options.Assignments = None,
    probabilities: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your own out-of-sample probabilities, for the labels."),
    ] = None,
    encoding: Annotated[str, typer.Option(metavar="NAME", help="The files' encoding.")] = "utf-8",
    clean: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write a cleaned snapshot here.")
    ] = None,
    all_labels: Annotated[
        bool,
        typer.Option(
            "--all-labels", help="Let --clean correct every label, where the graph has no split."
        ),
    ] = False,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Rank a snapshot's suspect labels, edges and features, and write a page to review them."""
    from noisygraph.auditing.cleaning import is_users_own

    result = noisygraph.audit(
        snapshot,
        model=model,
        probabilities=probabilities,
        decisions=decisions,
        encoding=encoding,
        seed=seed,
        device=device,
        out=out,
        clean=clean,
        all_labels=all_labels,
        force=force,
        **options.parse_assignments(assignments, noisygraph.audit),
    )
    summary = result.summary
    notes = result.cleaned.provenance.recipe[-1].notes if result.cleaned else {}
    if as_json:
        cleaning = {"out": str(clean), **notes} if notes else None
        print_json({"out": str(out), **summary, "cleaned": cleaning})
        return
    if decided := summary["decisions"]:
        print(f"Decisions: {decided['confirmed']:,} confirmed, {decided['corrected']:,} corrected")
    print_dropped(summary["dropped"])
    if decided or summary["dropped"]:
        print()
    _print_findings(result)
    print(f"\nWrote {out}: review the suspects in audit.html, or in suspect_labels.csv.")
    if decided or notes:
        print("Its corrected_labels.csv holds every node's label after the corrections.")
    if notes:
        _print_cleaning(clean, notes)
        if not all_labels and is_users_own(result.snapshot):
            print("It checked only the train and validation labels. --all-labels checks them all.")


def _print_findings(result: "Audit") -> None:
    shown = [name for name in _COLUMNS if name in result.figures["labels"]]
    rows = [
        [kind, *(_figure(name, figures[name]) for name in shown)]
        for kind, figures in result.figures.items()
    ]
    print_table(["", *(_COLUMNS[name][0] for name in shown)], rows)
    top = result.labels[result.labels["flagged"]].head(_SHOWN)
    if len(top):
        print()
        top = top.assign(key=(top["key"] + " " + top["text"].str[:_TEXT_WIDTH]).str.strip())
        suspects = top[["key", "label", "suggested", "score"]].itertuples(index=False)
        print_table(["Most suspect", "Label", "Suggested", "Score"], suspects)
    if result.warning:
        print(f"\n{result.warning}")


def _print_cleaning(clean: Path | None, notes: Mapping[str, Any]) -> None:
    print(
        f"Wrote {clean}: {notes['emptied_rows']:,} feature rows emptied, "
        f"{notes['removed_edges']:,} edges removed, {notes['replaced_labels']:,} labels replaced."
    )
    if not notes["homophilous"]:
        print("It keeps every edge and row: its labels do not show that linked nodes are alike.")
    if notes["fitted_on"] == "all labels":
        print("All of its labels took part, so a test score on it is no benchmark score.")
    if withheld := notes.get("corrections_withheld"):
        print(f"It lacks {withheld:,} corrections: only train and validation labels may change.")


def _figure(name: str, value: float | None) -> str | None:
    return None if value is None else format(value, _COLUMNS[name][1])
