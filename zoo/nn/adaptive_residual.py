"""AirGNN's network: an MLP, then propagation with an adaptive residual."""

from typing import Annotated

from pydantic import Field
from torch import Tensor, nn

from noisygraph.snapshots.support.settings import Settings
from noisygraph.zoo.features import Features
from noisygraph.zoo.nn.layers import TwoLayerMLP
from noisygraph.zoo.nn.propagation import propagate_prediction
from noisygraph.zoo.observed import Observed
from noisygraph.zoo.prediction import Prediction
from noisygraph.zoo.settings import AUTO, Auto, Count
from noisygraph.zoo.sparse import Operator


class ResidualSettings(Settings):
    lambda_: Auto[Annotated[float, Field(ge=0, lt=1)]] = AUTO
    """How firmly a node holds on to its own prediction; 0 is plain propagation."""
    hops: Count = 10
    """The steps of propagation."""


def propagate(own: Tensor, adjacency: Operator, lambda_: float, hops: int) -> Tensor:
    """From Z = H, repeat Z_i = H_i + [1 − γλ/‖r_i‖]₊ r_i, where r = ÂZ − H and γ = 1/(2 − 2λ)."""
    radius = lambda_ / (2 * (1 - lambda_))
    floor, mixed = max(radius**2, 1e-12), own
    for _ in range(hops):
        residual = adjacency @ mixed - own
        squares = (residual * residual).sum(1, keepdim=True)
        mixed = own.addcmul(residual, 1 - radius * squares.clamp_min(floor).rsqrt())
    return mixed


class AdaptiveNetwork(nn.Module):
    """It has the two halves of `TwoLayerGCN`, so that either can be a method's classifier."""

    def __init__(
        self, graph: Observed, hidden: int, dropout: float, settings: ResidualSettings
    ) -> None:
        super().__init__()
        self.mlp = TwoLayerMLP(graph.num_features, hidden, graph.num_classes, dropout, dropout)
        self.graph, self.steps = graph, (settings.lambda_, settings.hops)

    def hidden(self, x: Features, adjacency: Operator) -> Features:
        """Dropout acts on the features, so nothing comes before the first random step."""
        return x

    def output(self, x: Features, adjacency: Operator) -> Prediction:
        return propagate_prediction(
            self.graph, self.mlp(x), lambda own: propagate(own, adjacency, *self.steps)
        )
