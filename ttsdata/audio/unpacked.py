"""Row groups of Parquet files, kept in the cache folder so that one cell can be read alone.

A file here has a count of rows, then each row's offset, size and hash, then the cells. Cells that
the Parquet file holds uncompressed are not copied: their offsets point into it. All processes
share these files. One that is missing or damaged costs only time, so any may be deleted.
"""

import os
import shutil
import struct
import time
import uuid
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import xxhash

from ttsdata.io.cache_folder import cache_root
from ttsdata.io.files import ByteRange, open_file

MOST_BYTES = 20 * 10**9
_MOST_SHARE_OF_FREE_SPACE = 0.5
_UNUSED_SECONDS = 24 * 3600
_HEADER = struct.Struct("<Q?")  # rows, and whether the cells are copied
_ENTRY = struct.Struct("<QQQ")
_PROBE = 256


def folder() -> Path:
    return cache_root() / "unpacked"


def read(key: str, row: int, parquet: ByteRange) -> bytes | None:
    """The cell, or None unless it is here and intact."""
    try:
        with open_file(str(folder() / key)) as file:
            rows, is_copied = _HEADER.unpack(file.read(0, _HEADER.size))
            if not 0 <= row < rows:
                return None
            entry = file.read(_HEADER.size + row * _ENTRY.size, _ENTRY.size)
            offset, size, expected = _ENTRY.unpack(entry)
            data = file.read(offset, size) if is_copied else None
    except (OSError, struct.error):
        return None
    data = parquet.read(offset, size) if data is None else data
    return data if size and xxhash.xxh3_64_intdigest(data, seed=row) == expected else None


def write(key: str, cells: pa.ChunkedArray, parquet: ByteRange, chunk: range) -> None:
    """Keep a row group if there is room. `chunk` is where its cells may lie in `parquet`."""
    values = [memoryview(cell.as_buffer() if cell.is_valid else b"") for cell in cells]
    offsets = _find(values, parquet.read(chunk.start, len(chunk)), chunk.start)
    parts, end = [_HEADER.pack(len(values), not offsets)], _HEADER.size + len(values) * _ENTRY.size
    for row, value in enumerate(values):
        hashed = xxhash.xxh3_64_intdigest(value, seed=row)
        parts.append(_ENTRY.pack(offsets[row] if offsets else end, len(value), hashed))
        end += len(value)
    partial = folder() / f"{key}.{uuid.uuid4().hex}"
    try:
        partial.parent.mkdir(parents=True, exist_ok=True)
        if offsets or _make_room(end):
            with open(partial, "wb") as file:
                file.writelines(parts if offsets else [*parts, *values])
            os.replace(partial, folder() / key)
    except OSError:  # a full or read-only disk
        with suppress(OSError):
            partial.unlink()


def _find(values: list[memoryview], chunk: bytes, start: int) -> list[int]:
    """Each value's offset, or nothing unless all are there. Parquet puts the length before one."""
    offsets, end = [], 0
    for value in values:
        lead = struct.pack("<I", len(value)) + value[:_PROBE]
        at = chunk.find(lead, end) + 4 if value else end
        if value and (at < 4 or not chunk.startswith(value, at)):
            return []
        offsets.append(start + at)
        end = at + len(value)
    return offsets


def _make_room(size: int) -> bool:
    """Only old files give way: in shuffled order, a new group is worth no more than another."""
    files = [(entry.stat(), entry.path) for entry in os.scandir(folder())]
    used = sum(status.st_size for status, _ in files)
    limit = min(MOST_BYTES, _MOST_SHARE_OF_FREE_SPACE * (shutil.disk_usage(folder()).free + used))
    for status, path in files:
        is_old = time.time() - max(status.st_atime, status.st_mtime) > _UNUSED_SECONDS
        if is_old and used + size > limit:
            os.unlink(path)
            used -= status.st_size
    return used + size <= limit
