import numpy as np

from noisygraph.snapshots.arrays import as_rows
from noisygraph.zoo.trust.words import corpus_trust, share_words_beyond_chance


def test_a_uniform_row_is_distrusted_and_a_long_real_one_is_not():
    rng = np.random.default_rng(0)
    words = rng.random((500, 300)) < 0.6 * 0.985 ** np.arange(300)
    words[0] = np.arange(300) < 240
    words[1] = rng.permutation(words[0])
    trust = corpus_trust(as_rows(words))
    assert trust[0] > 0.99
    assert trust[1] < 0.1
    assert (trust[2:] > 0.9).mean() > 0.98


def test_a_placeholder_in_half_of_the_rows_casts_no_doubt_on_the_others():
    words = np.random.default_rng(0).random((500, 300)) < 0.2 * 0.995 ** np.arange(300)
    words[:, -20:] = False
    words[:250] = np.arange(300) >= 280
    assert (corpus_trust(as_rows(words)) > 0.5).mean() > 0.95


def test_rare_words_are_trusted_in_rows_that_are_alike():
    words = np.random.default_rng(0).random((500, 300)) < 0.6 * 0.985 ** np.arange(300)
    words[:3] = np.arange(300) >= 290
    assert corpus_trust(as_rows(words))[:3].min() == 1


def test_a_second_language_is_trusted_beside_uniform_rows():
    rng, chances = np.random.default_rng(0), 0.6 * 0.985 ** np.arange(1000)
    words = rng.random((1000, 1000)) < chances
    words[:50] = rng.random((50, 1000)) < chances[::-1]
    words[50:100] = rng.random((50, 1000)) < chances.mean()
    trust = corpus_trust(as_rows(words))
    assert (trust[:50] > 0.9).mean() > 0.9
    assert (trust[50:100] < 0.1).mean() > 0.9


def test_rare_words_that_two_rows_share_are_no_uniform_draw():
    words = np.random.default_rng(0).random((500, 3000)) < 0.005
    words[:2] = np.arange(3000) < 6
    words[2, :1500] = words[3, :1500]
    overlaps = words.astype(int) @ words.T - 100 * np.eye(500)
    cleared = share_words_beyond_chance(as_rows(words), overlaps.argmax(1))
    assert np.flatnonzero(cleared).tolist() == [0, 1]
