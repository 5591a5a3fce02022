"""Walk a column of AudioSources without holding it all as Python objects."""

from collections.abc import Iterator

import pyarrow as pa

from ttsdata.audio.source import AudioSource


def sources(audio: pa.Array | pa.ChunkedArray) -> Iterator[AudioSource]:
    for fields in field_blocks(audio):
        yield from map(AudioSource, *(field.to_pylist() for field in fields))


def field_blocks(audio: pa.Array | pa.ChunkedArray) -> Iterator[list[pa.Array]]:
    """A column for each field of AudioSource, a few megabytes at a time."""
    step = 4096 if audio.nbytes < 1024 * len(audio) else 16
    for start in range(0, len(audio), step):
        yield audio.slice(start, step).flatten()
