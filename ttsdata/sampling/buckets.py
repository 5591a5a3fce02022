"""Which clips share a batch, and in what order: a pure function of lengths, seed and epoch.

Clips are ranked by duration and cut into length buckets that each fill a whole number of batches.
Within a bucket they are ranked by text length, with some noise, and dealt into its batches. So
both paddings are small, and the number of batches follows from the lengths alone.
"""

import functools
import heapq
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ttsdata.common.arrays import Ints, ceil_div
from ttsdata.sampling.plan import BatchLimits, Window, uneven_ranks

# A bucket's durations span this share of the mean duration. Audio padding comes to half of it.
_BUCKET_SPREAD = 0.05
# Text lengths are ranked with up to this much relative noise.
_TEXT_NOISE = 0.045
# Successive epochs move every border by these shares of a bucket, about half a bucket each time.
# Far fewer batch mates then meet again, and it costs no padding.
_SHIFTS = (0.4, 0.8, 0.2, 0.6)
# Copies of a clip each need a batch. Those may get as empty as this before their bucket is widened.
_LEAST_FILL = 0.5
# The batches of one step differ in size by about this factor at most.
_SIZE_CLASS = 1.1


@dataclass
class _Bucket:
    """A range of clips of about one length, and the number of batches that they fill."""

    start: int  # among the clips ranked from longest to shortest
    end: int
    batches: int
    copies: int = 1  # the most that it has of one clip


