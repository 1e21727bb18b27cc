"""Adding noise to snapshots."""

from typing import Any

from noisygraph.noisegen.noise import Noise, apply_noise
from noisygraph.noisegen.noisy import Noisy
from noisygraph.noisegen.registry import NOISES, NoiseLike, find_noise
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.storage import SnapshotLike, load, save_if_asked
from noisygraph.snapshots.support.folders import PathLike, check_writable

__all__ = ["Noise", "Noisy", "corrupt", "noises"]


def corrupt(
    snapshot: SnapshotLike,
    *,
    noise: NoiseLike,
    rate: float | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    force: bool = False,
    **settings: Any,
) -> Snapshot:
    """Add noise to a snapshot, keeping the ground truth of every change.

    `noise` is a name from `noises()`, a `Noise`, or a Python file that defines one. Without
    `rate`, the noise's default applies. Test labels and held-out link pairs never change.
    """
    found = find_noise(noise)
    parsed = found.parse(settings if rate is None else settings | {"rate": rate})
    if out is not None:
        check_writable(out, force)
    noisy = apply_noise(load(snapshot), found, parsed, seed)
    return save_if_asked(noisy, out, force)


def noises() -> list[dict[str, Any]]:
    """Each built-in noise: its name, summary, settings, and whether it repeats on any machine."""
    return [
        {
            "name": noise.name,
            "summary": noise.summary,
            "portable": noise.is_portable(noise.settings()),
            "settings": noise.settings.describe(),
        }
        for noise in NOISES.values()
    ]
