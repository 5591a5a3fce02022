"""Memory in which a loader's worker pads a batch, and which it uses again when that is dropped.

torch would copy each tensor into new shared memory and pass it over a new connection, which costs
several times as much as making the batch. A block is a file in memory. Whoever receives it locks
it, and the kernel lifts that lock when the last view of it is gone, in forked processes too.
"""

import functools
import math
import mmap
import os
import sys
import threading
import weakref
from collections.abc import Callable
from multiprocessing.reduction import ForkingPickler
from operator import getitem
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import get_worker_info

if sys.platform != "win32":
    import fcntl

# A tensor of at most so many bytes travels inside the pickle.
SMALL_BYTES = 1 << 17
# A loop that keeps more tensors than this of one worker gets the rest in torch's way.
_MOST_BLOCKS = 12
# Before the values. Its first byte is set from the sending of a block until the receiver locks it.
_HEADER = 64
_INLINE_TYPES = (torch.int64, torch.bool, torch.float32)


class _Block:
    def __init__(self) -> None:
        self._file = os.memfd_create("ttsdata-batch")
        self._path = f"{os.path.realpath('/proc/self')}/fd/{self._file}"
        self._array: Callable[[], NDArray[Any] | None] = lambda: None
        self._unsent_at: int | None = None  # the address of values that nobody else has
        self._grow(0)

    def _grow(self, size: int) -> None:
        capacity = 2 ** (_HEADER + size).bit_length()  # pages cost nothing until they are written
        os.ftruncate(self._file, capacity)
        self._memory = mmap.mmap(self._file, capacity)

    def is_free(self) -> bool:
        """Whether nobody holds the block. Holders are asked in the order of handing it on."""
        if self._array() is not None or self._memory[0]:
            return False
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        fcntl.flock(self._file, fcntl.LOCK_UN)
        return True

    def take(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
        size = math.prod(shape) * dtype.itemsize
        if _HEADER + size > len(self._memory):
            self._grow(size)
        array = np.ndarray(shape, dtype, self._memory, _HEADER)
        self._array = weakref.ref(array)
        self._unsent_at = array.ctypes.data
        return array

    def holds(self, tensor: Tensor) -> bool:
        is_plain = type(tensor) is Tensor and tensor.layout == torch.strided
        is_here = is_plain and self._array() is not None and self._unsent_at == tensor.data_ptr()
        return is_here and tensor.is_contiguous() and not tensor.requires_grad

    def send(self) -> tuple[str, int]:
        self._memory[0] = 1
        self._unsent_at = None
        return self._path, os.fstat(self._file).st_ino


_blocks: list[_Block] = []
_taking = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_blocks.clear)


def shared_array(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any] | None:
    """Return an array in a free block. None outside a worker, or if no block is free."""
    if get_worker_info() is None or not _others_can_open_our_files():
        return None
    with _taking:
        block = next(filter(_Block.is_free, _blocks), None)
        if block is None and len(_blocks) < _MOST_BLOCKS:
            block = _Block()
            _blocks.append(block)
        return None if block is None else block.take(shape, dtype)


@functools.cache
def _others_can_open_our_files() -> bool:
    """True on Linux, unless this process has changed its user."""
    is_listed = hasattr(os, "memfd_create") and os.path.isdir("/proc/self/fd")
    return is_listed and os.stat("/proc/self/fd").st_uid == os.geteuid()


def for_pickling(tensor: Tensor) -> Any:
    """Something that comes out of a pickle as this tensor, and leaves a worker at less cost."""
    is_small = tensor.is_cpu and tensor.layout == torch.strided and tensor.nbytes <= SMALL_BYTES
    if is_small and tensor.dtype in _INLINE_TYPES and not tensor.requires_grad:
        return _Inline(tensor.numpy())
    return _Shared(tensor) if _blocks else tensor


class _Inline:
    """A small tensor that travels inside the pickle."""

    def __init__(self, array: NDArray[Any]) -> None:
        self._array = array

    def __reduce__(self) -> tuple[Any, ...]:
        return torch.from_numpy, (self._array,)


class _Shared:
    """A tensor that goes to another process as its block's path, if it lies in a block."""

    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor

    def __reduce__(self) -> tuple[Any, ...]:
        return getitem, ((self._tensor,), 0)  # so that a saved batch does not name this file

    def reduce_for_a_process(self) -> tuple[Any, ...]:
        tensor = self._tensor
        for block in _blocks:
            if block.holds(tensor):
                return _received, (*block.send(), tensor.dtype, tuple(tensor.shape))
        return self.__reduce__()


ForkingPickler.register(_Shared, _Shared.reduce_for_a_process)


def _received(path: str, inode: int, dtype: torch.dtype, shape: tuple[int, ...]) -> Tensor:
    with open(path, "r+b", buffering=0) as file:
        if os.fstat(file.fileno()).st_ino != inode:
            raise FileNotFoundError("The loader's worker that made this batch has ended.")
        fcntl.flock(file, fcntl.LOCK_SH)
        memory = mmap.mmap(file.fileno(), 0)
    memory[0] = 0
    count = math.prod(shape)
    return torch.frombuffer(memory, dtype=dtype, count=count, offset=_HEADER).view(shape)
