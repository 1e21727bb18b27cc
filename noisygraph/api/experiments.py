"""Experiments: from a plan to a paper's table."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from noisygraph.experiments.folder import Folder
from noisygraph.experiments.planning.plan import SHIPPED, PlanSource, read_plan, shipped_names
from noisygraph.experiments.selection import Only, Selection
from noisygraph.snapshots.support.errors import unknown_name
from noisygraph.snapshots.support.folders import PathLike, as_path
from noisygraph.snapshots.support.outputs import check_output
from noisygraph.snapshots.support.settings import check_seed

if TYPE_CHECKING:
    from noisygraph.api.snapshot import GraphLike
    from noisygraph.experiments.reports.measures import MeasureLike
    from noisygraph.experiments.reports.report import Report
    from noisygraph.experiments.tuning import Tuning
    from noisygraph.zoo.registry import ModelLike


def sweep(
    plan: PathLike | Mapping[str, Any],
    *,
    out: PathLike,
    workers: int | None = None,
    cluster: str | None = None,
    raw: PathLike = "raw",
    only: Only | None = None,
    seeds: int | None = None,
    retry: bool = False,
    rerun: bool = False,
    check: bool = False,
    threads: int = 1,
    device: str = "auto",
    log: Callable[[str], None] | None = None,
) -> dict[str, Any]:
    """Run every trial of a plan that `out` does not hold yet.

    Args:
        plan: A TOML file, a name from `plans()`, or a dict with a file's keys. A dict may hold
            snapshots, PyG `Data`, noises and model classes where a file holds their names.
        out: A new folder, or an earlier sweep's.
        workers: The number of processes. By default, one for each core or GPU.
        cluster: The address of a Dask scheduler to run on.
        raw: The folder of the named datasets' files.
        only: Part of the plan, such as `{"model": ["gcn", "gat"]}`.
        seeds: Run only so many of the first seeds.
        retry: Run failed trials again.
        rerun: Run all of the chosen trials again, even those that are stored.
        check: Stop after checking the plan, and write nothing.
        threads: The threads of each worker.
        device: "auto", "cpu", "cuda" or "cuda:N".
        log: It is given a line for each finished trial.

    Returns:
        How many trials were `planned`, `selected`, `reused` and `ran`, how many `fits` that took,
        and under `statuses` how many are "done", "failed" and so on.

    Example:
        >>> plan = {"datasets": [ng.planted()], "models": ["mlp", "gcn"], "seeds": 3}
        >>> ng.sweep(plan, out="runs/first", check=True)["planned"]
        6
    """
    source, selection = PlanSource.of(plan), Selection.parse(only)
    from noisygraph.api.snapshot import load  # Late, so that a bad plan fails before torch loads.
    from noisygraph.experiments.sweeping import Machines, Sweep

    machines = Machines(workers, cluster, threads, device)
    for entry in source.plan.datasets:
        if not isinstance(entry.get("name"), str | PurePath | None):
            entry["name"] = load(entry["name"])
    checked = Sweep(source, as_path(out), as_path(raw), selection, seeds)
    return checked.run(machines, log or (lambda _: None), retry=retry, rerun=rerun, check=check)


def tune(
    snapshot: "GraphLike",
    model: "ModelLike",
    *,
    trials: int = 20,
    seed: int = 0,
    space: Mapping[str, object] | None = None,
    prune: bool = False,
    rerun: bool = False,
    device: str = "auto",
    out: PathLike | None = None,
    **settings: object,
) -> "Tuning":
    """Search for the settings with the best validation score. No test score is computed.

    Args:
        snapshot: A snapshot, its folder, or PyG `Data`. It needs a validation set.
        model: Anything that `train` takes.
        trials: The budget, in fits. The first has the defaults, or those of `preset`.
        seed: The seed of every fit, and of the sampler.
        space: What to search in place of the model's own space: for each setting, a list of
            values or a `Range`.
        prune: Stop a trial early when its validation score lags behind the earlier trials'.
        rerun: Ignore the trials that `out` holds.
        device: "auto", "cpu", "cuda" or "cuda:N".
        out: A folder that keeps the trials, so that the same call resumes a killed search.
        **settings: Settings to fix, which are then not searched.

    Returns:
        The best `settings`, their `best_score`, and all `trials`.

    Example:
        >>> tuning = ng.tune(ng.planted(), "gcn", trials=3, space={"hidden": [8, 16]}, epochs=5)
        >>> tuning.searched, len(tuning.trials)
        (['hidden'], 3)
    """
    from noisygraph.api.snapshot import load
    from noisygraph.experiments.tuning import tune_model
    from noisygraph.zoo.devices import choose_device
    from noisygraph.zoo.registry import find_model

    folder = None if out is None else Folder.claim(out, "search", inputs=[snapshot])
    return tune_model(
        load(snapshot),
        find_model(model),
        settings,
        space,
        folder,
        trials=trials,
        seed=check_seed(seed),
        prune=prune,
        rerun=rerun,
        device=choose_device(device),
    )


def report(
    sweep: PathLike,
    *,
    plan: str | None = None,
    measure: "MeasureLike | None" = None,
    lower_is_better: bool = False,
    only: Only | None = None,
    seeds: int | None = None,
    out: PathLike | None = None,
    force: bool = False,
) -> "Report":
    """Compare the models of a sweep, which may still be running. Nothing is fitted.

    Args:
        sweep: The sweep's folder.
        plan: One of several plans that ran in the folder. By default, the latest.
        measure: "test", "validation", "seconds", "seconds_per_epoch", "macro_f1", "roc_auc",
            "average_precision", "calibration_error", "f1:CLASS", any metric of `train`, or a
            function of the test set's labels (n,) and probabilities (n, classes).
        lower_is_better: Whether a function of your own is a loss.
        only: Part of the plan, as in `sweep`.
        seeds: Show only so many of the first seeds.
        out: A folder for the LaTeX, figures, Markdown, Parquet and HTML.
        force: Whether to replace an earlier report in `out`. An edited one is never replaced.

    Returns:
        The report, with `trials` as a pandas table, `to_markdown()` and `to_latex()`.

    Example:
        >>> plan = {"datasets": "simulated-graph", "models": "label-propagation", "seeds": 1}
        >>> _ = ng.sweep(plan, out="runs/first")
        >>> ng.report("runs/first", measure="roc_auc").statuses
        {'done': 1}
    """
    from noisygraph.experiments.reports import results
    from noisygraph.experiments.reports.measures import find_measure, named_measure
    from noisygraph.experiments.reports.report import Report

    folder = Folder.open(sweep, "sweep")
    check_output(out, "report", force=force, inputs=[sweep])
    resolved = folder.plan(plan)
    chosen = Selection.parse(only).trials(resolved.cells, seeds)
    trials = results.read_trials(folder, resolved, chosen)
    if measure is None:
        found = named_measure(resolved.measure)
    else:
        found = find_measure(measure, results.metric_names(trials))
    found = replace(found, lower_is_better=True) if lower_is_better else found
    made = Report(resolved, results.with_measure(trials, found), found)
    if out is not None:
        made.save(out, force=force)
    return made


def plans(name: str | None = None) -> list[dict[str, str]]:
    """The plans that repeat the papers' tables and figures.

    Args:
        name: One plan's name. By default, all are listed.

    Returns:
        For each plan, its `name`, `title`, `about` and TOML `text`.

    Example:
        >>> ng.plans("gsnn-table3")[0]["title"]
        'GSNN, Table 3: adversarial attacks'
    """
    if name is not None and name.lower() not in shipped_names():
        raise unknown_name("plan", name, shipped_names())
    described = []
    for each in shipped_names() if name is None else [name.lower()]:
        file = SHIPPED / f"{each}.toml"
        plan, text = read_plan(file), file.read_text(encoding="utf-8")
        about = " ".join(plan.about.split())
        described.append({"name": each, "title": plan.title, "about": about, "text": text})
    return described
