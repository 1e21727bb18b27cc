"""Exact cosine nearest neighbours, in blocks: memory is linear in the number of rows.

All products are of whole numbers small enough for float32, so they have no rounding error, and
the result is the same at any thread count and on any device. Ties go to the lower row number.
"""

import math

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from noisygraph.snapshots.arrays import Floats, Ints, Rows, scale_rows
from noisygraph.snapshots.support.progress import track
from noisygraph.zoo.features import PackedMatrix
from noisygraph.zoo.sparse import Pattern, as_matrix, is_dense

_BLOCK_ENTRIES = 1 << 22
_MIN_BLOCK_QUERIES = 256
_PACKED_QUERIES = 64  # With more, the table of sums leaves the cache.
# By Cauchy-Schwarz, no partial sum of two rows of this length passes 2^24.
_LENGTH = 4000
# Real rows are rounded to whole numbers. That shortlists a few spare neighbours, and cosines
# this close to the last one are worked out again in float64.
_SPARE, _ROUNDING_MARGIN = 8, 2e-3


def nearest(
    queries: Rows,
    index: Rows,
    k: int,
    *,
    exclude: Rows | None = None,
    device: torch.device | str = "cpu",
) -> tuple[Ints, Floats]:
    """For each query, the `k` most cosine-similar rows of `index`, and their cosines.

    `exclude` is a (queries, index) pattern of pairs to skip. Both results are (queries, k), best
    first; where fewer than `k` rows are left, they are padded with -1 and -inf. An all-zero row
    has cosine 0 with every row. For rows other than counts, cosines are good to about 1e-3.
    """
    indices = np.full((queries.shape[0], k), -1, dtype=np.int64)
    cosines = np.full(indices.shape, -np.inf)
    if indices.size == 0 or index.shape[0] == 0:
        return indices, cosines
    if _are_counts(queries) and _are_counts(index):
        found, scores = _search(queries, index, k, exclude, device, divide=True)
        lengths = _squared_lengths(queries).clip(min=1)[:, None]
        np.sqrt(scores / lengths, out=scores, where=scores > 0)
    else:
        found, scores = _search(_rounded(queries), _rounded(index), k + _SPARE, exclude, device)
        found, scores = _settle_close_calls(queries, index, k, found, scores / _LENGTH**2)
    width = min(k, found.shape[1])
    indices[:, :width], cosines[:, :width] = found[:, :width], scores[:, :width]
    indices[np.isneginf(cosines)] = -1
    return indices, cosines


