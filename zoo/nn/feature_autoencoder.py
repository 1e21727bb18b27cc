"""PRINGLE's model of the feature noise."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from noisygraph.snapshots.features import FeatureBlocks
from noisygraph.zoo.nn.feature_losses import feature_loss
from noisygraph.zoo.nn.layers import Linear
from noisygraph.zoo.observed import Observed, numpy_generator


class FeatureAutoencoder(nn.Module):
    """q(ε_X | X, Z_Y) and p(X | ε_X, Z_Y), each with two hidden layers."""

    def __init__(self, graph: Observed, width: int, noise_width: int, batch: int) -> None:
        super().__init__()
        self.graph, self.batch = graph, batch or graph.num_nodes
        self.from_features = Linear(graph.num_features, width)
        self.from_labels = Linear(graph.num_classes, width, bias=False)
        self.encoder = nn.Sequential(
            nn.ReLU(), Linear(width, width), nn.ReLU(), Linear(width, 2 * noise_width)
        )
        self.decoder = nn.Sequential(
            Linear(noise_width + graph.num_classes, width),
            nn.ReLU(),
            Linear(width, width),
            nn.ReLU(),
        )
        self.output = Linear(width, graph.num_features)

    @cached_property
    def batches(self) -> list[tuple[Tensor, Observed]]:
        """A random partition: each part's nodes, and their features as a graph with no edges."""
        graph, size = self.graph, self.graph.num_nodes
        if size <= self.batch:
            return [(torch.arange(size, device=graph.device), graph)]
        given = FeatureBlocks.of(graph.given)
        parts = np.array_split(numpy_generator().permutation(size), -(-size // self.batch))
        unlinked = replace(graph, edges=graph.edges[:0], edge_weights=None)
        return [
            (
                torch.as_tensor(nodes, device=graph.device),
                replace(unlinked, given=FeatureBlocks(given.sparse[nodes], given.dense[nodes])),
            )
            for nodes in parts
        ]

    def loss(self, z_y: Tensor, epoch: int) -> Tensor:
        """The reconstruction loss plus KL(ε_X ‖ N(0, I)), as means over the epoch's batch."""
        nodes, batch = self.batches[epoch % len(self.batches)]
        z_y = z_y.index_select(0, nodes)
        joined = self.from_features(batch.x) + self.from_labels(z_y)
        mean, log_variance = self.encoder(joined).chunk(2, 1)
        deviation = (log_variance / 2).exp()
        noise = mean + deviation * torch.randn_like(mean)
        kl: Tensor = (mean.square() + deviation.square() - log_variance - 1).sum() / (2 * len(mean))
        hidden = self.decoder(torch.cat([noise, z_y], 1))
        return kl + feature_loss(batch.x_raw, self.graph.is_binary, hidden, self.output)
