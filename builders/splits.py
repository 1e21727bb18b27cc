"""The splits that come with a source, in any of their usual spellings."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisygraph.builders.values import MISSING, Column, factorize
from noisygraph.snapshots.arrays import Flags, Ints
from noisygraph.snapshots.graph import SPLIT_NAMES, SPLIT_SPELLINGS, Split
from noisygraph.snapshots.support.errors import InputError, unknown_name

_KIND = "masks?|idx|idxs|index|indexes|indices|ids?|nid|nodes|set|split|is|in"
_PART_FIELD = re.compile(rf"(?:{_KIND})?({'|'.join(SPLIT_SPELLINGS)})(?:{_KIND})?(\d*)")


@dataclass(frozen=True, eq=False)
class GivenSplits:
    """One or more splits of the nodes, as the source gave them."""

    parts: Ints
    """(S, N) `Split` values."""
    origin: str
    """The columns, fields or attributes that held them."""


def part_named(word: object) -> Split | None:
    """The part of a split that a word stands for, or None. A blank stands for `Split.NONE`."""
    plain = "none" if word is None else str(word).strip().casefold()
    return Split.NONE if plain in MISSING else SPLIT_SPELLINGS.get(plain)


def read_split_names(
    columns: Mapping[str, Column], place: Callable[[int], str] = "node {}".format
) -> GivenSplits | None:
    """One split from each column of words such as "train", or None if no node is assigned.

    `place` says where a row is, for errors.
    """
    splits = []
    for name, column in columns.items():
        words, codes = factorize(column, f"the split {name!r}")
        parts = [part_named(word) for word in words]
        if None in parts:
            code = parts.index(None)
            error = unknown_name("part of a split", f"{words[code]!s:.60}", SPLIT_NAMES)
            raise InputError(f"{name!r}, {place(int((codes == code).argmax()))}: {error}")
        splits.append(np.array(parts, dtype=np.int64)[codes])
    return _unless_empty(np.array(splits), columns)


def member_fields(names: Iterable[str]) -> list[str]:
    """The names that list the members of a part, such as `train_mask`, `idx_val` or `is_test`."""
    parts = {name: parsed[0] for name in names if (parsed := _parse_field(name))}
    # Without a training part, a bare `val` or `test` is more likely a measurement.
    has_train = Split.TRAIN in parts.values()
    return [name for name in parts if has_train or name.lower() not in SPLIT_SPELLINGS]


def read_split_members(fields: Mapping[str, Any], num_nodes: int) -> GivenSplits | None:
    """Splits from each part's members, under names that `member_fields` accepts.

    The members are a mask or node numbers. Several splits are the rows or columns of a matrix,
    or numbered fields such as `train_mask_0`. A part that is given once holds for all splits.
    """
    numbered: dict[Split, dict[int, Flags]] = {}
    for name, members in fields.items():
        if not (parsed := _parse_field(name)):
            raise InputError(f"{name!r:.60} is no part of a split. Name train, val and test.")
        part, number = parsed
        masks = _as_masks(name, members, num_nodes)
        if not np.array_equal(numbered.setdefault(part, {}).setdefault(number, masks), masks):
            raise InputError(
                f"{name} and another field give different {SPLIT_NAMES[part]} nodes. Remove one."
            )
    stacks = {part: np.vstack([by[n] for n in sorted(by)]) for part, by in numbered.items()}
    count = max(map(len, stacks.values()), default=0)
    splits = np.full((count, num_nodes), Split.NONE, dtype=np.int64)
    for part, stack in stacks.items():
        if len(stack) not in (1, count):
            raise InputError(f"{', '.join(fields)} hold different numbers of splits. Give as many.")
        if shared := np.count_nonzero((stack & (splits != Split.NONE)).any(axis=0)):
            raise InputError(
                f"{shared:,} {SPLIT_NAMES[part]} nodes are also in another part of the split. "
                "Put each node in one part."
            )
        splits[np.broadcast_to(stack, splits.shape)] = part
    return _unless_empty(splits, fields)


def _parse_field(name: str) -> tuple[Split, int] | None:
    """The part that a field's name speaks of, and the number of its split."""
    match = _PART_FIELD.fullmatch(re.sub(r"[\W_]", "", str(name).lower()))
    if not match or SPLIT_SPELLINGS[match[1]] == Split.NONE:
        return None
    return SPLIT_SPELLINGS[match[1]], int(match[2] or -1)


def _as_masks(name: str, members: Any, num_nodes: int) -> Flags:
    """(S, N) masks from a mask, node numbers, or several of either."""
    is_nested = isinstance(members, list | tuple) and members and np.ndim(members[0]) == 1
    if is_nested and len(set(map(len, members))) > 1:
        return np.vstack([_as_masks(name, one, num_nodes) for one in members])
    values: NDArray[Any] = np.atleast_1d(sorted(members) if isinstance(members, set) else members)
    if values.ndim in (1, 2) and values.dtype.kind in "biuf":
        is_upright = values.ndim == 2 and (len(values) == num_nodes or values.shape[1] == 1)
        rows = values.T if is_upright else np.atleast_2d(values)
        if rows.shape[1] == num_nodes and np.isin(rows, (0, 1)).all():
            return rows.astype(bool)
        if rows.dtype.kind != "b" and ((rows >= 0) & (rows < num_nodes) & (rows % 1 == 0)).all():
            masks = np.zeros((len(rows), num_nodes), dtype=bool)
            np.put_along_axis(masks, rows.astype(np.int64), True, axis=1)
            return masks
    raise InputError(
        f"The nodes in {name} do not fit the graph. "
        f"Give a mask of {num_nodes:,} entries, or node numbers below that."
    )


def _unless_empty(parts: Ints, names: Iterable[str]) -> GivenSplits | None:
    return None if (parts == Split.NONE).all() else GivenSplits(parts, ", ".join(names))
