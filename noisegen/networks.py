"""The networks that label noises and attacks train. It needs torch: import it on first use."""

from typing import TypeVar, cast

import numpy as np
from torch import Tensor

from noisygraph.snapshots.arrays import Floats, Ints
from noisygraph.snapshots.graph import UNKNOWN, Graph
from noisygraph.zoo import fitting
from noisygraph.zoo.devices import choose_device
from noisygraph.zoo.functional import dropout
from noisygraph.zoo.model import Model
from noisygraph.zoo.models.gcn import GCN
from noisygraph.zoo.models.graphsage import GraphSAGE
from noisygraph.zoo.prediction import Prediction

M = TypeVar("M", bound=Model)


class LinearGCN(GCN):
    """A GCN without its ReLU."""

    name = "linear gcn"

    def forward(self, hidden: Tensor | None) -> Prediction:
        x, adjacency = (
            dropout(self.x, self.settings.input_dropout, self.training),
            self.graph.gcn_adjacency,
        )
        return self.network.output(self.network.first(x, adjacency), adjacency)

    def encode(self) -> None:
        """The features alone, since dropout is the first step."""


def torch_seed(rng: np.random.Generator) -> int:
    """A seed for torch, drawn from a noise's stream."""
    return int(rng.integers(2**32))


def fit_gcn(
    graph: Graph,
    nodes: Ints,
    rng: np.random.Generator,
    device: str,
    model: type[GCN] = GCN,
    **settings: object,
) -> GCN:
    """A GCN that has learned the labels of `nodes`."""
    return _fit(model, graph, nodes, rng, device, settings)


def sage_logits(
    graph: Graph, nodes: Ints, rng: np.random.Generator, device: str, epochs: int
) -> Floats:
    """(N, C) The logits of a GraphSAGE network that has learned the labels of `nodes`."""
    model = _fit(GraphSAGE, graph, nodes, rng, device, {"epochs": epochs, "conditioning": True})
    return fitting.predict(model, seed=0).logits.cpu().numpy()


def _fit(
    model: type[M],
    graph: Graph,
    nodes: Ints,
    rng: np.random.Generator,
    device: str,
    settings: dict[str, object],
) -> M:
    """Train for a fixed number of epochs on the labels of some training nodes, and on no others."""
    labels = np.full(graph.num_nodes, UNKNOWN)
    labels[nodes] = graph.labels[nodes]
    chosen = model.Settings.parse({"select": "last", "conditioning": False} | settings)
    seen = graph.replace(labels=labels, links=None, inductive=False)
    return cast(M, fitting.fit(seen, model, chosen, torch_seed(rng), choose_device(device)))


def predicted_classes(model: GCN) -> Ints:
    """(N,) Each node's likeliest class."""
    return fitting.predict(model, seed=0).logits.argmax(dim=1).cpu().numpy()
