"""Panels about labels: their transitions under noise, and the sizes of the classes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator, PercentFormatter

from noisygraph.inspecting.plots.style import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    PALE,
    head,
    leave_blank,
    shorten,
)
from noisygraph.snapshots import statistics
from noisygraph.snapshots.arrays import Flags, Ints
from noisygraph.snapshots.graph import SPLIT_NAMES, Graph
from noisygraph.snapshots.snapshot import Snapshot

_MOST_CLASSES = 40
_MOST_WITH_COUNTS = 10


def draw_transitions(axes: Axes, snapshot: Snapshot) -> None:
    """True class against observed label. Kept labels are blue, and wrong ones orange."""
    transitions = statistics.label_transitions(snapshot)
    total, kept = int(transitions.sum()), int(transitions.diagonal().sum())
    shown, selection = _largest(transitions.sum(axis=1))
    detail = f"{total - kept:,} of {total:,} train and validation labels are wrong"
    head(axes, "Label transitions", detail + selection)
    if not total:
        leave_blank(axes, "No train or validation node has a label")
        return
    counts = transitions[shown][:, shown].toarray()
    shares = counts / np.maximum(transitions.sum(axis=1)[shown, None], 1)
    diagonal = np.eye(len(shown), dtype=bool)
    # Wrong labels have a scale of their own, or the diagonal would drown them.
    top = shares[~diagonal].max(initial=0) or 1
    for colour, hidden, limit in ((BLUE, ~diagonal, 1), (ORANGE, diagonal, top)):
        scale = LinearSegmentedColormap.from_list(colour, ["#f7fafc", colour])
        cells = np.ma.masked_array(shares, hidden)
        mesh = axes.pcolormesh(cells, cmap=scale, vmin=0, vmax=limit, ec="white", lw=0.5)
    if len(shown) <= _MOST_WITH_COUNTS:
        _write_counts(axes, counts, np.where(diagonal, shares, shares / top) > 0.65)
    else:
        bar = axes.figure.colorbar(
            mesh, axes.inset_axes((1.02, 0, 0.025, 1)), format=PercentFormatter(1)
        )
        bar.ax.tick_params(labelsize=8)
        bar.set_label("Wrong labels, as a share of the true class", size=8)
        bar.ax.spines[:].set_visible(False)
    places = np.arange(len(shown)) + 0.5
    names = [f"{shorten(snapshot.graph.class_names[label], 22)} · {label}" for label in shown]
    stride = 1 if len(shown) <= 15 else 5
    axes.set_xticks(places[::stride], map(str, shown[::stride]))
    axes.set_yticks(places, names, fontsize=_font_size(len(shown)))
    axes.set(xlabel="Observed label (each row is a true class)", ylim=(len(shown), 0))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def draw_class_sizes(axes: Axes, graph: Graph) -> None:
    """The nodes of each class, by part of the split."""
    sizes = statistics.class_sizes(graph)
    shown, selection = _largest(sizes.sum(axis=1))
    head(axes, "Classes", "Nodes in each part of the split" + selection)
    if not sizes.any():
        leave_blank(axes, "No node has a label")
        return
    places, left = np.arange(len(shown)), np.zeros(len(shown))
    for name, colour, part in zip(
        SPLIT_NAMES, (INK, BLUE, "#a3c4e8", PALE), sizes[shown].T, strict=True
    ):
        if part.any():
            axes.barh(places, part, 0.7, left, color=colour, label=name)
            left += part
    names = [shorten(graph.class_names[label]) for label in shown]
    axes.set_yticks(places, names, fontsize=_font_size(len(shown)))
    axes.set_ylim(len(shown) - 0.4, -0.6)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.06), ncols=4, labelcolor=GREY)


def _largest(sizes: Ints) -> tuple[Ints, str]:
    """The classes that fit a panel, and the words that say so if some do not."""
    shown = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_CLASSES])
    return shown, f"; top {len(shown)} classes" if len(shown) < len(sizes) else ""


def _font_size(rows: int) -> float:
    return min(9, 280 / rows)


def _write_counts(axes: Axes, counts: Ints, dark: Flags) -> None:
    size = min(10, 330 / len(counts) / len(f"{counts.max():,}"))
    for row, column in zip(*counts.nonzero(), strict=True):
        colour = "white" if dark[row, column] else INK
        text = f"{counts[row, column]:,}"
        axes.text(column + 0.5, row + 0.5, text, color=colour, size=size, ha="center", va="center")
