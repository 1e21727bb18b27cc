"""Training one model on one snapshot."""

from typing import Any

from noisygraph.api.folders import check_outputs
from noisygraph.snapshots.storage import SnapshotLike, load
from noisygraph.snapshots.support.folders import PathLike
from noisygraph.snapshots.support.progress import track
from noisygraph.zoo.checks import CHECKS, Subject
from noisygraph.zoo.devices import choose_device
from noisygraph.zoo.registry import (
    ModelLike,
    describe_model,
    find_model,
    make_settings,
    model_names,
)
from noisygraph.zoo.runs import Run, fit_and_score, load_run

__all__ = ["Run", "check_model", "load_run", "models", "train"]


def train(
    snapshot: SnapshotLike,
    model: ModelLike,
    *,
    seed: int = 0,
    device: str = "auto",
    out: PathLike | None = None,
    force: bool = False,
    **settings: object,
) -> Run:
    """Fit a model and score it: on test links if the snapshot has them, else on test nodes.

    `model` is a name from `models()`, a `Model` subclass, or `FILE.py[:CLASS]`. Other keywords
    are the model's settings; `preset=NAME` starts them from a paper's. `out` saves the run.
    """
    kind = find_model(model)
    chosen = make_settings(kind, settings)
    check_outputs(snapshot, {"--out": out}, force)
    snapshot = load(snapshot)
    run = Run.of(
        snapshot.graph, *fit_and_score(snapshot, kind, chosen, seed, choose_device(device))
    )
    if out is not None:
        run.save(out, force=force)
    return run


def models(model: ModelLike | None = None) -> list[dict[str, Any]]:
    """Describe every built-in model, or the one named: citation, settings, presets and more."""
    return [describe_model(find_model(each)) for each in ([model] if model else model_names())]


def check_model(model: ModelLike, **settings: object) -> dict[str, str | None]:
    """Run the contract checks. Each check's name maps to its failure, or to None if it passed."""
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
