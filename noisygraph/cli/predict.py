"""The command `predict`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import noisygraph
from noisygraph.cli import options
from noisygraph.cli.output import print_dropped, print_json, print_notes, print_table
from noisygraph.text import percent

if TYPE_CHECKING:
    from noisygraph.api.predict import Predicted

app = typer.Typer()

_SHOWN = 10


@app.command()
def predict(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run of `train` or `classify`.")],
    snapshot: Annotated[
        Path | None,
        typer.Argument(metavar="[SNAPSHOT]", help="A snapshot with the same features and classes."),
    ] = None,
    nodes: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="New nodes, in the columns of the graph's own table."),
    ] = None,
    edges: Annotated[Path | None, typer.Option(metavar="FILE", help="Their edges.")] = None,
    reviews: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For a shop, their orders or reviews.")
    ] = None,
    encoding: Annotated[str, typer.Option(metavar="NAME", help="The files' encoding.")] = "utf-8",
    model: Annotated[
        str | None, typer.Option(metavar="FILE", help="Your own model's FILE.py[:CLASS].")
    ] = None,
    device: options.Device = "auto",
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the predictions as CSV or Parquet.")
    ] = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Predict with a saved run, on a snapshot or for new nodes."""
    result = noisygraph.predict(
        run,
        snapshot,
        nodes=nodes,
        edges=edges,
        reviews=reviews,
        encoding=encoding,
        model=model,
        device=device,
        out=out,
        force=force,
    )
    summary, table = result.summary, result.predictions
    if as_json:
        print_json({"out": out and str(out), **summary})
        return
    if nodes is not None:
        print_notes(summary["notes"])
        print_dropped(summary["dropped"])
        first = table[["key", "predicted", "confidence"]].head(_SHOWN).itertuples(index=False)
        print_table(["Key", "Predicted", "Confidence"], first)
    else:
        _print_scores(result)
    predictions = f"{len(table):,} predictions"
    print(f"Wrote {out}: {predictions}" if out else f"Pass --out to save the {predictions}.")


def _print_scores(result: "Predicted") -> None:
    notes = result.summary["notes"]
    if outdated := notes.get("stored_predictions"):
        print(f"{outdated}, so these are its stored predictions.")
    if not result.metrics:
        print("The run was fitted on every known label, so it gives no test score.")
    elif all(each is None for each in result.metrics.values()):
        print("The snapshot has no test or validation label to score against.")
    else:
        scores = [(name.replace("_", " "), percent(each)) for name, each in result.metrics.items()]
        print_table(["Score", "Value"], scores)
    if seen := notes.get("test_nodes_trained_on"):
        print(
            f"{seen:,} test nodes have the keys of the run's training nodes. If they are the same "
            "nodes, these scores are too high."
        )
