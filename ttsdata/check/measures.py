"""Decode every clip of a corpus or a store once, on all cores, and keep a few numbers of it."""

import functools
from collections.abc import Callable, Iterator
from contextlib import suppress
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
from ttsdata.check.findings import Findings, Remark
from ttsdata.check.levels import Levels, bandwidth, clipped_share, measure_levels
from ttsdata.common.arrays import Ints
from ttsdata.common.executors import Executor
from ttsdata.common.progress import Advance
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
        ("is_gone", np.bool_),  # a stored clip's file no longer gives the sound that was stored
    ]
)
_MOST_CLIPS_IN_TASK = 128
_USUAL_SPEECH_SHARE = 0.85

# A clip's original audio, and the fingerprint which that had when it was stored.
_Original = tuple[AudioSource, bytes]
# Fills in a clip's record of MEASURES, and returns what it had to mend or raises an AudioError.
_Measure = Callable[[Any, Any], str]


def needed_bandwidth(mel: LogMel) -> float:
    """Return the Hz that a clip must reach, lest a good part of the spectrogram stay empty."""
    return float(0.8 * mel.f_max)


def measure_corpus(
    audio: pa.ChunkedArray,
    mel: LogMel,
    cleaning: Cleaning,
    executor: Executor,
    advance: Advance,
    found: Findings,
) -> NDArray[Any]:
    """Return each clip's MEASURES, and add the findings of what is unusable or had to be mended."""
    measure = functools.partial(_measure_source, mel, cleaning)
    clips, remarks = _measure_all(measure, sources(audio), len(audio), executor, advance)
    found.add_remarks(remarks)
    return clips


def _measure_all(
    measure: _Measure, clips: Iterator[Any], count: int, executor: Executor, advance: Advance
) -> tuple[NDArray[Any], list[Remark]]:
    size = min(count // (4 * executor.workers) + 1, _MOST_CLIPS_IN_TASK)
    tasks = ((start, list(islice(clips, size))) for start in range(0, count, size))
    records = np.zeros(count, MEASURES)
    remarks = []
    for start, some, own_remarks in executor.map(functools.partial(_measure_some, measure), tasks):
        records[start : start + len(some)] = some
        remarks += own_remarks
        advance(len(some))
    return records, remarks


def _measure_some(
    measure: _Measure, task: tuple[int, list[Any]]
) -> tuple[int, NDArray[Any], list[Remark]]:
    start, clips = task
    records = np.zeros(len(clips), MEASURES)
    remarks = []
    for row, (clip, record) in enumerate(zip(clips, records, strict=True), start):
        try:
            if mended := measure(clip, record):
                remarks.append(Remark(row, "unreadable_audio", "warning", mended))
        except AudioError as error:
            remarks.append(Remark(row, error.kind, "error", str(error)))
    return start, records, remarks


def _measure_source(mel: LogMel, cleaning: Cleaning, source: AudioSource, record: Any) -> str:
    recording = decode(source)
    _measure_recording(recording, mel, cleaning, record)
    return "; ".join(recording.notes)


def _measure_recording(recording: Recording, mel: LogMel, cleaning: Cleaning, record: Any) -> None:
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
    store: Store, rows: Ints, executor: Executor, advance: Advance, found: Findings
) -> NDArray[Any]:
    """As `measure_corpus`, from a clip's file if that is unchanged, or else its stored waveform.

    With neither, only its length is known, and its levels are NaN.
    """
    index = store.index.take(rows) if len(rows) < len(store) else store.index
    hashes = np.arange(len(rows), dtype=np.uint64)
    remarks = []

    def originals() -> Iterator[_Original | None]:
        """Read each clip's arrays on the way, while the workers measure."""
        for row, source in enumerate(sources(index["audio"])):
            try:
                held = _read_all(store, rows[row])
            except StoreError as error:
                remarks.append(Remark(row, "damaged_store", "error", str(error)))
                yield None
                continue
            sound = held.get("features", held.get("waveform"))
            if sound is not None:
                hashes[row] = xxhash.xxh3_64_intdigest(sound.tobytes())
            yield source, index["fingerprint"][row].as_py()

    measure = functools.partial(_measure_original, store.mel, store.cleaning)
    clips, _ = _measure_all(measure, originals(), len(rows), executor, advance)
    frames = index["frames"].to_numpy()
    is_gone = clips["frames"] != frames
    is_intact = ~np.isin(np.arange(len(rows)), [remark.row for remark in remarks])
    for row in np.flatnonzero(is_intact & is_gone).tolist():
        clips[row] = _measure_waveform(store, rows[row])
    clips["is_gone"] = is_gone
    clips["seconds"] = index["samples"].to_numpy() / store.mel.sample_rate
    clips["hash"] = hashes
    clips["frames"] = frames * is_intact
    clips["rate"][clips["rate"] == 0] = store.mel.sample_rate
    _guess_speech(clips, is_intact, found)
    ids = pa.array([note.id for note in store.notes], index["id"].type)
    for note, row in zip(store.notes, pc.index_in(ids, index["id"]).to_pylist(), strict=True):
        if row is None:
            found.notes.append(str(note))
        else:  # something that `prepare` had to mend
            remarks.append(Remark(row, note.kind, "warning", note.message))
    found.add_remarks(remarks)
    return clips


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
                _measure_recording(decode(source, encoded), mel, cleaning, record)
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
            _measure_recording(recording, store.mel, Cleaning(), record)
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
