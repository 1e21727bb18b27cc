"""Tuning one model on one snapshot, in this process."""

import copy
import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from noisygraph.experiments.folder import Folder
from noisygraph.experiments.planning.entries import pin
from noisygraph.experiments.planning.models import method_of, open_space
from noisygraph.experiments.records import Outcome, digest
from noisygraph.experiments.search import SCORE, Search, best_of
from noisygraph.experiments.workers.failures import failure
from noisygraph.experiments.workers.fits import require_validator, validation_fit
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.progress import progress_bar
from noisygraph.snapshots.support.settings import check_seed
from noisygraph.zoo.devices import choose_device
from noisygraph.zoo.model import Model
from noisygraph.zoo.registry import ModelLike, find_model, make_settings


@dataclass(frozen=True)
class Tuning:
    """A finished search. It holds no test score."""

    model: str
    metric: str
    """`val_accuracy`, or `val_auc` for links."""
    best_score: float | None
    default_score: float | None
    settings: dict[str, Any]
    """The best settings in full, ready for `train`."""
    searched: list[str]
    trials: list[dict[str, Any]]
    """Each trial's `number`, `status`, `score`, `fit_seconds`, `error` and searched `settings`."""
    reused: int
    """How many trials were found in `out`."""


def tune_model(
    snapshot: Snapshot,
    model: ModelLike,
    values: Mapping[str, object],
    trials: int,
    seed: int,
    device_name: str,
    folder: Folder | None,
) -> Tuning:
    """Run the trials that `folder` does not hold yet."""
    if trials < 1:
        raise InputError(f"--trials {trials} leaves nothing to try. Give 1 or more.")
    kind, device = find_model(model), choose_device(device_name)
    spec = model if isinstance(model, str) else ""
    pinned = pin(spec, kind.name, make_settings(kind, values), Path.cwd())
    method = method_of(pinned) + (_source_digest(kind) if folder and not spec else "")
    space = open_space(kind, values)
    search = Search(snapshot.content_hash, method, pinned.settings, space, trials, check_seed(seed))
    require_validator(snapshot.graph, device)

    history = search.history(folder.outcome) if folder else []
    if not any(fit.status == "done" for fit in history):
        history = []  # The cause of so many failures may have been mended since.
    reused = len(history)
    with progress_bar(f"Tuning {kind.name}", search.budget - reused) as advance:
        for number in range(reused, search.budget):
            proposed = search.propose(history)
            try:
                settings = kind.Settings.parse(proposed | pinned.paths)
                outcome = validation_fit(
                    copy.deepcopy(snapshot.graph), kind, settings, seed, device
                )
            except Exception as error:  # Settings that fail cost a trial, and stop nothing.
                outcome = failure(error, pinned.files)
            history.append(outcome.model_copy(update={"settings": proposed}))
            if folder:
                folder.create()
                folder.store(search.key(number), history[-1])
            advance(1)
    if (best := best_of(history)).status != "done":
        raise InputError(f"Every trial failed. The first: {best.error}")
    return Tuning(
        model=kind.name,
        metric="val_accuracy" if snapshot.graph.links is None else "val_auc",
        best_score=best.metrics[SCORE],
        default_score=history[0].metrics.get(SCORE),
        settings=best.settings | pinned.paths,
        searched=list(space),
        trials=[_describe(number, fit, space) for number, fit in enumerate(history)],
        reused=reused,
    )


def _source_digest(model: type[Model]) -> str:
    """What tells a class that was passed in from an edited one of the same name."""
    if model.__module__.startswith("noisygraph.zoo.models."):
        return ""
    try:
        return digest(model.__qualname__, inspect.getsource(inspect.getmodule(model) or model))
    except (OSError, TypeError):
        raise InputError(
            f"{model.__name__} has no source file, so stored trials could be those of other code. "
            "Put it in a file, or leave out `out`."
        ) from None


def _describe(number: int, fit: Outcome, space: Mapping[str, object]) -> dict[str, Any]:
    return {
        "number": number,
        "status": fit.status,
        "score": fit.metrics.get(SCORE),
        "fit_seconds": fit.fit_seconds,
        "error": fit.error,
        "settings": {name: fit.settings[name] for name in space},
    }
