"""What a dataset needs of its source."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from ttsdata.audio.mel import LogMel
from ttsdata.common.hashing import hash_each
from ttsdata.corpus import Problem
from ttsdata.dataset.strings import Strings
from ttsdata.extract import ExtraLayout
from ttsdata.extract.vectors import SpeakerVectors
from ttsdata.store.arrays import Ints
from ttsdata.store.part import main_product
from ttsdata.store.shards import MOST_CLIPS
from ttsdata.store.store import Store

if TYPE_CHECKING:
    from ttsdata.dataset.shares import MixedClips

EXTRA = "extras:"  # before an extra's name, among the lists of `rows`
Lists = dict[str, list[Any]]


class StoredRows(NamedTuple):
    """Some of the positions that were asked for: their `places` there, and `rows` in one part."""

    store: Store
    part: int
    rows: Ints
    places: Ints


class PartSummary(NamedTuple):
    """Consecutive clips that are opened together. `counts[i]` of them have `frames[i]` frames."""

    frames: Ints
    counts: Ints
    samples: int
    shards: int

    @property
    def clips(self) -> int:
        return int(self.counts.sum())

    def without(self, frames: Ints, samples: Ints) -> "PartSummary":
        gone = np.bincount(self.frames.searchsorted(frames), minlength=len(self.frames))
        return self._replace(counts=self.counts - gone, samples=self.samples - int(samples.sum()))


class Clips(ABC):
    """Columns of facts about every clip, and the contents of a few clips at a time.

    Attributes:
        extras: the name of each, with its layout if it was extracted.
        stores: where the clips are kept or measured.
        mixed: the Mix's clips that these are, if they are one's.
        is_large: whether they are too many to look at. Then `column` and `vectors` open them
            all, and nothing else does.
    """

    mel: LogMel
    extras: dict[str, ExtraLayout | None]
    vectors: SpeakerVectors | None
    problems: list[Problem]
    stores: list[Store]
    mixed: "MixedClips | None" = None
    is_large = False

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def column(self, name: str) -> pa.ChunkedArray:
        """Of the index (id, text, speaker, language, where, samples, frames...), or a kept one."""

    @abstractmethod
    def rows(self, positions: Ints, *, features: bool, waveform: bool) -> Lists:
        """A list for each field of Example, and for each extra."""

    @abstractmethod
    def stored_rows(self, positions: Ints) -> Iterator[StoredRows]:
        """Where their spectrograms or waveforms are."""

    def take(self, name: str, positions: Ints) -> pa.ChunkedArray:
        return self.column(name).take(positions)

    def shard_numbers(self, positions: Ints) -> Ints:
        """For each clip's shard, one that is the same on every machine."""
        shards, count = np.empty_like(positions), 0
        for store, number, rows, places in self.stored_rows(positions):
            part = store.part(number)
            if store.files.is_in_cache:  # whose shards depend on what else was cached
                own = np.argsort(np.argsort(hash_each(part.index["id"].take(rows)))) // MOST_CLIPS
            else:
                own = part.reader(main_product(store.header.products)).shard_numbers[rows]
            shards[places] = count + own
            count += int(own.max(initial=0)) + 1
        return shards

    def parts(self) -> list[PartSummary]:
        frames, counts = np.unique(self.column("frames").to_numpy(), return_counts=True)
        samples = int(self.column("samples").to_numpy().sum())
        shards = len(np.unique(self.shard_numbers(np.arange(len(self)))))
        return [PartSummary(frames.astype(np.int64), counts, samples, shards)]

    @property
    def overview(self) -> "Clips":
        """These clips, or if they are too many to look at, a sample of them."""
        return self._sampled[0] if self.is_large else self

    @property
    def overview_positions(self) -> Ints:
        """Where the overview's clips are among these. They rise."""
        return self._sampled[1] if self.is_large else np.arange(len(self))

    @functools.cached_property
    def _sampled(self) -> tuple["Clips", Ints]:
        return self._sample()

    def _sample(self) -> tuple["Clips", Ints]:
        """The overview and its positions, of clips that are large."""
        raise NotImplementedError

    @property
    def speakers(self) -> list[str | None]:
        return list(self.column("speaker").unique().to_pylist())

    @property
    def can_travel(self) -> bool:
        """Whether a pickle of it is small, which it is not if it holds the audio itself."""
        return True


class WrappedClips(Clips):
    """Other clips as they are, for a subclass to change what is said of them."""

    def __init__(self, clips: Clips) -> None:
        self._clips, self.mel, self.extras = clips, clips.mel, clips.extras
        self.problems, self.stores, self.mixed = clips.problems, clips.stores, clips.mixed

    def __len__(self) -> int:
        return len(self._clips)

    @property
    def vectors(self) -> SpeakerVectors | None:  # type: ignore[override]
        return self._clips.vectors

    def stored_rows(self, positions: Ints) -> Iterator[StoredRows]:
        return self._clips.stored_rows(positions)

    @property
    def can_travel(self) -> bool:
        return self._clips.can_travel


class RelabelledClips(WrappedClips):
    """The same clips with other ids, or with more fields such as `spoken`."""

    def __init__(self, clips: Clips, **labels: pa.Array | pa.ChunkedArray) -> None:
        super().__init__(clips)
        self._labels = {name: Strings(column) for name, column in labels.items()}

    def column(self, name: str) -> pa.ChunkedArray:
        if name in self._labels:
            return pa.chunked_array([self._labels[name].array])
        return self._clips.column(name)

    def rows(self, positions: Ints, *, features: bool, waveform: bool) -> Lists:
        lists = self._clips.rows(positions, features=features, waveform=waveform)
        rows = positions.tolist()
        return lists | {name: column.at(rows) for name, column in self._labels.items()}
