"""One node's surroundings, before and after the noise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from noisygraph.inspecting.plots.style import BLUE, INK, ORANGE, PALE, PURPLE, head, shorten
from noisygraph.snapshots import pairs, statistics
from noisygraph.snapshots.arrays import Flags, Floats, Ints
from noisygraph.snapshots.graph import UNKNOWN, Graph
from noisygraph.snapshots.snapshot import Snapshot
from noisygraph.snapshots.truth import Change

_MOST_NODES = 30
_MOST_EDGES = 50
_MOST_NEIGHBOURS = 12
_LEGIBLE_DEGREE = 5

_EDGE_STYLES: Mapping[str, tuple[str, str, float]] = {
    "clean edge": ("#a0aec0", "-", 1.0),
    "added edge": (ORANGE, "-", 1.5),
    "removed edge": (PURPLE, "--", 1.5),
}
_FILLS = {"centre's class": BLUE, "another class": PALE, "unknown class": "white"}


@dataclass(frozen=True, eq=False)
class _Sample:
    """A few nodes, the centre first, each with its place on the page."""

    nodes: Ints
    places: Floats
    classes: Ints

    @classmethod
    def around(cls, centre: int, clean: Graph, noise: Change) -> Self:
        edges = np.concatenate([clean.edges, noise.added_edges])
        rng = np.random.default_rng(0)
        nodes = np.array([centre])
        for room in (_MOST_NEIGHBOURS + 1, _MOST_NODES):
            touching = edges[np.isin(edges[:, 0], nodes) | np.isin(edges[:, 1], nodes)]
            reached = rng.permutation(np.setdiff1d(touching, nodes))
            nodes = np.concatenate([nodes, reached])[:room]
        network: nx.Graph[int] = nx.empty_graph(len(nodes))
        network.add_edges_from(_among(nodes, edges).tolist())
        while network.number_of_edges() > _MOST_EDGES:
            nodes = nodes[:-1]
            network.remove_node(len(nodes))
        layout = nx.kamada_kawai_layout(network)
        return cls(nodes, np.array([layout[node] for node in network]), clean.labels[nodes])

    def draw_edges(self, axes: Axes, kind: str, edges: Ints, graph: Graph) -> None:
        """Draw those of some edges of `graph` that join the sample. A heavier one is thicker."""
        colour, line, width = _EDGE_STYLES[kind]
        if len(shown := _among(self.nodes, edges)):
            segments = list(self.places[shown])
            widths = width * _thickness(graph, self.nodes[shown])
            lines = LineCollection(segments, color=colour, ls=line, lw=widths, zorder=1)
            axes.add_collection(lines)
            axes.plot([], [], color=colour, ls=line, lw=width, label=kind)

    def draw_nodes(self, axes: Axes, new_features: Flags, wrong_label: Flags) -> None:
        kinds = np.where(self.classes == UNKNOWN, 2, self.classes != self.classes[0])
        fills = np.array(list(_FILLS.values()))[kinds]
        sizes = np.where(np.arange(len(self.nodes)) == 0, 300, 95)
        for marker, chosen in (("o", ~new_features), ("s", new_features)):
            x, y = self.places[chosen].T
            axes.scatter(x, y, sizes[chosen], fills[chosen].tolist(), marker=marker, ec=INK, lw=0.6)
        x, y = self.places[wrong_label].T
        axes.scatter(x, y, sizes[wrong_label] * 1.4 + 170, fc="none", ec=ORANGE, lw=2)
        for kind, (name, fill) in enumerate(_FILLS.items()):
            if kind in kinds:
                axes.plot([], [], "o", mfc=fill, mec=INK, mew=0.6, ms=9, label=name)
        if new_features.any():
            axes.plot([], [], "s", mfc="white", mec=INK, mew=0.6, ms=9, label="noisy features")
        if wrong_label.any():
            axes.plot([], [], "o", mfc="none", mec=ORANGE, mew=2, ms=12, label="wrong label")
        axes.margins(0.08)
        axes.set_axis_off()


def draw_neighbourhood(panels: Sequence[Axes], snapshot: Snapshot) -> dict[str, Line2D]:
    """Draw one sample in a clean panel and, given two, a noisy one. Returns the legend."""
    clean, noise = snapshot.clean_graph, snapshot.net_change
    centre = _choose_centre(snapshot, noise)
    sample = _Sample.around(centre, clean, noise)
    untouched = np.zeros(len(sample.nodes), dtype=bool)
    around = f"Within two steps of node {shorten(clean.keys[centre], 16)}"
    around += "; thicker is heavier" * (clean.edge_weights is not None)
    head(panels[0], "A sample neighbourhood" + ", clean" * snapshot.is_noisy, around)
    sample.draw_edges(panels[0], "clean edge", clean.edges, clean)
    sample.draw_nodes(panels[0], untouched, untouched)
    for axes in panels[1:]:
        head(axes, "The same nodes, noisy", "Colours still show the true classes")
        kept = pairs.difference(clean.edges, noise.removed_edges)
        sample.draw_edges(axes, "clean edge", kept, clean)
        sample.draw_edges(axes, "added edge", noise.added_edges, snapshot.graph)
        sample.draw_edges(axes, "removed edge", noise.removed_edges, clean)
        changed = noise.feature_nodes, noise.label_nodes
        sample.draw_nodes(axes, *(np.isin(sample.nodes, nodes) for nodes in changed))
    return {str(line.get_label()): line for axes in panels for line in axes.lines}


def _choose_centre(snapshot: Snapshot, noise: Change) -> int:
    """A labelled node that the noise touched in several ways, with a degree that can be drawn."""
    clean = snapshot.clean_graph
    score = (clean.labels != UNKNOWN) * 2.0
    for touched in (noise.feature_nodes, noise.label_nodes, noise.added_edges, noise.removed_edges):
        score[touched.ravel()] += 2
    for graph in (clean, snapshot.graph):
        score -= np.abs(np.log2((statistics.degrees(graph) + 0.5) / _LEGIBLE_DEGREE))
    return int(score.argmax())


def _thickness(graph: Graph, edges: Ints) -> Floats:
    """From 0.4 for the lightest of the graph's edges to 2.5 for the heaviest, or else 1."""
    if graph.edge_weights is None:
        return np.ones(len(edges))
    ranks = np.searchsorted(np.sort(graph.edge_weights), np.asarray(graph.weights_of(edges)))
    return 0.4 + 2.1 * ranks / graph.num_edges


def _among(nodes: Ints, edges: Ints) -> Ints:
    """The edges between `nodes`, as positions in `nodes`."""
    edges = edges[np.isin(edges[:, 0], nodes)]
    edges = edges[np.isin(edges[:, 1], nodes)]
    positions: Ints = (edges[..., None] == nodes).argmax(axis=-1)
    return positions
