"""Experiments: from a plan to a paper's table."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from noisygraph.experiments.folder import Folder
from noisygraph.experiments.planning.plan import SHIPPED, find_plan, read_plan, shipped_names
from noisygraph.experiments.selection import Only, Selection
from noisygraph.snapshots.support.errors import unknown_name
from noisygraph.snapshots.support.folders import PathLike

if TYPE_CHECKING:
    from noisygraph.experiments.reports.report import Report
    from noisygraph.experiments.tuning import Tuning
    from noisygraph.snapshots.storage import SnapshotLike
    from noisygraph.zoo.registry import ModelLike


def sweep(
    plan: PathLike,
    *,
    out: PathLike,
    workers: int | None = None,
    cluster: str | None = None,
    raw: PathLike = "raw",
    only: Only | None = None,
    seeds: int | None = None,
    retry: bool = False,
    check: bool = False,
    threads: int = 1,
    device: str = "auto",
    log: Callable[[str], None] | None = None,
) -> dict[str, Any]:
    """Run every trial of a plan that `out` does not hold yet, and count how they ended.

    `plan` is a TOML file or a name from `plans()`. `only`, such as `{"model": ["gcn", "gat"]}`,
    and `seeds`, a count, run part of it. `retry` runs failed trials again. `check` stops after
    checking the plan, and writes nothing. `log` is given a line for each finished trial.
    """
    file, selection = find_plan(plan), Selection.parse(only)
    read_plan(file)  # A slip of the pen should not wait for torch to load.
    from noisygraph.experiments.sweeping import Machines, Sweep

    machines = Machines(workers, cluster, threads, device)
    checked = Sweep(file, Path(out), Path(raw), selection, seeds, retry)
    return checked.summary() if check else checked.run(machines, log or (lambda _: None))


def tune(
    snapshot: "SnapshotLike",
    model: "ModelLike",
    *,
    trials: int = 20,
    seed: int = 0,
    device: str = "auto",
    out: PathLike | None = None,
    **settings: object,
) -> "Tuning":
    """Search a model's declared space for the settings with the best validation score.

    The first trial has the defaults, or those of `preset`. Other keywords fix settings, and take
    them out of the search. Trials are kept in `out`, so the same call resumes a killed search.
    """
    from noisygraph.experiments.tuning import tune_model
    from noisygraph.snapshots.storage import load

    folder = None if out is None else Folder.claim(out, "search")
    return tune_model(load(snapshot), model, settings, trials, seed, device, folder)


def report(
    sweep: PathLike,
    *,
    plan: str | None = None,
    measure: str | None = None,
    only: Only | None = None,
    seeds: int | None = None,
    out: PathLike | None = None,
    force: bool = False,
) -> "Report":
    """Compare the models of a sweep, which may still be running.

    `plan` names one of several that ran in the folder; by default, the latest. `measure` is
    "test", "validation", "seconds", "seconds_per_epoch" or a metric such as "test_macro_f1".
    `only` and `seeds` are as in `sweep`. `out` saves the Markdown, LaTeX, Parquet and HTML.
    """
    from noisygraph.experiments.reports.report import Report
    from noisygraph.experiments.reports.results import read_results

    folder = Folder.open(sweep, "sweep")
    outline = folder.outline(plan)
    results = read_results(folder, outline, Selection.parse(only).trials(outline.cells, seeds))
    made = Report.of(outline, results, measure or outline.measure)
    if out is not None:
        made.save(out, force=force)
    return made


def plans(name: str | None = None) -> list[dict[str, str]]:
    """The papers' plans, or the one named: each with its `name`, `title`, `about` and `text`."""
    if name is not None and name.lower() not in shipped_names():
        raise unknown_name("plan", name, shipped_names())
    described = []
    for each in shipped_names() if name is None else [name.lower()]:
        file = SHIPPED / f"{each}.toml"
        plan, text = read_plan(file), file.read_text(encoding="utf-8")
        about = " ".join(plan.about.split())
        described.append({"name": each, "title": plan.title, "about": about, "text": text})
    return described
