"""A first trust in feature rows: do their words fit the corpus?"""

import numpy as np
from scipy.special import expit, logit

from noisygraph.snapshots.arrays import Floats, Rows

_EM_STEPS = 15
_CLEARING_DEVIATIONS = 3
_MOST_COPIES, _MOST_COPIED_SHARE = 10, 0.01


def corpus_trust(words: Rows) -> Floats:
    """(N,) The chance that a row's words follow the corpus and are not uniform draws, by EM."""
    if not 0 < 2 * words.nnz < words.shape[0] * words.shape[1]:
        return np.ones(words.shape[0], dtype=np.float32)
    present, trust = words.sign(), np.full(words.shape[0], 0.7)
    worth = _worth_of_rows(present)
    for _ in range(_EM_STEPS):
        counts = present.T @ (trust * worth)
        # Taking ½ off each count keeps a rare word from vouching for the one row that has it.
        ratios = counts.clip(min=0.5) / (counts + 0.5).mean()
        prior = np.average(trust, weights=worth).clip(0.05, 0.999)
        trust = expit(present @ np.log(ratios) + logit(prior))
    doubt = (1 - trust) * _could_be_drawn(present, trust * worth)
    doubt[(np.diff(present.indptr) == 0) | (worth < 1)] = 0
    return np.asarray(1 - doubt, dtype=np.float32)


def _worth_of_rows(present: Rows) -> Floats:
    """(N,) Below 1 for a much-copied row, or a placeholder would make all other words look rare."""
    signatures = np.asarray(present @ np.random.default_rng(0).random(present.shape[1]))
    _, kinds, copies = np.unique(signatures, return_inverse=True, return_counts=True)
    most = max(_MOST_COPIES, _MOST_COPIED_SHARE * len(kinds))
    worth: Floats = np.minimum(most / copies[kinds], 1)
    return worth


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
