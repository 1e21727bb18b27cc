"""Who bought what, in a form that holds nobody's id."""

import base64
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import pyarrow as pa

from noisygraph.snapshots.arrays import Ints, Rows, incidence

_HASHED_ROWS = 1 << 16


@dataclass(frozen=True)
class Baskets:
    """Each reviewer's products. A reviewer's number depends only on what they reviewed."""

    matrix: Rows
    """The 0/1 matrix of reviewers by nodes."""
    digests: Ints
    """A digest of each reviewer's id, by which later orders find them."""

    @classmethod
    def of(cls, reviewer: Ints, node: Ints, ids: pa.Array, num_nodes: int) -> "Baskets":
        """From each review's node, and its reviewer as a position in `ids`."""
        is_present = np.bincount(reviewer) > 0
        present = np.flatnonzero(is_present)
        matrix = incidence((np.cumsum(is_present) - 1)[reviewer], node, (len(present), num_nodes))
        order = order_by_content(matrix)
        return cls(matrix[order], digests_of(ids.take(present[order])))

    @property
    def purchases(self) -> Ints:
        """Sorted (reviewer, node) rows."""
        return np.stack(self.matrix.nonzero(), axis=1, dtype=np.int64)

    @property
    def packed_digests(self) -> str:
        return base64.b64encode(self.digests.tobytes()).decode()


def digests_of(ids: pa.Array) -> Ints:
    """A 64-bit digest of each id."""
    names = ids.cast(pa.large_binary()).to_pylist()
    return np.frombuffer(b"".join(blake2b(n, digest_size=8).digest() for n in names), dtype="<i8")


def unpack_digests(packed: str) -> Ints:
    """The inverse of `Baskets.packed_digests`."""
    return np.frombuffer(base64.b64decode(packed), dtype="<i8")


def order_by_content(rows: Rows) -> Ints:
    """Sort 0/1 rows by a 64-bit hash of each, so that the file's order does not matter."""
    weights = np.random.PCG64(0).random_raw(rows.shape[1])
    starts = range(0, max(rows.shape[0], 1), _HASHED_ROWS)
    blocks = (rows[start : start + _HASHED_ROWS].astype(np.uint64) @ weights for start in starts)
    return np.argsort(np.concatenate(list(blocks)))


def reviewers_per_word(reviewer: Ints, rows: Rows) -> Ints:
    """How many distinct reviewers used each word, from each review's reviewer and 0/1 row."""
    used = incidence(reviewer, np.arange(len(reviewer))) @ rows
    return np.bincount(used.indices, minlength=rows.shape[1])
