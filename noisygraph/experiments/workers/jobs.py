"""What a worker does with a job."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import torch

from noisygraph.experiments.planning.code import from_spec
from noisygraph.experiments.records import Job, Outcome
from noisygraph.experiments.workers import fits
from noisygraph.experiments.workers.failures import failure
from noisygraph.noisegen.noise import apply_noise
from noisygraph.noisegen.registry import find_noise
from noisygraph.recipes.steps import run_step
from noisygraph.snapshots.provenance import Step
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.storage import load, save
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import checksum
from noisygraph.zoo.checkpoint import Checkpoint
from noisygraph.zoo.devices import choose_device
from noisygraph.zoo.model import Model
from noisygraph.zoo.registry import find_model


def perform(job: Job, slot: int, start_clock: Callable[[], None]) -> Outcome:
    """Do a job. `start_clock` is called just before a fit or a test, which have a time limit."""
    try:
        for file, expected in job.files.items():
            if checksum(file) != expected:
                raise InputError(f"{file} changed while the sweep ran. Run the sweep again.")
        if job.action == "snapshot" and job.step:
            return _make_snapshot(job, job.step)
        return _run_model(job, _device(job.device, slot), start_clock)
    except Exception as error:  # Whatever a job raises, it marks that job and no other.
        return failure(error, [job.source, job.out, *job.files])


def _run_model(job: Job, device: torch.device, start_clock: Callable[[], None]) -> Outcome:
    model = find_model(from_spec(job.model))
    settings = model.Settings.parse(job.settings)
    # A model that changed its input in place would otherwise spoil the trials after it.
    cached = _load(job.source)
    snapshot = copy.deepcopy(cached, {id(cached.graph.keys): cached.graph.keys})
    start_clock()
    if job.action == "validate":
        curves = job.earlier_curves
        return fits.validation_fit(snapshot.graph, model, settings, job.seed, device, curves)
    if job.action == "test":
        checkpoint = fits.load_checkpoint(Path(job.weights), model, settings, job.seed)
        return _test(job, snapshot, checkpoint, device)
    weights = Path(job.weights) if job.weights else None
    return fits.scored_fit(snapshot, model, settings, job.seed, device, Path(job.out), weights)


def _test(job: Job, snapshot: Snapshot, checkpoint: Checkpoint, device: torch.device) -> Outcome:
    """Score a stored fit on a corrupted copy of its graph, after attacking it there if asked."""
    attack = None
    if job.step is not None:
        rebuild = checkpoint.transfer if job.other_graph else checkpoint.restore
        snapshot = _corrupt(job.step, snapshot, victim=rebuild(snapshot.graph, device))
        attack = snapshot.provenance.recipe[-1].notes.get("attack")
    fitted = checkpoint.transfer(snapshot.graph, device)
    outcome = fits.scored_test(snapshot, fitted, job.seed, Path(job.out))
    return replace(outcome, attack=str(attack) if attack else None)


@lru_cache(maxsize=2)
def _load(folder: str) -> Snapshot:
    snapshot = load(folder)
    _ = snapshot.content_hash, snapshot.net_change  # Worked out once, for all of its trials.
    return snapshot


def _make_snapshot(job: Job, step: Step) -> Outcome:
    from noisygraph.experiments.simulated import SIMULATED

    if step.command == "corrupt":
        snapshot = _corrupt(step, load(job.source))
    elif step.command != "build":
        snapshot = run_step(step, load(job.source))
    elif step.name in SIMULATED:
        snapshot = SIMULATED[step.name].parse(step.options).build(step.seed or 0)
    else:
        snapshot = run_step(step, raw=Path(job.source), files=job.roles)
    try:
        save(snapshot, job.out)
    except InputError:
        if not Path(job.out).exists():  # Otherwise a worker that was taken for dead made it.
            raise
    return Outcome(status="done")


def _corrupt(step: Step, snapshot: Snapshot, victim: Model | None = None) -> Snapshot:
    """Unlike a recipe's step, a plan's may hold a notebook's noise, or attack a fitted model."""
    noise = find_noise(from_spec(step.name))
    return apply_noise(snapshot, noise, noise.parse(step.options), step.seed or 0, victim)


def _device(name: str, slot: int) -> torch.device:
    """Workers take the machine's GPUs in turn, unless the user names one."""
    device = choose_device(name)
    if device.type == "cuda" and device.index is None:
        return torch.device("cuda", slot % torch.cuda.device_count())
    return device
