"""Which feature columns are words and which are numbers, since noise treats them differently.

Only the values decide, so two snapshots with one content hash get the same noise.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from noisygraph.snapshots.arrays import Flags, Floats, Ints
from noisygraph.snapshots.features import FeatureBlocks


@dataclass(frozen=True)
class Columns:
    """What the columns of a feature matrix hold."""

    blocks: FeatureBlocks

    @cached_property
    def num_words(self) -> int:
        """The sparse columns that come before an embedding or other numbers; else all columns."""
        width = self.blocks.shape[1]
        binary = _first(self._non_binary > 0)
        if self._are_sparse(0, binary) and (2 * binary > width or not self._are_sparse(binary)):
            return binary
        # Counts or tf-idf before an embedding, which is dense and signed.
        sparse = width - _first(2 * self._filled[::-1] < self.blocks.shape[0])
        if (
            self._are_sparse(0, sparse)
            and sparse <= _first(self._count(lambda x: x < 0) > 0) < width
        ):
            return sparse
        return width

    @property
    def has_numbers_beside_words(self) -> bool:
        return self.num_words < self.blocks.shape[1]

    @property
    def are_empty(self) -> bool:
        return not self._filled.any()

    @property
    def are_dense(self) -> bool:
        """Whether at least half of all entries are filled, and not all with 1."""
        return bool(self._non_binary.any()) and not self._are_sparse(0)

    @property
    def words_are_binary(self) -> bool:
        return not self._non_binary[: self.num_words].any()

    @property
    def words_are_counts(self) -> bool:
        return not self._count(lambda x: x != np.floor(x))[: self.num_words].any()

    @cached_property
    def _filled(self) -> Ints:
        return self._count(lambda x: x != 0)

    @cached_property
    def _non_binary(self) -> Ints:
        return self._count(lambda x: (x != 0) & (x != 1))

    def _are_sparse(self, start: int, stop: int | None = None) -> bool:
        filled = self._filled[start:stop]
        return bool(2 * filled.sum() < len(filled) * self.blocks.shape[0])

    def _count(self, test: Callable[[Floats], Flags]) -> Ints:
        """(F,) The entries of each column that pass a test which 0 fails."""
        sparse, dense = self.blocks.sparse, self.blocks.dense
        in_sparse = np.bincount(sparse.indices[test(sparse.data)], minlength=sparse.shape[1])
        return np.concatenate([in_sparse, test(dense).sum(axis=0)])


def _first(flags: Flags) -> int:
    """The position of the first flag that is set, or the number of flags."""
    return int(flags.argmax()) if flags.any() else len(flags)
