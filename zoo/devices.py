"""Devices and their random state."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from noisygraph.snapshots.support import memory
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.settings import check_seed


def choose_device(name: str) -> torch.device:
    """The device of that name: "auto" takes CUDA if there is any."""
    name = name.lower()
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|cuda(:\d)?", name):
        raise InputError(f"Unknown device {name!r}. Choose from: auto, cpu, cuda, cuda:N.")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"torch finds no device {name!r} on this machine. Pass `device=cpu`.")
    return device


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch inside the block, and give the caller's random state back afterwards."""
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        torch.default_generator.manual_seed(check_seed(seed))
        if device.type == "cuda":
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        yield


def require_memory(needed: float, device: torch.device, job: str, fix: str) -> None:
    """Refuse a dense job whose estimated bytes do not fit the device."""
    available = None
    if device.type == "cuda":  # The driver counts what torch keeps for reuse as taken.
        reusable = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        available = torch.cuda.mem_get_info(device)[0] + reusable
    memory.require_memory(needed, job, fix, available)
