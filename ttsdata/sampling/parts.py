"""Plan an epoch over large stores, a few parts at a time, without opening the others.

A clip's load is the share of a batch that it fills, and a part's follows from the histogram of its
lengths. Each source is an endless run of cycles through its parts. An epoch is cut into stretches
that each have a fixed load, and so a fixed number of steps. So every epoch is equally long, and a
resumed run knows which parts to open.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ttsdata.common.arrays import Ints, ceil_div
from ttsdata.common.lru import RecentValues
from ttsdata.errors import DataError
from ttsdata.sampling.buckets import BucketPlanner
from ttsdata.sampling.plan import BatchLimits, Screen, Window
from ttsdata.sampling.windows import ClipSet, WindowPlanner, interleaved

PARTS_AT_ONCE = 4
_TRIAL_WINDOWS = 4
_FULL_BATCH = 2**20  # in loads, which are whole numbers so that stretches meet exactly


class PartLengths(NamedTuple):
    """A part's histogram: `counts[i]` clips need a batch of `widths[i]`.

    The part's clips have the dataset's positions from `first` on.
    """

    widths: Ints
    counts: Ints
    first: int

    @property
    def positions(self) -> Ints:
        return self.first + np.arange(self.counts.sum())


class Source(NamedTuple):
    """An epoch draws about `draws` clips from these parts."""

    parts: Sequence[PartLengths]
    draws: int

    @property
    def clips(self) -> int:
        return sum(int(part.counts.sum()) for part in self.parts)


# From positions to the widths that the histograms have for them, and the numbers of their shards.
OpenParts = Callable[[Ints], tuple[Ints, Ints]]


class _Run(NamedTuple):
    """Clips in their order, each with the number of its source's cycle within the epoch."""

    positions: Ints
    widths: Ints
    cycles: Ints


def _joined(runs: list[_Run]) -> _Run:
    return _Run(
        positions=np.concatenate([run.positions for run in runs]),
        widths=np.concatenate([run.widths for run in runs]),
        cycles=np.concatenate([run.cycles for run in runs]),
    )


class _Groups(NamedTuple):
    """A cycle's parts as they are opened together, and its load and frames at their borders."""

    parts: list[Ints]
    loads: Ints
    frames: Ints


