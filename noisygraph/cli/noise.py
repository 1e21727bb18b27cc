"""`corrupt` and `noises`."""

from operator import attrgetter
from typing import Annotated

import typer

import noisygraph
from noisygraph.cli import options
from noisygraph.cli.output import deliver_snapshot, print_json, print_table
from noisygraph.snapshots.support.errors import InputError, unknown_name
from noisygraph.text import repeats_on

app = typer.Typer()


@app.command()
def corrupt(
    snapshot: options.SnapshotArgument,
    noise: Annotated[
        str,
        typer.Option("--noise", metavar="NAME", help="A name from `noises`, or a Python file."),
    ],
    rate: Annotated[
        float | None, typer.Option("--rate", metavar="R", help="How much noise, from 0 to 1.")
    ] = None,
    seed: options.Seed = 0,
    assignments: options.Assignments = None,
    device: Annotated[
        str | None,
        typer.Option("--device", metavar="D", help="For noises with that setting: cpu or cuda."),
    ] = None,
    out: options.SnapshotOut = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Add noise to a snapshot, and record every change."""
    settings = options.parse_assignments(assignments, noisygraph.corrupt, also=["rate"])
    if rate is not None and "rate" in settings:
        raise InputError("--set rate clashes with --rate. Give only --rate.")
    settings.setdefault("rate", rate)
    if device is not None:
        settings["device"] = device
    noisy = noisygraph.corrupt(snapshot, noise=noise, seed=seed, out=out, force=force, **settings)
    deliver_snapshot(noisy, out, force, as_json, snapshot)
    if not as_json and noisy.changes:
        parts = attrgetter("feature_nodes", "added_edges", "removed_edges", "label_nodes")
        rows = [(change.cause, *map(len, parts(change))) for change in noisy.changes]
        print_table(["Cause", "Feature rows", "Edges added", "Edges removed", "Labels"], rows)


@app.command()
def noises(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Show this noise's settings.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """List the kinds of noise, or the settings of one."""
    listed = {noise["name"]: noise for noise in noisygraph.noises()}
    if name is not None and name not in listed:
        raise unknown_name("noise", name, listed)
    if as_json:
        print_json(list(listed.values()) if name is None else listed[name])
    elif name is None:
        rows = [
            (key, noise["summary"], repeats_on(noise["portable"])) for key, noise in listed.items()
        ]
        print_table(["Noise", "What it does", "Repeats on"], rows)
    else:
        rows = [
            (key, str(setting["default"]), setting["description"])
            for key, setting in listed[name]["settings"].items()
        ]
        print_table(["Setting", "Default", "Meaning"], rows, title=listed[name]["summary"])
