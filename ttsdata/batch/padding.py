"""Rows of different lengths to one tensor.

Lengths are plain lists: for a few dozen, a NumPy call costs more than the loop that it saves.
"""

import math
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import Tensor

from ttsdata.batch.shared_blocks import SMALL_BYTES, shared_array


def pad(
    arrays: list[NDArray[Any]],
    lengths: list[int],
    width: int,
    value: float,
    dtype: Any = np.float32,
) -> Tensor:
    """The first `lengths[i]` of each [T, ...] array, as [B, width, ...]."""
    padded = _empty((len(arrays), width, *arrays[0].shape[1:]), np.dtype(dtype))
    for row, array, length in zip(padded, arrays, lengths, strict=True):
        row[:length] = array[:length]
        if length < width:
            row[length:] = value
    return torch.from_numpy(padded)


def _empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """In a finished batch's memory, since fresh pages cost more than the copying."""
    size = math.prod(shape) * dtype.itemsize
    shared = shared_array(shape, dtype) if size > SMALL_BYTES else None
    return np.ndarray(shape, dtype, pa.allocate_buffer(size)) if shared is None else shared


def mask_of(lengths: list[int], width: int) -> Tensor:
    """bool [B, width]."""
    rows = bytearray().join([(b"\1" * length).ljust(width, b"\0") for length in lengths])
    return torch.from_numpy(np.ndarray((len(lengths), width), bool, rows))


def whole_numbers(values: list[int]) -> Tensor:
    return torch.from_numpy(np.array(values, np.int64))
