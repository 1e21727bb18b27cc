import numpy as np
import pytest
import scipy.sparse as sp

import noisygraph
from noisygraph.snapshots.arrays import as_rows


@pytest.fixture(scope="session")
def clean():
    return noisygraph.planted(nodes=400, edges=1200, features=80)


@pytest.fixture(scope="session")
def altered():
    """A snapshot with some of its graph's fields exchanged."""
    return lambda snapshot, **fields: noisygraph.Snapshot(
        snapshot.graph.replace(**fields), snapshot.provenance
    )


@pytest.fixture(scope="session")
def shop(clean, altered):
    """A simulated review graph. Review r holds the words r and r + 1."""
    rng = np.random.default_rng(0)
    reviews = as_rows(sp.eye_array(79, 80) + sp.eye_array(79, 80, k=1))
    purchases = np.unique(rng.integers([300, 400], size=(3000, 2)), axis=0)
    return altered(clean, review_words=reviews, purchases=purchases)
