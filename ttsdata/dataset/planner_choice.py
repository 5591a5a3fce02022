"""Choose the planner for a table's clips, from their Mix, their shards and their number."""

import functools
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ttsdata.common.arrays import Ints
from ttsdata.common.hashing import digest
from ttsdata.dataset.limits import Limits
from ttsdata.dataset.prefetch import CacheRoom, Prefetcher
from ttsdata.dataset.shares import EpochShares
from ttsdata.dataset.table import ClipTable
from ttsdata.dataset.transforms import Transforms
from ttsdata.errors import UsageError
from ttsdata.sampling.parts import PartLengths, PartPlanner, Source
from ttsdata.sampling.plan import BatchLimits, Planner, Schedule, Screen
from ttsdata.sampling.windows import ClipSet

DEFAULT_WINDOW = 64
_MOST_BYTES_SHUFFLED_WHOLE = 8 * 10**9


@dataclass(frozen=True, kw_only=True)
class PlannerChoice:
    """Makes the Schedule that a BucketSampler follows.

    Attributes:
        arrays: what the examples read of "features" and "waveform".
        bounded: from stored frames to the most that the transforms make of them.
        limits: give the width of batch that each clip needs with `steps`. None is `bounded`.
        screen: takes the unfit clips out of each window of a large table, as it comes.
        widest: that passes the screen, if it looks at widths.
        has_workers: whether other processes may read the batches.
    """

    table: ClipTable
    arrays: Collection[str]
    bounded: Callable[[Ints], Ints]
    steps: Transforms
    limits: Limits | None = None
    tokens: ArrayLike | None = None
    screen: Screen | None = None
    widest: int | None = None
    has_workers: bool = True

    def schedule(self, *, shuffle: bool, window: int | None) -> Schedule:
        """Without `shuffle` it gives every clip once, as validation wants."""
        pack = None if self.limits is None else self.limits.target.pack
        if pack and shuffle and self.table.is_large:
            raise UsageError(
                "pack= needs every clip's length before the first step, so it is not for a store "
                "of over a million clips. Leave it out: clips of one length then share a batch."
            )
        return replace(self._schedule(shuffle, window), pack=pack)

    def _schedule(self, shuffle: bool, window: int | None) -> Schedule:
        table = self.table
        if not shuffle:
            prefetcher = Prefetcher(table, self.arrays, None, self.has_workers)
            schedule = self._clip_set().schedule()
            return replace(schedule, prefetcher=prefetcher if table.is_remote else None)
        window = window or _default_window(table)
        shares = self._shares()
        plan = self._in_parts if table.is_large else self._whole
        schedule = plan(window, shares)
        schedule.identity["shuffle_window"] = window
        if table.is_remote:
            room = CacheRoom(table, self.arrays, shares)
            room.check(self._clips_a_shard, window)
            prefetcher = Prefetcher(table, self.arrays, room.for_shards, self.has_workers)
            schedule = replace(schedule, prefetcher=prefetcher)
        return replace(schedule, summary="" if shares is None else str(shares))

    def _widths_of(self, frames: Ints) -> Ints:
        if self.limits is None:
            return self.bounded(frames)
        return self.limits.widths(self.table.mel, self.steps, frames, samples=None)

    def _clip_set(self) -> ClipSet:
        if self.limits is None:
            return ClipSet.checked(self.bounded(self.table.numbers("frames")), self.tokens)
        return ClipSet.checked(self.limits.clip_widths(self.table, self.steps), self.tokens)

    @functools.cached_property
    def _clips_a_shard(self) -> float:
        return len(self.table) / max(sum(part.shards for part in self.table.parts if part.clips), 1)

    def _window_clips(self, window: int) -> int:
        return max(int(window * self._clips_a_shard), 1)

    def _shares(self) -> EpochShares | None:
        table = self.table
        if table.mix is None:
            return None
        if table.is_large:
            parts = [part for part in table.parts if part.clips]
            sources = table.source_numbers(np.unique(table.part_starts)[:-1])
            clips = np.array([part.clips for part in parts])
            samples = np.array([part.samples for part in parts])
        else:
            sources = table.source_numbers()
            clips = np.ones_like(sources)
            samples = table.numbers("samples")
        size = len(table.sources)
        counts = np.bincount(sources, weights=clips, minlength=size).astype(np.int64)
        hours = np.bincount(sources, weights=samples, minlength=size) / table.mel.sample_rate / 3600
        return table.mix.epoch(table.sources, counts, hours)

    def _whole(self, window: int | None, shares: EpochShares | None) -> Schedule:
        """Plan from every clip's length."""
        clips = self._clip_set()
        identity: dict[str, Any] = {}
        if window is not None:
            shards = self.table.shard_numbers()
            clips = replace(clips, shards=shards, window_clips=self._window_clips(window))
            identity["corpus"] = digest(digest(clips.widths, clips.tokens), shards)
        if shares is not None:
            clips = replace(clips, sources=self.table.source_numbers(), draws=shares.draws)
            identity["mix"] = digest(digest(shares.counts, shares.draws), clips.sources)
        schedule = clips.schedule()
        schedule.identity.update(identity)
        return schedule

    def _in_parts(self, window: int | None, shares: EpochShares | None) -> Schedule:
        """Plan from a histogram of each part's lengths, and open a part when its turn comes."""
        if self.tokens is not None:
            raise UsageError("tokens= is not for a store of over a million clips.")
        assert window is not None
        frames = np.concatenate([part.frames[part.counts > 0] for part in self.table.parts])
        identity = {"corpus": self.table.lengths_key(self.bounded)}
        if shares is not None:
            identity["mix"] = digest(shares.counts, shares.draws)
        widths = np.clip(self._widths_of(np.unique(frames)), 1, self.widest)
        return Schedule(widths, functools.partial(self._part_planner, window, shares), identity)

    def _part_planner(
        self, window: int, shares: EpochShares | None, limits: BatchLimits
    ) -> Planner:
        table = self.table
        draws = [len(table)] if shares is None else shares.draws.tolist()
        parts: list[list[PartLengths]] = [[] for _ in draws]
        for part, first in zip(table.parts, table.part_starts.tolist(), strict=False):
            if part.clips:
                source = 0 if shares is None else table.source_numbers([first])[0]
                widths = np.clip(self._widths_of(part.frames), 1, limits.max_frames)
                parts[source].append(PartLengths(widths, part.counts, first))
        return PartPlanner(
            list(map(Source, parts, draws)),
            functools.partial(self._open_parts, limits.max_frames),
            self._window_clips(window),
            limits,
            screen=self.screen,
        )

    def _open_parts(self, budget: int | None, indices: Ints) -> tuple[Ints, Ints]:
        widths = self._widths_of(self.table.numbers("frames", indices))
        return np.clip(widths, 1, budget), self.table.shard_numbers(indices)


def _default_window(table: ClipTable) -> int | None:
    """It follows from what the given stores hold, and never from where they are."""
    given = [one for one in table.stores if one.header.version > 1 and not one.files.is_in_cache]
    is_small = sum(store.nbytes for store in given) <= _MOST_BYTES_SHUFFLED_WHOLE
    return None if is_small and not any(store.is_large for store in given) else DEFAULT_WINDOW
