from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from noisygraph.snapshots.arrays import as_rows
from noisygraph.zoo.neighbors.exact import nearest

devices = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])


@devices
@given(st.integers(1, 60), st.integers(1, 9), st.sampled_from([0.1, 0.6]), st.integers(0, 99))
def test_binary_rows_rank_as_exact_fractions_do(device, size, k, density, seed):
    rng = np.random.default_rng(seed)
    queries, index = (rng.random((rows, 12)) < density for rows in (5, size))
    exclude = rng.random((5, size)) < 0.2
    found, _ = nearest(as_rows(queries), as_rows(index), k, exclude=as_rows(exclude), device=device)
    for query, skipped, row in zip(queries, exclude, found, strict=True):
        scores = [Fraction(int((query & b).sum()) ** 2, max(int(b.sum()), 1)) for b in index]
        ranked = sorted(np.flatnonzero(~skipped), key=lambda j: (-scores[j], j))
        assert row.tolist() == (ranked + [-1] * k)[:k]


@devices
@pytest.mark.parametrize("k", [3, 450])
def test_real_rows_match_float64_cosines(device, k):
    rows = np.random.default_rng(0).standard_normal((600, 16)).astype(np.float32)
    unit = rows / np.linalg.norm(rows.astype(float), axis=1, keepdims=True)
    exact = unit @ unit.T
    found, cosines = nearest(as_rows(rows), as_rows(rows), k, device=device)
    assert np.array_equal(np.sort(found), np.sort(np.argsort(-exact)[:, :k]))
    assert np.allclose(cosines, np.take_along_axis(exact, found, 1), atol=1e-3)
