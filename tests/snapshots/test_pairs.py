from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from noisygraph.snapshots import pairs
from noisygraph.snapshots.support.errors import InputError

NODES = 7
raw_pairs = st.lists(st.tuples(st.integers(0, NODES - 1), st.integers(0, NODES - 1)))


def python_set(raw):
    return {(min(pair), max(pair)) for pair in raw if pair[0] != pair[1]}


def listed(array):
    return [tuple(pair) for pair in array.tolist()]


@given(raw_pairs, raw_pairs)
def test_operations_match_python_sets(first, second):
    a, b = pairs.as_set(first), pairs.as_set(second)
    assert listed(a) == sorted(python_set(first))
    assert listed(pairs.union(a, b)) == sorted(python_set(first + second))
    assert listed(pairs.difference(a, b)) == sorted(python_set(first) - python_set(second))


@given(raw_pairs)
def test_sampling_everything_gives_the_complement(raw):
    free = sorted(set(combinations(range(NODES), 2)) - python_set(raw))
    taken, rng = pairs.as_set(raw), np.random.default_rng(0)
    assert listed(pairs.sample_absent(taken, NODES, len(free), rng)) == free
    with pytest.raises(InputError, match="unlinked"):
        pairs.sample_absent(taken, NODES, len(free) + 1, rng)


def test_sampling_is_uniform():
    taken, rng = pairs.as_set([(0, 1), (1, 3)]), np.random.default_rng(0)
    counts = Counter(listed(pairs.sample_absent(taken, 4, 1, rng))[0] for _ in range(2000))
    assert len(counts) == 4
    assert all(420 < count < 580 for count in counts.values())
