"""Read any range of bytes in the same way from memory, a local file or a URL."""

import functools
import io
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import xxhash

from ttsdata.common.lru import RecentValues
from ttsdata.errors import RemoteError, without_secrets
from ttsdata.io.urls import is_on_web, request

_REMOTE_BLOCK = 1 << 18
_REMOTE_BLOCKS_KEPT = 8
_HASHED_BLOCK = 1 << 22
# What fsspec's file systems call the facts that change when an object is written again.
_VERSION_FIELDS = (
    *("ETag", "etag", "generation", "blob_id", "version", "CRC"),
    *("LastModified", "mtime", "modify", "created"),
)


class ByteRange(ABC):
    """Bytes with random access."""

    size: int

    @property
    @abstractmethod
    def state(self) -> str:
        """A text that changes whenever the bytes do: the key for what was learnt of them."""

    def read(self, offset: int, size: int) -> bytes:
        """Return `size` bytes, or fewer if they end before that."""
        size = min(size, self.size - offset)
        return self._read(offset, size) if size > 0 else b""

    def hash(self) -> bytes:
        """The 128-bit XXH3 of the bytes, in bounded memory."""
        digest = xxhash.xxh3_128()
        for offset in range(0, self.size, _HASHED_BLOCK):
            digest.update(self.read(offset, _HASHED_BLOCK))
        return digest.digest()

    @abstractmethod
    def _read(self, offset: int, size: int) -> bytes: ...


class MemoryBytes(ByteRange):
    def __init__(self, data: bytes) -> None:
        self.data = data
        self.size = len(data)

    @functools.cached_property
    def state(self) -> str:
        return xxhash.xxh3_128_hexdigest(self.data)

    def _read(self, offset: int, size: int) -> bytes:
        return self.data[offset : offset + size]


class LocalFile(ByteRange):
    def __init__(self, file: io.FileIO) -> None:
        self.file = file
        self._status = os.fstat(file.fileno())
        self.size = self._status.st_size

    @property
    def state(self) -> str:
        return local_state(self.file.name, self._status)

    def _read(self, offset: int, size: int) -> bytes:
        position = self.file.tell()  # libsndfile may share it
        self.file.seek(offset)
        data = self.file.read(size)
        while len(data) < size and (more := self.file.read(size - len(data))):
            data += more
        self.file.seek(position)
        return data


class RemoteFile(ByteRange):
    """A file at a URL. `info` spares a request, if `remote_info` has been asked already.

    With `in_blocks`, small reads are served from blocks, since a decoder makes hundreds of them.
    """

    def __init__(
        self, url: str, info: Mapping[str, Any] | None = None, *, in_blocks: bool = True
    ) -> None:
        self._url = url
        self._info = info or remote_info(url)
        self._in_blocks = in_blocks
        self._blocks: RecentValues[bytes] = RecentValues(_REMOTE_BLOCKS_KEPT)
        self.size = int(self._info.get("size") or 0)

    @functools.cached_property
    def state(self) -> str:
        """The URL, size and version. If the server names no version, the file is hashed."""
        version = next((self._info[name] for name in _VERSION_FIELDS if self._info.get(name)), "")
        state = f"{without_secrets(self._url)!a} {self.size} {version or self.hash().hex()}"
        query = self._url.partition("?")[2]  # it may choose the file, and may be secret
        return f"{state} {xxhash.xxh3_64_hexdigest(ascii(query).encode())}" if query else state

    def _request(self, offset: int, size: int) -> bytes:
        options: dict[str, Any] = {"start": offset, "end": offset + size}
        if is_on_web(self._url):
            options["seen"] = self._info
        data = bytes(request(self._url, lambda system, path: system.cat_file(path, **options)))
        if len(data) != size:
            raise RemoteError(
                f"The server sent {len(data)} bytes for a range of {size} in "
                f"{without_secrets(self._url)}. If the file was replaced, read it again."
            )
        return data

    def _read(self, offset: int, size: int) -> bytes:
        if size > _REMOTE_BLOCK or not self._in_blocks:
            return self._request(offset, size)
        first, within = divmod(offset, _REMOTE_BLOCK)
        data = self._block(first)[within : within + size]
        return data if len(data) == size else data + self._block(first + 1)[: size - len(data)]

    def _block(self, number: int) -> bytes:
        start = number * _REMOTE_BLOCK
        size = min(_REMOTE_BLOCK, self.size - start)
        return self._blocks.get(number, lambda: self._request(start, size))


class ByteView(ByteRange):
    """A part of other bytes, in which some may be replaced: `patches` has them by offset."""

    def __init__(
        self, whole: ByteRange, start: int, size: int, patches: Mapping[int, bytes] | None = None
    ) -> None:
        self._whole = whole
        self._start = start
        self._patches = patches or {}
        self.size = max(min(size, whole.size - start), 0)

    @property
    def state(self) -> str:
        return f"{self._whole.state} {self._start} {self.size}"

    def _read(self, offset: int, size: int) -> bytes:
        data = self._whole.read(self._start + offset, size)
        for place, patch in self._patches.items():
            at = place - offset
            if -len(patch) < at < len(data):
                data = (data[: max(at, 0)] + patch[max(-at, 0) :] + data[at + len(patch) :])[:size]
        return data


class RawFile(io.RawIOBase):
    """Bytes as a file object."""

    def __init__(self, content: ByteRange) -> None:
        self.content = content
        self._position = 0

    def read(self, size: int = -1) -> bytes:
        data = self.content.read(self._position, self.content.size if size < 0 else size)
        self._position += len(data)
        return data

    def readall(self) -> bytes:
        return self.read()

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = 0) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self.content.size}
        self._position = max(origins[whence] + offset, 0)
        return self._position

    def tell(self) -> int:
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


class Cursor(RawFile):
    """A file object for libraries in C, which would print or lose an exception in a callback.

    A failed read looks like the end of the file to them, and `checked` raises its error.
    """

    _failure: BaseException | None = None

    @property
    def has_failed(self) -> bool:
        return self._failure is not None

    @contextmanager
    def checked(self) -> Iterator[None]:
        try:
            yield
        finally:
            if self._failure is not None:
                raise self._failure

    def read(self, size: int = -1) -> bytes:
        if self._failure is not None:
            return b""
        try:
            return super().read(size)
        except BaseException as error:
            self._failure = error
            return b""


def remote_info(url: str) -> dict[str, Any]:
    """What the server says of a file or folder, as fsspec gives it."""
    return dict(request(url, lambda system, path: system.info(path)))


def local_state(path: object, status: os.stat_result) -> str:
    """The `state` of a local file. Programs can set its mtime, but not its ctime or inode."""
    return f"{path!a} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
