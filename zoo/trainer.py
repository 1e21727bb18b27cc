"""The training loop: updates, selection, checkpoints, early stopping and progress."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.progress import track
from noisygraph.zoo.links import link_loss
from noisygraph.zoo.optimizer import Optimizer
from noisygraph.zoo.prediction import Prediction, Score, Validator
from noisygraph.zoo.settings import Training

if TYPE_CHECKING:
    from noisygraph.zoo.model import Model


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


class Trainer:
    """One stage of training. A model iterates over it, calling `step` and `check` as it needs:

        trainer = Trainer(self, validate)
        for epoch in trainer:
            trainer.step(loss, optimizer)
            trainer.check(self.predict)

    When the loop ends, the model holds the parameters and buffers of its best check. With no
    validation set, or with `select="last"`, it keeps the last ones. `schedule` stands in for the
    model's own `epochs`, `patience` and `select`.
    """

    def __init__(
        self,
        model: "Model",
        validate: Validator | None,
        schedule: Training | None = None,
        stage: str = "train",
    ) -> None:
        self.model, self.stage = model, stage
        self.schedule = schedule or model.settings
        self.validate = None if self.schedule.select == "last" else validate
        self._best = Score(-math.inf, math.inf)
        self._checkpoint: dict[str, Tensor] = {}
        self._record_epoch: int | None = None
        self._stopping = False

    def __iter__(self) -> Iterator[int]:
        patience = self.schedule.patience
        for epoch in track(range(self.schedule.epochs), f"{self.model.name}: {self.stage}"):
            self.model.curve.append(Epoch(self.stage, epoch))
            self.model.train()
            yield epoch
            waited = 0 if self._record_epoch is None else epoch - self._record_epoch
            if self._stopping or 0 < patience <= waited:
                break
        load_state(self.model, self._checkpoint)

    def step(self, loss: Tensor, *optimizers: Optimizer) -> None:
        """One update. The curve gets the epoch's last loss."""
        for optimizer in optimizers:
            optimizer.zero_grad()
        loss.backward()
        for optimizer in optimizers:
            optimizer.step()
        self.model.curve[-1].loss = loss.item()

    def check(self, predict: Callable[[], Prediction]) -> bool:
        """Score `predict()`, called in evaluation mode, and say whether it set a record."""
        if self.validate is None:
            return False
        was_training = self.model.training
        self.model.eval()
        with torch.no_grad():
            score = self.validate(predict())
        self.model.train(was_training)
        return self.report(score)

    def report(self, score: Score) -> bool:
        """Select by a score that the model worked out itself. Ties go to the later epoch."""
        row = self.model.curve[-1]
        row.val_score, row.val_loss = score
        if math.isnan(score.loss):
            return False
        better, lower = score.value >= self._best.value, score.loss < self._best.loss
        self._best = Score(max(score.value, self._best.value), min(score.loss, self._best.loss))
        records = {"score": better, "loss": lower, "either": better or lower, "last": False}
        if record := records[self.schedule.select]:
            state = self.model.state_dict()
            self._checkpoint = {name: value.clone() for name, value in state.items()}
            self._record_epoch, row.kept = row.epoch, True
        return record

    def stop(self) -> None:
        """End the stage after this epoch. Use it in place of `break`, which skips restoring."""
        self._stopping = True


def train(model: "Model", validate: Validator | None, optimizers: Sequence[Optimizer]) -> None:
    """The usual loop: one update and one check an epoch."""
    trainer = Trainer(model, validate)
    encoded = model.encode()
    for epoch in trainer:
        prediction = model(encoded)
        if not isinstance(prediction, Prediction):
            raise InputError(f"{model.name}'s forward must return noisygraph.Prediction(logits).")
        trainer.step(with_link_loss(model, prediction, model.loss(prediction, epoch)), *optimizers)
        encoded = model.encode()
        trainer.check(partial(model, encoded))


def with_link_loss(model: "Model", prediction: Prediction, loss: Tensor) -> Tensor:
    """`loss`, plus the link loss if the task is links and the model has no such term itself."""
    if model.graph.task != "links" or model.reconstructs_edges or prediction.embedding is None:
        return loss
    return loss + link_loss(model.graph, prediction.embedding)


def load_state(module: nn.Module, state: Mapping[str, Tensor]) -> None:
    """Put saved tensors back. Unlike `load_state_dict`, it lets a buffer change its size."""
    current = module.state_dict(keep_vars=True)
    for name, value in state.items():
        if isinstance(current[name], nn.Parameter):
            current[name].data = value.to(current[name].device)
        else:
            owner, _, buffer = name.rpartition(".")
            setattr(module.get_submodule(owner), buffer, value.to(current[name].device))
