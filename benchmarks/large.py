"""Each model's time and peak memory on one large graph, by default of ogbn-arxiv's size.

    python benchmarks/large.py FOLDER --plain
    python benchmarks/large.py FOLDER --models sieve --full --plain
    python benchmarks/large.py FOLDER --nodes 1000000 --edges 10000000 --noise fdgn \\
        --models gcn sieve --full
    python benchmarks/large.py FOLDER --snapshot processed/computers

The graph is simulated once and kept in FOLDER, with large.jsonl, from which a second run goes on.
Each fit is a process of its own. It runs a few epochs, after two of each earlier stage (BGCN's run
in full), or with --full the model's defaults. "An epoch" is the median of the last stage,
"preparation" is the fit less the epochs of all stages, and the whole process also imports, loads
and scores.

--plain adds a GCN in plain PyG. It runs on the CPU, for 200 epochs with --full, and its preparation
is what one epoch takes beyond the later ones.
"""

import hashlib
import json
import statistics
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from harness.cases import Case, few_epochs
from harness.measuring import (
    Cost,
    Figures,
    Results,
    command,
    in_child,
    listing,
    measure,
    print_table,
    resumable_parser,
    rounded,
)

import noisygraph
from noisygraph.cli.options import parse_assignments

ARXIV = {"nodes": 169_343, "edges": 1_166_243, "features": 128, "classes": 40}
PLAIN_EPOCHS = 200

_COLUMNS = {"preparation": "Preparation, s", "epoch": "An epoch, s", "fit": "Fit, s"}


def simulate(out: Path, size: dict[str, int]) -> None:
    noisygraph.save(noisygraph.planted(words=0, **size), out)


def fit(snapshot: Path, model: str, device: str, settings: dict[str, Any]) -> Figures:
    """Train, with a clock on the loop that every stage of every model runs in."""
    stages: list[list[float]] = []
    epochs_of = noisygraph.Trainer.__iter__

    def clocked(trainer: noisygraph.Trainer) -> Iterator[int]:
        stages.append(times := [])
        for epoch in epochs_of(trainer):
            start = time.perf_counter()
            yield epoch
            times.append(time.perf_counter() - start)

    with patch.object(noisygraph.Trainer, "__iter__", clocked):
        record = noisygraph.train(snapshot, model, device=device, **settings).record
    typical = [(statistics.median(times), len(times)) for times in stages if times]
    return {
        "preparation": max(record.fit_seconds - sum(each * count for each, count in typical), 0),
        "epoch": typical[-1][0],
        "fit": record.fit_seconds,
        "epochs": record.epochs,
        "accuracy": record.metrics.get("test_accuracy"),
        "notes": record.notes,
    }


def plain_fit(snapshot: Path, epochs: int) -> Figures:
    from baselines import plain_models

    train = partial(plain_models.fit, noisygraph.load(snapshot).to_pyg(), "gcn")
    _, one, many = map(train, (1, 1, epochs))  # The first warms up.
    epoch = (many["fit_seconds"] - one["fit_seconds"]) / (epochs - 1)
    return {
        "preparation": max(one["fit_seconds"] - epoch, 0),
        "epoch": epoch,
        "fit": many["fit_seconds"],
        "epochs": epochs,
        "accuracy": many.get("test_accuracy"),
    }


def measure_all(options: Namespace, models: list[Figures]) -> Iterator[tuple[str, Cost]]:
    """The graph, its noise, the baseline and the models, each under a name for the table."""
    results = Results(options.folder / "large.jsonl", options.again)
    size = {name: getattr(options, name) for name in ARXIV}
    snapshot = options.snapshot or options.folder / "-".join(map(str, ["planted", *size.values()]))
    if not (options.snapshot or snapshot.exists()):
        print(f"{snapshot}: {in_child(partial(simulate, snapshot, size))}", file=sys.stderr)

    if options.noise:
        settings = parse_assignments(options.noise_set, noisygraph.corrupt, ["rate"])
        digest = hashlib.sha256(f"{snapshot} {settings}".encode()).hexdigest()[:8]
        clean, snapshot = snapshot, options.folder / f"{snapshot.name}-{options.noise}-{digest}"
        given = {"noise": options.noise, "out": snapshot, "force": True}
        job = command(*Case("corrupt", (clean,), given, settings).command_line())
        cost = results.cost(str(snapshot), partial(measure, job, options.limit))
        yield f"`corrupt --noise {options.noise}`", cost
        if cost.status != "done":
            return

    if options.plain:
        epochs = PLAIN_EPOCHS if options.full else options.epochs
        take = partial(measure, partial(plain_fit, snapshot, epochs), options.limit)
        yield "Plain PyG GCN", results.cost(f"{snapshot} plain {epochs}", take)
    for model in models:
        settings = {} if options.full else few_epochs(model, options.epochs)
        settings |= parse_assignments(options.set, noisygraph.train)
        name = f"{snapshot} {model['name']} {options.device} {json.dumps(settings)}"
        job = partial(fit, snapshot, model["name"], options.device, settings)
        yield f"`{model['name']}`", results.cost(name, partial(measure, job, options.limit))


def cells(cost: Cost) -> list[object]:
    figures = cost.figures
    times = [rounded(figures[name]) if figures else "" for name in _COLUMNS]
    accuracy = f"{figures['accuracy']:.1%}" if figures.get("accuracy") is not None else ""
    whole = rounded(cost.seconds) if cost.status == "done" else cost.status
    return [*times, figures.get("epochs", ""), accuracy, whole, f"{cost.gigabytes:.2f}"]


def main() -> None:
    parser = resumable_parser(__doc__, limit=3600)
    for name, default in ARXIV.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--snapshot", type=Path, help="use this graph, not a simulated one")
    parser.add_argument("--noise", help="first time this noise, and then train on its result")
    parser.add_argument("--noise-set", action="append", metavar="KEY=VALUE")
    parser.add_argument("--models", nargs="*", help="by default, all")
    parser.add_argument("--set", action="append", metavar="KEY=VALUE", help="for every model")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--full", action="store_true", help="fit with the default epochs")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--plain", action="store_true", help="time a GCN in plain PyG too")
    options = parser.parse_args()
    known = {model["name"]: model for model in listing("models")}
    names = list(known) if options.models is None else options.models
    if unknown := set(names) - set(known):
        parser.error(f"no model is named {min(unknown)}")
    if options.epochs < 2:
        parser.error("give --epochs 2 or more")

    options.folder.mkdir(parents=True, exist_ok=True)
    costs = dict(measure_all(options, [known[name] for name in names]))
    header = ["", *_COLUMNS.values(), "Epochs", "Test accuracy", "Process, s", "GB"]
    print_table(header, ([name, *cells(cost)] for name, cost in costs.items()))
    print()
    for name, cost in costs.items():
        if remark := cost.message or cost.figures.get("notes"):
            print(f"- {name}: {remark}")
    if any(cost.status == "failed" for cost in costs.values()):
        sys.exit(1)


if __name__ == "__main__":
    main()
