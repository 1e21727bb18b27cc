"""The commands `sweep`, `tune`, `report` and `plans`."""

import re
import shlex
import shutil
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import noisygraph
from noisygraph.cli import options
from noisygraph.cli.output import print_json, print_table
from noisygraph.snapshots.support.errors import InputError
from noisygraph.text import one_line

if TYPE_CHECKING:
    from noisygraph.experiments.reports.report import Report

app = typer.Typer()

_Only = Annotated[
    list[str] | None,
    typer.Option(
        "--only",
        metavar="KEY=A,B",
        help="Take part of the plan, by dataset, split, noise, rate, when, model or seed. "
        "May be repeated.",
    ),
]
_Seeds = Annotated[int | None, typer.Option(metavar="N", help="Take only the first N seeds.")]
_Rerun = Annotated[bool, typer.Option("--rerun", help="Run the chosen trials again, if stored.")]


@app.command()
def sweep(
    plan: Annotated[
        str, typer.Argument(metavar="PLAN", help="A TOML file, or a name from `plans`.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or a sweep to go on.")],
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="By default, one for each core or GPU.")
    ] = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")
    ] = None,
    raw: options.Raw = Path("raw"),
    only: _Only = None,
    seeds: _Seeds = None,
    retry: Annotated[bool, typer.Option("--retry", help="Run failed trials again.")] = False,
    rerun: _Rerun = False,
    check: Annotated[bool, typer.Option("--check", help="Check the plan, and stop.")] = False,
    threads: Annotated[int, typer.Option(metavar="N", help="Threads for each worker.")] = 1,
    device: options.Device = "auto",
    as_json: options.Json = False,
) -> None:
    """Run a plan's trials. Run it again to resume, or after editing the plan."""
    part = _parse_only(only)
    summary = noisygraph.sweep(
        plan,
        out=out,
        workers=workers,
        cluster=cluster,
        raw=raw,
        only=part,
        seeds=seeds,
        retry=retry,
        rerun=rerun,
        check=check,
        threads=threads,
        device=device,
        log=_log,
    )
    if as_json:
        print_json(summary)
    elif check:
        print(f"The plan is sound: {summary['selected']:,} trials, {summary['reused']:,} finished.")
    else:
        _print_report(noisygraph.report(out, only=part, seeds=seeds))
        print(f"Trials: {summary['ran']:,} run now, {summary['reused']:,} finished before.")
        print(f"For charts, tests, Markdown and LaTeX: noisygraph report {shlex.quote(str(out))}")
    if not check and (failed := summary["selected"] - summary["statuses"].get("done", 0)):
        raise InputError(
            f"{failed:,} of {summary['selected']:,} trials failed. To run them again, add --retry."
        )


@app.command()
def tune(
    snapshot: options.SnapshotArgument,
    model: options.ModelOption,
    trials: Annotated[int, typer.Option(metavar="N", help="The budget, in fits.")] = 20,
    seed: options.Seed = 0,
    assignments: options.Assignments = None,
    space: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUES",
            help="Search this in place of the model's space: hidden=16,64 or dropout=0:0.8 or "
            "lr=0.001:0.1:log. May be repeated.",
        ),
    ] = None,
    prune: Annotated[bool, typer.Option("--prune", help="Stop hopeless trials early.")] = False,
    rerun: _Rerun = False,
    device: options.Device = "auto",
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where trials are kept, to resume from.")
    ] = Path("runs", "tuning"),
    as_json: options.Json = False,
) -> None:
    """Search a model's settings, on validation scores only. --set fixes a setting."""
    fixed = options.parse_assignments(assignments, noisygraph.tune)
    if own := fixed.keys() & {"trials", "space", "prune", "rerun"}:
        raise InputError(f"{min(own)} is not a setting. Write --{min(own)}.")
    tuning = noisygraph.tune(
        snapshot,
        model,
        trials=trials,
        seed=seed,
        space=_parse_space(space),
        prune=prune,
        rerun=rerun,
        device=device,
        out=out,
        **fixed,
    )
    if as_json:
        print_json(asdict(tuning))
        return
    rows = [
        (
            trial["number"],
            trial["error"] or f"{trial['score']:.1%}" + " (pruned)" * (trial["status"] == "pruned"),
            *(f"{v:.3g}" if isinstance(v, float) else v for v in trial["settings"].values()),
        )
        for trial in tuning.trials
    ]
    print_table(["Trial", tuning.metric.replace("_", " "), *tuning.searched], rows)
    best = fixed | {name: tuning.settings[name] for name in tuning.searched}
    words = ["noisygraph", "train", str(snapshot), "--model", model, "--seed", str(seed)]
    for name, value in best.items():
        words += [] if value is None else ["--set", f"{name}={value}"]
    print(f"\nThe best scores {tuning.best_score:.1%} on validation. To train and test it:")
    print(shlex.join(words))


