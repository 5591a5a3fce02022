"""The hashes that decide what is computed again.

A clip's fingerprint is a hash of its recording's bytes and its slice. Its stamp is a hash of
path, size, time of change and slice: it costs no reading, and stands for the fingerprint that
it was last seen with.
"""

import functools
import os

import pyarrow as pa
import xxhash

from ttsdata.audio.column import source_fields
from ttsdata.audio.source import AudioSource
from ttsdata.hashing import checksum

KEY = pa.binary(16)


def stamps(audio: pa.ChunkedArray) -> pa.Array:
    result = bytearray()
    last_path, state = None, ""
    for path, data, *part in source_fields(audio):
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
