"""The commands `train`, `models` and `check-model`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import noisygraph
from noisygraph.cli.options import (
    Assignments,
    Device,
    Force,
    Json,
    ModelOption,
    Seed,
    SnapshotArgument,
    parse_assignments,
)
from noisygraph.cli.output import print_json, print_table

app = typer.Typer()

_MODEL_HELP = (
    "A built-in model's name, FILE.py[:NAME], or MODULE:NAME such as torch_geometric.nn:GAT."
)


@app.command()
def train(
    snapshot: SnapshotArgument,
    model: ModelOption,
    seed: Seed = 0,
    assignments: Assignments = None,
    device: Device = "auto",
    out: Annotated[Path | None, typer.Option(metavar="RUN", help="Save the run here.")] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Train a model on a snapshot and score it."""
    settings = parse_assignments(assignments, noisygraph.train)
    run = noisygraph.train(
        snapshot, model, seed=seed, device=device, out=out, force=force, **settings
    )
    if as_json:
        print_json(run.summary())
        return
    record = run.record
    print(
        f"{record.model}: {record.epochs} epochs in {record.fit_seconds:.1f} s on {record.device}"
    )
    scores = [
        (name.replace("_", " "), None if value is None else f"{value:.1%}")
        for name, value in run.metrics.items()
    ]
    conditioning = [
        (f"{step.replace('_', '-')} columns", count) for step, count in record.conditioning.items()
    ]
    print_table(["Score", "Value"], [*scores, *conditioning, *record.notes.items()])
    if out:
        print(f"Wrote {out}")


@app.command()
def models(
    model: Annotated[str | None, typer.Argument(metavar="[MODEL]", help=_MODEL_HELP)] = None,
    as_json: Json = False,
) -> None:
    """List the models, or show one model's settings and presets."""
    described = noisygraph.models(model)
    if as_json:
        print_json(described)
    elif model:
        _print_model(described[0])
    else:
        rows = [
            (each["name"], ", ".join(each["addresses"]), each["citation"]) for each in described
        ]
        print_table(["Model", "Made for", "Paper"], rows)


def _print_model(model: dict[str, Any]) -> None:
    departures = model["departures"] and f"Departures: {model['departures']}"
    print(*filter(None, [model["summary"], model["citation"], departures]), sep="\n\n", end="\n\n")
    settings = model["settings"].items()
    print_table(
        ["Setting", "Default", "Meaning"],
        [(name, str(field["default"]), field["description"]) for name, field in settings],
    )
    presets = [
        (name, preset["published"], " ".join(f"{k}={v}" for k, v in preset["settings"].items()))
        for name, preset in model["presets"].items()
    ]
    if presets:
        print()
        print_table(["Preset", "Published", "Settings"], presets)


@app.command()
def check_model(
    model: Annotated[str, typer.Argument(metavar="MODEL", help=_MODEL_HELP)],
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """Check that a model keeps the contract. It must learn, repeat, reload and leak nothing."""
    failures = noisygraph.check_model(
        model, **parse_assignments(assignments, noisygraph.check_model)
    )
    if as_json:
        print_json(failures)
    else:
        rows = [(name.replace("_", " "), failure or "ok") for name, failure in failures.items()]
        print_table(["Check", "Result"], rows)
    if any(failures.values()):
        raise typer.Exit(1)
