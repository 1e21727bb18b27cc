"""Training one model on one snapshot."""

from typing import Any, cast

from noisygraph.api.snapshot import GraphLike, load
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.support.folders import PathLike
from noisygraph.snapshots.support.outputs import check_output
from noisygraph.snapshots.support.progress import track
from noisygraph.zoo import runs
from noisygraph.zoo.checks import CHECKS, Subject
from noisygraph.zoo.devices import choose_device
from noisygraph.zoo.registry import (
    ModelLike,
    describe_model,
    find_model,
    make_settings,
    model_names,
)


class Run(runs.Run):
    """A finished fit: its scores, tables and weights. It can predict on other graphs.

    Its methods take a PyG `Data` wherever they take a snapshot.

    Example:
        >>> run = ng.train(ng.planted(), "gcn", epochs=20)
        >>> run.predict(ng.planted(nodes=50, edges=200)).shape
        (50, 5)
    """

    def _load(self, snapshot: GraphLike) -> Snapshot:
        return load(snapshot)


def train(
    snapshot: GraphLike,
    model: ModelLike,
    *,
    seed: int = 0,
    device: str = "auto",
    out: PathLike | None = None,
    force: bool = False,
    **settings: object,
) -> Run:
    """Fit a model and score it: on test links if the snapshot has them, else on test nodes.

    Args:
        snapshot: A snapshot, its folder, or a PyG `Data`.
        model: A name from `models()`; a `Model` subclass; a torch or PyG module's class, or a
            function that makes one; or any of these as `FILE.py[:NAME]` or `MODULE:NAME`.
        seed: Seeds the model's weights and every random step of the fit.
        device: "auto", "cpu", "cuda" or "cuda:N".
        out: A folder to save the run in.
        force: Replace an earlier run in `out`.
        **settings: The model's settings, or the module's arguments. `preset=NAME` starts them
            from a paper's.

    Returns:
        The run.

    Example:
        >>> run = ng.train(ng.planted(), "gcn", epochs=30, hidden=16)
        >>> run.metrics["test_accuracy"] > 0.8
        True
    """
    kind = find_model(model)
    chosen = make_settings(kind, settings)
    check_output(out, "run", force=force, inputs=[snapshot])
    snapshot = load(snapshot)
    fit = runs.fit_and_score(snapshot, kind, chosen, seed, choose_device(device))
    run = Run.of(snapshot.graph, *fit)
    if out is not None:
        run.save(out, force=force)
    return run


def load_run(run: PathLike) -> Run:
    """Read a run's folder, checking its files against the manifest. No code is run.

    Args:
        run: A folder that `train` or `classify` wrote.

    Returns:
        The run.

    Example:
        >>> _ = ng.train(ng.planted(), "mlp", epochs=5, out="run")
        >>> ng.load_run("run").record.model
        'mlp'
    """
    return cast(Run, runs.load_run(run, Run))


def models(model: ModelLike | None = None) -> list[dict[str, Any]]:
    """Describe the built-in models, or one model of any kind.

    Args:
        model: What `train` takes as its `model`. By default, every built-in one.

    Returns:
        For each model, its name, citation, settings, presets, search space and what it can do.

    Example:
        >>> (gcn,) = ng.models("gcn")
        >>> gcn["settings"]["hidden"]["default"], gcn["tied_to_graph"]
        (64, False)
    """
    return [describe_model(find_model(each)) for each in ([model] if model else model_names())]


def check_model(model: ModelLike, **settings: object) -> dict[str, str | None]:
    """Run the checks that every built-in model passes, on small simulated graphs.

    Args:
        model: What `train` takes as its `model`.
        **settings: The settings to check it with.

    Returns:
        For each check's name, its failure, or None if it passed.

    Example:
        >>> any(ng.check_model("gcn", epochs=30).values())
        False
    """
    kind = find_model(model)
    subject = Subject(kind, make_settings(kind, {**kind.check_settings, **settings}))
    failures: dict[str, str | None] = {}
    for name in track(list(CHECKS), f"Checking {kind.name}"):
        try:
            CHECKS[name](subject)
        except Exception as error:  # Any crash of the model is a finding.
            failures[name] = f"{type(error).__name__}: {error}"
        else:
            failures[name] = None
    return failures