def pair_cosines(queries: Rows, index: Rows, owners: Ints, found: Ints) -> Floats:
    """The cosine of `queries[owners[i]]` and `index[found[i]]`, in float64. `owners` is sorted."""
    if is_dense(index):
        shape = queries.shape[0], index.shape[0]
        pattern = Pattern.from_sorted(torch.as_tensor(owners), torch.as_tensor(found), shape)
        sides = (torch.as_tensor(rows.toarray()).double() for rows in (queries, index))
        products = pattern.sddmm(*sides).numpy()
    else:
        products = np.empty(len(owners))
        step = max(1, _BLOCK_ENTRIES * index.shape[0] // max(index.nnz, 1))
        for start in range(0, len(owners), step):
            block = slice(start, start + step)
            left, right = queries[owners[block]].astype(np.float64), index[found[block]]
            products[block] = left.multiply(right).sum(axis=1)
    squares = _squared_lengths(queries)[owners] * _squared_lengths(index)[found]
    cosines: Floats = products / np.sqrt(squares).clip(min=1e-300)
    return cosines


def _search(
    queries: Rows,
    index: Rows,
    k: int,
    exclude: Rows | None,
    device: torch.device | str,
    divide: bool = False,
) -> tuple[Ints, Floats]:
    """The largest products; with `divide`, the largest of product² / (index row's length)²."""
    size, k = index.shape[0], min(k, index.shape[0])
    group = max(1, math.isqrt(size // k))
    padded = sp.vstack([index, sp.csr_array((-size % group, index.shape[1]))], "csr", np.float32)
    packed = PackedMatrix.of(padded, None, device) if torch.device(device).type == "cpu" else None
    operand = packed or as_matrix(padded, device)
    lengths = torch.as_tensor(_squared_lengths(padded).clip(min=1), device=device).float()
    step = max(_MIN_BLOCK_QUERIES, _BLOCK_ENTRIES // max(index.shape) // 64 * 64)
    step = _PACKED_QUERIES if packed else step
    found = np.empty((queries.shape[0], k), dtype=np.int64)
    best = np.empty(found.shape)
    scores = torch.empty(0, device=device)
    for start in track(range(0, queries.shape[0], step), "Finding similar nodes"):
        block = slice(start, start + step)
        columns = torch.as_tensor(queries[block].toarray(), device=device).T
        if isinstance(operand, Tensor):
            torch.mm(operand, columns, out=scores.resize_(len(operand), columns.shape[1]))
        else:
            scores = operand @ columns
        if divide:
            scores.square_().div_(lengths[:, None])
        scores[size:] = -torch.inf
        if exclude is not None:
            owner, skipped = torch.as_tensor(np.stack(exclude[block].tocoo().coords), device=device)
            scores[skipped, owner] = -torch.inf
        found[block], best[block] = (part.cpu().numpy() for part in _top(scores, k, group))
    return found, best


def _top(scores: Tensor, k: int, group: int) -> tuple[Tensor, Tensor]:
    """Each column's `k` largest entries. They lie in the `k` groups with the largest maxima."""
    maxima = scores.view(-1, group, scores.shape[1]).amax(1).T.contiguous()
    groups = _rank(maxima, torch.arange(maxima.shape[1], device=scores.device), k)
    members = (groups[:, :, None] * group + torch.arange(group, device=scores.device)).flatten(1)
    shortlist = scores.T.gather(1, members)
    order = _rank(shortlist, members, k)
    return members.gather(1, order), shortlist.gather(1, order)


def _rank(scores: Tensor, numbers: Tensor, k: int) -> Tensor:
    """Positions of each row's `k` largest scores, with ties going to the lower of `numbers`."""
    bits = (scores + 0.0).view(torch.int32)  # Adding 0 turns -0 into 0.
    ordered = bits ^ ((bits >> 31) & 0x7FFFFFFF)  # These integers sort as the floats do.
    return ((ordered.long() << 32) - numbers).topk(k).indices


def _settle_close_calls(
    queries: Rows, index: Rows, k: int, found: Ints, cosines: Floats
) -> tuple[Ints, Floats]:
    if found.shape[1] <= k:
        return found, cosines
    last, first_out = cosines[:, k - 1, None], cosines[:, k, None]
    close = (cosines < first_out + _ROUNDING_MARGIN) & (cosines > last - _ROUNDING_MARGIN)
    cosines[close] = pair_cosines(queries, index, close.nonzero()[0], found[close])
    order = np.lexsort((found, -cosines.round(12)))
    return np.take_along_axis(found, order, 1), np.take_along_axis(cosines, order, 1)


def _squared_lengths(rows: Rows) -> Floats:
    filled = np.diff(rows.indptr) > 0
    lengths = np.zeros(rows.shape[0])
    lengths[filled] = np.add.reduceat(
        np.square(rows.data, dtype=np.float64), rows.indptr[:-1][filled]
    )
    return lengths


def _are_counts(rows: Rows) -> bool:
    whole = np.array_equal(rows.data, np.abs(np.rint(rows.data)))
    return whole and bool(_squared_lengths(rows).max() <= _LENGTH**2)


def _rounded(rows: Rows) -> Rows:
    scaled = scale_rows(rows, _LENGTH / np.sqrt(_squared_lengths(rows)).clip(min=1e-30))
    np.rint(scaled.data, out=scaled.data)
    return scaled
