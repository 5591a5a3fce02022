"""Hashes of values, columns and files, which are the same in every process."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

_BLOCK = 1 << 16


def checksum(path: str | Path) -> bytes:
    """The 128-bit XXH3 of a local file."""
    with open(path, "rb", buffering=0) as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).digest()


def digest(*parts: Any) -> str:
    """16 hex digits for Arrow columns, NumPy arrays and JSON values, however they are chunked."""
    result = xxhash.xxh3_64()
    for part in parts:
        if isinstance(part, pa.Array | pa.ChunkedArray):
            result.update(_column_hash(part))
        elif isinstance(part, np.ndarray):
            result.update(xxhash.xxh3_128_digest(np.ascontiguousarray(part).reshape(-1).data))
        else:
            result.update(json.dumps(part, sort_keys=True).encode())
    return result.hexdigest()


def hash_each(column: pa.Array | pa.ChunkedArray) -> NDArray[np.uint64]:
    """A hash of each string."""
    hashes = np.empty(len(column), np.uint64)
    for start in range(0, len(column), _BLOCK):
        block = column.slice(start, _BLOCK).cast(pa.large_binary()).fill_null(b"")
        hashes[start : start + _BLOCK] = list(map(xxhash.xxh3_64_intdigest, np.asarray(block)))
    return hashes


def _column_hash(column: pa.Array | pa.ChunkedArray) -> bytes:
    kind = column.type
    is_text = pa.types.is_string(kind) or pa.types.is_large_string(kind)
    if not (is_text or pa.types.is_fixed_size_binary(kind) or pa.types.is_large_binary(kind)):
        whole = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        return xxhash.xxh3_128_digest(pa.record_batch([whole], ["column"]).serialize())
    sizes = xxhash.xxh3_128()
    values = xxhash.xxh3_128()
    for chunk in getattr(column, "chunks", [column]):
        if not len(chunk):
            continue
        chunk = chunk.cast(pa.large_binary()).fill_null(b"\xff")
        _, offset_buffer, data = chunk.buffers()
        offsets = np.frombuffer(
            offset_buffer, np.int64, count=len(chunk) + 1, offset=8 * chunk.offset
        )
        sizes.update(np.diff(offsets).data)
        values.update(data[offsets[0] : offsets[-1]] if data else b"")
    return sizes.digest() + values.digest()
