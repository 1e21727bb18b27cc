import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from noisygraph.snapshots.graph import Split
from noisygraph.snapshots.splits import apportion, split_by_ratio

LABELS = st.lists(st.integers(-1, 4), min_size=1, max_size=200).map(np.array)
RATIOS = st.tuples(st.integers(1, 9), st.integers(0, 9), st.integers(0, 9))


@pytest.mark.parametrize(
    ("total", "sizes"),
    [(0, [0, 0, 0]), (1, [1, 0, 0]), (2, [1, 0, 1]), (3, [1, 1, 1]), (2485, [248, 249, 1988])],
)
def test_sizes_at_1_1_8(total, sizes):
    assert apportion(total, (1, 1, 8)).tolist() == sizes


@given(LABELS, RATIOS, st.booleans())
def test_exactly_the_labelled_nodes_are_divided(labels, ratio, stratified):
    split = split_by_ratio(labels, np.random.default_rng(0), ratio, stratified=stratified)
    assert ((split == Split.NONE) == (labels == -1)).all()
    assert all(share or part not in split for part, share in enumerate(ratio))


@given(st.integers(3, 300), RATIOS)
def test_sizes_follow_the_ratio_and_no_part_is_empty(total, ratio):
    sizes = apportion(total, ratio)
    assert sizes.sum() == total
    assert ((sizes > 0) == (np.array(ratio) > 0)).all()
    assert np.abs(sizes - total * np.array(ratio) / sum(ratio)).max() <= 2


@given(st.lists(st.integers(30, 200), min_size=1, max_size=6), RATIOS)
def test_stratified_parts_keep_the_class_proportions(class_sizes, ratio):
    labels = np.repeat(np.arange(len(class_sizes)), class_sizes)
    split = split_by_ratio(labels, np.random.default_rng(0), ratio, stratified=True)
    assert np.bincount(split, minlength=3).tolist() == apportion(len(labels), ratio).tolist()
    for label, size in enumerate(class_sizes):
        counts = np.bincount(split[labels == label], minlength=3)
        assert np.abs(counts - size * np.array(ratio) / sum(ratio)).max() < 2.5


@given(LABELS, RATIOS)
def test_stratified_training_sees_every_class(labels, ratio):
    split = split_by_ratio(labels, np.random.default_rng(0), ratio, stratified=True)
    assert set(labels[split == Split.TRAIN]) == set(labels) - {-1}
