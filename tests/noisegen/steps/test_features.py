import numpy as np
import pytest

import noisygraph
from noisygraph.snapshots.arrays import as_rows
from noisygraph.snapshots.features import FeatureBlocks


@pytest.fixture
def rows(clean, altered):
    """The dense features after every row of `before` is corrupted."""

    def corrupt(before, **settings):
        start = altered(clean, features=as_rows(before))
        noisy = noisygraph.corrupt(start, noise="features", rate=1, **settings)
        return noisy.graph.features.toarray()

    return corrupt


def first_columns(count):
    return np.tile(np.arange(200) < count, (400, 1))


@pytest.mark.parametrize("count", [10, 100, 190])
def test_redrawn_entries_are_bernoulli_with_the_rows_mean(rows, count):
    after, mean = rows(first_columns(count)), count / 200
    assert set(np.unique(after)) <= {0, 1}
    assert after[:, :100].mean() == pytest.approx(mean, abs=0.01)
    assert after[:, 100:].mean() == pytest.approx(mean, abs=0.01)
    assert after.sum(axis=1).var() == pytest.approx(200 * mean * (1 - mean), rel=0.25)


@pytest.mark.parametrize("count", [0, 200])
def test_empty_and_full_rows_are_redrawn_as_they_were(rows, count):
    with pytest.raises(noisygraph.InputError, match="changed nothing"):
        rows(first_columns(count))


def test_flips_hit_ones_and_zeros_alike(rows):
    after = rows(first_columns(40), feature_mode="flip")
    assert after[:, :40].mean() == pytest.approx(0.8, abs=0.01)
    assert after[:, 40:].mean() == pytest.approx(0.2, abs=0.01)


def test_counts_keep_their_values_by_default(rows):
    before = first_columns(20) * np.arange(1, 201)
    after = rows(before)
    assert np.array_equal(np.sort(after), np.sort(before))
    assert (after[:, :20] > 0).mean() == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize("mode", ["auto", "gaussian"])
def test_real_columns_keep_their_scale_and_lose_their_meaning(rows, mode):
    signal = np.random.default_rng(0).normal(size=(400, 1))
    before = np.float32(signal * [1, 100] + [5, -300])
    after = rows(before, feature_mode=mode)
    assert after.mean(axis=0) == pytest.approx(before.mean(axis=0), rel=0.06)
    assert after.std(axis=0) == pytest.approx(before.std(axis=0), rel=0.15)
    assert abs(np.corrcoef([*after.T, signal.ravel()])[np.triu_indices(3, 1)]).max() < 0.15


@pytest.mark.parametrize("mode", ["auto", "shuffle", "frequency"])
@pytest.mark.parametrize("tf_idf", [False, True])
def test_words_and_the_numbers_beside_them_stay_apart(rows, mode, tf_idf):
    rng = np.random.default_rng(0)
    words = (rng.random((400, 200)) < 0.05) * (0.25 if tf_idf else 1)
    numbers = np.float32(rng.normal(size=(400, 3)) * [1, 1, 10] + [3, 0, 500])
    after = rows(np.hstack([words, numbers]), feature_mode=mode)
    assert set(after[:, :200].ravel()) == set(words.ravel())
    assert (after[:, :200] != words).any(axis=1).mean() > 0.99
    for column, noisy in zip(numbers.T, after[:, 200:].T, strict=True):
        assert np.isin(noisy, column).all()
        assert (noisy != column).mean() > 0.98


@pytest.mark.parametrize("noise", ["features", "fsdgn", "labels-feature"])
def test_how_the_columns_are_stored_does_not_matter(clean, altered, noise):
    matrix = np.float32(np.hstack([clean.graph.features.toarray(), np.full((400, 2), 0.5)]))
    starts = (
        altered(clean, features=FeatureBlocks(as_rows(matrix[:, :cut]), matrix[:, cut:]))
        for cut in (0, 80, 82)
    )
    assert len({noisygraph.corrupt(start, noise=noise).content_hash for start in starts}) == 1


@pytest.mark.parametrize("options", [{"noise": "fsdgn"}, {"noise": "fraud", "labeller": False}])
def test_dense_features_stay_dense(options):
    blocks = noisygraph.corrupt(noisygraph.planted(words=0), **options).graph.feature_blocks
    assert blocks.dense.shape == blocks.shape


def test_frequency_draws_common_words_more_often(rows, clean):
    before = clean.graph.features.toarray()
    after = rows(before, feature_mode="frequency")
    assert np.array_equal(after.sum(axis=1), before.sum(axis=1))
    assert np.corrcoef(after.sum(axis=0), before.sum(axis=0))[0, 1] > 0.9


def test_swap_and_mix_copy_from_one_other_node(rows):
    own = np.arange(1, 401)[:, None]
    before = np.tile(own, 50)
    swapped = rows(before, feature_mode="swap")
    assert (swapped == swapped[:, :1]).all()
    assert (swapped != own).all()
    mixed = rows(before, feature_mode="mix", mix=0.3)
    assert (mixed != own).mean() == pytest.approx(0.3, abs=0.015)
    assert all(len(set(row)) == 2 for row in mixed)


@pytest.mark.parametrize("mode", ["redraw", "flip"])
def test_binary_modes_refuse_other_values(rows, mode):
    with pytest.raises(noisygraph.InputError, match="0/1 features"):
        rows(first_columns(5) * 2, feature_mode=mode)


@pytest.mark.parametrize("mode", ["mix", "resample", "gaussian"])
def test_the_size_of_the_blocks_changes_nothing(monkeypatch, mode):
    clean = noisygraph.planted(nodes=50, features=6, words=0)
    whole = noisygraph.corrupt(clean, noise="features", feature_mode=mode)
    monkeypatch.setattr("noisygraph.noisegen.steps.features._BLOCK_ROWS", 4)
    monkeypatch.setattr("noisygraph.noisegen.steps.features._BLOCK_COLUMNS", 4)
    in_blocks = noisygraph.corrupt(clean, noise="features", feature_mode=mode)
    assert in_blocks.content_hash == whole.content_hash
