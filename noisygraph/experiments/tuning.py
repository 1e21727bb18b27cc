"""Tuning one model on one snapshot, in this process."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from noisygraph.experiments.cache import PendingJob, next_in_search
from noisygraph.experiments.folder import Folder
from noisygraph.experiments.outdated import is_format_1
from noisygraph.experiments.planning.code import Configured
from noisygraph.experiments.planning.models import first_settings, identify, open_space
from noisygraph.experiments.records import Outcome, on_device
from noisygraph.experiments.search import SCORE, Search, best_of
from noisygraph.experiments.workers.failures import failure
from noisygraph.experiments.workers.fits import require_validation_set, validation_fit
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.progress import progress_bar
from noisygraph.zoo.conditioning import Conditioning
from noisygraph.zoo.model import Model


@dataclass(frozen=True)
class Tuning:
    """A finished search. It holds no test score.

    Example:
        >>> tuning = ng.tune(ng.planted(), "mlp", trials=2, epochs=5)
        >>> tuning.best_score >= tuning.default_score
        True
    """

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
    model: type[Model],
    fixed: Mapping[str, object],
    space: Mapping[str, object] | None,
    folder: Folder | None,
    *,
    trials: int,
    seed: int,
    prune: bool,
    rerun: bool,
    device: torch.device,
) -> Tuning:
    """Run the trials that `folder` does not hold yet."""
    if trials < 1:
        raise InputError(f"`trials` is {trials}, which leaves nothing to try. Give 1 or more.")
    configured = Configured.of(identify(model), first_settings(model, fixed, space), Path.cwd())
    method, space = on_device(configured.method, device.type), open_space(model, fixed, space)
    search = Search(snapshot.content_hash, method, configured.settings, space, trials, seed, prune)
    require_validation_set(snapshot.graph)

    earlier = search.history(folder.outcome) if folder and not rerun else []
    if not any(fit.status == "done" for fit in earlier):
        earlier = []  # The cause of so many failures may have been fixed since.
    elif any(map(is_format_1, earlier)) and Conditioning.fit(snapshot.graph):
        earlier = []  # They were fitted on other inputs.
    outcomes = {search.key(number): fit for number, fit in enumerate(earlier)}
    with progress_bar(f"Tuning {model.name}", search.budget - len(earlier)) as advance:
        while isinstance(status := next_in_search(search, outcomes.get), PendingJob):
            proposed, graph = status.settings(), copy.deepcopy(snapshot.graph)
            try:
                settings = model.Settings.parse(proposed | configured.paths)
                fit = validation_fit(graph, model, settings, seed, device, status.earlier_curves)
            except Exception as error:  # Settings that fail cost a trial, and stop nothing.
                fit = failure(error, configured.files)
            outcomes[status.key] = replace(fit, settings=proposed)
            if folder:
                folder.create()
                folder.store(status.key, outcomes[status.key])
            advance(1)
    if (best := best_of(status)).status != "done":
        raise InputError(f"Every trial failed. The first: {best.error}")
    return Tuning(
        model=model.name,
        metric="val_accuracy" if snapshot.graph.links is None else "val_auc",
        best_score=best.metrics[SCORE],
        default_score=status[0].metrics.get(SCORE),
        settings=best.settings | configured.paths,
        searched=list(space),
        trials=[_describe(number, fit, space) for number, fit in enumerate(status)],
        reused=len(earlier),
    )


def _describe(number: int, fit: Outcome, space: Mapping[str, object]) -> dict[str, Any]:
    return {
        "number": number,
        "status": fit.status,
        "score": fit.metrics.get(SCORE),
        "fit_seconds": fit.fit_seconds,
        "error": fit.error,
        "settings": {name: fit.settings.get(name) for name in space},
    }
