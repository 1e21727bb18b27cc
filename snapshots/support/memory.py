"""A quick, clear refusal in place of an out-of-memory kill."""

import errno
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from noisygraph.snapshots.support.errors import InputError

_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# Torch and the loader of shared libraries raise plain errors, so only their words tell.
_FAILED_ALLOCATIONS = ("DefaultCPUAllocator", "bad_alloc", "out of memory", "failed to map segment")
_CGROUP_FILES = {  # By controller: the limit, the usage, and the file cache within the usage.
    "": ("memory.max", "memory.current", ("active_file", "inactive_file")),
    "memory": (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}


class MemoryLimitError(InputError):
    """A job was refused because it would not fit in memory."""


def available_memory() -> int:
    """The bytes that this process may still take, under the machine's, cgroup's and own limits."""
    import psutil

    free = psutil.virtual_memory().available
    return max(min([free, *_cgroup_headroom(), *_process_headroom()]), 0)


def require_memory(needed: float, job: str, fix: str, available: float | None = None) -> None:
    """Refuse a job whose estimated bytes exceed `available` (by default, `available_memory()`)."""
    if available is None:
        available = available_memory()
    if needed > available:
        raise MemoryLimitError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, "
            f"and {available / 1e9:,.1f} GB is free. {fix}"
        )


def is_out_of_memory(error: BaseException) -> bool:
    """Whether an allocation failed, in Python, NumPy, Arrow or torch, or a job was refused."""
    if isinstance(error, MemoryError | MemoryLimitError):
        return True
    if isinstance(error, OSError) and error.errno == errno.ENOMEM:
        return True
    is_plain = isinstance(error, RuntimeError | ImportError | OSError)
    return is_plain and any(words in str(error) for words in _FAILED_ALLOCATIONS)


def _cgroup_headroom() -> Iterator[int]:
    """A container or a batch job is limited by its own group and by every group above it."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controller, name = line.split(":", 2)
        if controller not in _CGROUP_FILES:
            continue
        limit, usage, caches = _CGROUP_FILES[controller]
        own = Path(name.lstrip("/"))
        for group in (_CGROUPS / controller / level for level in (own, *own.parents)):
            with suppress(OSError, ValueError):  # No such file, or a limit of "max".
                free = int((group / limit).read_text()) - int((group / usage).read_text())
                yield free + _file_cache(group, caches)


def _file_cache(group: Path, names: tuple[str, ...]) -> int:
    """The kernel gives this memory back when it is needed."""
    with suppress(OSError):
        lines = map(str.split, (group / "memory.stat").read_text().splitlines())
        return sum(int(size) for name, size in lines if name in names)
    return 0


def _process_headroom() -> Iterator[int]:
    """`ulimit -v` and `ulimit -d`, which only Linux enforces."""
    if sys.platform == "linux":
        import psutil

        process = psutil.Process()
        used = process.memory_info()
        for resource, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                yield limit - taken
