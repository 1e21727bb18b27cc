"""A quick, clear refusal in place of an out-of-memory kill."""

from noisygraph.snapshots.support.errors import InputError


def require_memory(needed: float, job: str, mend: str, available: float | None = None) -> None:
    """Refuse a job whose estimated bytes exceed `available` (by default, the free RAM)."""
    if available is None:
        import psutil

        available = psutil.virtual_memory().available
    if needed > available:
        raise InputError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, "
            f"and {available / 1e9:,.1f} GB is free. {mend}"
        )
