"""`split`."""

from typing import Annotated

import typer

import noisygraph
from noisygraph.cli import options
from noisygraph.cli.output import deliver_snapshot

app = typer.Typer()


@app.command()
def split(
    snapshot: options.SnapshotArgument,
    scheme: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="A ratio such as 1:1:8, or per-class, public, scarce, inductive or links.",
        ),
    ],
    assignments: options.Assignments = None,
    seed: options.Seed = 0,
    out: options.SnapshotOut = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Split a clean snapshot's nodes or links anew."""
    settings = options.parse_assignments(assignments, noisygraph.split)
    result = noisygraph.split(snapshot, scheme=scheme, seed=seed, out=out, force=force, **settings)
    deliver_snapshot(result, out, force, as_json, snapshot)
