"""Fetch a bucket's shards before training reads them. Any other clip comes by byte range."""

import itertools
import warnings
import weakref
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from ttsdata.errors import TTSDataWarning, UsageError
from ttsdata.loading.clips import Clips
from ttsdata.loading.part_planning import PARTS_AT_ONCE
from ttsdata.loading.planning import Ints, Window
from ttsdata.loading.positions import AllBut
from ttsdata.store.arrays import RemoteReader
from ttsdata.store.copies import shown_size
from ttsdata.store.files import SHARDS
from ttsdata.store.remote import RemoteFiles
from ttsdata.store.store import Store

_DOWNLOADS_AT_ONCE, _STEPS_REQUESTED = 8, 3
# Workers and other ranks may still be reading the window before, whose shards would give way.
_STEPS_BEFORE_LOOKING_AHEAD = 8
# A shard of which a window uses less is not fetched, unless only those at its ends are like that.
_LEAST_USED_SHARE, _MOST_AT_THE_ENDS = 0.25, 4


class _Need(NamedTuple):
    step: int  # the first that reads it
    name: str
    size: int
    used: float  # the share of its clips that is read
    files: RemoteFiles


def is_remote(clips: Clips) -> bool:
    return any(store._files.is_remote for store in clips.stores)


def fetching_ahead(
    clips: Clips,
    products: Sequence[str],
    windows: Iterator[Window],
    positions: Ints | AllBut,
    *,
    is_only_reader: bool,
) -> Iterator[tuple[Window, int]]:
    """Each step of each window, once its shards are here. `positions` are the dataset's."""

    def with_needs(window: Window) -> tuple[Window, list[_Need]]:
        spans = window.steps.reshape(-1, 2)
        places = np.concatenate([np.arange(0), *itertools.starmap(np.arange, spans.tolist())])
        steps = np.repeat(np.arange(len(spans)) // window.steps.shape[1], np.diff(spans)[:, 0])
        chosen = positions[window.clips[places]]
        return window, _fitting(_needs(clips, products, chosen, steps, _LEAST_USED_SHARE), room)

    room = _limit(clips) - _bytes_needed(clips, products, 0)
    threads, planned = ThreadPoolExecutor(_DOWNLOADS_AT_ONCE), map(with_needs, windows)
    try:
        following = next(planned, None)
        while following is not None:
            window, needs = following
            keep = {need.name for need in needs}
            for copies in {need.files.copies for need in needs}:
                copies.trim(keep)
            arriving = deque((need.step, _start(threads, need, keep)) for need in needs)
            turn = 0 if is_only_reader else min(_STEPS_BEFORE_LOOKING_AHEAD, len(window.steps) // 2)
            for step in range(max(len(window.steps), 1)):
                if step == turn and (following := next(planned, None)) is not None:
                    both = keep | {need.name for need in following[1]}
                    for need in _beside(needs, following[1], room):
                        _start(threads, need, both)  # a failure shows when the shard is due
                while arriving and arriving[0][0] <= step:
                    arriving.popleft()[1].result()
                if len(window.steps):
                    yield window, step
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def _fitting(needs: list[_Need], room: int) -> list[_Need]:
    """Without the least used, if the cache cannot hold all. Else the slowest would lose."""
    excess, left_out = sum(need.size for need in needs) - room, set()
    for need in sorted(needs, key=lambda need: need.used):
        if excess > 0:
            left_out.add(need.name)
            excess -= need.size
    return [need for need in needs if need.name not in left_out]


def _beside(held: list[_Need], wanted: list[_Need], room: int) -> Iterator[_Need]:
    """Those that take no room from the held ones, which may still be waiting for theirs."""
    names, room = {need.name for need in held}, room - sum(need.size for need in held)
    for need in wanted:
        if need.name not in names and need.size <= room:
            room -= need.size
            yield need


def _start(threads: ThreadPoolExecutor, need: _Need, keep: set[str]) -> Future[bool]:
    return threads.submit(need.files.fetch, need.name, need.size, keep)


def requesting_ahead(
    clips: Clips,
    products: Sequence[str],
    steps: Iterator[tuple[Window, int]],
    positions: Ints | AllBut,
    rank: int,
) -> Iterator[tuple[Window, int]]:
    """For steps that this process reads by byte range: the next few are on their way already."""
    threads, readers = ThreadPoolExecutor(_STEPS_REQUESTED), weakref.WeakSet[RemoteReader]()

    def requested(window: Window, step: int) -> tuple[Window, int]:
        batch = np.array(window.batch(step, rank), np.int64)
        for store, number, rows, _ in clips.stored_rows(positions[batch]):
            for reader in map(store._part(number).reader, _held(store, products)):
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


def fetch_now(clips: Clips, products: Sequence[str], positions: Ints) -> None:
    """For a sampler that knows nothing of shards, which can have them only if all of them fit."""
    if _bytes_needed(clips, products, len(clips)) > _limit(clips):
        warnings.warn(
            "The store is larger than cache_limit, so each clip is fetched by itself in every "
            "epoch. Make the sampler with dataset.sampler(), which fetches whole shards ahead.",
            TTSDataWarning,
            stacklevel=2,
        )
        return
    needs = _needs(clips, products, positions, np.zeros_like(positions), 0)
    if lacking := [need for need in needs if not need.files.copies.path(need.name).exists()]:
        with ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as threads:
            for download in [_start(threads, need, set()) for need in lacking]:
                download.result()


def _needs(
    clips: Clips, products: Sequence[str], positions: Ints, steps: Ints, least_share: float
) -> list[_Need]:
    """In the order in which they are read. `steps` rises, and has one for each position."""
    needs = []
    for store, number, rows, places in clips.stored_rows(positions):
        if not isinstance(store._files, RemoteFiles):
            continue
        part = store._part(number)
        for reader in map(part.reader, _held(store, products)):
            shards, first, counts = np.unique(reader.shard_numbers[rows], True, False, True)
            used, firsts = counts / reader.clips_by_shard[shards], steps[places[first]]
            is_wanted = (used >= least_share) | ((used < least_share).sum() <= _MOST_AT_THE_ENDS)
            for at in np.flatnonzero(is_wanted):
                name = reader.name(shards[at])
                needs.append(_Need(int(firsts[at]), name, part.sizes[name], used[at], store._files))
    return sorted(needs, key=lambda need: need.step)


def _held(store: Store, products: Sequence[str]) -> list[str]:
    audio = {name if store.holds(name) else "waveform" for name in products}
    return [name for name in [*sorted(audio), *store.extras] if store.holds(name)]


def _limit(clips: Clips) -> int:
    files = (store._files for store in clips.stores)
    return min(one.copies.limit for one in files if isinstance(one, RemoteFiles))


def _bytes_needed(clips: Clips, products: Sequence[str], window_clips: int) -> int:
    """For a window's shards, and the indexes that are open with it."""
    shards = indexes = 0.0
    for store in (store for store in clips.stores if store._files.is_remote):
        part = (store._only(None) if store._is_large else store)._part(0)
        prefixes = tuple(
            f"{SHARDS}/{store._header.products[name].prefix}-" for name in _held(store, products)
        )
        read = sum(size for name, size in part.sizes.items() if name.startswith(prefixes))
        shards += store.nbytes * read / sum(part.sizes.values())
        open_parts = len(store._edition) if not store._is_large else PARTS_AT_ONCE
        indexes += (
            part.index_bytes * len(store) / len(part.index) * open_parts / len(store._edition)
        )
    return int(indexes + shards * min(window_clips / len(clips), 1))


def check_room(
    clips: Clips, products: Sequence[str], shard_clips: float, window: int | None
) -> None:
    """Refuse a cache that cannot hold one window of shards, which hold `shard_clips` each."""
    limit = _limit(clips)
    needed = _bytes_needed(clips, products, int(shard_clips * window) if window else len(clips))
    if needed <= limit:
        return
    indexes = _bytes_needed(clips, products, 0)
    shard = _bytes_needed(clips, products, int(shard_clips) + 1) - indexes
    fitting = (limit - indexes) // max(shard, 1)
    what = f"a shuffle window of {window} shards" if window else "this store, shuffled as a whole"
    smaller = f", or pass shuffle_window={max(fitting // 2, 1)}" if fitting > 0 else ""
    raise UsageError(
        f"cache_limit={shown_size(limit)} is too small for {what}, which takes about "
        f"{shown_size(needed)}, and twice that to fetch the next one ahead. Raise it{smaller}."
    )
