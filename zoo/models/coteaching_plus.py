from collections.abc import Iterable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from noisygraph.snapshots.support.settings import Share
from noisygraph.zoo.features import Features
from noisygraph.zoo.functional import mean
from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.layers import TwoLayerGCN
from noisygraph.zoo.nn.peers import PeerPrediction, Peers
from noisygraph.zoo.optimizer import Adam
from noisygraph.zoo.settings import Count, Dropout, PositiveCount, Preset, Training, Width

_EARLY_STEPS = 5000
_LATE_MOMENTUM = 0.1


def cross_taught_loss(views: Sequence[Tensor], labels: Tensor, keep: float) -> Tensor:
    """Each network's mean loss on the share `keep` of rows where its peer's loss is smallest."""
    first, second = (cross_entropy(view, labels, reduction="none") for view in views)
    count = int(keep * len(labels)) or len(labels)
    by_first, by_second = (losses.argsort(stable=True)[:count] for losses in (first, second))
    return mean(first[by_second]) + mean(second[by_first])


class CoteachingPlus(Model):
    """Two GCNs that teach each other: among the training nodes on which they disagree, each picks
    those with the smallest loss for the other to learn from.

    The share that is kept falls from 1 to 1 − r over the first epochs. During the warm-up they
    pick from all training nodes. If they disagree on none, both learn from all nodes in the first
    5,000 steps, and from none later.

    Departures: the method is for images, and here each epoch is one batch of all training nodes.
    With so few steps the authors' lr of 0.001 and ramp of 10 underfit, so these two come from
    NRGNN's graph version. The networks, the weight decay and r = 0.2 are those of NoisyGL's; the
    authors give r the true noise rate, which no model here may know. Their program's second
    softmax is left out. The first network is selected on and predicts.
    """

    name = "coteaching-plus"
    citation = (
        "Yu et al., How does Disagreement Help Generalization against Label Corruption?, ICML 2019"
    )
    addresses = ("labels",)
    differentiable_in_edges = True
    presets = {
        "noisygl": Preset({"lr": 1e-3, "ramp": 10, "warmup": 0, "decay_from": 1}),
        "nrgnn": Preset({"hidden": 16, "warmup": 0, "decay_from": 1}),
    }
    search_space = {
        **Model.search_space,
        "noise_rate": (0.1, 0.2, 0.3, 0.5),
        "warmup": (0, 20, 100),
    }
    check_settings = {"epochs": 50}

    class Settings(Training):
        hidden: Width = 64
        dropout: Dropout = 0.5
        noise_rate: Share = 0.2
        """The assumed share of wrong labels, r."""
        ramp: PositiveCount = 50
        """The epochs over which the share of nodes that is kept falls to 1 − r."""
        warmup: Count = 20
        """The first epochs, in which the networks pick from all training nodes."""
        decay_from: Share = 0.4
        """After this share of the epochs, lr falls linearly to 0 and Adam's β₁ is 0.1."""

    settings: Settings

    def build(self) -> None:
        graph, settings = self.graph, self.settings
        sizes = graph.num_features, settings.hidden, graph.num_classes
        self.peers = Peers([TwoLayerGCN(*sizes, settings.dropout) for _ in range(2)])

    def encode(self) -> list[Features]:
        return self.peers.hidden(self.graph.x, self.graph.gcn_adjacency)

    def forward(self, hidden: list[Features]) -> PeerPrediction:
        return self.peers.output(hidden, self.graph.gcn_adjacency)

    def loss(self, prediction: PeerPrediction, epoch: int) -> Tensor:
        settings = self.settings
        first, second = (view.index_select(0, self.labelled) for view in prediction.views)
        keep = 1 - settings.noise_rate * min(epoch / settings.ramp, 1)
        pool = first.argmax(1) != second.argmax(1)
        if epoch < settings.warmup:
            pool = torch.ones_like(pool)
        elif epoch < _EARLY_STEPS and not pool.any():
            pool, keep = torch.ones_like(pool), 1
        return cross_taught_loss([first[pool], second[pool]], self.targets[pool], keep)

    def optimizers(self) -> list[Adam]:
        return [DecayingAdam(self.parameters(), self.settings)]


class DecayingAdam(Adam):
    """The authors' schedule, at one step an epoch."""

    def __init__(self, parameters: Iterable[Tensor], settings: CoteachingPlus.Settings) -> None:
        super().__init__(parameters, settings.lr, settings.weight_decay)
        self.settings, self.steps_left = settings, settings.epochs

    def step(self) -> None:  # type: ignore[override]
        decaying = round(self.settings.epochs * (1 - self.settings.decay_from))
        if self.steps_left <= decaying:
            (group,) = self.param_groups
            group["lr"] = self.settings.lr * self.steps_left / decaying
            group["betas"] = _LATE_MOMENTUM, group["betas"][1]
        self.steps_left -= 1
        super().step()
