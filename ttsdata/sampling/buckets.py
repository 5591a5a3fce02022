"""Which clips share a batch, and in what order: a pure function of lengths, seed and epoch.

Clips are ranked by duration and cut into bands that each fill a whole number of batches.
Within a band they are ranked by text length, with some noise, and dealt into its batches. So
both paddings are small, and the number of batches follows from the lengths alone.
"""

import functools
import heapq
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ttsdata.common.arrays import Ints
from ttsdata.errors import DataError
from ttsdata.sampling.plan import BatchLimits, Window

# A band's durations span this share of the mean duration. Audio padding comes to half of it.
_BAND_SPREAD = 0.05
# Text lengths are ranked with up to this much relative noise.
_TEXT_NOISE = 0.045
# Successive epochs move every border by these shares of a band, so about half a band each time.
# Far fewer batch mates then meet again, and it costs no padding.
_SHIFTS = (0.4, 0.8, 0.2, 0.6)
# Where copies of a clip need more batches than their band has, it is thinned to this, then widened.
_LEAST_FILL = 0.5


@dataclass
class _Band:
    start: int  # among the clips ranked from longest to shortest
    end: int
    batches: int
    copies: int = 1  # the most that it has of one clip


class BucketPlanner:
    """Each given clip once. Those with the same number in `clips` get different batches."""

    def __init__(
        self, frames: Ints, tokens: Ints | None, limits: BatchLimits, clips: Ints | None = None
    ) -> None:
        self._max_frames = limits.max_frames
        self._max_rows = limits.max_rows
        self._world_size = limits.world_size
        self._shuffle = limits.shuffle
        self._ranked = np.argsort(-frames, kind="stable")
        self._copies: Ints | None = None
        self._firsts: Ints | slice = slice(None)  # of each clip's copies
        if clips is not None and len(np.unique(clips)) < len(clips):
            self._ranked = np.lexsort((clips, -frames))
            _, firsts, own, counts = np.unique(clips[self._ranked], True, True, True)
            self._firsts, self._copies = firsts[own], counts[own]
        self._widths = frames[self._ranked]
        self._texts = self._widths if tokens is None else tokens[self._ranked]
        bands = self._close_bands()
        self._choices = [bands, *(self._shifted(bands, s) for s in _SHIFTS if self._shuffle)]
        self.most_steps = len(frames) // self._world_size
        self.steps = min(self._steps_for(max(map(_count, self._choices))), self.most_steps)
        self._layouts: list[list[_Band]] = []

    def _steps_for(self, batches: int) -> int:
        return -(-batches // self._world_size)

    @functools.cached_property
    def _tightest(self) -> list[_Band]:
        return self._bands(lambda start, rows: 1)

    @property
    def least_steps(self) -> int:
        """With every batch as full as it can be, at a cost in the padding of texts."""
        return self._steps_for(min(map(_count, [*self._choices, self._tightest])))

    def fitted(self, steps: int | None = None) -> "BucketPlanner":
        """Ready to plan, with its own number of steps or with this one."""
        batches = (self.steps if steps is None else steps) * self._world_size
        fitting = [bands for bands in self._choices if _count(bands) <= batches]
        if not fitting and steps is not None and _count(self._tightest) <= batches:
            fitting = [self._tightest]
        if not fitting or batches > len(self._widths):
            raise DataError(
                f"{len(self._widths)} clips cannot give each of {self._world_size} ranks equally "
                f"many batches without dropping or repeating one. Use fewer ranks or larger "
                f"batches, or change the number of clips (for validation, val_size=)."
            )
        self.steps = batches // self._world_size
        self._layouts = [self._split(bands, batches - _count(bands)) for bands in fitting]
        return self

    def _close_bands(self) -> list[_Band]:
        """Bands whose durations lie within the spread."""
        total, rising = len(self._widths), -self._widths
        spread = int(_BAND_SPREAD * self._widths.sum() / max(total, 1))

        def batches_from(start: int, rows: int) -> int:
            width = int(self._widths[start])
            batches = round((int(np.searchsorted(rising, spread - width, "right")) - start) / rows)
            # A band of one batch is the same in every epoch, so stretch to two where that is cheap.
            if batches <= 1 and self._shuffle:
                return 1 + int(width - self._widths[min(start + 2 * rows, total) - 1] <= 3 * spread)
            return batches

        return self._bands(batches_from)

    def _shifted(self, bands: list[_Band], shift: float) -> list[_Band]:
        """Bands that end this share of the way through each of the given ones."""
        ends = np.array([b.start + shift * (b.end - b.start) for b in bands] + [len(self._widths)])

        def batches_from(start: int, rows: int) -> int:
            nearest = min(int(np.searchsorted(ends, start + rows * 0.75)), len(ends) - 1)
            return round(float(ends[nearest] - start) / rows)

        return self._bands(batches_from)

    def _bands(self, batches_from: Callable[[int, int], int]) -> list[_Band]:
        """Cut whole batches, as many for a band as its first clip and its rows a batch call for."""
        total, start, bands = len(self._widths), 0, []
        while start < total:
            width = int(self._widths[start])
            rows = min(self._max_rows or total, (self._max_frames or width * total) // width)
            end = min(start + max(batches_from(start, rows), 1) * rows, total)
            if self._max_frames and 0 < total - end < rows // 2:
                end -= rows // 2  # so that the last batch is no sliver
            end, copies = self._room_for_copies(start, end, rows)
            batches = max(-(-(end - start) // rows), min(copies, end - start))
            bands.append(_Band(start, end, batches, copies))
            start = end
        return bands

    def _room_for_copies(self, start: int, end: int, rows: int) -> tuple[int, int]:
        """The end of a band that has a batch for each copy of a clip, and the most copies in it."""
        copies, total = 1, len(self._widths)
        if self._copies is None:
            return end, copies
        filled = rows * (_LEAST_FILL if self._max_frames else 1)
        while True:
            later = self._most_copies_from[end] if end < total else 1
            if later > 1 and total - end < later * filled:
                end = total  # what is left would be too thin
            if (most := int(self._copies[start:end].max())) == copies:
                return end, copies
            copies, end = most, min(max(end, start + math.ceil(most * filled)), total)

    @functools.cached_property
    def _most_copies_from(self) -> Ints:
        assert self._copies is not None
        return np.maximum.accumulate(self._copies[::-1])[::-1]

    def _split(self, bands: list[_Band], extra: int) -> list[_Band]:
        """Give `extra` more batches to the bands whose batches stay fullest."""
        bands = list(map(replace, bands))

        def entry(number: int) -> tuple[float, int]:
            band = bands[number]
            rows = (band.end - band.start) / (band.batches + 1)
            return -float(rows * self._widths[band.start]) if rows >= 1 else 0.0, number

        queue = sorted(map(entry, range(len(bands))))
        for _ in range(extra):
            number = queue[0][1]
            bands[number].batches += 1
            heapq.heapreplace(queue, entry(number))
        return bands

    def windows(
        self, seed: int, epoch: int, *, start: int, largest_first: bool
    ) -> Iterator[Window]:
        yield Window(*self.plan(seed, epoch, largest_first=largest_first)).since(start)

    def plan(self, seed: int, epoch: int, *, largest_first: bool = False) -> tuple[Ints, Ints]:
        """All clips in a row, and [steps, ranks, 2]: where in it each batch starts and ends."""
        if not self.steps:
            return self._ranked, np.zeros((0, self._world_size, 2), np.int64)
        random = np.random.default_rng([seed % 2**64, epoch])
        noise = random.uniform(1 - _TEXT_NOISE, 1 + _TEXT_NOISE, len(self._texts))
        keys = self._texts * noise[self._firsts] if self._shuffle else self._texts
        bands = self._layouts[epoch % len(self._layouts)]
        order, starts = map(np.concatenate, zip(*(_deal(b, keys) for b in bands), strict=True))
        ends = np.append(starts[1:], len(order))
        widths = np.maximum.reduceat(self._widths[order], starts)
        costs = (ends - starts) * widths
        # A step's batches are alike in size, to a tenth, and then in width.
        sizes = np.floor(np.log(costs.max() / costs) / np.log(1.1))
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


def _count(bands: list[_Band]) -> int:
    return sum(band.batches for band in bands)


def _deal(band: _Band, keys: NDArray[np.floating] | Ints) -> tuple[Ints, Ints]:
    """The band's clips in the order of its batches, and where each batch starts.

    Copies lie side by side, so a run of as many batches as there are copies is dealt in turn.
    """
    order = band.start + np.argsort(keys[band.start : band.end], kind="stable")
    borders = np.arange(band.batches + 1) * len(order) // band.batches
    if band.copies > 1:
        runs = np.array_split(np.arange(band.batches), max(band.batches // band.copies, 1))
        batch = np.concatenate([np.resize(r, borders[r[-1] + 1] - borders[r[0]]) for r in runs])
        order = order[np.argsort(batch, kind="stable")]
        borders = np.cumsum([0, *np.bincount(batch)])
    return order, band.start + borders[:-1]
