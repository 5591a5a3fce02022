"""Fetch a bucket's shards before training reads them. Any other clip comes by byte range."""

import itertools
import math
import weakref
from collections import Counter, deque
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ttsdata.common.arrays import Ints
from ttsdata.dataset.shares import EpochShares
from ttsdata.dataset.table import ClipTable
from ttsdata.errors import UsageError, warn
from ttsdata.sampling.plan import Step, Window, steps_of
from ttsdata.store.files import SHARDS
from ttsdata.store.local_copies import shown_size
from ttsdata.store.part import RemoteReader
from ttsdata.store.remote import RemoteFiles
from ttsdata.store.store import Store

_DOWNLOADS_AT_ONCE = 8
_STEPS_REQUESTED = 3
# Workers and other ranks may still be reading the window before, whose shards would give way.
_STEPS_BEFORE_LOOKING_AHEAD = 8
# A shard is little used if a window reads less than this share of it.
_LEAST_USED_SHARE = 0.25
# A window begins and ends within a shard, so this many little-used ones are to be expected.
_MOST_LITTLE_USED = 4
_MOST_SINGLE_SHARE = 0.25  # of a window's clips that come by themselves, without a warning


class CacheRoom:
    """How much of the local cache a table's remote indexes and shards take.

    Attributes:
        for_shards: the bytes that the open indexes leave.
    """

    def __init__(
        self, table: ClipTable, arrays: Collection[str], shares: EpochShares | None
    ) -> None:
        self._clips = len(table)
        self._index_bytes = table.remote_index_bytes()
        # For each store, the bytes that are read, and how much more often than the average clip.
        self._stores: list[tuple[float, float]] = []
        rates = {} if shares is None else shares.rates()
        limits = []
        for piece in table.pieces:
            if isinstance(piece.store.files, RemoteFiles):
                limits.append(piece.store.files.copies.limit)
                rate = rates.get(piece.source, 1.0)
                self._stores.append((_bytes_read(piece.store, arrays), rate))
        self._limit = min(limits)
        self.for_shards = self._limit - self._index_bytes

    def _window_bytes(self, clips: float) -> float:
        return sum(size * min(clips * rate / self._clips, 1) for size, rate in self._stores)

    def check(self, shard_clips: float, window: int | None) -> None:
        """Refuse a cache that cannot hold one window of shards, which hold `shard_clips` each."""
        needed = self._window_bytes(shard_clips * window if window else math.inf)
        if needed <= self.for_shards:
            return
        fitting = int(self.for_shards // max(self._window_bytes(shard_clips), 1))
        what = f"shuffle_window={window}" if window else "this store, shuffled as a whole"
        smaller = f", or pass shuffle_window={max(fitting // 2, 1)}" if fitting > 0 else ""
        raise UsageError(
            f"cache_limit={shown_size(self._limit)} is too small for {what}, which takes about "
            f"{shown_size(self._index_bytes + needed)} with the indexes, and up to twice that to "
            f"fetch ahead. Raise it{smaller}."
        )


def _arrays_read(store: Store, arrays: Collection[str]) -> list[str]:
    """Return what is read of this store to give these arrays, and its extras."""
    audio = {name if store.holds(name) else "waveform" for name in arrays}
    return [name for name in [*sorted(audio), *store.extras] if store.holds(name)]


def _bytes_read(store: Store, arrays: Collection[str]) -> float:
    stored = [store.header.arrays[name] for name in _arrays_read(store, arrays)]
    prefixes = tuple(f"{SHARDS}/{one.prefix}-" for one in stored)
    sizes = store.sample.part(0).sizes
    read = sum(size for name, size in sizes.items() if name.startswith(prefixes))
    return store.nbytes * read / sum(sizes.values())


class _Shard(NamedTuple):
    """A shard that a window reads."""

    step: int  # the first that reads it
    name: str
    size: int
    clips: int  # that are read of it
    used: float  # their share of all that it holds
    files: RemoteFiles

    def fetch(self, threads: ThreadPoolExecutor, keep: set[str]) -> Future[bool]:
        """Begin the download. The copies named in `keep` do not give way to it."""
        return threads.submit(self.files.fetch, self.name, self.size, keep)


@dataclass(frozen=True)
class Prefetcher:
    """Holds each step back until its shards are here.

    Attributes:
        room: the cache's bytes for shards. None requests single clips, as validation wants.
        has_workers: whether other processes may read the batches.
    """

    table: ClipTable
    arrays: Collection[str]
    room: int | None
    has_workers: bool

    def __call__(self, windows: Iterator[Window], rank: int, world_size: int) -> Iterator[Step]:
        if self.room is not None:
            is_only_reader = not self.has_workers and world_size == 1
            return self._fetching_shards(windows, self.room, is_only_reader=is_only_reader)
        steps = steps_of(windows)
        return steps if self.has_workers else self._requesting_clips(steps, rank)

    def _fetching_shards(
        self, windows: Iterator[Window], room: int, *, is_only_reader: bool
    ) -> Iterator[Step]:
        # Of the first window a resumed run may read only the end, so the second is judged.
        planned = (
            (window, self._shards_to_fetch(window, room, is_judged=number == 1))
            for number, window in enumerate(windows)
        )
        threads = ThreadPoolExecutor(_DOWNLOADS_AT_ONCE)
        try:
            following = next(planned, None)
            while following is not None:
                window, shards = following
                keep = {shard.name for shard in shards}
                for copies in {shard.files.copies for shard in shards}:
                    copies.trim(keep)
                arriving = deque((shard.step, shard.fetch(threads, keep)) for shard in shards)
                steps = len(window.steps)
                look_ahead = 0 if is_only_reader else min(_STEPS_BEFORE_LOOKING_AHEAD, steps // 2)
                for step in range(max(steps, 1)):
                    if step == look_ahead:
                        following = next(planned, None)
                        coming = [] if following is None else following[1]
                        both = keep | {shard.name for shard in coming}
                        for shard in _fitting_beside(shards, coming, room):
                            shard.fetch(threads, both)  # a failure shows when the shard is due
                    while arriving and arriving[0][0] <= step:
                        arriving.popleft()[1].result()
                    if steps:
                        yield window, step
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def _shards_to_fetch(self, window: Window, room: int, *, is_judged: bool) -> list[_Shard]:
        spans = window.steps.reshape(-1, 2)
        places = np.concatenate([np.arange(0), *itertools.starmap(np.arange, spans.tolist())])
        ranks = window.steps.shape[1]
        steps = np.repeat(np.arange(len(spans)) // ranks, spans[:, 1] - spans[:, 0])
        read = self._shards_read(window.clips[places], steps) if len(places) else []
        fetched = _fitting(_worth_fetching(read), room)
        single = sum(shard.clips for shard in read) - sum(shard.clips for shard in fetched)
        if is_judged and single > len(places) * _MOST_SINGLE_SHARE:
            warn(
                f"A shuffle window of {len(places):,} clips takes {single:,} requests for single "
                "clips, which is slow. Either cache_limit is too low for its shards, or it uses "
                "little of each, as Mix.by and a subset do. Raise the limit, or train from a local "
                "copy."
            )
        return fetched

    def _shards_read(self, indices: Ints, steps: Ints) -> list[_Shard]:
        """Return these clips' shards in the order of reading. `steps` has each clip's."""
        shards = []
        for store, part, rows, places in self.table.locate(indices):
            if not isinstance(store.files, RemoteFiles):
                continue
            for reader in map(part.reader, _arrays_read(store, self.arrays)):
                own = reader.shard_numbers[rows]
                found = np.unique(own, return_index=True, return_counts=True)
                for number, first, count in zip(*found, strict=True):
                    name = reader.name(number)
                    shard = _Shard(
                        step=int(steps[places[first]]),
                        name=name,
                        size=part.sizes[name],
                        clips=int(count),
                        used=float(count / reader.clips_by_shard[number]),
                        files=store.files,
                    )
                    shards.append(shard)
        return sorted(shards, key=lambda shard: shard.step)

    def _requesting_clips(self, steps: Iterator[Step], rank: int) -> Iterator[Step]:
        """Yield the steps, while the clips of the next few are on their way already."""
        threads = ThreadPoolExecutor(_STEPS_REQUESTED)
        readers = weakref.WeakSet[RemoteReader]()

        def requested(window: Window, step: int) -> Step:
            for store, part, rows, _ in self.table.locate(window.batch(step, rank)):
                for reader in map(part.reader, _arrays_read(store, self.arrays)):
                    if isinstance(reader, RemoteReader):
                        reader.expect(rows, threads)
                        readers.add(reader)
            return window, step

        coming = itertools.starmap(requested, steps)
        try:
            waiting = deque(itertools.islice(coming, _STEPS_REQUESTED))
            while waiting:
                yield waiting.popleft()
                waiting.extend(itertools.islice(coming, 1))
        finally:
            for reader in readers:
                reader.expect_nothing()
            threads.shutdown(wait=False, cancel_futures=True)


def _worth_fetching(shards: list[_Shard]) -> list[_Shard]:
    """Return the shards to download whole. Skip little-used ones, unless there are few."""

    def array_of(shard: _Shard) -> tuple[RemoteFiles, str]:
        return shard.files, shard.name.rpartition("-")[0]

    little_used = Counter(array_of(shard) for shard in shards if shard.used < _LEAST_USED_SHARE)
    return [
        shard
        for shard in shards
        if shard.used >= _LEAST_USED_SHARE or little_used[array_of(shard)] <= _MOST_LITTLE_USED
    ]


def _fitting(shards: list[_Shard], room: int) -> list[_Shard]:
    """Return the shards that fit the cache. The least used give way, and not the slowest."""
    excess = sum(shard.size for shard in shards) - room
    left_out = set()
    for shard in sorted(shards, key=lambda shard: shard.used):
        if excess > 0:
            left_out.add(shard.name)
            excess -= shard.size
    return [shard for shard in shards if shard.name not in left_out]


def _fitting_beside(held: list[_Shard], wanted: list[_Shard], room: int) -> Iterator[_Shard]:
    """Yield the wanted shards that take no room from the held ones, which may be yet to come."""
    names = {shard.name for shard in held}
    room -= sum(shard.size for shard in held)
    for shard in wanted:
        if shard.name not in names and shard.size <= room:
            room -= shard.size
            yield shard
