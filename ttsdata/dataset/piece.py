"""The clips that a table takes from one store: their columns, and their arrays."""

import functools
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from ttsdata.audio.mel import LogMel
from ttsdata.common.arrays import Cells, Ints, gather_column, gather_lists
from ttsdata.common.hashing import hash_each
from ttsdata.corpus.decisions import corrected
from ttsdata.dataset.recordings import Recordings
from ttsdata.errors import UsageError, warn
from ttsdata.extract import ExtraLayout
from ttsdata.extract.vectors import SpeakerVectors
from ttsdata.store.files import DamageError
from ttsdata.store.part import KEPT, StorePart, main_array
from ttsdata.store.shards import MOST_CLIPS
from ttsdata.store.store import Store

EXTRA = "extras:"  # before an extra's name, among the lists that `read` gives
#: A list for each field of Example, and for each extra.
Lists = dict[str, list[Any]]

_FIELDS = ("id", "text", "language", "speaker", "frames")
NUMBER_TYPES = {"int64": "int64", "double": "float32", "bool": "bool"}


@dataclass(frozen=True, eq=False)
class Piece:
    """One store, with what was added to it or changed after it was opened. Rows are the store's.

    Attributes:
        recordings: for a store in the cache, the audio that stands in for what it lacks.
        source: the name in a Mix, which goes before the ids and the speakers.
        unnamed_speaker: what the clips that name no speaker are given.
        columns: columns that replace the index's or add to them, such as the spoken texts.
        corrections: for "text" and "speaker", the corrected values by the store's ids.
        corrected_vectors: by id, the new speaker's vector for a clip whose speaker is corrected.
        own_vectors: speaker vectors that replace the store's.
        added: extras that were computed into the cache. `added_rows` has each row's place there,
            or -1 where the store's own hold.
    """

    store: Store
    mel: LogMel
    recordings: Recordings | None = None
    source: str | None = None
    unnamed_speaker: str | None = None
    columns: Mapping[str, Cells] = field(default_factory=dict)
    corrections: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    corrected_vectors: Mapping[str, Any] = field(default_factory=dict)
    own_vectors: SpeakerVectors | None = None
    added: "Piece | None" = None
    added_rows: Ints | None = None

    def __len__(self) -> int:
        return len(self.store)

    @property
    def is_large(self) -> bool:
        """Whether nothing is held for each clip, so that its parts can be opened as they come."""
        is_changed = self.columns or self.own_vectors is not None or self.added is not None
        return self.store.is_large and not is_changed

    def sample(self) -> tuple[Self, Ints]:
        """Return the clips that stand for all, and their rows. A small piece is its own sample."""
        if not self.is_large:
            return self, np.arange(len(self))
        sample = self.store.sample
        return replace(self, store=sample), sample.index["position"].to_numpy()

    @property
    def extras(self) -> dict[str, ExtraLayout | None]:
        """Each extra's layout, which is None for a kept column."""
        header = self.store.header
        extras = {
            name: None if name in header.kept else header.arrays[name].layout
            for name in self.store.extras
        }
        return extras if self.added is None else extras | self.added.extras

    @property
    def vectors(self) -> SpeakerVectors | None:
        vectors = self.own_vectors or self.store.vectors()
        if vectors is None or not self.corrected_vectors:
            return vectors
        return vectors.replaced(self.store.index["id"], self.corrected_vectors)

    def speakers(self, rows: Ints | None) -> list[str | None]:
        """Return the names among these rows, or with None among all."""
        if rows is None and self.is_large and not self.corrections.get("speaker"):
            names = self._renamed("speaker", self.store.speakers())
        else:
            names = self.column("speaker", rows)
        return list(names.unique().to_pylist())

    def column(self, name: str, rows: Ints | None = None) -> pa.ChunkedArray:
        """Return a column of the index, or a kept one as `KEPT + name`. None is all rows."""
        if name in self.columns:
            column = pa.chunked_array([self.columns[name].array])
            return self._renamed(name, column if rows is None else column.take(rows))
        if name == "source" and self.source is not None:
            count = len(self) if rows is None else len(rows)
            return pa.chunked_array([pa.repeat(pa.scalar(self.source, pa.large_string()), count)])
        if not self.has_column(name):
            name = name.removeprefix(KEPT)
            others = ", ".join(one for one in self.store.header.kept if one != name)
            raise UsageError(
                f"There is no column {name!r}. Keep it with keep= (kept now: {others or 'none'})."
            )
        column = self._stored(name, rows)
        if self.corrections.get(name):
            column = corrected(self._stored("id", rows), column, self.corrections[name])
        return self._renamed(name, column)

    def _stored(self, name: str, rows: Ints | None) -> pa.ChunkedArray:
        if rows is None:
            return self.store.index[name]
        if not len(rows):
            return self.store.sample.index[name][:0]
        found = self.store.locate(rows)
        return gather_column([(part.index[name].take(own), at) for part, own, at in found])

    def lengths(self, extra: str, rows: Ints) -> Ints:
        """Return how long each row's extracted extra is, from the index."""
        if self.added is not None and self.added.store.holds(extra):
            assert self.added_rows is not None
            places = self.added_rows[rows]
            lengths = self.added.lengths(extra, places.clip(0))
            if (places >= 0).all():
                return lengths
            return np.where(places >= 0, lengths, self.column(f"{extra}.length", rows))
        return np.asarray(self.column(f"{extra}.length", rows), np.int64)

    def has_column(self, name: str) -> bool:
        return name in self.columns or name in self.store.sample.index.column_names

    def _renamed(self, name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
        if name == "speaker" and self.unnamed_speaker is not None:
            column = column.fill_null(self.unnamed_speaker)
        if name in ("id", "speaker") and self.source is not None:
            column = prefixed(self.source, column).fill_null(self.source)
        return column

    def shard_numbers(self, rows: Ints) -> Ints:
        """Return a number for each row's shard, which is the same on every machine."""
        numbers = np.empty_like(rows)
        count = 0
        for part, own_rows, places in self.store.locate(rows):
            if self.store.files.is_in_cache:  # whose shards depend on what else was cached
                ranks = np.argsort(np.argsort(hash_each(part.index["id"].take(own_rows))))
                own = ranks // MOST_CLIPS
            else:
                own = part.reader(main_array(self.store.header.arrays)).shard_numbers[own_rows]
            numbers[places] = count + own
            count += int(own.max(initial=0)) + 1
        return numbers

    def read(self, rows: Ints, *, audio: Collection[str], extras: Collection[str]) -> Lists:
        """Read these clips. `audio` has "features", "waveform", both or neither."""
        lists = self._labels(rows)
        computes_features = "features" in audio and not self.store.holds("features")
        if "waveform" in audio or computes_features:
            samples = self.arrays("waveform", rows)
        if "waveform" in audio:
            lists["waveform"] = samples
        if computes_features:
            lists["features"] = [_spectrogram(self.mel, one) for one in samples]
        elif "features" in audio:
            lists["features"] = self.arrays("features", rows)
        for name in extras:
            lists[EXTRA + name] = self._extra(name, rows)
        return lists

    def _labels(self, rows: Ints) -> Lists:
        """Return the fields of Example that are no arrays of the store."""
        found = self.store.locate(rows)
        lists = gather_lists([(self._labels_in(part, own), places) for part, own, places in found])
        if self.own_vectors is not None:
            lists["speaker_embedding"] = self.own_vectors.at(rows)
        changes = {**self.corrections, "speaker_embedding": self.corrected_vectors}
        for name, by_id in changes.items():
            if by_id:
                stored = zip(lists["id"], lists[name], strict=True)
                lists[name] = [by_id.get(id, value) for id, value in stored]
        if self.added is not None and self.added.follows_tokens:
            assert self.added_rows is not None
            places = self.added_rows[rows]
            hashes = self.added.column("ids_hash", places.clip(0)).to_pylist()
            own = zip(places, hashes, lists.get("ids_hash", hashes), strict=True)
            lists["ids_hash"] = [new if place >= 0 else old for place, new, old in own]
        if self._has_phones:
            lists["spoken"] = self.column("phones", rows).to_pylist()
        for name in self.columns.keys() & {"id", "spoken", "source"}:
            lists[name] = self.columns[name].at(rows.tolist())
        if self.unnamed_speaker is not None:
            lists["speaker"] = [name or self.unnamed_speaker for name in lists["speaker"]]
        if (source := self.source) is not None:
            lists["source"] = [source] * len(rows)
            for name in ("id", "speaker"):
                lists[name] = [source if own is None else f"{source}/{own}" for own in lists[name]]
        return lists

    def _labels_in(self, part: StorePart, rows: Ints) -> Lists:
        listed = rows.tolist()
        names = (*_FIELDS, "ids_hash") if self.follows_tokens else _FIELDS
        lists = {name: part.cells(name).at(listed) for name in names}
        if self.own_vectors is None and part.vectors is not None:
            lists["speaker_embedding"] = part.vectors.at(rows)
        return lists

    @functools.cached_property
    def _has_phones(self) -> bool:
        """Whether an aligner's phones are tokenised in place of the text."""
        return self.has_column("phones")

    @functools.cached_property
    def follows_tokens(self) -> bool:
        """Whether the store has an extra along the tokens, and so a hash of each clip's ids."""
        return any(stored.axis == "tokens" for stored in self.store.header.arrays.values())

    def _extra(self, name: str, rows: Ints) -> list[Any]:
        if self.added is not None and self.added.store.holds(name):
            assert self.added_rows is not None
            places = self.added_rows[rows]
            if (places >= 0).all():
                return self.added.arrays(name, places)
            arrays = self.arrays(name, rows)
            for at in np.flatnonzero(places >= 0):
                (arrays[at],) = self.added.arrays(name, places[at : at + 1])
            return arrays
        if self.store.holds(name) and name not in self.store.header.kept:
            return self.arrays(name, rows)
        return _kept_values(self.column(KEPT + name, rows))

    def arrays(self, name: str, rows: Ints) -> list[Any]:
        """Return the stored arrays. Those that the cache lacks or has lost come from the audio."""
        if self.recordings is None:
            return self.store.read(name, rows)
        if not self.store.holds(name):
            return [self.recordings.samples(row) for row in rows.tolist()]
        try:
            return self.store.read(name, rows)
        except DamageError as error:
            if len(rows) > 1:
                return [self.arrays(name, one)[0] for one in rows[:, None]]
            self.store.files.suspect(error.name)
            array = self.recordings.compute(name, int(rows[0]), self.arrays)
            if array is None:
                raise
            warn(f"{self.store.files.root / error.name} is damaged. Its clips are computed again.")
            return [array]


def prefixed(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return `name/value` for each value, and null for null."""
    start = pa.scalar(f"{name}/", pa.large_string())
    separator = pa.scalar("", pa.large_string())
    return pc.binary_join_element_wise(start, column, separator)


def _spectrogram(mel: LogMel, samples: Any) -> Any:
    with torch.no_grad():
        return mel(torch.from_numpy(np.require(samples, np.float32, "W"))).numpy()


def as_floats(values: list[Any]) -> list[float]:
    return [float("nan") if value is None else float(value) for value in values]


def _kept_values(column: pa.ChunkedArray) -> list[Any]:
    """Return a kept column's cells, with lists of numbers as arrays and a missing number as NaN."""
    values = column.to_pylist()
    if pa.types.is_list(column.type) and str(column.type.value_type) in NUMBER_TYPES:
        dtype = NUMBER_TYPES[str(column.type.value_type)]
        return [np.array(value or [], dtype) for value in values]
    if column.null_count and str(column.type) in NUMBER_TYPES:
        return as_floats(values)
    return list(values)
