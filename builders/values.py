"""Single values as users give them: in Arrow columns, arrays, lists or tensors."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from noisygraph.snapshots.arrays import Ints, Strings
from noisygraph.snapshots.support.errors import InputError

Column: TypeAlias = pa.Array | pa.ChunkedArray | NDArray[Any] | Sequence[Any]
"""One value for each node."""

MISSING = ("na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "?")
"""How R, pandas, spreadsheets and databases write a blank, in lower case."""

# White space, a byte order mark and a zero-width space.
_PADDING = " \t\r\n\v\f\xa0\u2009\u202f\u3000\ufeff\u200b"


def scalar(value: Any) -> Any:
    """A plain Python value: tensors are unwrapped, text is stripped, and a blank is None."""
    if hasattr(value, "item") and math.prod(getattr(value, "shape", ())) == 1:
        value = value.item()
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, str):
        return value.strip(_PADDING) or None
    is_nan = isinstance(value, float) and math.isnan(value)
    return None if is_nan or type(value).__name__ in ("NAType", "NaTType") else value


def factorize(column: Column, origin: str) -> tuple[list[Any], Ints]:
    """A column's distinct values as `scalar` gives them, and each node's position among them."""
    if isinstance(column, pa.Array | pa.ChunkedArray):
        distinct = column.unique()
        codes = np.asarray(pc.index_in(column, distinct), dtype=np.int64)
        return list(map(scalar, distinct.to_pylist())), codes
    if isinstance(column, np.ndarray) and column.dtype != object:
        distinct, codes = np.unique(column, return_inverse=True)
        return list(map(scalar, distinct.tolist())), codes
    positions: dict[Any, int] = {}
    numbers = []
    for value in map(scalar, column):
        if hasattr(value, "__len__") and not isinstance(value, str | tuple):
            raise InputError(f"A node has several values in {origin}. Give each node one.")
        numbers.append(positions.setdefault(value, len(positions)))
    return list(positions), np.array(numbers, dtype=np.int64)


def distinct_names(column: Column, owners: str) -> Strings:
    """Each value as stripped text. `owners`, such as "nodes", may not share a name."""
    if isinstance(column, pa.Array | pa.ChunkedArray):
        column = column.to_pylist()
    elif hasattr(column, "tolist"):
        column = column.tolist()
    names = [name.strip(_PADDING) if type(name) is str else _as_text(name) for name in column]
    if len(set(names)) < len(names):
        [(name, _)] = Counter(names).most_common(1)
        raise InputError(f"Several {owners} are named {name!r:.60}. Give each its own name.")
    return np.array(names, dtype=object)


def _as_text(value: object) -> str:
    plain = scalar(value)
    return str(value if plain is None else plain)


def numbered(count: int) -> Strings:
    """Names for nodes or classes that a source only numbers."""
    return np.array([str(number) for number in range(count)], dtype=object)


def display_texts(column: Column) -> Strings:
    """Each value as text, with "" for a blank."""
    texts = ("" if value is None else str(value) for value in map(scalar, column))
    return np.fromiter(texts, dtype=object)


def name_after(file: Path, otherwise: str) -> str:
    """A snapshot's name from the words of a file's: shop-nodes.csv gives "shop"."""
    words = re.findall(r"[a-z0-9]+", file.name.partition(".")[0].lower())
    return "-".join(word for word in words if word not in ("node", "nodes")) or otherwise
