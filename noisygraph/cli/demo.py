"""The command `demo`."""

from pathlib import Path
from typing import Annotated

import typer

import noisygraph
from noisygraph.cli.options import Force, Json
from noisygraph.cli.output import print_json, print_table

app = typer.Typer()


@app.command()
def demo(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the dumps, snapshots and runs here.")
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Run the whole job on a simulated marketplace."""
    outcome = noisygraph.demo(out=out, force=force)
    if as_json:
        print_json(outcome)
        return
    print(
        "A simulated marketplace gave a graph of {nodes:,} products and {edges:,} edges.\n"
        "Fraudsters added {fake_edges:,} edges, and the automatic labeller "
        "got {wrong_labels:,} labels wrong.\n".format(**outcome)
    )
    rows = [
        (row["model"], f"{row['clean']:.1%}", f"{row['noisy']:.1%}") for row in outcome["results"]
    ]
    print_table(["Test accuracy", "Clean", "Noisy"], rows)
    print("\nOne seed. GSNN-M has its authors' settings, and the others have their defaults.")
    if out:
        print(f"\nWrote {out}. Try: noisygraph inspect {out / 'noisy'}")
