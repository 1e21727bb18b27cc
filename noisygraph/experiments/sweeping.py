"""A sweep, from checking its plan to counting its outcomes."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from noisygraph.experiments.cache import Finished, PendingJob, ResultCache
from noisygraph.experiments.folder import Folder
from noisygraph.experiments.planning.check import check_plan
from noisygraph.experiments.planning.plan import PlanSource
from noisygraph.experiments.records import Trial
from noisygraph.experiments.schedule import Schedule
from noisygraph.experiments.selection import Selection
from noisygraph.experiments.workers.cluster import ClusterRunner
from noisygraph.experiments.workers.local import LocalRunner, Runner
from noisygraph.snapshots.storage import save
from noisygraph.snapshots.support.errors import InputError


@dataclass(frozen=True)
class Machines:
    """Where a sweep runs."""

    workers: int | None
    cluster: str | None
    threads: int
    device: str

    def __post_init__(self) -> None:
        if self.workers is not None and self.cluster is not None:
            raise InputError("`workers` is for this machine. Give it or `cluster`, not both.")
        if self.threads < 1 or (self.workers is not None and self.workers < 1):
            raise InputError("`workers` and `threads` must be at least 1.")

    def runner(self) -> Runner:
        if self.cluster is not None:
            return ClusterRunner(self.cluster, self.threads, self.device)
        return LocalRunner(self.workers, self.threads, self.device)


class Sweep:
    """A checked plan, and the part of it that was asked for."""

    def __init__(
        self, source: PlanSource, out: Path, raw: Path, selection: Selection, seeds: int | None
    ) -> None:
        self._start = time.monotonic()
        self._name, self._out = source.name, out
        self._folder = Folder.claim(out, "sweep")
        self._plan, self._work = check_plan(source, raw, self._folder)
        self._trials = selection.trials(self._plan.cells, seeds)

    def run(
        self,
        machines: Machines,
        log: Callable[[str], None],
        *,
        retry: bool,
        rerun: bool,
        check: bool,
    ) -> dict[str, Any]:
        with closing(machines.runner()) as runner:
            plan = self._plan.model_copy(update={"device": runner.device})
            cache = ResultCache(self._folder, plan, retry=retry, rerun=rerun)
            pending, fits = self._pending(cache), 0
            if not check:
                with self._folder.locked():
                    pending = self._pending(cache)  # Another sweep may just have finished some.
                    fits = self._run(pending, cache, runner, log)
        statuses = (cache.status(*trial) for trial in self._trials)
        endings = (s.outcome.status if isinstance(s, Finished) else "not run" for s in statuses)
        return {
            "out": str(self._out),
            "planned": sum(len(cell.snapshots) for cell in plan.cells),
            "selected": len(self._trials),
            "reused": len(self._trials) - len(pending),
            "ran": 0 if check else len(pending),
            "fits": fits,
            "statuses": dict(Counter(endings)),
            "seconds": time.monotonic() - self._start,
        }

    def _pending(self, cache: ResultCache) -> list[Trial]:
        """The trials that have yet to run. They are refused if their raw files are missing."""
        pending = []
        for trial in self._trials:
            if isinstance(status := cache.status(*trial), PendingJob):
                if cause := self._work.missing.get(status.key):
                    raise InputError(f"{cause} Or name the other datasets with `only`.")
                pending.append(trial)
        return pending

    def _run(
        self, trials: list[Trial], cache: ResultCache, runner: Runner, log: Callable[[str], None]
    ) -> int:
        folder, work = self._folder, self._work
        keys = {key for cell, seed in trials for key in cell.snapshots[seed]}
        unmade = {key for key in keys if folder.content_hash(key) is None}
        if trials:
            jobs = [work.jobs[key] for key in unmade & work.jobs.keys()]
            raw = {job.source for job in jobs if job.step and job.step.command == "build"}
            files = {file for job in jobs for file in job.files}
            files |= {file for cell, _ in trials for file in work.models[cell.method].files}
            runner.start(len(trials), [str(folder.path), *sorted(filter(None, raw | files))])
            log(f"To run: {len(trials):,} of {len(self._trials):,}, {runner.slots} at a time")
        folder.begin(self._name, cache.plan, work.sources)
        for key in unmade & work.given.keys():
            save(work.given[key], folder.snapshot(key))
        schedule = Schedule(trials, cache, work, log)
        schedule.run(runner)
        return schedule.fits
