"""A trial's predictions on its test set, kept so that a new measure needs no new fit."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy.special import softmax

from noisygraph.experiments.folder import write_whole
from noisygraph.snapshots.arrays import Floats, Ints

_LOWEST_LOGIT = -700.0


@dataclass(frozen=True)
class Predictions:
    """One row for each test node or, in link prediction, for each test pair."""

    labels: Ints
    logits: Floats
    class_names: tuple[str, ...]

    @property
    def probabilities(self) -> np.ndarray:
        probabilities: np.ndarray = softmax(self.logits.astype(np.float64), axis=1)
        return probabilities

    def save(self, file: Path) -> None:
        """Store each logit's gap to the largest, in two bytes. That keeps tiny probabilities."""
        gaps = (self.logits - self.logits.max(axis=1, keepdims=True)).clip(_LOWEST_LOGIT)
        gaps = np.where(gaps < 0, gaps.clip(max=-np.finfo(np.float16).smallest_subnormal), 0)
        content = io.BytesIO()
        np.savez_compressed(
            content,
            labels=self.labels.astype(np.min_scalar_type(len(self.class_names))),
            logits=gaps.astype(np.float16),
            class_names=np.array(self.class_names, dtype=str),
        )
        write_whole(file, content.getvalue())

    @classmethod
    def load(cls, file: Path) -> Self:
        with np.load(file) as stored:
            labels, logits = stored["labels"].astype(np.int64), stored["logits"].astype(np.float32)
            return cls(labels, logits, tuple(stored["class_names"].tolist()))
