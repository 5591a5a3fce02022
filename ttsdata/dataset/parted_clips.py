"""The clips of a large store, whose parts are opened as they are needed and closed again."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from ttsdata.corpus import Problem
from ttsdata.dataset.joined_clips import ConsecutiveClips
from ttsdata.dataset.piece import StoredClips
from ttsdata.dataset.table import Clips, PartSummary
from ttsdata.extract.vectors import SpeakerVectors
from ttsdata.sampling.parts import PARTS_AT_ONCE
from ttsdata.store.arrays import Ints

_MOST_OPEN = 2 * PARTS_AT_ONCE  # the sampler plans the next parts before these are done


class PartedClips(ConsecutiveClips):
    """Once a request has spanned more parts than are held, none is closed again.

    Whoever reads at random, as `Mix.by` does, would otherwise open and check several indexes for
    every batch.
    """

    is_large = True

    def __init__(self, whole: StoredClips) -> None:
        self._whole, self._store = whole, whole.store
        self.mel, self.extras, self.stores = whole.mel, whole.extras, whole.stores
        self._starts = self._store.starts
        self._open: dict[int, Clips] = {}
        self._is_read_at_random = False

    def _clips_of(self, part: int | None) -> StoredClips:
        clips = StoredClips(self._store.only(part), self.mel)
        clips.extras = self.extras
        return clips

    def _by_piece(self, positions: Ints) -> Iterator[tuple[Clips, Ints, Ints]]:
        if not self._is_read_at_random:
            parts = np.unique(np.searchsorted(self._starts, positions, "right"))
            self._is_read_at_random = len(parts) > _MOST_OPEN
        return super()._by_piece(positions)

    def _piece(self, number: int) -> Clips:
        if number not in self._open:
            if len(self._open) == _MOST_OPEN and not self._is_read_at_random:
                del self._open[next(iter(self._open))]
            self._open[number] = self._clips_of(number)
        clips = self._open[number] = self._open.pop(number)
        return clips

    def column(self, name: str) -> pa.ChunkedArray:
        return self.take(name, np.arange(len(self)))

    def parts(self) -> list[PartSummary]:
        edition = self._store.snapshot
        lists = (
            [np.asarray(cell.values, np.int64) for cell in edition[name]]
            for name in ("frames", "clips_by_frames")
        )
        numbers = (edition[name].to_pylist() for name in ("samples", "shards"))
        return list(map(PartSummary, *lists, *numbers))

    def _sample(self) -> tuple[Clips, Ints]:
        sample = self._clips_of(None)
        return sample, sample.column("position").to_numpy()

    @property
    def speakers(self) -> list[str | None]:
        return list(
            self._store.snapshot["speakers"].combine_chunks().flatten().unique().to_pylist()
        )

    @property
    def problems(self) -> list[Problem]:  # type: ignore[override]
        return self._store.problems

    @property
    def vectors(self) -> SpeakerVectors | None:  # type: ignore[override]
        return self._whole.vectors if self._store.header.speaker_vectors else None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_open": {}}
