"""The GCNs that the labeller and the attacks train. It needs torch: import it on first use."""

from typing import cast

import numpy as np
from torch import Tensor

from noisygraph.snapshots.arrays import Ints
from noisygraph.snapshots.graph import UNKNOWN, Graph
from noisygraph.zoo import fitting
from noisygraph.zoo.devices import choose_device
from noisygraph.zoo.functional import dropout
from noisygraph.zoo.models.gcn import GCN
from noisygraph.zoo.prediction import Prediction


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
        """Nothing comes before the features' dropout."""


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
    """Train for a fixed number of epochs on the labels of some training nodes, and on no others."""
    labels = np.full(graph.num_nodes, UNKNOWN)
    labels[nodes] = graph.labels[nodes]
    chosen = model.Settings.parse(settings | {"select": "last"})
    seen = graph.replace(labels=labels, links=None)
    return cast(GCN, fitting.fit(seen, model, chosen, torch_seed(rng), choose_device(device)))


def predicted_classes(model: GCN) -> Ints:
    """(N,) Each node's likeliest class."""
    return fitting.predict(model, seed=0).logits.argmax(dim=1).cpu().numpy()
