"""Class probabilities for labelled nodes, each from a model that did not see that node's label."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from noisygraph.snapshots.arrays import Floats
from noisygraph.snapshots.graph import Graph, Split
from noisygraph.snapshots.support.progress import track
from noisygraph.snapshots.support.settings import check_seed
from noisygraph.zoo import fitting
from noisygraph.zoo.devices import choose_device, seeded
from noisygraph.zoo.model import Model
from noisygraph.zoo.models.sieve import Sieve
from noisygraph.zoo.registry import ModelLike, find_model, make_settings
from noisygraph.zoo.settings import Training

FOLDS = 5
_NO_NETWORKS = {"epochs": 1, "correct": False}


@dataclass(frozen=True)
class Learner:
    """A model class, with all that it takes to fit it."""

    model: type[Model]
    settings: Training
    seed: int
    device: torch.device

    @classmethod
    def parse(
        cls, model: ModelLike, settings: Mapping[str, object], seed: int, device: str
    ) -> Self:
        """From a public function's arguments."""
        kind = find_model(model)
        return cls(kind, make_settings(kind, settings), check_seed(seed), choose_device(device))

    def brief_sieve(self) -> Self:
        """Sieve for its trust and its linear view alone, which its networks do not change."""
        learner = self
        if not issubclass(self.model, Sieve):
            learner = replace(self, model=Sieve, settings=Sieve.Settings())
        return replace(learner, settings=learner.settings.model_copy(update=_NO_NETWORKS))

    def fit(self, graph: Graph) -> Model:
        return fitting.fit(graph, self.model, self.settings, self.seed, self.device)

    def held_out(self, graph: Graph, fitted: Model | None = None) -> Floats:
        """(training nodes, C) probabilities: the model's own held-out ones, or from folds.

        `fitted` is the result of `fit(graph)`, if the caller has it.
        """
        if self.model.held_out_logits is not Model.held_out_logits:
            fitted = self.fit(graph) if fitted is None else fitted
            with seeded(self.seed, self.device), torch.no_grad():
                if (logits := fitted.eval().held_out_logits()) is not None:
                    return _probabilities(logits)
        return self._cross_fit(graph)

    def _cross_fit(self, graph: Graph) -> Floats:
        nodes = graph.labelled(Split.TRAIN)
        # The folds ignore the labels' values, or a label would help to choose its own fit.
        folds = np.random.default_rng(self.seed).permutation(len(nodes)) % FOLDS
        result = np.empty((len(nodes), graph.num_classes))
        for fold in track(range(min(FOLDS, len(nodes))), "Cross-validating"):
            held, split = folds == fold, graph.split.copy()
            split[nodes[held]] = Split.NONE
            prediction = fitting.predict(self.fit(graph.replace(split=split)), self.seed)
            result[held] = _probabilities(prediction.logits)[nodes[held]]
        return result


def _probabilities(logits: Tensor) -> Floats:
    return logits.cpu().double().softmax(1).numpy()
