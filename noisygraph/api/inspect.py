"""Describing a snapshot."""

from typing import Any

from noisygraph.api.snapshot import GraphLike, load
from noisygraph.inspecting.figures import describe
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.folders import PathLike, as_path
from noisygraph.snapshots.support.outputs import FILE, check_output, write_file

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def inspect(
    snapshot: GraphLike, *, plot: PathLike | None = None, force: bool = False
) -> dict[str, Any]:
    """Describe a snapshot: sizes, degrees, homophily, classes, split, realised noise and recipe.

    Args:
        snapshot: A snapshot, its folder, or a PyG `Data`.
        plot: A .png, .svg or .pdf file for a picture of the clean graph against the noisy one.
        force: Replace an earlier picture in `plot`, unless it was edited.

    Returns:
        Plain JSON values, which docs/snapshots.md lists.

    Example:
        >>> figures = ng.inspect(ng.planted())
        >>> figures["nodes"], figures["split"]["train"]
        (300, 30)
    """
    if plot is not None and as_path(plot).suffix.lower() not in _PLOT_SUFFIXES:
        raise InputError(f"Cannot draw {plot}. End its name with {', '.join(_PLOT_SUFFIXES)}.")
    check_output(plot, FILE, force=force, inputs=[snapshot], argument="plot")
    loaded = load(snapshot)
    if plot is not None:
        from noisygraph.inspecting.plots.figure import render

        with write_file(plot, force=force, argument="plot") as file:
            file.write_bytes(render(loaded, as_path(plot).suffix[1:].lower()))
    return describe(loaded)
