"""The hashes that tell whether a clip's audio has been seen before.

A clip's fingerprint is a hash of its recording's bytes and its slice. Its stat key is a hash of the
slice and of what the file system says about the file. That costs no reading, and stands for
the fingerprint that it was last seen with.
"""

import dataclasses
import functools
import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from ttsdata.audio.source import AudioSource, field_blocks
from ttsdata.common.progress import progress_step
from ttsdata.io.files import file_state, open_bytes
from ttsdata.io.urls import is_url

KEY = pa.binary(16)

_REQUESTS_AT_ONCE = 16


def stat_keys(audio: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The stat key of each clip in a column of AudioSources."""
    result = bytearray()
    remote = _remote_states(audio)
    last_path = None
    state = ""
    with progress_step("Looking at the files", len(audio)) as advance:
        for paths, contents, *fields in field_blocks(audio):
            clips = zip(paths.to_pylist(), contents.to_pylist(), _parts(fields), strict=True)
            for path, data, part in clips:
                if data is not None:
                    last_path = None
                    state = xxhash.xxh3_128_hexdigest(data)
                elif path != last_path:
                    last_path = path
                    state = remote.get(path) or file_state(str(path))
                result += _hash_state(state, part)
            advance(len(paths))
    return pa.Array.from_buffers(KEY, len(audio), [None, pa.py_buffer(result)])


def stat_key(source: AudioSource) -> bytes:
    """What `stat_keys` gives for one clip that is in a file."""
    path, _, *part = dataclasses.astuple(source)
    return _hash_state(file_state(path), str(part))


def _parts(fields: list[pa.Array]) -> Iterator[str]:
    """`str(list(row))` for each row. Most fields are empty throughout, and are printed once."""
    filled = [field.to_pylist() for field in fields if field.null_count < len(field)]
    form = f"[{', '.join('%r' if f.null_count < len(f) else 'None' for f in fields)}]"
    if not filled:
        return itertools.repeat(form, len(fields[0]))
    return map(form.__mod__, zip(*filled, strict=True))


def _hash_state(state: str, part: str) -> bytes:
    return xxhash.xxh3_128_digest(f"{state} {part}".encode())


def _remote_states(audio: pa.Array | pa.ChunkedArray) -> dict[str, str]:
    paths = pc.struct_field(audio, "path")
    urls = list(filter(is_url, paths.filter(pc.match_substring(paths, "://")).unique().to_pylist()))
    states = {url: file_state(url) for url in urls[:1]}  # so that a refusal comes once
    with (
        ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool,
        progress_step("Asking the server", len(urls[1:])) as advance,
    ):
        for url, state in zip(urls[1:], pool.map(file_state, urls[1:]), strict=True):
            states[url] = state
            advance(1)
    return states


def fingerprint(source: AudioSource) -> tuple[bytes, bytes | None]:
    """The fingerprint, and the recording's bytes where the clip needs them all anyway."""
    if source.is_file and source.is_slice:
        encoded = None
        with source.reporting():
            content = _remembered_hash(source.path, file_state(str(source.path)))
    else:
        encoded = source.read_bytes()
        content = xxhash.xxh3_128_digest(encoded)
    part = f"{source.start or 0.0} {source.duration} {source.channel}"
    if source.is_slice and not str(source.path).lower().endswith((".wav", ".flac")):
        part += " exact"  # what a store of format 1 holds of a lossy file's slices is slightly off
    return xxhash.xxh3_128_digest(content + part.encode()), encoded


def forget_hashes() -> None:
    """Make `fingerprint` read the recordings of slices again, although they seem unchanged."""
    _remembered_hash.cache_clear()


@functools.lru_cache(maxsize=4096)
def _remembered_hash(path: str, state: str) -> bytes:
    with open_bytes(path) as file:
        return file.hash()
