"""A first trust in feature rows: do their words fit the corpus?"""

import numpy as np
from scipy.special import expit, logit

from noisygraph.snapshots.arrays import Floats, Rows

_EM_STEPS = 15
_CLEARING_DEVIATIONS = 3


def corpus_trust(words: Rows) -> Floats:
    """(N,) The chance that a row's words follow the corpus and are not uniform draws, by EM."""
    if not 0 < 2 * words.nnz < words.shape[0] * words.shape[1]:
        return np.ones(words.shape[0], dtype=np.float32)
    present, trust = words.sign(), np.full(words.shape[0], 0.7)
    for _ in range(_EM_STEPS):
        counts = present.T @ trust
        # Taking ½ off each count keeps a rare word from vouching for the one row that has it.
        ratios = counts.clip(min=0.5) / (counts + 0.5).mean()
        trust = expit(present @ np.log(ratios) + logit(trust.mean().clip(0.05, 0.999)))
    doubt = (1 - trust) * _could_be_drawn(present, trust)
    doubt[np.diff(present.indptr) == 0] = 0
    return np.asarray(1 - doubt, dtype=np.float32)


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
