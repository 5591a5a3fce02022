"""Read one audio cell of a Parquet file.

Parquet gives no less than a whole row group. In order, that is read once for all its cells. A group
that is read again after it served only a few is being shuffled, and is unpacked into the cache.

An unpacked file has a count of rows, then each row's offset, size and hash, then the cells. Cells
that the Parquet file holds uncompressed are not copied: their offsets point into it. All processes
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

from ttsdata.common.hashing import digest
from ttsdata.common.lru import RecentValues
from ttsdata.io.byte_ranges import ByteRange, Cursor
from ttsdata.io.files import cache_root, open_bytes

_SHUFFLED_BELOW_SHARE = 0.25
MOST_UNPACKED_BYTES = 20 * 10**9
_MOST_SHARE_OF_FREE_SPACE = 0.5
_UNUSED_SECONDS = 24 * 3600
_HEADER = struct.Struct("<Q?")  # rows, and whether the cells are copied
_ENTRY = struct.Struct("<QQQ")
_PROBE = 256


_groups: RecentValues[pa.ChunkedArray] = RecentValues(2)
# How many cells each row group has served since it was last read.
_served: RecentValues[int] = RecentValues(100_000)


def read_cell(path: str, column: str, row_group: int, row: int) -> bytes | None:
    """The bytes in a cell, or None if it holds none."""
    with open_bytes(path) as file:
        key = digest(file.state, column, row_group)
        cells = _groups.take(key)
        if cells is None and (data := _read_unpacked(key, row, file)) is not None:
            return data
        served = _served.take(key) or 0
        if cells is None:
            cells, chunk = _read_group(file, column, row_group)
            if 0 < served < _SHUFFLED_BELOW_SHARE * len(cells):
                _unpack(key, cells, file, chunk)
            served = 0
    _served.put(key, served + 1)
    _groups.put(key, cells)
    data = cells[row].as_py()
    return data if isinstance(data, bytes) else None


def _read_group(file: ByteRange, column: str, row_group: int) -> tuple[pa.ChunkedArray, range]:
    """The cells, and where they lie in the file if they are not compressed."""
    import pyarrow.parquet

    cursor = Cursor(file)
    with cursor.checked(), pyarrow.parquet.ParquetFile(cursor, pre_buffer=False) as parquet:
        is_struct = pa.types.is_struct(parquet.schema_arrow.field(column).type)
        leaf = f"{column}.bytes" if is_struct else column
        table = parquet.read_row_group(row_group, columns=[leaf], use_threads=False)
        group = parquet.metadata.row_group(row_group)
    chunk = next(c for c in map(group.column, range(group.num_columns)) if c.path_in_schema == leaf)
    start = chunk.dictionary_page_offset or chunk.data_page_offset
    size = chunk.total_compressed_size if chunk.compression == "UNCOMPRESSED" else 0
    return table.flatten().column(0), range(start, start + size)


def unpacked_folder() -> Path:
    return cache_root() / "unpacked"


def _read_unpacked(key: str, row: int, parquet: ByteRange) -> bytes | None:
    """A cell from an unpacked row group, or None unless it is there and intact."""
    try:
        with open_bytes(str(unpacked_folder() / key)) as file:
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


def _unpack(key: str, cells: pa.ChunkedArray, parquet: ByteRange, chunk: range) -> None:
    """Keep a row group if there is room. `chunk` is where its cells may lie in `parquet`."""
    values = [memoryview(cell.as_buffer() if cell.is_valid else b"") for cell in cells]
    offsets = _find(values, parquet.read(chunk.start, len(chunk)), chunk.start)
    parts = [_HEADER.pack(len(values), not offsets)]
    end = _HEADER.size + len(values) * _ENTRY.size
    for row, value in enumerate(values):
        hashed = xxhash.xxh3_64_intdigest(value, seed=row)
        parts.append(_ENTRY.pack(offsets[row] if offsets else end, len(value), hashed))
        end += len(value)
    partial = unpacked_folder() / f"{key}.{uuid.uuid4().hex}"
    try:
        partial.parent.mkdir(parents=True, exist_ok=True)
        if offsets or _make_room(end):
            with open(partial, "wb") as file:
                file.writelines(parts if offsets else [*parts, *values])
            os.replace(partial, unpacked_folder() / key)
    except OSError:  # a full or read-only disk
        with suppress(OSError):
            partial.unlink()


def _find(values: list[memoryview], chunk: bytes, start: int) -> list[int]:
    """Each value's offset, or nothing unless all are there. Parquet puts the length before one."""
    offsets = []
    end = 0
    for value in values:
        lead = struct.pack("<I", len(value)) + value[:_PROBE]
        at = chunk.find(lead, end) + 4 if value else end
        if value and (at < 4 or not chunk.startswith(value, at)):
            return []
        offsets.append(start + at)
        end = at + len(value)
    return offsets


def _make_room(size: int) -> bool:
    """Whether `size` bytes fit. Only unused files give way: a new group is no more useful."""
    files = [(entry.stat(), entry.path) for entry in os.scandir(unpacked_folder())]
    used = sum(status.st_size for status, _ in files)
    limit = min(
        MOST_UNPACKED_BYTES,
        _MOST_SHARE_OF_FREE_SPACE * (shutil.disk_usage(unpacked_folder()).free + used),
    )
    for status, path in files:
        is_old = time.time() - max(status.st_atime, status.st_mtime) > _UNUSED_SECONDS
        if is_old and used + size > limit:
            os.unlink(path)
            used -= status.st_size
    return used + size <= limit
