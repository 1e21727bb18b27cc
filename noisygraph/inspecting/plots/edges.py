"""Panels about edges: degrees and homophily."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, PercentFormatter

from noisygraph.inspecting.plots.style import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    PURPLE,
    head,
    leave_blank,
    shorten,
)
from noisygraph.snapshots import pairs, statistics
from noisygraph.snapshots.arrays import Ints
from noisygraph.snapshots.graph import Graph
from noisygraph.snapshots.homophily import chance_homophily, ends_by_class, homophily
from noisygraph.snapshots.snapshot import Snapshot

_MOST_BARS = 12


class _Bar(NamedTuple):
    name: str
    homophily: float | None
    size: str
    colour: str


def draw_degrees(axes: Axes, snapshot: Snapshot) -> None:
    """The share of nodes with at least each degree, on logarithmic axes."""
    head(axes, "Degrees", "Share of nodes with at least this many neighbours")
    curves = [("clean", snapshot.clean_graph, BLUE)]
    if snapshot.is_noisy:
        curves.append(("noisy", snapshot.graph, ORANGE))
    if not any(graph.num_edges for _, graph, _ in curves):
        leave_blank(axes, "The graph has no edge")
        return
    for (name, graph, colour), width in zip(curves, (3, 1.8), strict=False):
        degrees = statistics.degrees(graph)
        counts = np.bincount(degrees)
        at_least = counts[::-1].cumsum()[::-1] / graph.num_nodes
        shown = np.flatnonzero(counts[1:]) + 1
        label = f"{name}: mean {degrees.mean():,.1f}, max {degrees.max():,}"
        label += f", isolated {counts[0]:,}" if counts[0] else ""
        marker = "o" if len(shown) < 8 else ""
        axes.plot(shown, at_least[shown], color=colour, lw=width, marker=marker, label=label)
    axes.set(xscale="log", yscale="log", xlabel="Degree")
    for axis, (low, high) in ((axes.xaxis, axes.get_xlim()), (axes.yaxis, axes.get_ylim())):
        axis.set_major_locator(LogLocator(subs=(1,) if high > 500 * low else (1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    axes.minorticks_off()
    axes.grid()
    axes.legend(loc="lower left", fontsize=9, handlelength=1.2)


def draw_homophily(axes: Axes, snapshot: Snapshot) -> None:
    """Homophily by cause of edge or, without noise, by class."""
    clean = snapshot.clean_graph
    detail = "Share of edges that join two nodes of one true class"
    if snapshot.is_noisy:
        head(axes, "Homophily by cause of edge", detail)
        bars = _cause_bars(snapshot)
    else:
        head(axes, "Homophily by class", detail + _selection(clean))
        bars = _class_bars(clean)
    chance = chance_homophily(snapshot.graph.edges, clean.labels)
    if all(bar.homophily is None for bar in bars):
        leave_blank(axes, "No edge joins two labelled nodes")
        return
    places = np.arange(len(bars))
    shares = [bar.homophily or 0 for bar in bars]
    drawn = axes.barh(places, shares, height=0.62, color=[bar.colour for bar in bars])
    captions = ["" if bar.homophily is None else f"{bar.homophily:.0%}" for bar in bars]
    backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    axes.bar_label(drawn, captions, padding=4, fontweight="bold", bbox=backing)
    for place, bar in enumerate(bars):
        axes.text(1.42, place, bar.size, color=GREY, fontsize=9, ha="right", va="center")
    if chance is not None:
        axes.axvline(chance, color=GREY, linestyle=":")
        axes.set_xlabel(f"Dotted: {chance:.0%} by chance")
    margin = max(0.6, (5 - len(bars)) / 2)
    axes.set(xlim=(0, 1.42), ylim=(len(bars) - 1 + margin, -margin), xticks=np.linspace(0, 1, 5))
    axes.set_yticks(places, [bar.name for bar in bars])
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.spines["bottom"].set_bounds(0, 1)
    axes.tick_params(axis="y", length=0)


def _edge_bar(name: str, edges: Ints, labels: Ints, colour: str) -> _Bar:
    return _Bar(name, homophily(edges, labels), f"{len(edges):,} edges", colour)


def _cause_bars(snapshot: Snapshot) -> list[_Bar]:
    clean, edges = snapshot.clean_graph, snapshot.graph.edges
    origins = statistics.edge_origins(snapshot)
    stages: dict[str, list[int]] = {}
    for stage in np.unique(origins[origins != statistics.CLEAN]).tolist():
        cause = snapshot.changes[stage].cause
        fits = cause in stages or len(stages) < _MOST_BARS - 4
        stages.setdefault(cause if fits else "other causes", []).append(stage)
    groups = [("clean graph", clean.edges, BLUE)]
    for cause, numbers in stages.items():
        groups.append((f"added: {shorten(cause)}", edges[np.isin(origins, numbers)], ORANGE))
    if len(removed := pairs.difference(clean.edges, edges)):
        groups.append(("removed", removed, PURPLE))
    groups.append(("noisy graph", edges, INK))
    return [_edge_bar(name, members, clean.labels, colour) for name, members, colour in groups]


def _class_bars(graph: Graph) -> list[_Bar]:
    within, total = ends_by_class(graph)
    bars = [_edge_bar("whole graph", graph.edges, graph.labels, INK)]
    for label in np.argsort(-total, kind="stable")[: _MOST_BARS - 1]:
        if total[label]:
            name, count = shorten(graph.class_names[label]), f"{total[label]:,} ends"
            bars.append(_Bar(name, within[label] / total[label], count, BLUE))
    return bars


def _selection(graph: Graph) -> str:
    return f"; top {_MOST_BARS - 1} classes" if graph.num_classes >= _MOST_BARS else ""
