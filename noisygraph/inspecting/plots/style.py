"""Colours and lettering that the panels share."""

from typing import Any

from matplotlib.axes import Axes

from noisygraph.text import one_line

BLUE = "#2b6cb0"
ORANGE = "#dd6b20"
PURPLE = "#805ad5"
INK = "#1a202c"
GREY = "#718096"
PALE = "#cbd5e0"

SETTINGS: dict[str, Any] = {
    "text.parse_math": False,  # Class names such as "$10 to $20" are not formulas.
    "font.size": 10,
    "text.color": INK,
    "axes.edgecolor": PALE,
    "axes.labelcolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#edf2f7",
    "xtick.color": PALE,
    "ytick.color": PALE,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "svg.hashsalt": "noisygraph",  # The same snapshot gives the same file.
}


def shorten(text: str, width: int = 24) -> str:
    """Users' text on one line of at most `width` characters, cut in the middle."""
    text = one_line(text)
    if len(text) <= width:
        return text
    tail = width // 3
    return f"{text[: width - tail - 1]}…{text[-tail:]}"


def head(axes: Axes, title: str, detail: str) -> None:
    """A panel's title, and a line under it."""
    axes.set_title(title, loc="left", fontsize=12, fontweight="bold", pad=22)
    axes.annotate(detail, (0, 1), (0, 8), "axes fraction", "offset points", color=GREY, fontsize=9)


def leave_blank(axes: Axes, reason: str) -> None:
    """Say why a panel has nothing to show."""
    axes.set_axis_off()
    axes.text(0.5, 0.5, reason, color=GREY, ha="center", transform=axes.transAxes)
