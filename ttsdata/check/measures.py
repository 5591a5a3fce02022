"""Decode every clip of a corpus or a store once, on all cores, and keep a few numbers of it."""

import functools
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash
from numpy.typing import NDArray

from ttsdata.audio.clean import Cleaning, training_samples
from ttsdata.audio.decode import Recording, decode
from ttsdata.audio.identity import fingerprint
from ttsdata.audio.mel import LogMel
from ttsdata.audio.source import AudioSource, sources
from ttsdata.check.duplicates import EXCERPT_SIZE, SKETCH_SIZE, excerpt, sketch
from ttsdata.check.findings import Findings
from ttsdata.check.levels import Levels, bandwidth, clipped_share, measure_levels
from ttsdata.common.arrays import Ints, Mask
from ttsdata.common.executors import Executor
from ttsdata.errors import AudioError, RemoteError, StoreError
from ttsdata.store.store import Store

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

# A clip's original audio, and the fingerprint which that had when it was stored.
_Original = tuple[AudioSource, bytes]

_USUAL_SPEECH_SHARE = 0.85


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


def measure_store(
    store: Store, rows: Ints, executor: Executor, advance: Callable[[int], None], found: Findings
) -> Measures:
    """A clip is measured from its file if that has not changed, or else from its stored waveform.

    With neither, only its length is known, and its levels are NaN.
    """
    index = store.index.take(rows) if len(rows) < len(store) else store.index
    hashes = np.arange(len(rows), dtype=np.uint64)
    damaged = {}

    def originals() -> Iterator[_Original | None]:
        """Read each clip's arrays on the way, while the workers measure."""
        for row, source in enumerate(sources(index["audio"])):
            try:
                held = _read_all(store, rows[row])
            except StoreError as error:
                damaged[row] = "damaged_store", str(error)
                yield None
                continue
            sound = held.get("features", held.get("waveform"))
            if sound is not None:
                hashes[row] = xxhash.xxh3_64_intdigest(sound.tobytes())
            yield source, index["fingerprint"][row].as_py()

    measure = functools.partial(_measure_original, store.mel, store.cleaning)
    whole = measure_all(measure, originals(), len(rows), executor, advance)
    whole.failures = damaged
    clips = whole.values
    frames = index["frames"].to_numpy()
    whole.is_decodable[:] = clips["frames"] == frames
    is_intact = ~np.isin(np.arange(len(rows)), list(whole.failures))
    for row in np.flatnonzero(is_intact & ~whole.is_decodable).tolist():
        clips[row] = _measure_waveform(store, rows[row])
    clips["seconds"] = index["samples"].to_numpy() / store.mel.sample_rate
    clips["hash"] = hashes
    clips["frames"] = frames * is_intact
    clips["rate"][clips["rate"] == 0] = store.mel.sample_rate
    _guess_speech(clips, is_intact, found)
    _add_notes(store, index["id"], found)
    return whole


def _read_all(store: Store, row: int) -> dict[str, NDArray[Any]]:
    names = ["features", "waveform", *store.extras]
    return {name: store.read(name, np.array([row]))[0] for name in names if store.holds(name)}


def _measure_original(
    mel: LogMel, cleaning: Cleaning, original: _Original | None, record: Any
) -> str:
    if original:
        source, stored = original
        with suppress(AudioError, RemoteError):  # a store needs no corpus
            present, encoded = fingerprint(source)
            if present == stored:
                measure_recording(decode(source, encoded), mel, cleaning, record)
    return ""  # the store's notes have what was mended


def _measure_waveform(store: Store, row: int) -> Any:
    record = np.zeros(1, MEASURES)[0]
    for name in MEASURES.names or ():
        if MEASURES[name].base.kind == "f":
            record[name] = np.nan
    if store.holds("waveform"):
        samples = np.array(store.read("waveform", np.array([row]))[0], np.float32)
        with suppress(AudioError):
            recording = Recording(samples, store.mel.sample_rate)
            measure_recording(recording, store.mel, Cleaning(), record)
    return record


def _guess_speech(clips: NDArray[Any], is_intact: NDArray[Any], found: Findings) -> None:
    """Estimate the seconds of speech of clips without sound, to judge their speaking rate."""
    is_unheard = np.isnan(clips["speech"])
    if is_unheard.any():
        shares = (clips["speech"] / clips["seconds"])[is_intact & ~is_unheard]
        share = np.median(shares) if len(shares) else _USUAL_SPEECH_SHARE
        clips["speech"][is_unheard] = share * clips["seconds"][is_unheard]
        found.notes.append(
            f"The audio of {is_unheard.sum():,} of the store's clips has moved or changed, and it "
            "holds no waveforms. Their silences, clipping and bandwidth were not checked."
        )


def _add_notes(store: Store, checked: pa.ChunkedArray, found: Findings) -> None:
    """Add a warning for each thing that `prepare` had to mend."""
    ids = pa.array([note.id for note in store.notes], checked.type)
    messages: dict[str, dict[int, list[str]]] = {}
    for note, row in zip(store.notes, pc.index_in(ids, checked).to_pylist(), strict=True):
        if row is None:
            found.notes.append(str(note))
        else:
            messages.setdefault(note.kind, {}).setdefault(row, []).append(note.message)
    for kind, by_row in messages.items():
        found.add_rows(kind, "warning", {row: "; ".join(parts) for row, parts in by_row.items()})
