"""Adding noise to snapshots."""

from pathlib import Path
from typing import Any

from noisygraph.api.snapshot import GraphLike, load
from noisygraph.noisegen.noise import Noise, apply_noise
from noisygraph.noisegen.noisy import Noisy
from noisygraph.noisegen.registry import NOISES, NoiseLike, find_noise
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.storage import save_if_asked
from noisygraph.snapshots.support.folders import PathLike
from noisygraph.snapshots.support.outputs import check_output

__all__ = ["Noise", "Noisy", "corrupt", "noises"]


def corrupt(
    snapshot: GraphLike,
    *,
    noise: NoiseLike,
    rate: float | None = None,
    seed: int = 0,
    out: PathLike | None = None,
    force: bool = False,
    **settings: Any,
) -> Snapshot:
    """Add noise to a snapshot, keeping the ground truth of every change.

    Test labels and held-out link pairs never change. A noise that changes nothing at a rate
    above 0 raises `InputError`.

    Args:
        snapshot: A snapshot, its folder, or a PyG `Data`.
        noise: A name from `noises()`, a `Noise`, or a Python file that defines one.
        rate: How much noise, from 0 to 1. By default, the noise's own.
        seed: The seed of the noise's draws.
        out: A folder to save the result in.
        force: Replace a snapshot that is already in `out`.
        **settings: The noise's other settings, as `noises()` lists them.

    Returns:
        The noisy snapshot. Its `changes` hold the ground truth, and its `clean_graph` undoes them.

    Example:
        >>> noisy = ng.corrupt(ng.planted(edges=1200), noise="edges", rate=0.1, mode="rewire")
        >>> [(c.cause, len(c.added_edges), len(c.removed_edges)) for c in noisy.changes]
        [('removed-edges', 0, 120), ('random-edges', 120, 0)]
    """
    found = find_noise(noise)
    parsed = found.parse(settings if rate is None else settings | {"rate": rate})
    paths = [value for _, value in parsed if isinstance(value, Path)]
    check_output(out, "snapshot", force=force, inputs=[snapshot, *paths])
    noisy = apply_noise(load(snapshot), found, parsed, seed)
    return save_if_asked(noisy, out, force)


def noises() -> list[dict[str, Any]]:
    """List the built-in noises.

    Returns:
        For each noise, its `name`, `summary` and `version`, whether it is `portable` (it repeats
        on any machine), and the default and description of each of its `settings`.

    Example:
        >>> fdgn = ng.noises()[0]
        >>> fdgn["name"], fdgn["settings"]["rate"]["default"]
        ('fdgn', 0.3)
    """
    return [
        {
            "name": noise.name,
            "summary": noise.summary,
            "version": noise.version,
            "portable": noise.is_portable(noise.settings.model_construct()),
            "settings": noise.settings.describe(),
        }
        for noise in NOISES.values()
    ]
