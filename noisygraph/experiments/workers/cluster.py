"""Running jobs on a Dask cluster whose workers share the sweep's folder.

A Dask worker hands each job to a watched process of its own, as a local sweep does. So a trial
that crashes or hangs costs no Dask worker, and a Dask worker that dies costs no trial.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from functools import partial
from pathlib import Path
from typing import Any

from noisygraph.experiments.records import Job, Outcome
from noisygraph.experiments.workers.local import Collect
from noisygraph.experiments.workers.pool import Pool
from noisygraph.snapshots.support.errors import InputError

_CONNECT_SECONDS = 10
_GPU = "GPU"
_POOLS: dict[int, Pool] = {}
"""A Dask worker's own processes, by their number of threads. They last as long as it does."""


class ClusterRunner:
    """One job for each thread of each Dask worker or, if they declare GPUs, for each GPU."""

    def __init__(self, address: str, threads: int, device: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError(
                "`cluster` needs Dask. Run: pip install 'noisygraph[cluster]'"
            ) from None
        self._address, self._threads = address, threads
        self._running: set[Any] = set()
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError):
            raise InputError(
                f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and "
                "give the address that it prints."
            ) from None
        try:
            self._wait_for_a_worker()
            self.device = self._choose(device.lower())
        except BaseException:
            self._client.close()
            raise

    @property
    def slots(self) -> int:
        """How many jobs can run now. It is not cached, since workers come and go."""
        if self.device == "cpu":
            return max(1, sum(worker["nthreads"] for worker in self._workers()))
        return max(1, self._gpus())

    def start(self, trials: int, shared: Sequence[str]) -> None:
        for worker, unseen in self._client.run(_unseen, list(shared), on_error="return").items():
            if isinstance(unseen, Exception):
                raise InputError(f"The worker {worker} cannot run noisygraph. Install it there.")
            if unseen:
                raise InputError(
                    f"The worker {worker} cannot see {unseen[0]}. Keep `out` and the plan's files "
                    "in a folder that has the same path on every machine."
                )

    def submit(self, job: Job, finished: Callable[[Collect], None]) -> None:
        placed = job.model_copy(update={"device": self.device}).model_dump_json()
        resources = None if self.device == "cpu" else {_GPU: 1}
        future = self._client.submit(_run, placed, self._threads, resources=resources, pure=False)
        self._running.add(future)  # Dask drops a task once nothing refers to its future.
        future.add_done_callback(lambda done: finished(partial(self._collect, done)))

    def close(self) -> None:
        self._running.clear()
        self._client.close()

    def _collect(self, future: Any) -> Outcome:
        from distributed import KilledWorker

        self._running.discard(future)
        try:
            return Outcome.from_json(future.result())
        except KilledWorker:
            return Outcome(status="crashed", error="Several Dask workers in a row died on it.")
        except (CancelledError, OSError):
            raise self._lost() from None
        finally:
            future.release()  # Or Dask would run it again if its worker died.

    def _workers(self) -> list[dict[str, Any]]:
        if self._client.status != "running":
            raise self._lost()
        return list(self._client.scheduler_info(n_workers=-1)["workers"].values())

    def _gpus(self) -> int:
        return sum(int(worker["resources"].get(_GPU, 0)) for worker in self._workers())

    def _wait_for_a_worker(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=_CONNECT_SECONDS * 3)
        except TimeoutError:
            raise InputError(
                f"The cluster has no worker. Start one with `dask worker {self._address}`."
            ) from None

    def _choose(self, device: str) -> str:
        if device not in ("auto", "cpu", "cuda"):
            raise InputError(f"A cluster's `device` is auto, cpu or cuda, not {device!r}.")
        if device == "cuda" and not self._gpus():
            raise InputError(f"No worker declares a GPU. Start them with --resources {_GPU}=N.")
        return "cuda" if device != "cpu" and self._gpus() else "cpu"

    def _lost(self) -> InputError:
        return InputError(
            f"The scheduler at {self._address} is gone. Start it again and repeat the command: "
            "finished trials are kept."
        )


def _run(job: str, threads: int) -> bytes:
    pool = _POOLS.setdefault(threads, Pool(threads))
    return pool.run(Job.model_validate_json(job)).to_json()


def _unseen(paths: Sequence[str]) -> list[str]:
    return [path for path in paths if not Path(path).exists()]