@app.command()
def report(
    sweep: Annotated[Path, typer.Argument(metavar="DIR", help="A sweep's folder.")],
    measure: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="test, validation, seconds, seconds_per_epoch, macro_f1, roc_auc, "
            "average_precision, calibration_error, f1:CLASS, or FILE.py:FUNCTION.",
        ),
    ] = None,
    lower_is_better: Annotated[
        bool, typer.Option("--lower-is-better", help="For a measure of your own, such as a loss.")
    ] = False,
    plan: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="One of the plans run in DIR. By default, the latest."),
    ] = None,
    only: _Only = None,
    seeds: _Seeds = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write. By default, DIR/report.")
    ] = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Write a sweep's tables and charts as LaTeX, PDF, PNG, Markdown and a web page."""
    folder = out or sweep / "report"
    made = noisygraph.report(
        sweep,
        plan=plan,
        measure=measure,
        lower_is_better=lower_is_better,
        only=_parse_only(only),
        seeds=seeds,
        out=folder,
        force=force or out is None,
    )
    if as_json:
        print_json({"out": str(folder), **made.summary()})
        return
    _print_report(made)
    print(f"Wrote {folder}: open report.html, or put scores.tex and figures/ into a paper.")


@app.command()
def plans(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Print this plan.")] = None,
    as_json: options.Json = False,
) -> None:
    """List the papers' plans, or print one to copy and edit."""
    listed = noisygraph.plans(name)
    if as_json:
        print_json(listed)
    elif name is None:
        print_table(["Plan", "What it runs"], [(plan["name"], plan["title"]) for plan in listed])
    else:
        print(listed[0]["text"], end="")


def _parse_only(rules: list[str] | None) -> dict[str, list[str]]:
    only: dict[str, list[str]] = {}
    for rule in rules or []:
        key, equals, values = rule.partition("=")
        if not equals:
            raise InputError(f"--only {rule} has no key. Write it as in --only model=gcn,gat.")
        only.setdefault(key, []).extend(values.split(","))
    return only


def _parse_space(rules: list[str] | None) -> dict[str, object] | None:
    space: dict[str, object] = {}
    for rule in rules or []:
        match rule.partition("="):
            case name, "=", values if ":" not in values:
                space[name] = values.split(",")
            case name, "=", values if re.fullmatch(r"[^:]+:[^:]+(:log)?", values):
                low, high, *log = values.split(":")
                space[name] = {"low": low, "high": high, "log": bool(log)}
            case _:
                raise InputError(f"--space {rule} is not KEY=A,B or KEY=LOW:HIGH[:log].")
    return space or None


def _log(line: str) -> None:
    print(one_line(line), file=sys.stderr, flush=True)


def _print_report(made: "Report") -> None:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 200
    for section in made.sections:
        if section.brief:
            print(section.title, end="\n\n")
            for table in (part for whole in section.tables for part in whole.cut(width)):
                rows = [[text.plain for text in row] for row in [*table.rows, *table.footer]]
                print_table(table.header, rows, table.title or None)
                print()
            styles = {row[0].style for table in section.tables for row in table.rows}
            own = ["The sign > marks your own models."] * ("own" in styles)
            print(*map(one_line, section.notes), *own, sep="\n", end="\n\n")
