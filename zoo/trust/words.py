"""A first trust in feature rows: do their words fit the corpus?"""

import numpy as np
from scipy.special import expit, logit, xlogy

from noisygraph.snapshots.arrays import Flags, Floats, Ints, Rows

_EM_STEPS = 15
_CLEARING_DEVIATIONS, _SHARING_DEVIATIONS = 3, 5
_FALSELY_CLEARED, _NEARLY_ALL = 1e-3, 0.9
_MOST_COPIES, _MOST_COPIED_SHARE = 10, 0.01


def corpus_trust(words: Rows) -> Floats:
    """(N,) The chance that a row's words follow the corpus and are not uniform draws, by EM."""
    if not 0 < 2 * words.nnz < words.shape[0] * words.shape[1]:
        return np.ones(words.shape[0], dtype=np.float32)
    present, trust = words.sign(), np.full(words.shape[0], 0.7)
    # A placeholder in many rows would make all other words look rare.
    copies = _copies(present)
    worth = np.minimum(max(_MOST_COPIES, _MOST_COPIED_SHARE * len(copies)) / copies, 1)
    for _ in range(_EM_STEPS):
        counts = present.T @ (trust * worth)
        # Taking ½ off each count keeps a rare word from vouching for the one row that has it.
        ratios = counts.clip(min=0.5) / (counts + 0.5).mean()
        prior = np.average(trust, weights=worth).clip(0.05, 0.999)
        trust = expit(present @ np.log(ratios) + logit(prior))
    doubt = (1 - trust) * _could_be_drawn(present, trust * worth)
    doubt[(np.diff(present.indptr) == 0) | (copies > 1)] = 0  # Two draws are never alike.
    doubt[_shares_words(present, doubt > 0.5)] = 0
    return np.asarray(1 - doubt, dtype=np.float32)


def share_words_beyond_chance(words: Rows, others: Ints) -> Flags:
    """(N,) Whether its other row has nearly all of each row's words, and not by chance.

    It clears a real row of rare words, such as a brand alone. A part is not enough, since noise
    can copy some words between wrong rows. `others` is -1 where there is none.
    """
    present = words.sign()
    lengths = np.diff(present.indptr)
    shared: Floats = np.asarray(present.multiply(present[others]).sum(axis=1)) * (others >= 0)
    expected = (lengths / max(words.shape[1], 1) * lengths[others]).clip(min=1e-9)
    # Chernoff's bound on the tail of a Poisson count.
    surprise = xlogy(shared, shared / expected) - shared + expected
    is_within = shared > np.maximum(expected, _NEARLY_ALL * lengths)
    cleared: Flags = is_within & (surprise > np.log(len(others) / _FALSELY_CLEARED))
    return cleared


def _copies(present: Rows) -> Ints:
    """(N,) How many rows have each row's words, itself included."""
    signatures = np.asarray(present @ np.random.default_rng(0).random(present.shape[1]))
    _, kinds, counts = np.unique(signatures, return_inverse=True, return_counts=True)
    return counts[kinds]


def _shares_words(present: Rows, suspects: Flags) -> Flags:
    """(N,) The suspects with more words in common with other suspects than draws would have.

    Their words are rare because they are a corpus of their own, such as a second language.
    """
    counts = present.T @ suspects.astype(np.float64)
    overall, in_others = np.log(counts.clip(min=0.5)), np.log((counts - 1).clip(min=0.5))
    spreads = np.sqrt(overall.var() * np.diff(present.indptr) + 1)
    sharing: Flags = present @ (in_others - overall.mean()) > _SHARING_DEVIATIONS * spreads
    return suspects & sharing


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
