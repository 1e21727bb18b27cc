"""What a worker does with a job."""

import copy
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import torch

import noisygraph
from noisygraph.experiments.records import Job, Outcome
from noisygraph.experiments.workers.failures import failure
from noisygraph.experiments.workers.fits import scored_fit, validation_fit
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.storage import load, save
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import checksum
from noisygraph.zoo.devices import choose_device
from noisygraph.zoo.registry import find_model


def perform(job: Job, slot: int, start_clock: Callable[[], None]) -> Outcome:
    """Do a job. `start_clock` is called just before a fit, which the time limit applies to."""
    try:
        for file, expected in job.files.items():
            if checksum(file) != expected:
                raise InputError(f"{file} changed while the sweep ran. Run the sweep again.")
        if job.action in ("fit", "validate"):
            return _fit(job, _device(job.device, slot), start_clock)
        _make_snapshot(job)
    except Exception as error:  # Whatever a job raises, it marks that job and no other.
        return failure(error, [job.source, job.out, *job.files])
    return Outcome(status="done")


def _fit(job: Job, device: torch.device, start_clock: Callable[[], None]) -> Outcome:
    model = find_model(job.name)
    settings = model.Settings.parse(job.settings)
    # A model that changed its input in place would otherwise spoil the trials after it.
    cached = _load(job.source)
    snapshot = copy.deepcopy(cached, {id(cached.graph.keys): cached.graph.keys})
    start_clock()
    if job.action == "validate":
        return validation_fit(snapshot.graph, model, settings, job.seed, device)
    return scored_fit(snapshot, model, settings, job.seed, device)


@lru_cache(maxsize=2)
def _load(folder: str) -> Snapshot:
    snapshot = load(folder)
    _ = snapshot.content_hash, snapshot.clean_graph  # Worked out once, for all of its trials.
    return snapshot


def _make_snapshot(job: Job) -> None:
    snapshot = _derive(job)
    try:
        save(snapshot, job.out)
    except InputError:
        if not Path(job.out).exists():  # Otherwise a worker that was taken for dead made it.
            raise


def _derive(job: Job) -> Snapshot:
    from noisygraph.experiments.simulated import SIMULATED

    if job.action == "copy":
        return load(job.source)
    if job.action == "split":
        return noisygraph.split(job.source, scheme=job.name, seed=job.seed, **job.settings)
    if job.action == "corrupt":
        return noisygraph.corrupt(job.source, noise=job.name, seed=job.seed, **job.settings)
    if job.name in SIMULATED:
        return SIMULATED[job.name].parse(job.settings).build(job.seed)
    return noisygraph.build(job.name, raw=job.source, seed=job.seed, **job.settings)


def _device(name: str, slot: int) -> torch.device:
    """Workers take the machine's GPUs in turn, unless the user names one."""
    device = choose_device(name)
    if device.type == "cuda" and device.index is None:
        return torch.device("cuda", slot % torch.cuda.device_count())
    return device
