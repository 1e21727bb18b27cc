"""Running trials: each waits for a snapshot, perhaps a search, its fit, and perhaps a test."""

import heapq
import queue
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from noisygraph.experiments.cache import Finished, PendingJob, ResultCache
from noisygraph.experiments.planning.check import PlanInputs
from noisygraph.experiments.records import Cell, Job, Outcome, Trial, digest
from noisygraph.experiments.time_left import TimeLeft
from noisygraph.experiments.workers.local import Collect, Runner
from noisygraph.snapshots.support.progress import progress_bar


@dataclass
class _Waiting:
    """A job, and the numbers of the trials that need it."""

    pending: PendingJob
    trials: list[int] = field(default_factory=list)
    settings: dict[str, object] = field(default_factory=dict)


class Schedule:
    """Runs each needed job once, those of the earliest trials first."""

    def __init__(
        self,
        trials: Sequence[Trial],
        cache: ResultCache,
        work: PlanInputs,
        log: Callable[[str], None],
    ) -> None:
        # Seed by seed, so that a sweep that is cut short has a whole table.
        self._trials = sorted(trials, key=lambda trial: trial[1])
        self._cache, self._work, self._log = cache, work, log
        self._time_left = TimeLeft(cell for cell, _ in trials)
        self._tested_later = {
            _fit_of(cell, seed)
            for cell in cache.plan.cells
            if cell.noise.when != "train"
            for seed in cell.snapshots
        }
        self._waiting: dict[str, _Waiting] = {}
        self._ready: list[tuple[int, str]] = []
        self._finished: queue.SimpleQueue[tuple[str, Collect]] = queue.SimpleQueue()
        self._slots = 1
        self.fits = 0
        """How many fits have run, those of searches included."""

    def run(self, runner: Runner) -> None:
        with progress_bar("Trials", len(self._trials)) as advance:
            advance(sum(self._advance(number) for number in range(len(self._trials))))
            while self._waiting:
                self._slots = runner.slots
                while self._ready and len(self._waiting) - len(self._ready) < self._slots:
                    self._submit(runner, heapq.heappop(self._ready)[1])
                try:
                    key, collect = self._finished.get(timeout=5)
                except queue.Empty:
                    continue  # A cluster may have gained workers.
                advance(self._settle(key, collect()))

    def _advance(self, number: int) -> bool:
        """Queue a trial's next job, or say that it has finished."""
        cell, seed = self._trials[number]
        status = self._cache.status(cell, seed)
        if isinstance(status, Finished):
            self._time_left.finish(cell)
            self._log(self._time_left.line(cell, seed, status.outcome, self._slots))
            return True
        if status.key not in self._waiting:
            self._waiting[status.key] = _Waiting(status)
            heapq.heappush(self._ready, (number, status.key))
        self._waiting[status.key].trials.append(number)
        return False

    def _submit(self, runner: Runner, key: str) -> None:
        waiting = self._waiting[key]
        waiting.settings = waiting.pending.settings()
        runner.submit(self._job(waiting), lambda collect: self._finished.put((key, collect)))

    def _job(self, waiting: _Waiting) -> Job:
        pending, plan, folder = waiting.pending, self._cache.plan, self._cache.folder
        if pending.action == "snapshot":
            return self._work.jobs[pending.key].model_copy(
                update={"memory_limit": plan.memory_limit}
            )
        trials = [self._trials[number] for number in waiting.trials]
        cell, seed = trials[0]
        model = self._work.models[cell.method]
        snapshot, attack = cell.training_snapshot(seed), None
        if pending.action == "test":
            snapshot = cell.snapshots[seed][-1]
            attack = self._work.jobs[cell.attacks[seed]] if cell.attacks else None
        has_weights = any(_fit_of(*trial) in self._tested_later for trial in trials)
        return Job(
            action=pending.action,
            step=attack.step if attack else None,
            model=model.spec,
            settings=waiting.settings | model.paths,
            seed=pending.seed,
            source=str(folder.snapshot(snapshot)),
            other_graph=snapshot != cell.training_snapshot(seed),
            weights=str(folder.weights(pending.fit_key or pending.key)) if has_weights else "",
            out=str(folder.predictions(pending.key)),
            earlier_curves=pending.earlier_curves,
            files=model.files | (attack.files if attack else {}),
            time_limit=plan.time_limit,
            memory_limit=plan.memory_limit,
        )

    def _settle(self, key: str, outcome: Outcome) -> int:
        """Store a job's outcome, and count the trials that it finished."""
        waiting = self._waiting.pop(key)
        pending = waiting.pending
        if pending.action != "snapshot":
            self.fits += pending.action != "test"
            self._time_left.spend(self._trials[waiting.trials[0]][0], outcome.job_seconds)
        elif outcome.status == "done" and self._cache.folder.content_hash(key) is None:
            outcome = Outcome(status="failed", error="A worker wrote it to an unshared folder.")
        self._cache.record(pending, replace(outcome, settings=waiting.settings))
        return sum(self._advance(number) for number in waiting.trials)


def _fit_of(cell: Cell, seed: int) -> str:
    """What the trials that share a fit have in common, before any snapshot exists."""
    return digest(cell.training_snapshot(seed), cell.method, cell.settings, cell.space, seed)
