"""The panels, put together on one page."""

import io
import warnings

import matplotlib.style
from matplotlib.figure import Figure

from noisygraph.inspecting.plots.edges import draw_degrees, draw_homophily
from noisygraph.inspecting.plots.labels import draw_class_sizes, draw_transitions
from noisygraph.inspecting.plots.neighbourhood import draw_neighbourhood
from noisygraph.inspecting.plots.style import GREY, SETTINGS, shorten
from noisygraph.snapshots.snapshot import Snapshot


def render(snapshot: Snapshot, file_format: str) -> bytes:
    """The picture as a png, svg or pdf file. It ignores the caller's matplotlib settings."""
    file = io.BytesIO()
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(file_format)
    with matplotlib.style.context(["default", SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        _draw(snapshot).savefig(file, format=file_format, dpi=120, metadata=undated)
    return file.getvalue()


def _draw(snapshot: Snapshot) -> Figure:
    figure = Figure(figsize=(14, 10.5))
    _write_heading(figure, snapshot)
    # Fixed boxes (left, bottom, width, height) spare the extra drawing of a computed layout.
    draw_degrees(figure.add_axes((0.15, 0.6, 0.3, 0.255)), snapshot)
    draw_homophily(figure.add_axes((0.63, 0.6, 0.35, 0.255)), snapshot)
    labels = figure.add_axes((0.15, 0.07, 0.3, 0.4))
    if snapshot.is_noisy:
        draw_transitions(labels, snapshot)
        boxes = [(0.52, 0.09, 0.225, 0.38), (0.76, 0.09, 0.225, 0.38)]
    else:
        draw_class_sizes(labels, snapshot.graph)
        boxes = [(0.63, 0.09, 0.35, 0.38)]
    legend = draw_neighbourhood([figure.add_axes(box) for box in boxes], snapshot)
    middle = (boxes[0][0] + 0.98) / 2
    figure.legend(legend.values(), legend, loc="center", bbox_to_anchor=(middle, 0.05), ncols=4)
    return figure


def _write_heading(figure: Figure, snapshot: Snapshot) -> None:
    graph = snapshot.graph
    noise = (
        "with labels from a file" if snapshot.provenance.has_file_labels else "with simulated noise"
    )
    facts = [
        *(["simulated graph"] if snapshot.provenance.simulated else []),
        f"{graph.num_nodes:,} nodes",
        f"{graph.num_edges:,} {'edges' if graph.edge_weights is None else 'weighted edges'}",
        f"{graph.num_features:,} features",
        f"{graph.num_classes:,} classes",
        noise if snapshot.is_noisy else "no added noise",
        *(["cleaned by an audit"] if snapshot.provenance.is_cleaned else []),
    ]
    figure.text(0.025, 0.957, shorten(snapshot.name, 70), fontsize=18, fontweight="bold")
    figure.text(0.025, 0.932, "  ·  ".join(facts), fontsize=11, color=GREY)
