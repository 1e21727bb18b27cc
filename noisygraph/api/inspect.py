"""Describing a snapshot."""

from pathlib import Path
from typing import Any

from noisygraph.inspecting.figures import describe
from noisygraph.snapshots.storage import SnapshotLike, load
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import PathLike

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def inspect(
    snapshot: SnapshotLike, *, plot: PathLike | None = None, force: bool = False
) -> dict[str, Any]:
    """Sizes, degrees, homophily, class balance, split, realised noise, cleaning, recipe and drops.

    `plot` names a .png, .svg or .pdf file for a picture of the clean graph against the noisy
    one. `force` replaces that file.
    """
    if plot is not None:
        _check_plot(Path(plot), force)
    snapshot = load(snapshot)
    if plot is not None:
        from noisygraph.inspecting.plots.figure import render

        file = Path(plot)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(render(snapshot, file.suffix[1:].lower()))
    return describe(snapshot)


def _check_plot(file: Path, force: bool) -> None:
    if file.suffix.lower() not in _PLOT_SUFFIXES:
        raise InputError(f"Cannot draw {file}. End its name with {', '.join(_PLOT_SUFFIXES)}.")
    if file.exists() and not force:
        raise InputError(f"{file} exists. Pass --force to replace it, or choose another --plot.")
