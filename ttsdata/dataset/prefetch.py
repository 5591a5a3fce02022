"""Fetch a bucket's shards before training reads them. Any other clip comes by byte range."""

import itertools
import warnings
import weakref
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from ttsdata.dataset.cache_room import CacheRoom, read_products
from ttsdata.dataset.positions import AllBut
from ttsdata.dataset.table import Clips
from ttsdata.errors import TTSDataWarning
from ttsdata.sampling.buckets import Ints, Window
from ttsdata.store.arrays import RemoteReader
from ttsdata.store.remote import RemoteFiles

_DOWNLOADS_AT_ONCE, _STEPS_REQUESTED = 8, 3
# Workers and other ranks may still be reading the window before, whose shards would give way.
_STEPS_BEFORE_LOOKING_AHEAD = 8
_LEAST_USED_SHARE, _MOST_AT_THE_ENDS = 0.25, 4
_MOST_SINGLE_SHARE = 0.25  # of a window's clips, without a warning


class _Need(NamedTuple):
    step: int  # the first that reads it
    name: str
    size: int
    clips: int  # that are read of it
    used: float  # their share of all that it holds
    files: RemoteFiles


def is_remote(clips: Clips) -> bool:
    return any(store.files.is_remote for store in clips.stores)


def fetching_ahead(
    clips: Clips,
    products: Sequence[str],
    windows: Iterator[Window],
    positions: Ints | AllBut,
    *,
    room: int,
    is_only_reader: bool,
) -> Iterator[tuple[Window, int]]:
    """Each step of each window, once its shards are here.

    `positions` are the dataset's, and `room` is the bytes that the cache has for shards.
    """

    def with_needs(number: int, window: Window) -> tuple[Window, list[_Need]]:
        spans = window.steps.reshape(-1, 2)
        places = np.concatenate([np.arange(0), *itertools.starmap(np.arange, spans.tolist())])
        steps = np.repeat(np.arange(len(spans)) // window.steps.shape[1], np.diff(spans)[:, 0])
        chosen = positions[window.clips[places]]
        shards = _needs(clips, products, chosen, steps)
        needs = _fitting(_worth_fetching(shards), room)
        if number == 1:  # of the first, a resumed run may read only the end
            _warn_of_single_clips(shards, needs, len(chosen))
        return window, needs

    threads = ThreadPoolExecutor(_DOWNLOADS_AT_ONCE)
    planned = itertools.starmap(with_needs, enumerate(windows))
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


def _worth_fetching(needs: list[_Need]) -> list[_Need]:
    """A product's little-used shards are, as long as only those at the window's ends are so."""

    def product(need: _Need) -> tuple[RemoteFiles, str]:
        return need.files, need.name.rpartition("-")[0]

    little = Counter(product(need) for need in needs if need.used < _LEAST_USED_SHARE)
    return [
        need
        for need in needs
        if need.used >= _LEAST_USED_SHARE or little[product(need)] <= _MOST_AT_THE_ENDS
    ]


def _warn_of_single_clips(read: list[_Need], fetched: list[_Need], clips: int) -> None:
    single = sum(need.clips for need in read) - sum(need.clips for need in fetched)
    if single > clips * _MOST_SINGLE_SHARE:
        warnings.warn(
            f"A shuffle window of {clips:,} clips takes {single:,} requests for single clips, "
            "which is slow. Either cache_limit is too low for its shards, or it uses little of "
            "each, as Mix.by and a subset do. Raise the limit, or train from a local copy.",
            TTSDataWarning,
            stacklevel=2,
        )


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
            for reader in map(store.part(number).reader, read_products(store, products)):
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
    if not CacheRoom(clips, products).holds_all:
        warnings.warn(
            "The store is larger than cache_limit, so each clip is fetched by itself in every "
            "epoch. Make the sampler with dataset.sampler(), which fetches whole shards ahead.",
            TTSDataWarning,
            stacklevel=2,
        )
        return
    needs = _needs(clips, products, positions, np.zeros_like(positions))
    if lacking := [need for need in needs if not need.files.copies.path(need.name).exists()]:
        with ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as threads:
            for download in [_start(threads, need, set()) for need in lacking]:
                download.result()


def _needs(clips: Clips, products: Sequence[str], positions: Ints, steps: Ints) -> list[_Need]:
    """In the order in which they are read. `steps` rises, and has one for each position."""
    needs = []
    for store, number, rows, places in clips.stored_rows(positions):
        if not isinstance(store.files, RemoteFiles):
            continue
        part = store.part(number)
        for reader in map(part.reader, read_products(store, products)):
            shards, first, counts = np.unique(reader.shard_numbers[rows], True, False, True)
            used, firsts = counts / reader.clips_by_shard[shards], steps[places[first]]
            for at, name in enumerate(map(reader.name, shards)):
                facts = part.sizes[name], int(counts[at]), float(used[at])
                needs.append(_Need(int(firsts[at]), name, *facts, store.files))
    return sorted(needs, key=lambda need: need.step)
