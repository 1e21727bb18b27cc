"""Arrays, CSR matrices and adjacency lists from pickles, without running what a pickle names.

A pickle can call any function that it names. Here each known name stands for an inert record of
the call, any other name is refused, and arrays are then rebuilt from their raw bytes.
"""

import pickle
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from noisygraph.snapshots.arrays import Rows, as_rows
from noisygraph.snapshots.support.errors import InputError


class _Record:
    """What a pickle passed to a constructor, and the state that it then gave the object."""

    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Mapping(dict[Any, Any]):
    """A `defaultdict` without its factory."""

    def __init__(self, *_: Any) -> None:
        super().__init__()


# Python 2 wrote the published files. The other spellings are those of a copy saved by Python 3.
_RECORDED = {
    "__builtin__": ("list", "object"),
    "builtins": ("list",),
    "_codecs": ("encode",),
    "numpy": ("dtype", "ndarray"),
    "numpy.core.multiarray": ("_reconstruct", "scalar"),
    "numpy._core.multiarray": ("_reconstruct", "scalar"),
    "numpy.core.numeric": ("_frombuffer",),
    "numpy._core.numeric": ("_frombuffer",),
    "scipy.sparse.csr": ("csr_matrix",),
    "scipy.sparse._csr": ("csr_matrix", "csr_array"),
}


class _Unpickler(pickle.Unpickler):
    def __init__(self, stream: Any) -> None:
        super().__init__(stream, encoding="latin1")
        self.file = stream.name

    def find_class(self, module: str, name: str) -> type:
        if (module, name) == ("collections", "defaultdict"):
            return _Mapping
        if name in _RECORDED.get(module, ()):
            return _Record
        raise InputError(
            f"{self.file} asks to run {f'{module}.{name}'!r:.80}, which no Planetoid file does. "
            "Nothing was run. Delete the file and download it again."
        )


def load_matrix(file: Path) -> Rows:
    """A pickled dense or CSR matrix."""
    record = _load(file)
    if not isinstance(record.state, dict):
        return as_rows(_array(record))
    parts = tuple(_array(record.state[name]) for name in ("data", "indices", "indptr"))
    height, width = map(_integer, record.state["_shape"])
    matrix = sp.csr_array(parts, shape=(height, width))
    matrix.check_format(full_check=True)
    return as_rows(matrix)


def load_neighbours(file: Path) -> list[tuple[int, int]]:
    """A pickled dictionary from each node to its neighbours, as directed edges."""
    return [
        (_integer(node), _integer(other)) for node, near in _load(file).items() for other in near
    ]


def _load(file: Path) -> Any:
    with file.open("rb") as stream:
        return _Unpickler(stream).load()


def _array(record: _Record) -> NDArray[Any]:
    if record.state is None:  # Protocol 5.
        data, dtype, shape, order = record.arguments
    else:
        _, shape, dtype, is_fortran, data = record.state
        order = "F" if is_fortran else "C"
    return _numbers(data, dtype).reshape(shape, order=order)


def _integer(value: Any) -> int:
    if isinstance(value, _Record):
        dtype, data = value.arguments
        value = _numbers(data, dtype).item()
    return int(value)


def _numbers(data: Any, dtype: _Record) -> NDArray[Any]:
    if isinstance(data, _Record):  # Bytes, as Python 3 writes them for Python 2.
        data = data.arguments[0]
    kind = np.dtype(str(dtype.arguments[0])).newbyteorder(dtype.state[1])
    if kind.kind not in "biuf":
        raise ValueError(f"it holds an array of {kind}, not of numbers")
    raw = data.encode("latin1") if isinstance(data, str) else data
    return np.frombuffer(raw, kind).astype(kind.newbyteorder("="))
