"""Running trials: each waits for a snapshot, perhaps a search, and then its own fit."""

import heapq
import queue
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from noisygraph.experiments.ledger import Ledger, Need
from noisygraph.experiments.pace import Pace
from noisygraph.experiments.planning.check import Work
from noisygraph.experiments.records import Cell, Job, Outcome
from noisygraph.experiments.workers.local import Collect, Runner
from noisygraph.snapshots.support.progress import progress_bar

Trial = tuple[Cell, int]


@dataclass
class _Waiting:
    """A job, and the numbers of the trials that need it."""

    need: Need
    trials: list[int] = field(default_factory=list)
    settings: dict[str, object] = field(default_factory=dict)


class Schedule:
    """Runs each needed job once, those of the earliest trials first."""

    def __init__(
        self, trials: Sequence[Trial], ledger: Ledger, work: Work, log: Callable[[str], None]
    ) -> None:
        # Seed by seed, so that a sweep that is cut short has a whole table.
        self._trials = sorted(trials, key=lambda trial: trial[1])
        self._ledger, self._work, self._log = ledger, work, log
        self._pace = Pace(cell for cell, _ in trials)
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
        standing = self._ledger.standing(cell, seed)
        if isinstance(standing, Outcome):
            self._pace.finish(cell)
            self._log(self._pace.line(cell, seed, standing, self._slots))
            return True
        if standing.key not in self._waiting:
            self._waiting[standing.key] = _Waiting(standing)
            heapq.heappush(self._ready, (number, standing.key))
        self._waiting[standing.key].trials.append(number)
        return False

    def _submit(self, runner: Runner, key: str) -> None:
        waiting = self._waiting[key]
        waiting.settings = waiting.need.settings()
        runner.submit(self._job(waiting), lambda collect: self._finished.put((key, collect)))

    def _job(self, waiting: _Waiting) -> Job:
        need, outline = waiting.need, self._ledger.outline
        if need.kind == "snapshot":
            job = self._work.snapshots[need.key]
            return job.model_copy(update={"memory_limit": outline.memory_limit})
        cell, seed = self._trials[waiting.trials[0]]
        model = self._work.models[cell.method]
        return Job(
            action=need.kind,
            name=model.spec,
            settings=waiting.settings | model.paths,
            seed=need.seed,
            source=str(self._ledger.folder.snapshot(cell.snapshots[seed][-1])),
            files=model.files,
            time_limit=outline.time_limit,
            memory_limit=outline.memory_limit,
        )

    def _settle(self, key: str, outcome: Outcome) -> int:
        """Store a job's outcome, and count the trials that it finished."""
        waiting = self._waiting.pop(key)
        need = waiting.need
        if need.kind != "snapshot":
            self.fits += 1
            self._pace.spend(self._trials[waiting.trials[0]][0], outcome.job_seconds)
        elif outcome.status == "done" and self._ledger.folder.content_hash(key) is None:
            outcome = Outcome(status="failed", error="A worker wrote it to an unshared folder.")
        self._ledger.record(need, outcome.model_copy(update={"settings": waiting.settings}))
        return sum(self._advance(number) for number in waiting.trials)
