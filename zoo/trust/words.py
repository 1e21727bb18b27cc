"""A first trust in feature rows: do their words fit the corpus?"""

import numpy as np
import torch
from scipy.special import expit, logit
from torch import Tensor

from noisygraph.snapshots.arrays import Floats, Rows
from noisygraph.zoo.observed import Observed

_EM_STEPS = 15
_CLEARING_DEVIATIONS = 3


def are_words(features: Rows) -> bool:
    """Whether the features are counts or weights of things that a row may lack."""
    mostly_absent = features.nnz < features.shape[0] * features.shape[1] / 2
    return mostly_absent and bool((features.data > 0).all())


def corpus_trust(graph: Observed) -> Tensor:
    """(N,) The chance that a row's words follow the corpus and are not uniform draws, by EM."""
    if not are_words(graph.features):
        return torch.ones(graph.num_nodes, device=graph.device)
    present, trust = graph.features.sign(), np.full(graph.num_nodes, 0.7)
    for _ in range(_EM_STEPS):
        counts = present.T @ trust
        # Taking ½ off each count keeps a rare word from vouching for the one row that has it.
        ratios = counts.clip(min=0.5) / (counts + 0.5).mean()
        trust = expit(present @ np.log(ratios) + logit(trust.mean().clip(0.05, 0.999)))
    doubt = (1 - trust) * _could_be_drawn(present, trust)
    return torch.as_tensor(1 - doubt, dtype=torch.float32, device=graph.device)


def _could_be_drawn(present: Rows, trust: Floats) -> Floats:
    """(N,) Near 0 for a row whose words are too common for a uniform draw of as many.

    A row with much of the vocabulary cannot avoid the rare words, which the mixture holds against
    it. A draw without replacement cannot avoid them either.
    """
    commonness, width = np.log((present.T @ trust).clip(min=0.5)), present.shape[1]
    lengths = np.diff(present.indptr).astype(np.float64)
    variance = commonness.var() * lengths * (width - lengths) / max(width - 1, 1)
    deviations = present @ (commonness - commonness.mean()) / np.sqrt(variance + 1e-9)
    chance: Floats = expit(2 * (_CLEARING_DEVIATIONS - deviations))
    return chance
