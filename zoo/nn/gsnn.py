"""What the two graph stochastic neural networks share: the latent z, the loss and inference."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn
from torch.distributions import Normal

from noisygraph.snapshots.arrays import Ints
from noisygraph.zoo.functional import (
    block_rows,
    cross_entropy,
    dropout,
    gumbel_softmax,
    log_softmax,
    softmax,
)
from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.layers import Linear
from noisygraph.zoo.prediction import Prediction
from noisygraph.zoo.settings import (
    AUTO,
    Auto,
    Dropout,
    Epochs,
    Patience,
    PositiveCount,
    Training,
    Width,
)


class GSNNSettings(Training):
    epochs: Epochs = 1000
    patience: Auto[Patience] = AUTO
    latent: Width = 32
    """The width of z, of q₂, and of p's projection of the features."""
    dropout: Dropout = 0.5
    """The dropout rate in q₁."""
    input_dropout: Dropout = 0.9
    """The dropout rate of the features that p reads."""
    normalise: Auto[bool] = AUTO
    """Scale the feature rows that q₁ reads to sum to 1. With auto, do so unless they are dense."""
    samples: PositiveCount = 40
    """How many draws of z a prediction averages."""
    validation_samples: PositiveCount = 40
    """How many draws of z each epoch's validation averages."""


@dataclass(frozen=True, kw_only=True)
class Sampled(Prediction):
    """One training draw."""

    q_logits: Tensor
    kl: Tensor


class LatentEncoder(nn.Module):
    """q₂(z | A, X, Y): a Gaussian, from the mean over nodes of an MLP on [h_v ‖ y_v]."""

    def __init__(self, hidden: int, classes: int, latent: int) -> None:
        super().__init__()
        self.sizes = [hidden, classes]
        self.first = Linear(hidden + classes, latent)
        self.readout = nn.Sequential(Linear(latent, latent), Linear(latent, latent), nn.ReLU())
        self.mean, self.spread = Linear(latent, latent), Linear(latent, latent)

    def forward(self, hidden: Tensor, labels: Tensor) -> Normal:
        """One Gaussian for one-hot (N, C) labels, or one for each column of (N, draws) numbers."""
        for_hidden, for_labels = self.first.weight.split(self.sizes)
        base = self.first.add_bias(hidden @ for_hidden)
        if labels.is_floating_point():
            sums = torch.addmm(base, labels, for_labels).relu_().sum(0, keepdim=True)
        else:
            sums = _sums_by_draw(base, for_labels, labels)
        summary = self.readout(sums / len(base))  # The MLP's last layer is linear, so it can wait.
        deviation = 0.1 + 0.9 * self.spread(summary).sigmoid()
        return Normal(self.mean(summary), deviation, validate_args=False)

    if TYPE_CHECKING:
        __call__ = forward


def _sums_by_draw(base: Tensor, for_labels: Tensor, labels: Tensor) -> Tensor:
    """Σ_v ReLU(base_v + for_labels[labels_vd]). The draws share each node's few possible terms."""
    step, sums = block_rows(base, for_labels.numel()), []
    for block, classes in zip(base.split(step), labels.split(step), strict=True):
        terms = (block[:, None] + for_labels).relu_().flatten(0, 1)
        firsts = torch.arange(0, len(terms), len(for_labels), device=base.device)
        sums.append(nn.functional.embedding_bag(classes.T + firsts, terms, mode="sum"))
    return torch.stack(sums).sum(0)


