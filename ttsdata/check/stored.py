"""Check a store: read all that it holds, and measure each clip's sound where that can be had."""

import functools
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash
from numpy.typing import NDArray

from ttsdata.audio.clean import Cleaning
from ttsdata.audio.decode import Recording, decode
from ttsdata.audio.identity import fingerprint
from ttsdata.audio.mel import LogMel
from ttsdata.audio.source import AudioSource, sources
from ttsdata.check.findings import Findings
from ttsdata.check.measures import MEASURES, Measures, measure_all, measure_recording
from ttsdata.common.executors import Executor
from ttsdata.corpus import Corpus
from ttsdata.corpus.rows.schema import SKIPPED_SCHEMA
from ttsdata.errors import AudioError, RemoteError, StoreError
from ttsdata.store.store import Store, check_same_settings

# A clip's original audio, and the fingerprint which that had when it was stored.
_Original = tuple[AudioSource, bytes]

_USUAL_SPEECH_SHARE = 0.85


def corpus_of(store: Store, mel: LogMel | None, cleaning: Cleaning | None) -> Corpus:
    """The store's clips and skipped rows. Settings that are given must be its own."""
    check_same_settings(store, mel, cleaning, advice="check the corpus that it was made from.")
    rows = [asdict(problem) for problem in store.problems]
    return Corpus(store.corpus_table(), pa.Table.from_pylist(rows, SKIPPED_SCHEMA))


def measure_store(
    store: Store, executor: Executor, advance: Callable[[int], None], found: Findings
) -> Measures:
    """A clip is measured from its file if that has not changed, or else from its stored waveform.

    With neither, only its length is known, and its levels are NaN.
    """
    hashes = np.arange(len(store), dtype=np.uint64)
    damaged = {}

    def originals() -> Iterator[_Original | None]:
        """Read each clip's arrays on the way, while the workers measure."""
        for row, source in enumerate(sources(store.index["audio"])):
            try:
                held = _read_all(store, row)
            except StoreError as error:
                damaged[row] = "damaged_store", str(error)
                yield None
                continue
            sound = held.get("features", held.get("waveform"))
            if sound is not None:
                hashes[row] = xxhash.xxh3_64_intdigest(sound.tobytes())
            yield source, store.index["fingerprint"][row].as_py()

    measure = functools.partial(_measure_original, store.mel, store.cleaning)
    whole = measure_all(measure, originals(), len(store), executor, advance)
    whole.failures = damaged
    clips = whole.values
    frames = store.index["frames"].to_numpy()
    whole.is_decodable[:] = clips["frames"] == frames
    is_intact = ~np.isin(np.arange(len(store)), list(whole.failures))
    for row in np.flatnonzero(is_intact & ~whole.is_decodable).tolist():
        clips[row] = _measure_waveform(store, row)
    clips["seconds"] = store.index["samples"].to_numpy() / store.mel.sample_rate
    clips["hash"] = hashes
    clips["frames"] = frames * is_intact
    clips["rate"][clips["rate"] == 0] = store.mel.sample_rate
    _guess_speech(clips, is_intact, found)
    _add_notes(store, found)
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


def _add_notes(store: Store, found: Findings) -> None:
    """Add a warning for each thing that `prepare` had to mend."""
    ids = pa.array([note.id for note in store.notes], store.index["id"].type)
    messages: dict[str, dict[int, list[str]]] = {}
    for note, row in zip(store.notes, pc.index_in(ids, store.index["id"]).to_pylist(), strict=True):
        if row is None:
            found.notes.append(str(note))
        else:
            messages.setdefault(note.kind, {}).setdefault(row, []).append(note.message)
    for kind, by_row in messages.items():
        found.add_rows(kind, "warning", {row: "; ".join(parts) for row, parts in by_row.items()})
