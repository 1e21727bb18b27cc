"""Loops that Numba compiles for the CPU. Numba is slow to load, so import them only on use."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import Tensor

Array = np.ndarray[Any, Any]

FEWEST_EDGES = 4000
"""On a smaller graph, loading a kernel takes longer than it saves."""


def suits(values: Tensor) -> bool:
    """Whether the kernels can take these values."""
    return values.is_cpu and values.dtype == torch.float32


def flat_arrays(*tensors: Tensor) -> tuple[Array, ...]:
    """The tensors as flat NumPy arrays. Those of contiguous tensors share their memory."""
    return tuple(each.detach().contiguous().numpy().reshape(-1) for each in tensors)


def over_rows(work: Callable[[int, int, int], None], rows: int, threads: int) -> None:
    """Call `work(thread, first, last)` on even shares of the rows.

    Numba's own threads would bring a second OpenMP runtime into the process.
    """
    bounds = [rows * thread // threads for thread in range(threads + 1)]
    with ThreadPoolExecutor(threads) as pool:
        list((pool.map if threads > 1 else map)(work, range(threads), bounds, bounds[1:]))