class GSNN(Model):
    """q₁ guesses the missing labels, q₂ turns all labels into z, and p classifies given z.

    The loss is CE_L(p) + KL(q₂ ‖ N(0, I)) + CE_U(p, a sample of q₁) + CE_L(q₁).
    A variant supplies the graph layers of q₁ (`infer`) and of p (`classify`).
    """

    version = 3
    citation = "Wang et al., Graph Stochastic Neural Networks, NeurIPS 2020"
    addresses = ("edges", "scarce labels")
    differentiable_in_edges = True
    search_space = {
        **Model.search_space,
        "dropout": (0.2, 0.5, 0.8),
        "input_dropout": (0.5, 0.7, 0.9),
        "normalise": (False, True),
    }
    check_settings = {"epochs": 60, "validation_samples": 2}

    settings: GSNNSettings

    def auto_settings(self) -> Mapping[str, object]:
        return {"normalise": not self.graph.has_dense_rows, "patience": 100}

    def build_latent(self, hidden: int) -> None:
        """The networks that both variants have; `hidden` is the width of q₁'s hidden vectors."""
        graph, settings = self.graph, self.settings
        self.x = graph.x_normalised if settings.normalise else graph.x
        self.unlabelled = (self.labels < 0).nonzero().squeeze(1)
        self.latent_encoder = LatentEncoder(hidden, graph.num_classes, settings.latent)
        self.projection = Linear(graph.num_features, settings.latent)

    def infer(self, encoded: Any) -> tuple[Tensor, Tensor]:
        """q₁'s hidden vectors and logits."""
        raise NotImplementedError

    def classify(self, projected: Tensor, z: Tensor) -> Prediction:
        """p's output on the unit rows of [projected_v ‖ z], averaged over the draws in `z`."""
        raise NotImplementedError

    def forward(self, encoded: Any) -> Prediction:
        if not self.training:
            return self.averaged(encoded, self.settings.validation_samples)
        hidden, q_logits = self.infer(encoded)
        given = nn.functional.one_hot(self.targets, self.graph.num_classes).float()
        y = gumbel_softmax(q_logits, hard=True).index_copy(0, self.labelled, given)
        posterior = self.latent_encoder(hidden, y)
        mean, deviation = posterior.loc, posterior.scale
        kl = (mean.square() + deviation.square() - 1).sum() / 2 - deviation.log().sum()
        output = self.classify(self.project(), posterior.rsample())
        return Sampled(output.logits, output.embedding, q_logits=q_logits, kl=kl)

    def loss(self, sampled: Sampled, epoch: int) -> Tensor:
        guesses = sample_classes(sampled.q_logits.detach(), 1)[self.unlabelled, 0]
        return (
            self.supervised_loss(sampled.logits)
            + sampled.kl
            + cross_entropy(sampled.logits.index_select(0, self.unlabelled), guesses)
            + self.supervised_loss(sampled.q_logits)
        )

    @torch.no_grad()
    def predict(self) -> Prediction:
        return self.eval().averaged(self.encode(), self.settings.samples)

    def logits_on(self, edges: Ints, weights: Tensor) -> Tensor:
        rewired = self.rewired(edges, weights)
        return rewired.averaged(rewired.encode(), self.settings.samples).logits

    def averaged(self, encoded: Any, draws: int) -> Prediction:
        return self.classify(self.project(), self.draw(encoded, draws))

    def node_scores(self) -> Mapping[str, Tensor]:
        """The entropy of the mean prediction, and the part of it that comes from z, in nats."""
        projected, draws = self.project(), self.draw(self.encode(), self.settings.samples)
        mean = projected.new_zeros(self.graph.num_nodes, self.graph.num_classes)
        mean_entropy = projected.new_zeros(self.graph.num_nodes)
        for z in draws.split(1):
            log_p = log_softmax(self.classify(projected, z).logits)
            mean += log_p.exp() / len(draws)
            mean_entropy -= (log_p.exp() * log_p).sum(1) / len(draws)
        entropy = torch.special.entr(mean).sum(1)
        return {"entropy": entropy, "mutual_information": (entropy - mean_entropy).clamp_min(0)}

    def project(self) -> Tensor:
        x = dropout(self.graph.x, self.settings.input_dropout, self.training)
        return self.projection(x).relu()

    def draw(self, encoded: Any, count: int) -> Tensor:
        """(count, latent) Draws of z, each from its own sample of the missing labels."""
        hidden, q_logits = self.infer(encoded)
        labellings = sample_classes(q_logits, count)
        labellings[self.labelled] = self.targets[:, None]
        return self.latent_encoder(hidden, labellings).rsample()


def sample_classes(logits: Tensor, count: int) -> Tensor:
    """(N, count) Independent draws of each node's class."""
    bounds = softmax(logits).cumsum(1)[:, :-1].contiguous()
    uniform = torch.rand(len(logits), count, device=logits.device)
    return torch.searchsorted(bounds, uniform)


def inverse_lengths(projected: Tensor, z: Tensor) -> Tensor:
    """(draws, N, 1) What scales [projected_v ‖ z] to unit length."""
    squares = projected.square().sum(1) + z.square().sum(1, keepdim=True)
    return (squares.sqrt() + 1e-6).reciprocal().unsqueeze(2)
