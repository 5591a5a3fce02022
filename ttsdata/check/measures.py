"""Decode every clip once, on all cores, and keep a few numbers about each."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from ttsdata.audio.clean import Cleaning, training_samples
from ttsdata.audio.decode import Recording, decode
from ttsdata.audio.mel import LogMel
from ttsdata.audio.source import AudioSource
from ttsdata.check.levels import Levels, bandwidth, clipped_share, measure_levels
from ttsdata.check.sketches import EXCERPT_SIZE, SKETCH_SIZE, excerpt, sketch
from ttsdata.common.arrays import Mask
from ttsdata.common.executors import Executor
from ttsdata.errors import AudioError

MEASURES = np.dtype(
    [
        ("rate", np.int32),  # 0 for a clip that could not be decoded
        ("seconds", np.float64),
        ("frames", np.int32),  # 0 for a clip that `prepare` would skip
        *((name, np.float32) for name in (*Levels._fields, "clipped", "bandwidth")),
        ("hash", np.uint64),
        ("sketch", np.float32, SKETCH_SIZE),
        ("excerpt", np.int8, EXCERPT_SIZE),
    ]
)
_MOST_CLIPS_IN_TASK = 128


@dataclass
class Measures:
    """A record of MEASURES for each clip, and by row why it is unusable or how it was mended.

    `is_decodable` says which clips' AudioSource gives the sound that was measured.
    """

    values: NDArray[Any]
    is_decodable: Mask
    failures: dict[int, tuple[str, str]] = field(default_factory=dict)
    mended: dict[int, str] = field(default_factory=dict)

    @classmethod
    def empty(cls, clips: int) -> "Measures":
        return cls(np.zeros(clips, MEASURES), np.ones(clips, np.bool_))


def needed_bandwidth(mel: LogMel) -> float:
    """A clip that stops below this leaves a good part of the spectrogram empty."""
    return float(0.8 * mel.f_max)


def source_at(audio: pa.ChunkedArray, row: int) -> AudioSource:
    return AudioSource(**audio[row].as_py())


def measure_all(
    measure: Callable[[Any, Any], str],
    clips: Iterator[Any],
    count: int,
    executor: Executor,
    advance: Callable[[int], None],
) -> Measures:
    """Call `measure(clip, record)` in the executor's workers, for each of `count` clips.

    It fills in the record, and returns what it had to mend or raises an AudioError.
    """
    size = min(count // (4 * executor.workers) + 1, _MOST_CLIPS_IN_TASK)
    tasks = ((start, list(islice(clips, size))) for start in range(0, count, size))
    whole = Measures.empty(count)
    for start, part in executor.map(functools.partial(_measure_some, measure), tasks):
        whole.values[start : start + len(part.values)] = part.values
        whole.failures |= part.failures
        whole.mended |= part.mended
        advance(len(part.values))
    return whole


def _measure_some(
    measure: Callable[[Any, Any], str], task: tuple[int, list[Any]]
) -> tuple[int, Measures]:
    start, clips = task
    part = Measures.empty(len(clips))
    for row, (clip, record) in enumerate(zip(clips, part.values, strict=True), start):
        try:
            mended = measure(clip, record)
        except AudioError as error:
            part.failures[row] = error.kind, str(error)
        else:
            if mended:
                part.mended[row] = mended
    return start, part


def measure_source(mel: LogMel, cleaning: Cleaning, source: AudioSource, record: Any) -> str:
    recording = decode(source)
    measure_recording(recording, mel, cleaning, record)
    return "; ".join(recording.notes)


def measure_recording(recording: Recording, mel: LogMel, cleaning: Cleaning, record: Any) -> None:
    """Fill in a record of MEASURES. What `prepare` would skip is an AudioError."""
    samples = recording.samples
    rate = recording.rate
    record["rate"] = rate
    record["seconds"] = len(samples) / rate
    length = int(len(samples) * mel.sample_rate / rate + 0.5)  # what resampling would give
    levels = measure_levels(samples, rate) if len(samples) else None
    if levels is None or levels.is_silent or cleaning.settings:
        cleaned = training_samples(recording, mel, cleaning)
        length = len(cleaned)
        if levels is None or cleaning.trim:
            levels = measure_levels(cleaned, mel.sample_rate)
    mel.check_length(length)
    record["frames"] = mel.count_frames(length)
    for name, value in zip(levels._fields, levels, strict=True):
        record[name] = value
    record["clipped"] = clipped_share(samples, levels)
    record["bandwidth"] = bandwidth(samples, rate, enough=needed_bandwidth(mel))
    record["hash"] = xxhash.xxh3_64_intdigest(samples.data, seed=rate)
    record["sketch"] = sketch(recording)
    record["excerpt"] = excerpt(samples)
