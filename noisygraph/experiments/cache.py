"""The status of each trial, worked out from the folder alone. Sweeps and reports share it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from noisygraph.experiments.folder import Folder
from noisygraph.experiments.outdated import CodeCheck, is_format_1
from noisygraph.experiments.records import Cell, Outcome, ResolvedPlan, digest, on_device
from noisygraph.experiments.search import Search, best_of


@dataclass(frozen=True)
class PendingJob:
    """The next job that a trial waits for."""

    action: Literal["snapshot", "validate", "fit", "test"]
    key: str
    seed: int = 0
    settings: Callable[[], dict[str, Any]] = dict
    """A function, because a search's proposal takes time and a report never wants it."""
    earlier_curves: list[dict[int, float]] | None = None
    fit_key: str = ""
    """The fit whose weights a test reads."""


@dataclass(frozen=True)
class Finished:
    """A trial's outcome, and the key that it is stored under."""

    key: str
    outcome: Outcome


def next_in_search(
    search: Search, stored: Callable[[str], Outcome | None]
) -> PendingJob | list[Outcome]:
    """A search's next trial or, once its budget is spent, all of their outcomes."""
    history = search.history(stored)
    if len(history) == search.budget:
        return history
    key, proposal = search.key(len(history)), partial(search.propose, history)
    return PendingJob("validate", key, search.seed, proposal, search.earlier_curves(history))


class ResultCache:
    """The stored outcomes that count for a plan.

    With `retry`, earlier failures do not count. With `rerun`, no earlier outcome does.
    """

    def __init__(
        self, folder: Folder, plan: ResolvedPlan, *, retry: bool = False, rerun: bool = False
    ) -> None:
        self.folder, self.plan, self._retry, self._rerun = folder, plan, retry, rerun
        self._known: dict[str, Outcome] = {}
        self.code = CodeCheck(plan, folder)

    def status(self, cell: Cell, seed: int) -> Finished | PendingJob:
        """How a trial ended, or what must run next."""
        chain = cell.snapshots[seed]
        for key in chain if self.folder.content_hash(chain[-1]) is None else ():
            if self.folder.content_hash(key) is None:
                return self._missing_snapshot(key)
        if (trained_on := self.folder.content_hash(cell.training_snapshot(seed))) is None:
            return self._missing_snapshot(cell.training_snapshot(seed))
        stored = partial(self._stored, snapshot=cell.training_snapshot(seed))
        method, settings = on_device(cell.method, self.plan.device), cell.settings
        if cell.space is not None:
            budget, prune = self.plan.tune, self.plan.prune
            search = Search(trained_on, method, settings, cell.space, budget, prune=prune)
            if isinstance(history := next_in_search(search, stored), PendingJob):
                return history
            if (best := best_of(history)).status != "done":
                return Finished(search.key(0), best)
            settings = best.settings
        key = digest("fit", trained_on, method, settings, seed)
        fit = PendingJob("fit", key, seed, settings.copy)
        if (fitted := stored(key)) is None:
            return fit
        if cell.noise.when == "train" or fitted.status != "done":
            return Finished(key, fitted)
        tested_on = self.folder.content_hash(chain[-1])
        test_key = digest("test", key, tested_on, cell.attacks.get(seed))
        if tested := stored(test_key):
            timed = replace(tested, fit_seconds=fitted.fit_seconds, curve=fitted.curve)
            return Finished(test_key, timed)
        if not self.folder.weights(key).exists():
            return fit
        return replace(fit, action="test", key=test_key, fit_key=key)

    def record(self, job: PendingJob, outcome: Outcome) -> None:
        """Store how a job ended. A snapshot that was made is its own record."""
        if job.action != "snapshot" or outcome.status != "done":
            self.folder.store(job.key, outcome)
            self._known[job.key] = outcome

    def _missing_snapshot(self, key: str) -> Finished | PendingJob:
        if failure := self._stored(key, key):
            return Finished(key, replace(failure, error=f"No snapshot: {failure.error}"))
        return PendingJob("snapshot", key)

    def _stored(self, key: str, snapshot: str) -> Outcome | None:
        found = None if key in self._known else self.folder.outcome(key)
        if found and self._counts(found, snapshot):
            self._known[key] = found
        return self._known.get(key)

    def _counts(self, outcome: Outcome, snapshot: str) -> bool:
        """Whether a stored outcome stands. One that hit a limit does not once that is raised."""
        if self._rerun:
            return False
        # Format 1's keys said nothing of the device or of the conditioning of features.
        if self.plan.device and is_format_1(outcome):
            return outcome.device != "cuda" and not self.code.had_other_inputs(outcome, snapshot)
        if outcome.status in ("done", "pruned"):
            return True
        if self._retry or outcome.limit is None:
            return not self._retry
        timed_out = outcome.status == "timed out"
        limit = self.plan.time_limit if timed_out else self.plan.memory_limit
        return limit is not None and limit <= outcome.limit