class BucketPlanner:
    """Plans epochs that hold each given clip once. Call `fitted` before `plan` or `windows`.

    Entries with the same number in `clips` are copies of one clip, and get different batches.
    """

    def __init__(
        self, frames: Ints, tokens: Ints | None, limits: BatchLimits, clips: Ints | None = None
    ) -> None:
        self._max_frames = limits.max_frames
        self._max_rows = limits.max_rows
        self._world_size = limits.world_size
        self._shuffle = limits.shuffle
        self._ranked = np.argsort(-frames, kind="stable")
        self._copies: Ints | None = None  # how many each ranked clip has
        self._firsts: Ints | slice = slice(None)  # of each clip's copies
        if clips is not None and len(np.unique(clips)) < len(clips):
            self._ranked = np.lexsort((clips, -frames))
            _, firsts, own, counts = np.unique(
                clips[self._ranked], return_index=True, return_inverse=True, return_counts=True
            )
            self._firsts = firsts[own]
            self._copies = counts[own]
        self._widths = frames[self._ranked]
        self._texts = self._widths if tokens is None else tokens[self._ranked]
        buckets = self._close_buckets()
        self._choices = [buckets]  # ways to cut the clips into buckets
        if self._shuffle:
            self._choices += [self._shifted(buckets, shift) for shift in _SHIFTS]
        self.most_steps = len(frames) // self._world_size
        most_batches = max(map(_batch_count, self._choices))
        self.steps = min(ceil_div(most_batches, self._world_size), self.most_steps)
        self._layouts: list[list[_Bucket]] = []  # the choices that epochs take in turn

    @functools.cached_property
    def _tightest(self) -> list[_Bucket]:
        """One batch in every bucket, which needs the fewest batches."""
        return self._buckets(lambda start, rows: 1)

    @property
    def least_steps(self) -> int:
        """The steps of an epoch whose batches are all full, at a cost in the padding of texts."""
        least_batches = min(map(_batch_count, [*self._choices, self._tightest]))
        return ceil_div(least_batches, self._world_size)

    def fitted(self, steps: int | None = None) -> "BucketPlanner":
        """Fix the steps of every epoch, by default at its own number, and return the planner."""
        batches = (self.steps if steps is None else steps) * self._world_size
        fitting = [buckets for buckets in self._choices if _batch_count(buckets) <= batches]
        if not fitting and steps is not None and _batch_count(self._tightest) <= batches:
            fitting = [self._tightest]
        if not fitting or batches > len(self._widths):
            raise uneven_ranks(len(self._widths), self._world_size)
        self.steps = batches // self._world_size
        self._layouts = [
            self._split(buckets, batches - _batch_count(buckets)) for buckets in fitting
        ]
        return self

    def _close_buckets(self) -> list[_Bucket]:
        """Return buckets whose durations lie within the spread."""
        total = len(self._widths)
        rising = -self._widths  # for searchsorted
        spread = int(_BUCKET_SPREAD * self._widths.sum() / max(total, 1))

        def batches_from(start: int, rows: int) -> int:
            width = int(self._widths[start])
            end = int(np.searchsorted(rising, -(width - spread), side="right"))
            batches = round((end - start) / rows)
            if batches <= 1 and self._shuffle:
                # A bucket of one batch is the same in every epoch, so take two where that is cheap.
                shortest_of_two = self._widths[min(start + 2 * rows, total) - 1]
                return 2 if width - shortest_of_two <= 3 * spread else 1
            return batches

        return self._buckets(batches_from)

    def _shifted(self, buckets: list[_Bucket], shift: float) -> list[_Bucket]:
        """Return buckets that end this share of the way through each of the given ones."""
        shifted = [bucket.start + shift * (bucket.end - bucket.start) for bucket in buckets]
        ends = np.array([*shifted, len(self._widths)])

        def batches_from(start: int, rows: int) -> int:
            nearest = min(int(np.searchsorted(ends, start + rows * 0.75)), len(ends) - 1)
            return round(float(ends[nearest] - start) / rows)

        return self._buckets(batches_from)

    def _buckets(self, batches_from: Callable[[int, int], int]) -> list[_Bucket]:
        """Cut the ranked clips into buckets of whole batches.

        `batches_from(start, rows)` says how many batches of `rows` the bucket at `start` gets.
        """
        total = len(self._widths)
        start = 0
        buckets = []
        while start < total:
            width = int(self._widths[start])
            rows_in_budget = self._max_frames // width if self._max_frames else total
            rows = min(self._max_rows or total, rows_in_budget)
            end = min(start + max(batches_from(start, rows), 1) * rows, total)
            if self._max_frames and 0 < total - end < rows // 2:
                end -= rows // 2  # so that the last batch is no sliver
            end, copies = self._room_for_copies(start, end, rows)
            batches = max(ceil_div(end - start, rows), min(copies, end - start))
            buckets.append(_Bucket(start, end, batches, copies))
            start = end
        return buckets

    def _room_for_copies(self, start: int, end: int, rows: int) -> tuple[int, int]:
        """Widen a bucket until each copy of a clip has a batch. Return its end and most copies."""
        copies = 1
        total = len(self._widths)
        if self._copies is None:
            return end, copies
        filled = rows * (_LEAST_FILL if self._max_frames else 1)
        while True:
            later = self._most_copies_from[end] if end < total else 1
            if later > 1 and total - end < later * filled:
                end = total  # what is left would be too thin
            most = int(self._copies[start:end].max())
            if most == copies:
                return end, copies
            copies = most
            end = min(max(end, start + math.ceil(most * filled)), total)

    @functools.cached_property
    def _most_copies_from(self) -> Ints:
        """For each rank, the most copies that a clip has from there on."""
        assert self._copies is not None
        return np.maximum.accumulate(self._copies[::-1])[::-1]

    def _split(self, buckets: list[_Bucket], extra: int) -> list[_Bucket]:
        """Give `extra` more batches to the buckets whose batches stay fullest."""
        buckets = [replace(bucket) for bucket in buckets]  # copies

        def entry(number: int) -> tuple[float, int]:
            bucket = buckets[number]
            rows = (bucket.end - bucket.start) / (bucket.batches + 1)
            frames = float(rows * self._widths[bucket.start]) if rows >= 1 else 0.0
            return -frames, number

        queue = sorted(map(entry, range(len(buckets))))
        for _ in range(extra):
            number = queue[0][1]
            buckets[number].batches += 1
            heapq.heapreplace(queue, entry(number))
        return buckets

    def windows(
        self, seed: int, epoch: int, *, start: int, largest_first: bool
    ) -> Iterator[Window]:
        clips, steps = self.plan(seed, epoch, largest_first=largest_first)
        yield Window(clips, steps).since(start)

    def plan(self, seed: int, epoch: int, *, largest_first: bool = False) -> tuple[Ints, Ints]:
        """Return all clips in a row, and [steps, ranks, 2]: each batch's start and end in it."""
        if not self.steps:
            return self._ranked, np.zeros((0, self._world_size, 2), np.int64)
        random = np.random.default_rng([seed % 2**64, epoch])
        noise = random.uniform(1 - _TEXT_NOISE, 1 + _TEXT_NOISE, len(self._texts))
        keys = self._texts * noise[self._firsts] if self._shuffle else self._texts
        buckets = self._layouts[epoch % len(self._layouts)]
        dealt = [_deal(bucket, keys) for bucket in buckets]
        order = np.concatenate([clips for clips, _ in dealt])
        starts = np.concatenate([firsts for _, firsts in dealt])
        ends = np.append(starts[1:], len(order))
        widths = np.maximum.reduceat(self._widths[order], starts)
        costs = (ends - starts) * widths
        # A step's batches are alike in size, and then in width.
        sizes = np.floor(np.log(costs.max() / costs) / np.log(_SIZE_CLASS))
        steps = np.lexsort((-widths, sizes)).reshape(self.steps, self._world_size)
        if self._shuffle:
            steps = random.permuted(random.permutation(steps), axis=1)
        if largest_first:
            # Memory grows with the frames, and in attention with their square: try both.
            for place, cost in enumerate((costs, costs * widths)):
                largest = int(cost[steps].max(axis=1).argmax())
                if largest > place:
                    steps[[place, largest]] = steps[[largest, place]]
        return self._ranked[order], np.stack([starts[steps], ends[steps]], axis=-1)


def _batch_count(buckets: list[_Bucket]) -> int:
    return sum(bucket.batches for bucket in buckets)


def _deal(bucket: _Bucket, keys: NDArray[np.floating] | Ints) -> tuple[Ints, Ints]:
    """Return the bucket's clips in the order of its batches, and where each batch starts.

    Copies lie side by side, so a run of as many batches as there are copies is dealt in turn.
    """
    order = bucket.start + np.argsort(keys[bucket.start : bucket.end], kind="stable")
    borders = np.arange(bucket.batches + 1) * len(order) // bucket.batches
    if bucket.copies > 1:
        runs = np.array_split(np.arange(bucket.batches), max(bucket.batches // bucket.copies, 1))
        turns = [np.resize(run, borders[run[-1] + 1] - borders[run[0]]) for run in runs]
        batch_of_clip = np.concatenate(turns)
        order = order[np.argsort(batch_of_clip, kind="stable")]
        borders = np.cumsum([0, *np.bincount(batch_of_clip)])
    return order, bucket.start + borders[:-1]
