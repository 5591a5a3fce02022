"""The clips of a large store, whose parts are opened as they are needed and closed again."""

import copy
import functools
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pyarrow as pa

from ttsdata.corpus import Problem
from ttsdata.loading.clips import Clips, ConsecutiveClips
from ttsdata.loading.part_planning import PARTS_AT_ONCE, PartLengths
from ttsdata.loading.stored_clips import StoredClips
from ttsdata.store.arrays import Ints
from ttsdata.store.vectors import SpeakerVectors

_MOST_OPEN = 2 * PARTS_AT_ONCE  # the sampler plans the next parts before these are done


class PartedClips(ConsecutiveClips):
    """`column` and `vectors` open every part. Nothing else does.

    Once a request has spanned more parts than are held, none is closed again: whoever reads at
    random, as a Mix does, would otherwise open and check several indexes for every batch.
    """

    def __init__(self, whole: StoredClips) -> None:
        self._whole, self.store = whole, whole.store
        self.mel, self.extras, self.stores = whole.mel, whole.extras, whole.stores
        self._left_out: Ints = np.arange(0)
        self._starts = self.store._starts
        self._open: dict[int, tuple[Clips, Ints]] = {}
        self._is_read_at_random = False

    def without(self, positions: Ints) -> Self:
        """`positions` are the store's."""
        rest = copy.copy(self)
        rest._left_out, rest._open = np.unique(positions), {}
        rest._starts = self.store._starts - np.searchsorted(rest._left_out, self.store._starts)
        return rest

    def _clips_of(self, part: int | None) -> StoredClips:
        clips = StoredClips(self.store._only(part), self.mel)
        clips.extras = self.extras
        return clips

    def _by_piece(self, positions: Ints) -> Iterator[tuple[Clips, Ints, Ints]]:
        if not self._is_read_at_random:
            parts = np.unique(np.searchsorted(self._starts, positions, "right"))
            self._is_read_at_random = len(parts) > _MOST_OPEN
        return super()._by_piece(positions)

    def _locate(self, piece: int, rows: Ints) -> tuple[Clips, Ints]:
        if piece not in self._open:
            if len(self._open) == _MOST_OPEN and not self._is_read_at_random:
                del self._open[next(iter(self._open))]
            first, end = self.store._starts[piece : piece + 2]
            kept = np.setdiff1d(np.arange(first, end), self._left_out, assume_unique=True) - first
            self._open[piece] = self._clips_of(piece), kept
        clips, kept = self._open[piece] = self._open.pop(piece)
        return clips, kept[rows]

    def take(self, name: str, positions: Ints) -> pa.ChunkedArray:
        if not len(positions):
            return self.overview.take(name, positions)
        taken = [(clips.take(name, rows), at) for clips, rows, at in self._by_piece(positions)]
        order = np.argsort(np.concatenate([places for _, places in taken]), kind="stable")
        return pa.chunked_array([chunk for one, _ in taken for chunk in one.chunks]).take(order)

    def column(self, name: str) -> pa.ChunkedArray:
        return self.take(name, np.arange(len(self)))

    def positions_in(self, parts: list[int]) -> Ints:
        return np.concatenate([np.arange(*self._starts[part : part + 2]) for part in parts])

    def histograms(self) -> list[PartLengths]:
        """Of frames."""
        columns = (self.store._edition[name] for name in ("frames", "clips_by_frames"))
        return [
            PartLengths(np.asarray(frames.values, np.int64), np.asarray(counts.values), clips)
            for frames, counts, clips in zip(*columns, np.diff(self._starts).tolist(), strict=True)
        ]

    @functools.cached_property
    def overview(self) -> Clips:
        return self._clips_of(None)

    @property
    def speakers(self) -> list[str | None]:
        return list(self.store._edition["speakers"].combine_chunks().flatten().unique().to_pylist())

    @property
    def problems(self) -> list[Problem]:  # type: ignore[override]
        return self.store.problems

    @property
    def vectors(self) -> SpeakerVectors | None:  # type: ignore[override]
        vectors = self._whole.vectors if self.store._header.speaker_vectors else None
        return vectors and vectors.take(np.delete(np.arange(len(self.store)), self._left_out))

    def __getstate__(self) -> dict[str, Any]:
        return {**{k: v for k, v in vars(self).items() if k != "overview"}, "_open": {}}
