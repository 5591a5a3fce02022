"""Which clips share a batch, and in what order: a pure function of lengths, seed and epoch.

Clips are ranked by duration and cut into bands that each fill a whole number of batches.
Within a band they are ranked by text length, with some noise, and dealt into its batches. So
both paddings are small, and the number of batches follows from the lengths alone.
"""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ttsdata.errors import DataError

# A band's durations span this share of the mean duration. Audio padding comes to half of it.
_BAND_SPREAD = 0.05
# Text lengths are ranked with up to this much relative noise.
_TEXT_NOISE = 0.045
# Successive epochs move every border by these shares of a band, so about half a band each time.
# Far fewer batch mates then meet again, and it costs no padding.
_SHIFTS = (0.4, 0.8, 0.2, 0.6)

Ints = NDArray[np.int64]


class BatchIndices(list[int]):
    """A batch's positions, with what its random draws follow from.

    `repeats` says how often each clip has come before in this epoch, where any has.
    """

    seed: int = 0
    epoch: int = 0
    repeats: list[int] | None = None


class BatchLimits(NamedTuple):
    max_frames: int | None
    max_rows: int | None
    world_size: int
    shuffle: bool


class EpochPlanner(Protocol):
    """Every epoch has `steps` steps, and a step has one batch for every rank."""

    steps: int

    def epoch(
        self, seed: int, epoch: int, ranks: Sequence[int], *, start: int, largest_first: bool
    ) -> Iterator[list[BatchIndices]]:
        """For each step from `start` on, the batches of these ranks."""


@dataclass
class _Band:
    start: int  # among the clips ranked from longest to shortest
    end: int
    batches: int


class Planner:
    """Every clip once an epoch. `steps` asks for more steps than the clips need."""

    def __init__(
        self, frames: Ints, tokens: Ints | None, limits: BatchLimits, *, steps: int | None = None
    ) -> None:
        max_frames, max_rows, world_size, shuffle = limits
        self._ranked = np.argsort(-frames, kind="stable")
        self._widths = frames[self._ranked]
        self._texts = self._widths if tokens is None else tokens[self._ranked]
        self._max_frames, self._max_rows = max_frames, max_rows
        self._world_size, self._shuffle = world_size, shuffle
        layouts = [self._close_bands()]
        layouts += [self._shifted(layouts[0], shift) for shift in _SHIFTS if shuffle]
        counts = [sum(band.batches for band in bands) for bands in layouts]
        self.steps = min(steps or -(-max(counts) // world_size), len(frames) // world_size)
        batches = self.steps * world_size
        if batches < min(counts):
            raise DataError(
                f"{len(frames)} clips cannot give each of {world_size} ranks equally many batches "
                f"without dropping or repeating one. Use fewer ranks or larger batches, or change "
                f"the number of clips (for validation, val_size=)."
            )
        self._layouts = [
            self._split(bands, batches - count)
            for bands, count in zip(layouts, counts, strict=True)
            if count <= batches
        ]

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
            bands.append(_Band(start, end, -(-(end - start) // rows)))
            start = end
        return bands

    def _split(self, bands: list[_Band], extra: int) -> list[_Band]:
        """Give `extra` more batches to the bands whose batches stay fullest."""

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

    def epoch(
        self, seed: int, epoch: int, ranks: Sequence[int], *, start: int, largest_first: bool
    ) -> Iterator[list[BatchIndices]]:
        clips, steps = self.plan(seed, epoch, largest_first=largest_first)
        for step in steps[start:, ranks]:
            yield [BatchIndices(clips[first:end].tolist()) for first, end in step.tolist()]

    def plan(self, seed: int, epoch: int, *, largest_first: bool = False) -> tuple[Ints, Ints]:
        """All clips in a row, and [steps, ranks, 2]: where in it each batch starts and ends."""
        if not self.steps:
            return self._ranked, np.zeros((0, self._world_size, 2), np.int64)
        random = np.random.default_rng([seed % 2**64, epoch])
        noise = random.uniform(1 - _TEXT_NOISE, 1 + _TEXT_NOISE, len(self._texts))
        keys = self._texts * noise if self._shuffle else self._texts
        bands = self._layouts[epoch % len(self._layouts)]
        order = np.concatenate(
            [b.start + np.argsort(keys[b.start : b.end], kind="stable") for b in bands]
        )
        starts = np.concatenate(
            [b.start + np.arange(b.batches) * (b.end - b.start) // b.batches for b in bands]
        )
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


class FullBatchPlanner:
    """Batches of exactly `max_rows` clips. Those left over are others in every epoch."""

    def __init__(self, frames: Ints, tokens: Ints | None, limits: BatchLimits) -> None:
        assert limits.max_rows is not None
        self._frames, self._tokens = frames, tokens
        self._limits = limits._replace(max_frames=None)
        self.steps, self._spare = divmod(len(frames), limits.max_rows * limits.world_size)
        if not self.steps:
            raise DataError(
                f"drop_last leaves nothing: {len(frames)} clips do not fill a batch of "
                f"{limits.max_rows} on {limits.world_size} rank(s)."
            )

    def epoch(
        self, seed: int, epoch: int, ranks: Sequence[int], *, start: int, largest_first: bool
    ) -> Iterator[list[BatchIndices]]:
        random = np.random.default_rng([seed % 2**64, epoch, 1])
        kept = np.sort(random.permutation(len(self._frames))[self._spare :])
        tokens = None if self._tokens is None else self._tokens[kept]
        planner = Planner(self._frames[kept], tokens, self._limits)
        for step in planner.epoch(seed, epoch, ranks, start=start, largest_first=largest_first):
            yield [BatchIndices(kept[batch].tolist()) for batch in step]