class PartPlanner:
    """Cuts an epoch into stretches, and gives each to a WindowPlanner when its turn comes.

    No width may be beyond the budget. A `screen` takes the unfit clips out of each window.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        open_parts: OpenParts,
        window_clips: int,
        limits: BatchLimits,
        *,
        screen: Screen | None,
    ) -> None:
        self._limits = limits
        self._window_clips = window_clips
        self._screen = screen
        self._counts_rows = limits.drop_last or not limits.max_frames
        self._streams = [
            _Stream(number, source, open_parts, self._loads)
            for number, source in enumerate(sources)
        ]
        largest = max(int(part.counts.sum()) for source in sources for part in source.parts)
        draws = sum(source.draws for source in sources)
        self._stretches = max(draws // max(largest, window_clips), 1)
        self._stretch_steps = self._steps_by_stretch(sources, min(window_clips, largest))
        self.steps = sum(self._stretch_steps)

    def _steps_by_stretch(self, sources: Sequence[Source], window_clips: int) -> list[int]:
        """Return the steps that each stretch gets, in every epoch."""
        limits = self._limits
        borders = [sum(self._even_borders(0, number)) for number in range(self._stretches + 1)]
        loads = [end - first for first, end in itertools.pairwise(borders)]
        rows_a_step = (limits.max_rows or 1) * limits.world_size
        if limits.drop_last:
            return [load // rows_a_step for load in loads]
        draws = sum(source.draws for source in sources)
        repeats_in_window = any(window_clips * one.draws > draws * one.clips for one in sources)
        if self._counts_rows and not repeats_in_window:
            return [ceil_div(load, rows_a_step) for load in loads]
        rate = self._steps_for_a_load(sources, window_clips)
        lightest = min(self._loads(part.widths).min() for one in sources for part in one.parts)
        steps = []
        for load in loads:
            with_one_clip_a_batch = math.ceil(load / lightest / limits.world_size)
            steps.append(min(math.ceil(rate * load) + 1, with_one_clip_a_batch))
        return steps

    def _loads(self, widths: Ints) -> Ints:
        """Return the share of a batch that each clip fills, or 1 where batches count rows."""
        if self._counts_rows:
            return np.ones_like(widths)
        assert self._limits.max_frames is not None
        rows = self._limits.max_frames // widths
        if self._limits.max_rows:
            rows = np.minimum(rows, self._limits.max_rows)
        return ceil_div(np.full_like(rows, _FULL_BATCH), rows)

    def _steps_for_a_load(self, sources: Sequence[Source], clips: int) -> float:
        """Estimate the steps per unit of load, by packing windows drawn from the histograms."""
        random = np.random.default_rng(0)
        total = sum(source.draws for source in sources)
        steps = 0
        loads = 0
        for _ in range(_TRIAL_WINDOWS):
            trial = []
            names = []
            for number, (parts, draws) in enumerate(sources):
                widths = np.concatenate([part.widths for part in parts])
                counts = np.concatenate([part.counts for part in parts])
                size = math.ceil(clips * draws / total)
                drawn = random.choice(widths, min(size, counts.sum()), p=counts / counts.sum())
                trial.append(np.resize(drawn, size))  # a small source comes again in one window
                names.append(np.arange(size) % len(drawn) + number * clips)
            widths = np.concatenate(trial)
            steps += BucketPlanner(widths, None, self._limits, clips=np.concatenate(names)).steps
            loads += int(self._loads(widths).sum())
        return max(steps / loads, 1 / (_FULL_BATCH * self._limits.world_size))

    def windows(
        self, seed: int, epoch: int, *, start: int, largest_first: bool
    ) -> Iterator[Window]:
        for number, steps in enumerate(self._stretch_steps):
            if start < steps:
                planner = WindowPlanner(
                    self._stretch(seed % 2**64, epoch, number),
                    self._limits,
                    steps=steps,
                    screen=self._screen,
                )
                is_first = largest_first and number == 0
                own_seed = seed + number * 2**48
                yield from planner.windows(own_seed, epoch, start=start, largest_first=is_first)
            start = max(start - steps, 0)

    def _even_borders(self, epoch: int, stretch: int) -> list[int]:
        """Return each source's load before a stretch, if every stretch took the same of it."""
        loads = (stream.epoch_load for stream in self._streams)
        return [epoch * load + load * stretch // self._stretches for load in loads]

    def _borders(self, seed: int, epoch: int, stretch: int) -> list[int]:
        """Return each source's load before a stretch, such that each has given its share of audio.

        The total is that of `_even_borders`. The two differ where batches count rows, and some
        parts have longer clips than others.
        """
        streams = self._streams
        even = self._even_borders(epoch, stretch)
        if len(streams) == 1 or all(map(_Stream.ends_a_cycle, streams, even)):
            return even
        total = sum(even)

        def is_short(epochs: float) -> bool:
            return sum(stream.load_after(seed, epochs) for stream in streams) < total

        # Bisect, as far as floats go, for the time at which the sources together reach the total.
        low = 0.0
        high = epoch + 2.0
        while is_short(high):
            high *= 2
        while low < (middle := (low + high) / 2) < high:
            if is_short(middle):
                low = middle
            else:
                high = middle
        borders = [int(stream.load_after(seed, low)) for stream in streams]
        borders[even.index(max(even))] += total - sum(borders)
        return borders

    def _stretch(self, seed: int, epoch: int, number: int) -> ClipSet:
        """Return the clips of one stretch, which opens their parts."""
        epoch_starts = self._borders(seed, epoch, 0)
        first_loads = self._borders(seed, epoch, number)
        end_loads = self._borders(seed, epoch, number + 1)
        spans = map(range, first_loads, end_loads)
        runs = [
            stream.run(seed, epoch_start, span)
            for stream, epoch_start, span in zip(self._streams, epoch_starts, spans, strict=True)
        ]
        positions, widths, cycles = _joined(runs)
        draws = np.array([len(run.positions) for run in runs])
        if not len(positions):
            raise DataError("This epoch of the mix is too short to hold a clip. Raise epoch_hours.")
        clips, firsts, places = np.unique(positions, return_index=True, return_inverse=True)
        is_mix = len(runs) > 1 or len(clips) < len(positions)
        return ClipSet(
            widths[firsts],
            window_clips=self._window_clips,
            sources=np.repeat(np.arange(len(runs)), draws)[firsts] if is_mix else None,
            draws=draws if is_mix else None,
            positions=clips,
            order=interleaved(np.split(places, np.cumsum(draws)[:-1])),
            earlier=cycles[firsts],
        )


class _Stream:
    """A source's cycles in a row, measured in loads. Each goes through a few parts at a time."""

    def __init__(
        self, number: int, source: Source, open_parts: OpenParts, loads: Callable[[Ints], Ints]
    ) -> None:
        self._number = number
        self._parts = source.parts
        self._open_parts = open_parts
        self._loads = loads
        self._part_loads = np.array([loads(part.widths) @ part.counts for part in source.parts])
        self._part_frames = np.array([part.widths @ part.counts for part in source.parts])
        self._cycle_load = int(self._part_loads.sum())
        self._cycles_an_epoch = source.draws / source.clips
        self.epoch_load = self._cycle_load * int(source.draws) // source.clips
        self._recent: RecentValues[_Groups] = RecentValues(64)
        self._opened: dict[tuple[int, ...], tuple[Ints, Ints, Ints]] = {}

    def ends_a_cycle(self, load: int) -> bool:
        return load % self._cycle_load == 0

    def _groups(self, seed: int, cycle: int) -> _Groups:
        return self._recent.get((seed, cycle), lambda: self._grouped(seed, cycle))

    def _grouped(self, seed: int, cycle: int) -> _Groups:
        order = np.random.default_rng([seed, self._number, cycle]).permutation(len(self._parts))
        groups = np.array_split(order, math.ceil(len(order) / PARTS_AT_ONCE))
        loads = np.cumsum([0] + [self._part_loads[group].sum() for group in groups])
        frames = np.cumsum([0] + [self._part_frames[group].sum() for group in groups])
        return _Groups(groups, loads, frames)

    def load_after(self, seed: int, epochs: float) -> float:
        """Return the load at which this source has given the audio of so many epochs."""
        cycle, share = divmod(epochs * self._cycles_an_epoch, 1)
        _, loads, frames = self._groups(seed, int(cycle))
        return cycle * self._cycle_load + float(np.interp(share * frames[-1], frames, loads))

    def run(self, seed: int, epoch_start: int, span: range) -> _Run:
        """Return the clips that begin within a span of loads."""
        first_cycle = epoch_start // self._cycle_load
        end_cycle = ceil_div(span.stop, self._cycle_load)
        nothing = np.arange(0)
        runs = [_Run(nothing, nothing, nothing)]
        for cycle in range(span.start // self._cycle_load, end_cycle):
            groups, loads, _ = self._groups(seed, cycle)
            borders = itertools.pairwise(cycle * self._cycle_load + load for load in loads.tolist())
            for number, (first, end) in enumerate(borders):
                if first < span.stop and span.start < end:
                    random = np.random.default_rng([seed, self._number, cycle, number + 1])
                    positions, widths = self._shuffled(tuple(sorted(groups[number])), random)
                    clip_loads = self._loads(widths)
                    begins = clip_loads.cumsum() - clip_loads  # counted from the group's start
                    first_clip = begins.searchsorted(max(span.start, first) - first)
                    end_clip = begins.searchsorted(min(span.stop, end) - first)
                    taken = slice(first_clip, end_clip)
                    cycles = np.full(len(widths[taken]), cycle - first_cycle)
                    runs.append(_Run(positions[taken], widths[taken], cycles))
        return _joined(runs)

    def _shuffled(self, parts: tuple[int, ...], random: np.random.Generator) -> tuple[Ints, Ints]:
        """Return the positions and widths of some parts' clips, shard after shard."""
        if parts not in self._opened:
            positions = np.concatenate([self._parts[part].positions for part in parts])
            self._opened = {parts: (positions, *self._open_parts(positions))}
        positions, widths, shards = self._opened[parts]
        places = random.permutation(int(shards.max()) + 1)
        order = np.argsort(places[shards] + random.random(len(shards)))
        return positions[order], widths[order]
