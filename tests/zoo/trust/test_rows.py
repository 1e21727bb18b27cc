import numpy as np

from noisygraph.snapshots.arrays import as_rows
from noisygraph.zoo.observed import Observed
from noisygraph.zoo.trust.embedding import balanced
from noisygraph.zoo.trust.words import corpus_trust


def test_a_uniform_row_is_distrusted_and_a_long_real_one_is_not():
    rng = np.random.default_rng(0)
    words = rng.random((500, 300)) < 0.6 * 0.985 ** np.arange(300)
    words[0] = np.arange(300) < 240
    words[1] = rng.permutation(words[0])
    trust = corpus_trust(Observed(as_rows(words), np.empty((0, 2), dtype=np.int64), 1))
    assert trust[0] > 0.99
    assert trust[1] < 0.1
    assert (trust[2:] > 0.9).float().mean() > 0.98


def test_only_large_numbers_among_words_are_scaled():
    def scaled(*parts):
        return balanced(as_rows(np.hstack(parts))).toarray().tolist()

    words = [[1, 0, 1], [0, 1, 1]]
    assert scaled([[-8, 0.5], [2, 0]], words) == [[-1, 0.5, 1, 0, 1], [0.25, 0, 0, 1, 1]]
    assert scaled([[-8, 0.5], [2, 0]]) == [[-8, 0.5], [2, 0]]
