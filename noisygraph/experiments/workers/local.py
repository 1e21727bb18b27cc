"""Running jobs on this machine."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

from noisygraph.experiments.records import Job, Outcome
from noisygraph.experiments.workers.pool import Pool
from noisygraph.snapshots.support.errors import InputError

Collect = Callable[[], Outcome]
"""Gives a finished job's outcome, or raises if the sweep cannot go on."""


class Runner(Protocol):
    """Where a sweep's jobs go."""

    @property
    def device(self) -> str:
        """The kind of device that fits run on: "cpu" or "cuda"."""

    @property
    def slots(self) -> int:
        """How many jobs can run at once."""

    def start(self, trials: int, shared: Sequence[str]) -> None:
        """Get ready for so many trials, whose workers must see the `shared` paths."""

    def submit(self, job: Job, finished: Callable[[Collect], None]) -> None:
        """Start a job. Another thread calls `finished` when it ends."""

    def close(self) -> None:
        """Stop whatever is still running."""


class LocalRunner:
    """By default, one single-threaded worker for each core, or one worker for each GPU."""

    def __init__(self, workers: int | None, threads: int, device: str) -> None:
        import joblib  # type: ignore[import-untyped]
        import torch

        from noisygraph.zoo.devices import choose_device

        chosen, cores = choose_device(device), int(joblib.cpu_count())
        if threads > 1 and (workers or 1) * threads > cores:
            raise InputError(
                f"{workers or 1} workers of {threads} threads would crowd this machine's {cores} "
                "cores. Lower `workers` or `threads`."
            )
        gpus = torch.cuda.device_count() if chosen.index is None else 1
        usual = gpus if chosen.type == "cuda" else cores // threads
        self.slots, self.device, self._placed = workers or usual, chosen.type, str(chosen)
        self._pool, self._watchers = Pool(threads), ThreadPoolExecutor(self.slots)

    def start(self, trials: int, shared: Sequence[str]) -> None:
        self.slots = min(self.slots, trials)
        self._pool.start(self.slots)

    def submit(self, job: Job, finished: Callable[[Collect], None]) -> None:
        placed = job.model_copy(update={"device": self._placed})
        future: Future[Outcome] = self._watchers.submit(self._pool.run, placed)
        future.add_done_callback(lambda done: finished(done.result))

    def close(self) -> None:
        self._pool.close()
        self._watchers.shutdown(cancel_futures=True)
