import numpy as np
import pytest

import noisygraph as ng


@pytest.mark.parametrize(
    "bad",
    [
        {"nodes": 0},
        {"edges": -5},
        {"features": 0},
        {"classes": 0},
        {"homophily": 85},
        {"words": -1},
    ],
    ids=str,
)
def test_impossible_sizes_are_refused_by_name(bad):
    with pytest.raises(ng.InputError, match=next(iter(bad))):
        ng.planted(**bad)


def test_numbers_may_be_of_any_whole_kind():
    given = ng.planted(nodes=np.int64(50), edges=1e2, seed=np.int32(1))
    plain = ng.planted(nodes=50, edges=100, seed=1)
    assert (given.content_hash, given.provenance) == (plain.content_hash, plain.provenance)


@pytest.mark.parametrize("seed", [0.5, "1", None, -1, 2**32])
def test_a_seed_is_never_rounded_or_guessed(seed):
    with pytest.raises(ng.InputError, match="The seed"):
        ng.planted(seed=seed)
