"""k-means, seeded from torch's generator."""

import warnings
from typing import Literal

import numpy as np

from noisygraph.snapshots.arrays import Floats, Ints
from noisygraph.zoo.observed import numpy_generator


def k_means(
    points: Floats, k: int, start: Literal["++", "points"], iterations: int
) -> tuple[Floats, Ints]:
    """The centres, and each point's cluster. They start by k-means++, or at random points."""
    from scipy.cluster.vq import kmeans2

    with warnings.catch_warnings():
        # A cluster that empties keeps its last centre, which does no harm.
        warnings.filterwarnings("ignore", "One of the clusters is empty")
        centres, clusters = kmeans2(points, k, iterations, minit=start, rng=numpy_generator())
    return centres, clusters.astype(np.int64)
