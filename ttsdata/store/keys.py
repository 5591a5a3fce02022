"""The hashes that decide what is computed again.

A clip's fingerprint is a hash of its recording's bytes and its slice. Its stamp is a hash of
path, size, time of change and slice: it costs no reading, and stands for the fingerprint that
it was last seen with.
"""

import functools
import json
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from ttsdata.audio.source import AudioSource
from ttsdata.store.files import checksum

KEY = pa.binary(16)


def sources(audio: pa.Array | pa.ChunkedArray) -> Iterator[AudioSource]:
    """Walk a column of AUDIO_TYPE without holding it all as Python objects."""
    return (AudioSource(*fields) for fields in _fields(audio))


def _fields(audio: pa.Array | pa.ChunkedArray) -> Iterator[tuple[Any, ...]]:
    step = 4096 if audio.nbytes < 1024 * len(audio) else 16
    for start in range(0, len(audio), step):
        yield from zip(*(c.to_pylist() for c in audio.slice(start, step).flatten()), strict=True)


def stamps(audio: pa.ChunkedArray) -> pa.Array:
    result = bytearray()
    last_path, state = None, ""
    for path, data, *part in _fields(audio):
        if data is not None:
            last_path, state = None, xxhash.xxh3_128_hexdigest(data)
        elif path != last_path:
            last_path, state = path, _state(path)
        result += xxhash.xxh3_128_digest(f"{state} {part}".encode())
    return pa.Array.from_buffers(KEY, len(audio), [None, pa.py_buffer(result)])


def _state(path: str) -> str:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return f"{path!a} absent"
    return f"{path!a} {status.st_size} {status.st_mtime_ns}"


def fingerprint(source: AudioSource) -> tuple[bytes, bytes | None]:
    """The fingerprint, and the recording's bytes where the clip needs them all anyway."""
    if source.is_file and source.is_slice:
        try:
            encoded, content = None, _file_hash(source.path, _state(str(source.path)))
        except OSError as error:
            raise source.failure(error) from error
    else:
        encoded = source.read_bytes()
        content = xxhash.xxh3_128_digest(encoded)
    part = f"{source.start or 0.0} {source.duration} {source.channel}"
    return xxhash.xxh3_128_digest(content + part.encode()), encoded


@functools.lru_cache(maxsize=4096)
def _file_hash(path: str, state: str) -> bytes:
    return checksum(path)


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


def _column_hash(column: pa.Array | pa.ChunkedArray) -> bytes:
    sizes, values = xxhash.xxh3_128(), xxhash.xxh3_128()
    for chunk in getattr(column, "chunks", [column]):
        if not len(chunk):
            continue
        chunk = chunk.cast(pa.large_binary()).fill_null(b"\xff")
        _, offset_buffer, data = chunk.buffers()
        offsets = np.frombuffer(offset_buffer, np.int64, len(chunk) + 1, 8 * chunk.offset)
        sizes.update(np.diff(offsets).data)
        values.update(data[offsets[0] : offsets[-1]] if data else b"")
    return sizes.digest() + values.digest()
