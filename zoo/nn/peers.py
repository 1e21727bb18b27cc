"""Networks that train side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from torch import Tensor, nn

from noisygraph.zoo.features import Features
from noisygraph.zoo.prediction import Prediction, Score, Validator
from noisygraph.zoo.sparse import Operator


@dataclass(frozen=True, kw_only=True)
class PeerPrediction(Prediction):
    """The first network's prediction."""

    views: Sequence[Tensor]
    """The logits of every network."""


class Peers(nn.Module):
    """Classifiers on one graph. Each has the `hidden` and `output` halves of `TwoLayerGCN`."""

    def __init__(self, networks: Sequence[nn.Module]) -> None:
        super().__init__()
        self.networks: Any = nn.ModuleList(networks)

    def hidden(self, x: Features, adjacency: Operator) -> list[Features]:
        return [network.hidden(x, adjacency) for network in self.networks]

    def output(self, hidden: Sequence[Features], adjacency: Operator) -> PeerPrediction:
        outputs = [
            network.output(layer, adjacency)
            for network, layer in zip(self.networks, hidden, strict=True)
        ]
        views = [output.logits for output in outputs]
        return PeerPrediction(views[0], outputs[0].embedding, views=views)


def on_average(validate: Validator | None) -> Validator | None:
    """A validator that gives a `PeerPrediction` the mean of its networks' scores."""
    if validate is None:
        return None

    def score(prediction: Any) -> Score:
        scores = [validate(Prediction(view, prediction.embedding)) for view in prediction.views]
        return Score(*map(fmean, zip(*scores, strict=True)))

    return score
