"""A sweep, from checking its plan to counting its outcomes."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from noisygraph.experiments.folder import Folder
from noisygraph.experiments.ledger import Ledger, Need
from noisygraph.experiments.planning.check import Work, check_plan
from noisygraph.experiments.schedule import Schedule, Trial
from noisygraph.experiments.selection import Selection
from noisygraph.experiments.workers.cluster import ClusterRunner
from noisygraph.experiments.workers.local import LocalRunner, Runner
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
            raise InputError("--workers is for this machine. Give it or --cluster, not both.")
        if self.threads < 1 or (self.workers is not None and self.workers < 1):
            raise InputError("--workers and --threads must be at least 1.")

    def runner(self, trials: int, shared: Sequence[str]) -> Runner:
        if self.cluster is not None:
            return ClusterRunner(self.cluster, self.threads, self.device, shared)
        return LocalRunner(self.workers, self.threads, self.device, trials)


class Sweep:
    """A checked plan, and the part of it that was asked for."""

    def __init__(
        self,
        file: Path,
        out: Path,
        raw: Path,
        selection: Selection,
        seeds: int | None,
        retry: bool,
    ) -> None:
        self._start = time.monotonic()
        self._name, self._out, self._retry = file.stem, out, retry
        self._folder = Folder.claim(out, "sweep")
        self._outline, self._work = check_plan(file, raw, self._folder)
        self._trials = selection.trials(self._outline.cells, seeds)
        self._look()

    def run(self, machines: Machines, log: Callable[[str], None]) -> dict[str, Any]:
        with self._folder.locked():
            self._look()  # Another sweep may have finished some since the check.
            to_run, fits = len(self._pending), 0
            if self._pending:
                shared = _paths(self._work, self._folder, self._pending)
                with closing(machines.runner(to_run, shared)) as runner:
                    self._begin()
                    log(f"To run: {to_run:,} of {len(self._trials):,}, {runner.slots} at a time")
                    schedule = Schedule(self._pending, self._ledger, self._work, log)
                    schedule.run(runner)
                    fits = schedule.fits
            else:
                self._begin()
        return self.summary(ran=to_run, fits=fits)

    def summary(self, ran: int = 0, fits: int = 0) -> dict[str, Any]:
        standings = (self._ledger.standing(*trial) for trial in self._trials)
        statuses = Counter(
            "not run" if isinstance(standing, Need) else standing.status for standing in standings
        )
        return {
            "out": str(self._out),
            "planned": sum(len(cell.snapshots) for cell in self._outline.cells),
            "selected": len(self._trials),
            "reused": len(self._trials) - len(self._pending),
            "ran": ran,
            "fits": fits,
            "statuses": dict(statuses),
            "seconds": time.monotonic() - self._start,
        }

    def _begin(self) -> None:
        self._folder.begin(self._name, self._outline, self._work.sources)

    def _look(self) -> None:
        """Find the trials that have yet to run, and refuse them if their raw files are missing."""
        self._ledger = Ledger(self._folder, self._outline, retry=self._retry)
        self._pending: list[Trial] = []
        for trial in self._trials:
            standing = self._ledger.standing(*trial)
            if isinstance(standing, Need):
                if cause := self._work.missing.get(standing.key):
                    raise InputError(f"{cause} To run without it, pass --only dataset=NAME,NAME.")
                self._pending.append(trial)


def _paths(work: Work, folder: Folder, trials: Sequence[Trial]) -> list[str]:
    """All that a worker must be able to see."""
    keys = {key for cell, seed in trials for key in cell.snapshots[seed]}
    jobs = [work.snapshots[key] for key in keys if folder.content_hash(key) is None]
    raw = {job.source for job in jobs if job.action == "build" and job.source}
    files = {file for job in jobs for file in job.files}
    files |= {file for cell, _ in trials for file in work.models[cell.method].files}
    return [str(folder.path), *sorted(raw | files)]
