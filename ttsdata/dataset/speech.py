"""Tell which clips hold the same speech: copies, and slices of one recording that overlap.

Lossy copies are not found: `ttsdata check` lists those.
"""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ttsdata.common.arrays import Ints, Mask
from ttsdata.common.hashing import digest, hash_each
from ttsdata.dataset.table import ClipTable
from ttsdata.extract.array_spec import LENGTH
from ttsdata.store.cache import cached_table
from ttsdata.store.shards import array_checksum
from ttsdata.store.write.catalog import as_keys

Speech = NDArray[np.void]  # of SPEECH

# Hashes of the encoded audio, of the decoded samples, and of the array that is trained on.
_HASHES = ("encoded", "decoded", "trained")
# Hashes of where the clip's recording is, and of what it holds.
_RECORDINGS = ("place", "recording")
# "name" is a hash of the id, text and speaker. A hash is 0 where it is not known, and times are
# milliseconds. Checkpoints hold these records, so another layout needs another `History` version.
SPEECH = np.dtype(
    [(name, "<u8") for name in (*_HASHES, *_RECORDINGS, "name")]
    + [(name, "<i4") for name in ("channel", "start", "end", "samples")]
)

_ALL_CHANNELS = -1
_END_OF_RECORDING = 2**31 - 1
# Neighbours may share this many milliseconds, since lists of segments round their times.
_ROUNDING = 50
_CLIPS_READ_AT_ONCE = 64
_BLOCK_BYTES = 4096


class SpeechReader:
    """Describes clips of these sources so that they can be compared.

    Older stores have no hash of the decoded samples, and are compared by their arrays' checksums.
    Where a clip of the same length lacks that too, its array is read once, and the result cached.
    """

    def __init__(self, sources: Sequence[ClipTable], cache: Path) -> None:
        stores = [store for clips in sources for store in clips.stores]
        has_features = any(store.holds("features") for store in stores)
        self._array = "features" if has_features else "waveform"
        self._cache = cache
        self._settings = [sources[0].mel.settings, *(store.cleaning.settings for store in stores)]
        self._older_lengths = np.arange(0)
        if all(store.gives_audio for store in stores):
            for sample in map(ClipTable.sample, sources):
                lengths = sample.numbers("samples")[sample.checksums(LENGTH) == 0]
                self._older_lengths = np.union1d(self._older_lengths, lengths)

    def read(self, table: ClipTable) -> Speech:
        speech = np.zeros(len(table), SPEECH)
        speech["encoded"] = as_keys(table.column("fingerprint"))[:, 0]
        speech["decoded"] = table.checksums(LENGTH)
        speech["trained"] = self._checksums(table)
        speech["samples"] = table.numbers("samples")
        id = _without_source(table.column("id"))
        speaker = _without_source(table.column("speaker"))
        speech["name"] = _hash_rows(id, speaker, table.column("text"))
        audio = table.column("audio")
        paths = pc.struct_field(audio, "path")
        is_file = np.asarray(paths.is_valid())
        in_memory = table.checksums("data")
        names = ("byte_offset", "column", "row_group", "row")
        member = [pc.struct_field(audio, name) for name in names]
        speech["place"] = np.where(is_file, _hash_rows(paths, *member), in_memory)
        speech["recording"] = np.where(is_file, _hash_rows(_contents(audio), *member), in_memory)
        speech["channel"] = _field(audio, "channel", _ALL_CHANNELS)
        start = _field(audio, "start", 0.0)
        end = start + _field(audio, "duration", np.inf)
        speech["start"] = np.round(start * 1000).clip(0, _END_OF_RECORDING)
        speech["end"] = np.round(end * 1000).clip(0, _END_OF_RECORDING)
        return speech

    def _checksums(self, table: ClipTable) -> NDArray[np.uint64]:
        checksums = table.checksums(self._array)
        is_comparable = np.isin(table.numbers("samples"), self._older_lengths)
        due = np.flatnonzero(is_comparable & (checksums == 0))

        def read_them() -> pa.Table:
            found = []
            for start in range(0, len(due), _CLIPS_READ_AT_ONCE):
                rows = due[start : start + _CLIPS_READ_AT_ONCE].tolist()
                arrays = table.read(rows, audio=[self._array], extras=[]).fields[self._array]
                found += [array_checksum(np.ascontiguousarray(array)) for array in arrays]
            return pa.table({"checksum": pa.array(found, pa.uint64())})

        if len(due):
            key = digest(self._array, self._settings, table.column("fingerprint").take(due))
            checksums[due] = cached_table(self._cache, key, read_them)["checksum"].to_numpy()
        return checksums


