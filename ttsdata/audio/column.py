"""Walk a column of AudioSources without holding it all as Python objects."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from ttsdata.audio.source import AudioSource


def sources(audio: pa.Array | pa.ChunkedArray) -> Iterator[AudioSource]:
    return (AudioSource(*fields) for fields in source_fields(audio))


def source_fields(audio: pa.Array | pa.ChunkedArray) -> Iterator[tuple[Any, ...]]:
    step = 4096 if audio.nbytes < 1024 * len(audio) else 16
    for start in range(0, len(audio), step):
        yield from zip(*(c.to_pylist() for c in audio.slice(start, step).flatten()), strict=True)
