"""Ways to corrupt rows of features."""

from collections.abc import Callable
from typing import Literal, TypeAlias, assert_never

import numpy as np
import scipy.sparse as sp

from noisygraph.noisegen.noisy import Noisy
from noisygraph.snapshots.arrays import Floats, Ints, Rows, as_rows, is_binary, replace_rows
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.memory import require_memory
from noisygraph.snapshots.support.settings import Settings, Share

Mode: TypeAlias = Literal[
    "redraw", "flip", "shuffle", "frequency", "resample", "gaussian", "swap", "mix"
]

_EPSILON = 1e-15
_BLOCK_ROWS = 2048


class FeatureSettings(Settings):
    rate: Share = 0.3
    """The share of the nodes that get noisy features."""
    feature_mode: Literal["auto"] | Mode = "auto"
    """auto, redraw, flip, shuffle, frequency, resample, gaussian, swap or mix."""
    mix: Share = 0.5
    """In the mix mode, the share of a row's entries that come from another node."""


def corrupt_rows(
    noisy: Noisy, rng: np.random.Generator, nodes: Ints, settings: FeatureSettings, cause: str
) -> Noisy:
    """Replace the rows of `nodes` in the way that the settings name."""
    features = noisy.graph.features
    mode = _choose_mode(features, settings)
    if len(nodes) == 0 or features.nnz == 0:
        return noisy
    rows = _noisy_rows(features, nodes, mode, settings.mix, rng)
    return noisy.change(cause, features=replace_rows(features, nodes, rows)).note(feature_mode=mode)


def mix_rows(own: Rows, other: Rows, shares: Floats, rng: np.random.Generator) -> Rows:
    """Take each entry of row i from `other` with probability `shares[i]`, else from `own`."""
    # In blocks, since the steps' temporaries are many times the size of the rows.
    starts = range(0, max(len(shares), 1), _BLOCK_ROWS)
    blocks = (slice(start, start + _BLOCK_ROWS) for start in starts)
    mixed = [_mix_block(own[rows], other[rows], shares[rows], rng) for rows in blocks]
    return as_rows(sp.vstack(mixed, format="csr"))


def _mix_block(own: Rows, other: Rows, shares: Floats, rng: np.random.Generator) -> Rows:
    taken = as_rows(own != other)
    taken.data *= rng.random(taken.nnz) < np.repeat(shares, np.diff(taken.indptr))
    return as_rows(own - own.multiply(taken) + other.multiply(taken))


def _choose_mode(features: Rows, settings: FeatureSettings) -> Mode:
    mode = settings.feature_mode
    if mode == "auto":
        if is_binary(features):
            return "redraw"
        return "shuffle" if features.nnz < features.shape[0] * features.shape[1] / 2 else "resample"
    if mode in ("redraw", "flip") and not is_binary(features):
        raise InputError(
            f"feature_mode={mode} is for 0/1 features, and this graph has other values. "
            "Use feature_mode=auto."
        )
    return mode


def _noisy_rows(
    features: Rows, nodes: Ints, mode: Mode, mix: float, rng: np.random.Generator
) -> Rows:
    size, (num_nodes, width) = len(nodes), features.shape
    match mode:
        case "redraw":
            return _bernoulli_like(features[nodes], rng)
        case "flip":
            own = features[nodes]
            return as_rows(own != _bernoulli_like(own, rng))
        case "shuffle":
            return _scatter(features[nodes], rng)
        case "frequency":
            frequencies = np.bincount(features.indices, minlength=width) / features.nnz
            return _scatter(features[nodes], rng, frequencies)
        case "resample":
            return _by_column(features, size, lambda column: rng.choice(column, size))
        case "gaussian":
            return _by_column(
                features, size, lambda column: rng.normal(column.mean(), column.std(), size)
            )
        case "swap" | "mix":
            others = (nodes + rng.integers(1, max(num_nodes, 2), size)) % num_nodes
            if mode == "swap":
                return features[others]
            return mix_rows(features[nodes], features[others], np.full(size, mix), rng)
    assert_never(mode)


def _bernoulli_like(rows: Rows, rng: np.random.Generator) -> Rows:
    """Every entry is Bernoulli with its row's mean p, in time that follows the number of ones.

    A Poisson number of darts, −log(1 − p) an entry on average, hits each entry with chance p.
    """
    height, width = rows.shape
    means = np.minimum(np.diff(rows.indptr) / width, 1 - _EPSILON)
    darts = rng.poisson(-width * np.log1p(-means))
    starts = np.arange(height + 1) * width
    hits = np.sort(np.repeat(starts[:-1], darts) + rng.integers(width, size=darts.sum()))
    hits = hits[np.diff(hits, prepend=-1) != 0]
    index = sp.get_index_dtype(maxval=max(len(hits), width))
    columns, offsets = (hits % width).astype(index), np.searchsorted(hits, starts).astype(index)
    return sp.csr_array((np.ones(len(hits), dtype=np.float32), columns, offsets), rows.shape)


def _scatter(rows: Rows, rng: np.random.Generator, frequencies: Floats | None = None) -> Rows:
    """Each row's values, moved to distinct random columns."""
    width, sizes = rows.shape[1], np.diff(rows.indptr).tolist()
    drawn = [rng.choice(width, size, replace=False, p=frequencies) for size in sizes]
    columns = np.concatenate(drawn).astype(rows.indices.dtype)
    return as_rows(sp.csr_array((rows.data, columns, rows.indptr), rows.shape))


def _by_column(features: Rows, size: int, draw: Callable[[Floats], Floats]) -> Rows:
    """`size` dense rows, each of whose columns `draw` makes from that column of the features."""
    num_nodes, width = features.shape
    require_memory(
        4 * num_nodes * width + 40 * size * width,
        "Feature noise on dense columns",
        "Use feature_mode=shuffle, which keeps rows sparse.",
    )
    # A block at a time: SciPy would first make a whole sparse copy in column order.
    columns = np.empty((width, num_nodes), dtype=np.float32)
    for start in range(0, num_nodes, _BLOCK_ROWS):
        columns[:, start : start + _BLOCK_ROWS] = features[start : start + _BLOCK_ROWS].toarray().T
    drawn = np.stack([draw(column) for column in columns], dtype=np.float32)
    return as_rows(np.ascontiguousarray(drawn.T))
