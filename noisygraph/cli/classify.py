"""The command `classify`."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

import noisygraph
from noisygraph.cli import options
from noisygraph.cli.output import print_json, print_table
from noisygraph.text import percent

app = typer.Typer()

_NOTABLE_GAP = 0.05


@app.command()
def classify(
    snapshot: options.SnapshotArgument,
    out: Annotated[
        Path, typer.Option(metavar="RUN", help="Where to write the run and predictions.csv.")
    ],
    model: options.ModelOption = "sieve",
    assignments: options.Assignments = None,
    seed: options.Seed = 0,
    device: options.Device = "auto",
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Fit on every known label, and predict the missing ones."""
    settings = options.parse_assignments(assignments, noisygraph.classify)
    result = noisygraph.classify(
        snapshot, model, seed=seed, device=device, out=out, force=force, **settings
    )
    if as_json:
        print_json({"out": str(out), **result.summary})
        return
    figures, name = result.figures, result.run.record.model
    print(f"Fitted {name} on all {figures['labelled']:,} labels; {figures['blank']:,} are blank.\n")
    accuracies = {
        name: figures["cross_validated_accuracy"],
        "features alone (linear)": figures["features_alone_accuracy"],
        "always the largest class": figures["largest_class_share"],
    }
    rows = [(method, percent(accuracy)) for method, accuracy in accuracies.items()]
    print_table(["Method", "Cross-validated accuracy"], rows)
    print()
    _print_thresholds(figures)
    print(f"\nWrote {out}, with predictions.csv. It holds the graph: keep it as private as that.")


def _print_thresholds(figures: Mapping[str, Any]) -> None:
    rows = [
        (
            f"{each['precision']:.0%}",
            # Rounding up keeps the printed threshold on the safe side.
            each["threshold"] and f"{math.ceil(each['threshold'] * 1e4) / 1e4:.4f}",
            each["blanks_filled"],
            percent(each["share_of_blanks"]),
            percent(each["share_of_labelled"]),
        )
        for each in figures["thresholds"]
    ]
    header = ["Precision", "Confidence from", "Blanks filled", "Of the blanks", "Of the labelled"]
    print_table(header, rows)
    print(
        "\nThese estimates measure agreement with the known labels, each held out from its own "
        "prediction.\nThey hold for the blanks as far as those are like the labelled nodes."
    )
    labelled, blank = figures["labelled_confidence"], figures["blank_confidence"]
    if blank is not None and blank < labelled - _NOTABLE_GAP:
        print(
            f"The blanks look harder: their mean confidence is {blank:.2f}, against "
            f"{labelled:.2f}. Check a sample of them."
        )
