"""The training loop: updates, selection, checkpoints, early stopping and progress."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy
from torch.optim.lr_scheduler import ReduceLROnPlateau

from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.progress import track
from noisygraph.zoo.optimizer import Optimizer
from noisygraph.zoo.prediction import Prediction, Score, Validator
from noisygraph.zoo.settings import Training


@dataclass
class Epoch:
    """One row of a training curve."""

    stage: str
    epoch: int
    loss: float | None = None
    val_score: float | None = None
    val_loss: float | None = None
    kept: bool = False
    """Whether this epoch set a record, so that its state was saved."""


class Trainable(nn.Module):
    """What the trainer needs of a model."""

    name: ClassVar[str] = ""
    """For `--model`. By default, the class name in lower case."""

    def __init__(self, settings: Training) -> None:
        super().__init__()
        self.settings = settings
        self.curve: list[Epoch] = []


class Trainer:
    """One stage of training. A model iterates over its epochs, and calls `step` and `check`.

    When the loop ends, the model holds the parameters and buffers of its best check. With no
    validation set, or with `select="last"`, it keeps the last ones.

    Args:
        model: The model to train.
        validate: What `Model.learn` was given.
        schedule: Settings whose `epochs`, `patience` and `select` replace the model's own.
        stage: The stage's name in the training curve.

    Example:
        >>> class Logistic(ng.Model):
        ...     def build(self):
        ...         self.layer = ng.Linear(self.graph.num_features, self.graph.num_classes)
        ...
        ...     def forward(self, x):
        ...         return ng.Prediction(self.layer(x))
        ...
        ...     def learn(self, validate):
        ...         trainer, optimizers = ng.Trainer(self, validate, stage="own"), self.optimizers()
        ...         for epoch in trainer:
        ...             trainer.step(self.loss(self(self.graph.x), epoch), *optimizers)
        ...             trainer.check(self.predict)
        >>> ng.train(ng.planted(), Logistic, epochs=3).table("curve").stage.tolist()
        ['own', 'own', 'own']
    """

    def __init__(
        self,
        model: Trainable,
        validate: Validator | None,
        schedule: Training | None = None,
        stage: str = "train",
    ) -> None:
        self.model, self.stage = model, stage
        self.schedule = schedule or model.settings
        self.validate = None if self.schedule.select == "last" else validate
        self._best = Score(-math.inf, math.inf)
        self._latest: Score | None = None
        self._checkpoint: dict[str, Tensor] = {}
        self._improved_at: int | None = None
        self._stopping = False
        self._unread: tuple[Epoch, Tensor] | None = None

    def __iter__(self) -> Iterator[int]:
        patience = self.schedule.patience
        for epoch in track(range(self.schedule.epochs), f"{self.model.name}: {self.stage}"):
            self.model.curve.append(Epoch(self.stage, epoch))
            if not all(layer.training for layer in self.model.modules()):
                self.model.train()
            yield epoch
            self._read_loss()
            waited = 0 if self._improved_at is None else epoch - self._improved_at
            if self._stopping or 0 < patience <= waited:
                break
        load_state(self.model, self._checkpoint)

    def step(self, loss: Tensor, *optimizers: Optimizer) -> None:
        """Make one update. The training curve gets the epoch's last loss.

        Args:
            loss: The scalar to minimise.
            *optimizers: Optimisers, and then any schedulers. `ReduceLROnPlateau` watches the latest
                validation loss, or the score if its mode is "max".
        """
        for optimizer in optimizers:
            if hasattr(optimizer, "zero_grad"):
                optimizer.zero_grad()
        loss.backward()
        self._unread = self.model.curve[-1], loss.detach()
        for optimizer in optimizers:
            if not isinstance(optimizer, ReduceLROnPlateau):
                optimizer.step()
            elif self._latest is not None:
                optimizer.step(self._latest.value if optimizer.mode == "max" else self._latest.loss)

    def check(self, predict: Callable[[], Prediction]) -> bool:
        """Score the model on the validation set.

        Args:
            predict: Gives the model's prediction. It is called in evaluation mode.

        Returns:
            Whether this is the best epoch so far, whose state is then saved.
        """
        if self.validate is None:
            return False
        was_training = self.model.training
        self.model.eval()
        with torch.no_grad():
            score = self.validate(predict())
        self.model.train(was_training)
        return self.report(score)

    def report(self, score: Score) -> bool:
        """Select by a score that the model worked out itself.

        Of epochs with the same score the later is kept, but a tie does not reset the patience.

        Args:
            score: The validation accuracy or AUC, and the validation loss.

        Returns:
            Whether this is the best epoch so far, whose state is then saved.
        """
        row = self.model.curve[-1]
        row.val_score, row.val_loss = score
        if math.isnan(score.loss):
            return False
        by_score, by_loss = (self.schedule.select in (each, "either") for each in ("score", "loss"))
        best, self._latest = self._best, score
        self._best = Score(max(score.value, best.value), min(score.loss, best.loss))
        if (by_score and score.value > best.value) or (by_loss and score.loss < best.loss):
            self._improved_at = row.epoch
        elif not (by_score and score.value == best.value):
            return False
        self._checkpoint, row.kept = copy_state(self.model), True
        return True

    def _read_loss(self) -> None:
        """Reading waits for the device. After the epoch's validation, it has nothing left to do."""
        if self._unread:
            (row, loss), self._unread = self._unread, None
            row.loss = loss.item()

    def stop(self) -> None:
        """End the stage after this epoch. Use it in place of `break`, which skips restoring."""
        self._stopping = True


def copy_state(module: nn.Module) -> dict[str, Tensor]:
    """A copy of the parameters and buffers, less those of lazy layers that have not yet run."""
    state = module.state_dict(keep_vars=True)
    return {name: value.detach().clone() for name, value in state.items() if not is_lazy(value)}


def load_state(module: nn.Module, state: Mapping[str, Tensor]) -> None:
    """Put saved tensors back. Unlike `load_state_dict`, it lets a buffer change its size."""
    current = module.state_dict(keep_vars=True)
    for name, value in state.items():
        if name not in current:
            raise InputError(
                f"The saved weights do not fit the model, which has no `{name}`. "
                "Name the model that was trained, and create all of its networks in `build`."
            )
        target = current[name]
        if is_lazy(target):
            target.materialize(value.shape)
        if isinstance(target, nn.Parameter):
            target.data = value.to(target.device)
        else:  # A copy, since buffers are often updated in place.
            owner, _, buffer = name.rpartition(".")
            setattr(module.get_submodule(owner), buffer, value.to(target.device, copy=True))
