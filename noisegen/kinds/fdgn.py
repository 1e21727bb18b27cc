"""Feature-dependent graph noise, and its extension in which edges feed back into features.

"Noise Robust Graph Learning under Feature-Dependent Graph-Noise" (the PRINGLE paper),
Algorithm 2 and Appendix F. Each stage draws from a stream of its own.
"""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from noisygraph.noisegen.noise import Noise
from noisygraph.noisegen.noisy import Noisy
from noisygraph.noisegen.steps.edges import add_random_edges, link_similar
from noisygraph.noisegen.steps.features import FeatureSettings, corrupt_rows, mix_rows
from noisygraph.noisegen.steps.labels import RelabelSettings, relabel_from_neighbours
from noisygraph.noisegen.steps.sampling import choose_columns, choose_share
from noisygraph.snapshots import pairs
from noisygraph.snapshots.support.settings import Share
from noisygraph.zoo.settings import SearchSettings

_Scale = Annotated[float, Field(ge=0, le=1000)]


class FdgnSettings(RelabelSettings, SearchSettings, FeatureSettings):
    rate: Share = 0.3
    """The share of the nodes chosen, and the random edges as a share of the clean graph's."""
    k: PositiveInt | None = None
    """Similar edges for each chosen node. By default round(edges / nodes), at least 1."""
    feature_scale: Share = 1.0
    """The share of the chosen nodes whose features are corrupted; 0 switches the stage off."""
    similar_edge_scale: _Scale = 1.0
    """Multiplies k; 0 switches the stage off."""
    label_scale: Annotated[float, Field(ge=0, le=100)] = 1.0
    """The mean number of neighbours' classes that an affected node draws; 0 switches it off."""
    random_edge_scale: _Scale = 1.0
    """Multiplies the number of random edges; 0 switches the stage off."""
    device: str = Field("cpu", exclude=True)
    """Where to search for similar nodes. It does not affect the result, and is not recorded."""


class FsdgnSettings(FdgnSettings):
    feedback: Share = 1.0
    """Scales the share of features that comes through noisy edges; 0 switches the stage off."""


def fdgn(noisy: Noisy, rng: np.random.Generator, settings: FdgnSettings) -> Noisy:
    """Noisy features cause noisy edges, and both cause noisy labels.

    The paper gives neither k nor the number of random edges, and its results do not identify
    the authors' k. Its prose flips entries where its algorithm redraws them; the default follows
    the algorithm. As in the algorithm, stage 3 draws on the true classes of all neighbours, test
    nodes included.
    """
    origin_rng, label_rng, edge_rng = rng.spawn(3)
    noisy = _features_then_edges(noisy, origin_rng, settings, "fdgn")
    noisy = relabel_from_neighbours(noisy, label_rng, settings.label_scale, "fdgn-labels", settings)
    return add_random_edges(noisy, edge_rng, settings.rate * settings.random_edge_scale)


def fsdgn(noisy: Noisy, rng: np.random.Generator, settings: FsdgnSettings) -> Noisy:
    """As FDGN, but noisy edges feed back into the features, and then into the labels.

    The paper gives only the causal diagram. The generator is this project's own.
    """
    origin_rng, edge_rng, feedback_rng, label_rng = rng.spawn(4)
    noisy = _features_then_edges(noisy, origin_rng, settings, "fsdgn")
    noisy = add_random_edges(noisy, edge_rng, settings.rate * settings.random_edge_scale)
    noisy = _feed_back(noisy, feedback_rng, settings.feedback)
    return relabel_from_neighbours(noisy, label_rng, settings.label_scale, "fsdgn-labels", settings)


def _features_then_edges(
    noisy: Noisy, rng: np.random.Generator, settings: FdgnSettings, prefix: str
) -> Noisy:
    from noisygraph.zoo.devices import choose_device
    from noisygraph.zoo.neighbors.search import NeighborSearch

    node_rng, feature_rng, edge_rng = rng.spawn(3)
    clean = noisy.clean
    nodes = choose_share(np.arange(clean.num_nodes), settings.rate, node_rng)
    redrawn = choose_share(nodes, settings.feature_scale, feature_rng)
    noisy = corrupt_rows(noisy, feature_rng, redrawn, settings, f"{prefix}-features")

    k = settings.k or max(1, round(clean.num_edges / clean.num_nodes))
    links = k * settings.similar_edge_scale
    search = NeighborSearch(settings, choose_device(settings.device))
    noisy = link_similar(noisy, edge_rng, nodes, links, f"{prefix}-similar-edges", search)
    return noisy.note(k=k, **search.notes)


def _feed_back(noisy: Noisy, rng: np.random.Generator, strength: float) -> Noisy:
    """Each node copies entries from one new neighbour: the share of its edges that is new."""
    graph = noisy.graph
    new_edges = pairs.difference(graph.edges, noisy.snapshot.graph.edges)
    new_neighbours = pairs.adjacency(new_edges, graph.num_nodes)
    nodes, donors = choose_columns(new_neighbours, rng)
    exposure = np.diff(new_neighbours.indptr)[nodes] / np.diff(graph.adjacency.indptr)[nodes]
    blocks = graph.feature_blocks
    rows = mix_rows(blocks.take(nodes), blocks.take(donors), strength * exposure, rng)
    return noisy.change("fsdgn-feedback", features=blocks.replace_rows(nodes, rows))


def _searches_exactly(settings: FdgnSettings) -> bool:
    return settings.search == "exact"


FDGN = Noise("fdgn", fdgn, FdgnSettings, portable=_searches_exactly)
FSDGN = Noise("fsdgn", fsdgn, FsdgnSettings, portable=_searches_exactly)
