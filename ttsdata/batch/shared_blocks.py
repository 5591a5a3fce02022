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
_NUMPY_TYPES = (torch.int64, torch.bool, torch.float32, torch.int32)


class _Block:
    def __init__(self) -> None:
        self._file = os.memfd_create("ttsdata-batch")
        self._path = f"{os.path.realpath('/proc/self')}/fd/{self._file}"
        self._inode = os.fstat(self._file).st_ino
        self._array: Callable[[], NDArray[Any] | None] = lambda: None
        self._is_sent = False
        self._grow(0)

    def _grow(self, size: int) -> None:
        capacity = 2 ** (_HEADER + size).bit_length()  # pages cost nothing until they are written
        os.ftruncate(self._file, capacity)
        self._memory = mmap.mmap(self._file, capacity)
        self._address = np.frombuffer(self._memory, np.uint8).ctypes.data + _HEADER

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
        self._is_sent = False
        return array

    def can_send(self, tensor: Tensor) -> bool:
        """Whether the tensor lies in this block, and nobody else has it yet."""
        is_here = self._array() is not None and self._address == tensor.data_ptr()
        return is_here and not self._is_sent and tensor.is_contiguous()

    def send(self) -> tuple[str, int]:
        self._memory[0] = 1
        self._is_sent = True
        return self._path, self._inode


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


def for_another_process(tensor: Tensor) -> Any:
    """Return something that is unpickled as this tensor, and leaves a worker at less cost."""
    is_plain = type(tensor) is Tensor and tensor.is_cpu and tensor.layout == torch.strided
    if not is_plain or tensor.requires_grad or tensor.dtype not in _NUMPY_TYPES:
        return tensor
    array = tensor.numpy()
    if array.nbytes <= SMALL_BYTES:
        return _Call(_from_bytes, array.shape, array.dtype.char, array.tobytes())
    for block in _blocks:
        if block.can_send(tensor):
            return _Call(_from_block, array.shape, array.dtype.char, *block.send())
    return tensor


class _Call:
    """Is unpickled as the function's result."""

    def __init__(self, function: Callable[..., Tensor], *arguments: Any) -> None:
        self._call = function, arguments

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return self._call


def _from_bytes(shape: tuple[int, ...], dtype: str, values: bytes) -> Tensor:
    return torch.from_numpy(np.ndarray(shape, dtype, bytearray(values)))


def _from_block(shape: tuple[int, ...], dtype: str, path: str, inode: int) -> Tensor:
    file = os.open(path, os.O_RDWR)
    try:
        found = os.fstat(file)
        if found.st_ino != inode:
            raise FileNotFoundError("The loader's worker that made this batch has ended.")
        fcntl.flock(file, fcntl.LOCK_SH)
        memory = mmap.mmap(file, found.st_size)
        os.pwrite(file, b"\0", 0)
    finally:
        os.close(file)
    return torch.from_numpy(np.ndarray(shape, dtype, memory, _HEADER))
