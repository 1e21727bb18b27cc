import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from noisygraph.builders.amazon import links
from noisygraph.builders.amazon.links import link_products
from noisygraph.snapshots.support.errors import InputError


@settings(max_examples=100)
@given(st.integers(0, 999), st.integers(1, 4), st.sampled_from([1, 4, 99]), st.booleans())
def test_links_are_those_of_the_dense_product(seed, min_shared, heavy, small_blocks):
    rng = np.random.default_rng(seed)
    reviewers = rng.choice([6, 90])
    bought = (rng.random((14, reviewers)) < rng.random(reviewers) / reviewers**0.4).astype(int)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(links, "HEAVY_REVIEWS", heavy)
        patch.setattr(links, "PAIRS_PER_BLOCK", 20 if small_blocks else 10**6)
        edges = link_products(*np.nonzero(bought), min_shared)
    assert edges.tolist() == np.argwhere(np.triu(bought @ bought.T >= min_shared, 1)).tolist()


def test_many_heavy_reviewers_need_little_memory(monkeypatch):
    monkeypatch.setattr(links, "PAIRS_PER_BLOCK", 100_000)
    product = np.arange(20_000)
    tracemalloc.start()
    edges = link_products(product, product // 500, 2)  # Ten million pairs, none shared twice.
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(edges) == 0 and peak < 10e6


def test_a_reviewer_of_everything_is_not_paired_out():
    product = np.concatenate([np.arange(1_000_000), [5, 7]])
    reviewer = np.repeat([0, 1], [1_000_000, 2])
    assert link_products(product, reviewer, 2).tolist() == [[5, 7]]
    with pytest.raises(InputError, match="`reviewer_cap`"):
        link_products(product, reviewer, 1)
