from collections.abc import Mapping, Sequence
from statistics import fmean

from noisygraph.zoo.features import Features
from noisygraph.zoo.model import Model, with_link_loss
from noisygraph.zoo.nn.adaptive_residual import AdaptiveNetwork, ResidualSettings
from noisygraph.zoo.prediction import Prediction, Validator
from noisygraph.zoo.settings import (
    Count,
    Dropout,
    Epochs,
    Normalise,
    Preset,
    Selection,
    Training,
    Width,
    authors_program,
)
from noisygraph.zoo.trainer import Epoch, Trainer


def has_stalled(curve: Sequence[Epoch], window: int) -> bool:
    """Whether the last validation loss is above the mean of the `window` before it."""
    losses = [row.val_loss for row in curve[-window - 1 :] if row.val_loss is not None]
    return len(losses) > 1 and losses[-1] > fmean(losses[:-1])


class AirGNN(Model):
    """An MLP whose outputs H are propagated with a residual that adapts to each node: one that
    disagrees strongly with its neighbours drops its own features.

    From Z = H, each hop sets Y = ÂZ, β_i = [1 − γλ/‖Y_i − H_i‖]₊ with γ = 1/(2 − 2λ), and
    Z_i = (1 − β_i)H_i + β_i Y_i.

    Departures: λ is the 0.5 of the authors' Cora example; their program's default of 0.1 is meant
    to be tuned. Above a mean degree of 16, where ten hops blur the classes, it is 0.8, except in
    the presets. Features are raw, as in their runs on largest components; the preset `planetoid`
    normalises them. For links, the MLP's hidden layer is propagated in the same way.
    """

    version = 2
    citation = "Liu et al., Graph Neural Networks with Adaptive Residual, NeurIPS 2021"
    addresses = ("features",)
    cost = "O(hops·E)"
    differentiable_in_edges = True
    presets = {
        "authors": authors_program({"lambda_": 0.5}),
        "planetoid": Preset({"lambda_": 0.5, "normalise": True}),
    }
    search_space = {
        **Model.search_space,
        "lambda_": (0, 0.2, 0.4, 0.6, 0.8),
        "hops": (2, 5, 10),
        "dropout": (0.2, 0.5, 0.8),
    }
    check_settings = {"epochs": 60, "hops": 4}

    class Settings(ResidualSettings, Training):
        epochs: Epochs = 1000
        patience: Count = 100
        """In the second half of the epochs, stop once the validation loss is above its mean over
        this many; 0 never stops."""
        select: Selection = "loss"
        hidden: Width = 64
        dropout: Dropout = 0.8
        normalise: Normalise = False

    settings: Settings

    def auto_settings(self) -> Mapping[str, object]:
        return {"lambda_": 0.8 if self.graph.has_high_degree else 0.5}

    def build(self) -> None:
        settings = self.settings
        self.network = AdaptiveNetwork(self.graph, settings.hidden, settings.dropout, settings)

    def encode(self) -> Features:
        return self.graph.x_normalised if self.settings.normalise else self.graph.x

    def forward(self, x: Features) -> Prediction:
        return self.network.output(x, self.graph.gcn_adjacency)

    def learn(self, validate: Validator | None) -> None:
        settings, optimizers = self.settings, self.optimizers()
        trainer = Trainer(self, validate, settings.model_copy(update={"patience": 0}))
        for epoch in trainer:
            prediction = self(self.encode())
            loss = with_link_loss(self, prediction, self.loss(prediction, epoch))
            trainer.step(loss, *optimizers)
            trainer.check(self.predict)
            if epoch >= settings.epochs // 2 and has_stalled(self.curve, settings.patience):
                trainer.stop()
