"""Worker processes, each watched so that a crash or a passed limit marks only its own job.

They are fresh interpreters that run a module of ours. Unlike those of `multiprocessing`, they
never import the caller's script, and one can be killed without breaking the rest.
"""

import os
import queue
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace
from typing import IO

import psutil

from noisygraph.experiments.records import Job, Outcome
from noisygraph.experiments.workers import child

_THREAD_VARIABLES = ("OMP", "MKL", "OPENBLAS", "NUMBA", "NUMEXPR")
_POLL_SECONDS = 0.1
_GRACE_SECONDS = 1.0


class Worker:
    """One process. It runs one job at a time, and imports torch once."""

    def __init__(self, slot: int, threads: int) -> None:
        environment = {f"{name}_NUM_THREADS": str(threads) for name in _THREAD_VARIABLES}
        environment["PYTHONPATH"] = os.pathsep.join(path or os.curdir for path in sys.path)
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", child.__name__, str(slot)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | environment,
            start_new_session=True,  # Ctrl-C is for the parent, and must not mark a trial.
        )
        self._stopped = False
        self._answers: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._listen, args=(self.process.stdout,), daemon=True).start()

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def run(self, job: Job) -> Outcome:
        start = time.monotonic()
        with suppress(OSError, ValueError):  # A dead worker is found while watching.
            if requests := self.process.stdin:
                requests.write(job.model_dump_json().encode() + b"\n")
                requests.flush()
        outcome = self._watch(job)
        harmless = outcome.status == "failed" and job.device == "cpu"
        if outcome.status not in ("done", "pruned") and not harmless:
            self.stop()  # Its memory or its device may be in a bad state.
        return replace(outcome, job_seconds=time.monotonic() - start)

    def stop(self) -> None:
        self._stopped = True
        self.process.kill()
        self.process.wait()
        with suppress(OSError):
            if self.process.stdin:
                self.process.stdin.close()

    def _listen(self, answers: IO[bytes]) -> None:
        with answers:
            for line in answers:
                self._answers.put(line)

    def _watch(self, job: Job) -> Outcome:
        started: float | None = None
        while True:
            with suppress(queue.Empty):
                answer = self._answers.get(timeout=_POLL_SECONDS)
                if answer == child.STARTED:
                    started = time.monotonic()
                elif answer.endswith(b"\n"):
                    return Outcome.from_json(answer)
            if not self.alive:
                if self.process.returncode < 0 and not self._stopped:
                    # A shutdown may kill the workers just before the sweep. That is no crash.
                    time.sleep(_GRACE_SECONDS)
                return Outcome(status="crashed", error=_cause_of_death(self.process.returncode))
            if started and (limit := job.time_limit) and time.monotonic() - started > limit:
                error = f"It passed the time limit of {limit:g} s."
                return Outcome(status="timed out", error=error, limit=limit)
            if (limit := job.memory_limit) and self._gigabytes() > limit:
                error = f"It passed the memory limit of {limit:g} GB."
                return Outcome(status="out of memory", error=error, limit=limit)

    def _gigabytes(self) -> float:
        with suppress(psutil.Error):
            return psutil.Process(self.process.pid).memory_info().rss / 1e9
        return 0.0


class Pool:
    """Gives each calling thread a worker, starting one where none is idle."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._lock = threading.Lock()
        self._workers: dict[int, Worker] = {}
        self._busy: set[int] = set()
        self._closed = False

    def start(self, count: int) -> None:
        """Start workers ahead of their first jobs, so that they import torch side by side."""
        with self._lock:
            for slot in range(count):
                self._worker(slot)

    def run(self, job: Job) -> Outcome:
        with self._lock:
            if self._closed:
                return Outcome(status="not run")
            slot = min(set(range(len(self._busy) + 1)) - self._busy)
            worker = self._worker(slot)
            self._busy.add(slot)
        try:
            return worker.run(job)
        finally:
            with self._lock:
                self._busy.remove(slot)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._workers.values():
                worker.stop()

    def _worker(self, slot: int) -> Worker:
        worker = self._workers.get(slot)
        if worker is None or not worker.alive:
            worker = self._workers[slot] = Worker(slot, self._threads)
        return worker


def _cause_of_death(code: int) -> str:
    if code >= 0:
        return f"The worker exited with code {code}."
    hint = ", which is also how the system ends a process when memory runs out" * (code == -9)
    return f"The worker got signal {-code} ({signal.strsignal(-code)}){hint}."
