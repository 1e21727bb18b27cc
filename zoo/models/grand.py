from dataclasses import dataclass
from functools import partial
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor

from noisygraph.zoo.features import Features
from noisygraph.zoo.functional import cross_entropy, dropout
from noisygraph.zoo.model import Model
from noisygraph.zoo.nn.layers import Linear
from noisygraph.zoo.prediction import Prediction
from noisygraph.zoo.settings import (
    Count,
    Dropout,
    Epochs,
    Normalise,
    Patience,
    PositiveCount,
    Preset,
    Selection,
    Training,
    Weight,
    Width,
)


@dataclass(frozen=True, kw_only=True)
class Augmented(Prediction):
    samples: Tensor
    """(N, S, C) The logits of each augmentation."""


class GRAND(Model):
    """An MLP on randomly propagated features, trained to agree with itself across the draws.

    Each of S augmentations drops whole feature rows (DropNode) and propagates the rest:
    p_s = softmax(MLP(Ā·(mask_s ⊙ X))), with Ā the mean of Â⁰, …, Âᴷ.
    Loss = mean_s [CE_L(p_s) + λ·mean_i ‖p_si − p̄_i‖²], where p̄ is the mean of the p_s, sharpened
    at temperature T and held fixed. Prediction puts the mask's mean in place of the mask.

    Departures: features are raw by default, since normalised ones underfit dense graphs such as
    Computers; the presets normalise them as the authors do. The MLP's input dropout acts on X,
    before propagation. That lets its first layer go first, so that a few hidden units are
    propagated in place of every feature; `drop_propagated=true` restores the authors' order, at
    that cost. The layers start as torch's do, where the authors' start with a negative mean.
    Patience counts from the lowest validation loss, where the authors also wait on accuracy. The
    batch norm that they use on Pubmed is absent.
    """

    citation = "Feng et al., Graph Random Neural Networks, NeurIPS 2020"
    addresses = ("edges", "scarce labels")
    differentiable_in_edges = True
    presets = {
        "cora": Preset({"normalise": True}, 85.4),
        "citeseer": Preset(
            {
                "consistency": 0.7,
                "temperature": 0.3,
                "hops": 2,
                "samples": 2,
                "input_dropout": 0.0,
                "dropout": 0.2,
                "normalise": True,
            },
            75.4,
        ),
    }
    search_space = {
        **Model.search_space,
        "hops": (2, 4, 8),
        "consistency": (0.5, 0.7, 1.0),
        "temperature": (0.2, 0.3, 0.5),
        "normalise": (False, True),
    }
    check_settings = {"epochs": 60, "hops": 2}

    class Settings(Training):
        epochs: Epochs = 5000
        patience: Patience = 200
        select: Selection = "loss"
        hidden: Width = 32
        dropout: Dropout = 0.5
        input_dropout: Dropout = 0.5
        """The dropout rate of the features."""
        node_dropout: Dropout = 0.5
        """The share of feature rows that an augmentation drops."""
        drop_propagated: bool = False
        """Apply input dropout after propagation, as the authors do. Slow on wide features."""
        hops: Count = 8
        """K, the highest power of Â."""
        samples: PositiveCount = 4
        """S, the augmentations of each epoch."""
        consistency: Weight = 1.0
        """λ, the weight of the consistency loss."""
        temperature: Annotated[float, Field(gt=0)] = 0.5
        """T, which sharpens the consistency target."""
        normalise: Normalise = False

    settings: Settings

    def build(self) -> None:
        self.first = Linear(self.graph.num_features, self.settings.hidden)
        self.second = Linear(self.settings.hidden, self.graph.num_classes)

    def encode(self) -> Features:
        return self.graph.x_normalised if self.settings.normalise else self.graph.x

    def forward(self, x: Features) -> Augmented:
        settings = self.settings
        if self.training:
            draws = torch.rand(settings.samples, x.shape[0], 1, device=self.graph.device)
            projected = self.augment(x, masks=draws.ge_(settings.node_dropout))
        else:
            projected = self.propagate(self.first(x, bias=False))[:, None]
            projected = projected * (1 - settings.node_dropout)
        hidden = self.first.add_bias(projected).relu_()
        samples = self.second(dropout(hidden, settings.dropout, self.training))
        return Augmented(samples[:, 0], hidden[:, 0], samples=samples)

    def augment(self, x: Features, masks: Tensor) -> Tensor:
        """(N, S, h) The features propagated under each mask, times the first layer's weights."""
        rate, first = self.settings.input_dropout, partial(self.first, bias=False)
        if self.settings.drop_propagated:
            propagated = (self.propagate(mask * x.to_dense()) for mask in masks)
            return torch.stack([first(dropout(each, rate)) for each in propagated], 1)
        # One at a time, the augmentations stay in the cache for all hops.
        return torch.stack([self.propagate(mask * first(dropout(x, rate))) for mask in masks], 1)

    def propagate(self, signal: Tensor) -> Tensor:
        """Ā·signal, by Horner's rule."""
        total = share = signal / (self.settings.hops + 1)
        for _ in range(self.settings.hops):
            total = (self.graph.gcn_adjacency @ total).add_(share)
        return total

    def loss(self, prediction: Augmented, epoch: int) -> Tensor:
        settings, samples = self.settings, prediction.samples
        supervised = cross_entropy(
            samples.index_select(0, self.labelled).flatten(0, 1),
            self.targets.repeat_interleave(settings.samples),
        )
        p = samples.permute(2, 1, 0).softmax(0)  # (C, S, N): short rows are slow.
        target = (p.detach().mean(1, keepdim=True).log() / settings.temperature).softmax(0)
        return supervised + settings.consistency * (p - target).square().sum(0).mean()