def _without_source(names: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring_regex(names, pattern="^.*/", replacement="")


def _field(audio: pa.ChunkedArray, name: str, default: float) -> NDArray[np.float64]:
    return np.asarray(pc.struct_field(audio, name).fill_null(default))


def _hash_rows(*columns: pa.ChunkedArray) -> NDArray[np.uint64]:
    texts = [column.cast(pa.large_string()) for column in columns]
    separator = pa.scalar("\0", pa.large_string())
    return hash_each(pc.binary_join_element_wise(*texts, separator, null_handling="replace"))


def _contents(audio: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return each clip's path, or a hash of the file's content if the clips have slices of it."""
    paths = pc.struct_field(audio, "path")
    is_slice = (_field(audio, "start", 0.0) > 0) | (_field(audio, "duration", np.inf) < np.inf)
    sliced = paths.filter(is_slice).drop_null().unique()
    hashes = pa.array([_content_hash(path) for path in sliced.to_pylist()], paths.type)
    return pc.coalesce(hashes.take(pc.index_in(paths, sliced)), paths)


def _content_hash(path: str) -> str | None:
    """Hash a file's size and three blocks, since all would take long. None if it is not here."""
    with contextlib.suppress(OSError), open(path, "rb", buffering=0) as file:
        size = os.path.getsize(path)
        blocks = b""
        for quarter in (1, 2, 3):
            file.seek(size * quarter // 4)
            blocks += file.read(_BLOCK_BYTES)
        return digest(size, np.frombuffer(blocks, np.uint8))
    return None


def copy_groups(speech: Speech) -> Ints:
    """For each clip, the first row among its copies: mostly its own."""
    groups = np.arange(len(speech))
    while True:
        before = groups.copy()
        for name in _HASHES:
            rows = np.flatnonzero(speech[name])
            hashes, numbers = np.unique(speech[name][rows], return_inverse=True)
            first = np.full(len(hashes), len(speech))
            np.minimum.at(first, numbers, groups[rows])
            groups[rows] = first[numbers]
        if np.array_equal(groups, before):
            return groups


def find_equal(speech: Speech, others: Speech, hashes: Sequence[str] = _HASHES) -> Ints:
    """For each clip, the row among `others` that has one of its `hashes` (a copy), or -1."""
    found = np.full(len(speech), -1)
    for name in hashes:
        rows = pc.index_in(pa.array(speech[name]), pa.array(others[name])).fill_null(-1)
        found = np.maximum(found, np.where(speech[name] != 0, rows, -1))
    return found


def find_shared(speech: Speech, others: Speech) -> Ints:
    """For each clip, the row of one among `others` that has some of its speech, or -1."""
    found = find_equal(speech, others)
    for key in _RECORDINGS:
        is_near = find_equal(speech, others, [key]) >= 0
        for channel in np.unique(speech["channel"][is_near]):
            rows = np.flatnonzero(is_near & (speech["channel"] == channel))
            is_heard = np.isin(others["channel"], [channel, _ALL_CHANNELS])
            heard = np.flatnonzero(is_heard | (channel == _ALL_CHANNELS))
            if len(heard):
                overlaps = _find_overlaps(speech[rows], others[heard], key)
                found[rows] = np.where(overlaps >= 0, heard[overlaps], found[rows])
    return found


def shares_speech(speech: Speech, others: Speech) -> Mask:
    return find_shared(speech, others) >= 0


def _find_overlaps(speech: Speech, others: Speech, key: str) -> Ints:
    recordings = np.union1d(speech[key], others[key])
    starts, ends = _end_to_end(speech, recordings.searchsorted(speech[key]))
    their_starts, their_ends = _end_to_end(others, recordings.searchsorted(others[key]))
    order = np.argsort(their_starts)
    reach = np.maximum.accumulate(their_ends[order])
    # Of the others that start before a clip ends, take the one that ends last.
    begun = their_starts[order].searchsorted(ends - _ROUNDING)
    latest = order[reach.searchsorted(reach[begun - 1])]
    return np.where((begun > 0) & (their_ends[latest] > starts + _ROUNDING), latest, -1)


def _end_to_end(speech: Speech, tracks: Ints) -> tuple[Ints, Ints]:
    """Starts and ends on one time line, where each track comes after the one before."""
    offsets = tracks.astype(np.int64) * (_END_OF_RECORDING + 1)
    return offsets + speech["start"], offsets + speech["end"]


def chains(speech: Speech) -> Ints:
    """A number for each clip, which it shares with the slices that overlaps link it to."""
    recordings = np.unique(speech["recording"], return_inverse=True)[1]
    channels, channel_numbers = np.unique(speech["channel"], return_inverse=True)
    starts, ends = _end_to_end(speech, recordings * len(channels) + channel_numbers)
    order = np.argsort(starts, kind="stable")
    reach = np.maximum.accumulate(ends[order])
    is_first = speech["recording"][order] == 0
    is_first[1:] |= starts[order][1:] + _ROUNDING >= reach[:-1]
    numbers = np.empty(len(speech), np.int64)
    numbers[order] = np.cumsum(is_first)
    return numbers
