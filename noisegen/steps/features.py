"""Ways to corrupt nodes' features."""

from typing import Literal, TypeAlias

import numpy as np
import scipy.sparse as sp

from noisygraph.noisegen.noisy import Noisy
from noisygraph.noisegen.steps.columns import Columns
from noisygraph.snapshots.arrays import Floats, Ints, Rows, as_rows, replace_rows
from noisygraph.snapshots.features import Dense, FeatureBlocks
from noisygraph.snapshots.support.errors import InputError
from noisygraph.snapshots.support.memory import require_memory
from noisygraph.snapshots.support.settings import Settings, Share

_WordMode: TypeAlias = Literal["redraw", "flip", "shuffle", "frequency"]
_NumberMode: TypeAlias = Literal["resample", "gaussian"]
Mode: TypeAlias = Literal[_WordMode, _NumberMode, "swap", "mix"]

_EPSILON = 1e-15
_BLOCK_ROWS, _BLOCK_COLUMNS = 2048, 16
_BYTES_PER_DENSE_ENTRY = 24  # The matrix, its noisy copy, and the comparison of the two.


class FeatureSettings(Settings):
    rate: Share = 0.3
    """The share of the nodes that get noisy features."""
    feature_mode: Literal["auto"] | Mode = "auto"
    """auto, redraw, flip, shuffle, frequency, resample, gaussian, swap or mix."""
    mix: Share = 0.5
    """In the mix mode, the share of a node's features that come from another node."""


def corrupt_rows(
    noisy: Noisy, rng: np.random.Generator, nodes: Ints, settings: FeatureSettings, cause: str
) -> Noisy:
    """Replace the rows of `nodes` in the way that the settings name.

    The modes that move words resample an embedding or other numbers beside them.
    """
    blocks = noisy.writable_graph().feature_blocks
    columns = Columns(blocks)
    mode = _choose_mode(columns, settings)
    if len(nodes) == 0 or columns.are_empty:
        return noisy
    match mode:
        case "swap" | "mix":
            size = blocks.shape[0]
            rows = blocks.take((nodes + rng.integers(1, max(size, 2), len(nodes))) % size)
            if mode == "mix":
                rows = mix_rows(blocks.take(nodes), rows, np.full(len(nodes), settings.mix), rng)
            blocks = blocks.replace_rows(nodes, rows)
        case "resample" | "gaussian":
            blocks = _cut_at(blocks, 0)
            blocks = FeatureBlocks(blocks.sparse, _noisy_numbers(blocks.dense, nodes, mode, rng))
        case _:
            blocks = _cut_at(blocks, columns.num_words)
            words = replace_rows(
                blocks.sparse, nodes, _noisy_words(blocks.sparse, nodes, mode, rng)
            )
            blocks = FeatureBlocks(words, _noisy_numbers(blocks.dense, nodes, "resample", rng))
    return noisy.change(cause, features=blocks).note(feature_mode=mode)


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


def _choose_mode(columns: Columns, settings: FeatureSettings) -> Mode:
    mode = settings.feature_mode
    if mode == "auto":
        if columns.are_dense:
            return "resample"
        return "redraw" if columns.words_are_binary else "shuffle"
    if mode in ("redraw", "flip") and not columns.words_are_binary:
        raise InputError(
            f"`feature_mode={mode}` is for 0/1 features, and this graph has other values. "
            "Use `feature_mode=auto`."
        )
    return mode


def _cut_at(blocks: FeatureBlocks, num_sparse: int) -> FeatureBlocks:
    """The same matrix, with that many columns in its sparse block."""
    if blocks.sparse.shape[1] == num_sparse:
        return blocks
    height, num_dense = blocks.shape[0], blocks.shape[1] - num_sparse
    require_memory(
        _BYTES_PER_DENSE_ENTRY * height * num_dense,
        "Feature noise on dense columns",
        "Use `feature_mode=shuffle`, which keeps the features sparse.",
    )
    return FeatureBlocks.from_chunks(blocks.chunks(), height, num_dense)


def _noisy_words(words: Rows, nodes: Ints, mode: _WordMode, rng: np.random.Generator) -> Rows:
    own = words[nodes]
    match mode:
        case "redraw":
            return _bernoulli_like(own, rng)
        case "flip":
            return as_rows(own != _bernoulli_like(own, rng))
        case "shuffle":
            return _scatter(own, rng)
        case "frequency":
            counts = np.bincount(words.indices, minlength=words.shape[1])
            return _scatter(own, rng, counts / words.nnz) if words.nnz else own


def _noisy_numbers(
    numbers: Dense, nodes: Ints, mode: _NumberMode, rng: np.random.Generator
) -> Dense:
    """A copy in which each entry of `nodes` is drawn from its column, or from a normal like it."""

    def draw(column: Floats) -> Floats:
        if mode == "gaussian":
            return rng.normal(column.mean(), column.std(), len(nodes))
        return rng.choice(column, len(nodes))

    noisy = numbers.copy()
    # A cache line's worth of columns at a time: single columns would be read with a long stride.
    for start in range(0, numbers.shape[1], _BLOCK_COLUMNS):
        block = slice(start, start + _BLOCK_COLUMNS)
        columns = numbers[:, block].copy().T.copy()
        noisy[nodes, block] = np.column_stack([draw(column) for column in columns])
    return noisy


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
