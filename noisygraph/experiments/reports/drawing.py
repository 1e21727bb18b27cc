"""Charts as pictures, each with its legend, at the width of a paper's column."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from noisygraph.experiments.reports.charts import Chart, Gallery, Series

_WIDTH, _HEIGHT, _LEGEND_ROW = 3.3, 2.2, 0.15
"""In inches."""
_LEGEND_CHARACTERS = 56
_OWN_COLOUR = "#c1121f"
_COLOURS = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#7c3aed",
    "#56b4e9",
    "#64748b",
    "#cc79a7",
    "#8a6d1d",
    "#111827",
)
_MARKERS = "os^Dv"
_METADATA: dict[str, Any] = {
    "svg": {"Date": None, "Creator": None},
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
    "png": {"Software": None},
}
_STYLE = {
    "axes.edgecolor": "#6b7280",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.linewidth": 0.6,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 8,
    "grid.color": "#e5e7eb",
    "grid.linewidth": 0.5,
    "legend.columnspacing": 1.2,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "legend.handletextpad": 0.4,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "savefig.dpi": 300,
    "svg.fonttype": "none",
    "svg.hashsalt": "noisygraph",
    "text.parse_math": False,
    "xtick.major.size": 0,
    "xtick.minor.size": 0,
    "ytick.major.size": 0,
}


@dataclass(frozen=True)
class Picture:
    name: str
    """The name of its files, without the suffix."""
    chart: Chart
    files: dict[str, bytes]
    """The content of each file, by format."""


def draw_gallery(gallery: Gallery, models: list[str], formats: Sequence[str]) -> Iterator[Picture]:
    """A model keeps its colour and shape from one gallery to the next."""
    names = list(dict.fromkeys(series.name for chart in gallery.charts for series in chart.series))
    order = models if set(names) <= set(models) else names
    for number, chart in enumerate(gallery.charts, 1):
        with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # The page's text is in the browser's fonts.
            figure = _figure(chart, order)
            files = {kind: _encoded(figure, kind) for kind in formats}
        yield Picture(f"{gallery.name}-{number}", chart, files)


def _figure(chart: Chart, order: list[str]) -> Figure:
    labels = [textwrap.fill(series.name, 48) for series in chart.series]
    most = min(4, _LEGEND_CHARACTERS // (6 + max(map(len, labels)))) or 1
    rows = math.ceil(len(labels) / most)
    height = _HEIGHT
    if chart.kind == "dots":
        height = 0.5 + len(chart.categories) * max(0.24, 0.055 * len(labels) + 0.08)
    figure = Figure(figsize=(_WIDTH, height + _LEGEND_ROW * rows), layout="constrained")
    axes = figure.add_subplot(xlabel=chart.x_label, ylabel=chart.y_label)
    looks = [_look(series, chart, order) for series in chart.series]
    {"density": _density, "dots": _dots}.get(chart.kind, _points)(axes, chart, looks)
    handles = axes.get_legend_handles_labels()[0]
    columns = math.ceil(len(labels) / rows)
    legend = figure.legend(handles, labels, loc="outside lower center", ncols=columns)
    for text, look in zip(legend.get_texts(), looks, strict=True):
        text.set_fontweight("bold" if look["zorder"] > 2 else "normal")
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # Laid out once, for all formats.
    return figure


def _encoded(figure: Figure, kind: str) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format=kind, metadata=_METADATA[kind])
    return content.getvalue()


def _look(series: Series, chart: Chart, order: list[str]) -> dict[str, Any]:
    """Nine colours and five shapes, so that 45 series all differ. The user's own are bolder."""
    own = [each for each in chart.series if each.highlight]
    number, bold = order.index(series.name), series.highlight and len(own) < len(chart.series)
    return {
        "color": _OWN_COLOUR if bold and series is own[0] else _COLOURS[number % len(_COLOURS)],
        "marker": _MARKERS[number % len(_MARKERS)],
        "markersize": 4.5 if bold else 3.2,
        "linewidth": 1.8 if bold else 1.0,
        "zorder": 3 if bold else 2,
        "label": "series",
    }


def _points(axes: Axes, chart: Chart, looks: list[dict[str, Any]]) -> None:
    values = sorted({x for series in chart.series for x in series.x})
    position = {x: number if chart.kind == "steps" else x for number, x in enumerate(values)}
    for series, look in zip(chart.series, looks, strict=True):
        x, y = [position[each] for each in series.x], np.array(series.y)
        axes.vlines(x, y - series.spread, y + series.spread, look["color"], alpha=0.4, lw=1)
        if chart.kind == "scatter":
            look = look | {"linestyle": "", "markersize": 1.5 * look["markersize"]}
        axes.plot(x, y, **look)
    axes.yaxis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))
    if chart.kind == "scatter":
        axes.set(xscale="log", xlim=(values[0] / 2, values[-1] * 2))
        narrow = values[-1] < 30 * values[0]
        axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if narrow else (1,)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_locator(ticker.NullLocator())
    elif len(values) <= 8 or chart.kind == "steps":
        axes.set_xticks(list(position.values()), [f"{x:g}" for x in values])


def _dots(axes: Axes, chart: Chart, looks: list[dict[str, Any]]) -> None:
    offsets = np.linspace(-0.42, 0.42, len(looks) + 2)[1:-1]
    for series, look, offset in zip(chart.series, looks, offsets, strict=True):
        rows, scores = np.array(series.x) + offset, np.array(series.y)
        low, high = scores - series.spread, scores + series.spread
        axes.hlines(rows, low, high, look["color"], alpha=0.5, lw=1)
        axes.plot(scores, rows, linestyle="", **look)
    count = len(chart.categories)
    for row in range(0, count, 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f3f4f6", linewidth=0, zorder=0)
    axes.set_yticks(range(count), [textwrap.fill(name, 16) for name in chart.categories])
    axes.set_ylim(count - 0.5, -0.5)
    axes.grid(False, axis="y")
    axes.xaxis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))


def _density(axes: Axes, chart: Chart, looks: list[dict[str, Any]]) -> None:
    for series, look in zip(chart.series, looks, strict=True):
        axes.stairs(series.y, series.x, color=look["color"], fill=True, alpha=0.18)
        axes.stairs(series.y, series.x, color=look["color"], linewidth=1, label="series")
        axes.axvline(series.mean or 0.0, color=look["color"], linestyle="--", linewidth=0.8)
