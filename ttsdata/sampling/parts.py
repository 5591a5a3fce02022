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

from ttsdata.common.arrays import Ints
from ttsdata.common.lru import RecentValues
from ttsdata.errors import DataError
from ttsdata.sampling.buckets import BucketPlanner
from ttsdata.sampling.plan import BatchLimits, Screen, Window
from ttsdata.sampling.windows import ClipSet, WindowPlanner, interleaved

PARTS_AT_ONCE = 4
_TRIAL_WINDOWS = 4
_FULL_BATCH = 1 << 20  # in loads, which are whole numbers so that stretches meet exactly


class PartLengths(NamedTuple):
    """`counts[i]` clips need a batch of `widths[i]`. They are the dataset's from `first` on."""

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


class _Groups(NamedTuple):
    """A cycle's parts as they are opened together, and its load and frames at their borders."""

    parts: list[Ints]
    loads: Ints
    frames: Ints


class PartPlanner:
    """No width is beyond the budget. A `screen` takes the unfit clips out of each window."""

    def __init__(
        self,
        sources: Sequence[Source],
        open_parts: OpenParts,
        window_clips: int,
        limits: BatchLimits,
        *,
        screen: Screen | None,
    ) -> None:
        self._limits, self._window_clips = limits, window_clips
        self._screen = screen
        drop_last = limits.drop_last
        self._counts_rows = drop_last or not limits.max_frames
        self._streams = [
            _Stream(number, source, open_parts, self._loads)
            for number, source in enumerate(sources)
        ]
        largest = max(int(part.counts.sum()) for source in sources for part in source.parts)
        self._stretches = max(sum(one.draws for one in sources) // max(largest, window_clips), 1)
        borders = [sum(self._even_borders(0, number)) for number in range(self._stretches + 1)]
        loads = [end - first for first, end in itertools.pairwise(borders)]
        clips, rows = min(window_clips, largest), (limits.max_rows or 1) * limits.world_size
        total = sum(source.draws for source in sources)
        repeats_soon = any(clips * one.draws > total * one.clips for one in sources)
        if drop_last:
            self._grants = [load // rows for load in loads]
        elif self._counts_rows and not repeats_soon:
            self._grants = [math.ceil(load / rows) for load in loads]
        else:
            rate = self._steps_for_a_load(sources, clips)
            least = min(self._loads(part.widths).min() for one in sources for part in one.parts)
            most = (math.ceil(load / least / limits.world_size) for load in loads)
            self._grants = list(map(min, (math.ceil(rate * load) + 1 for load in loads), most))
        self.steps = sum(self._grants)

    def _loads(self, widths: Ints) -> Ints:
        if self._counts_rows:
            return np.ones_like(widths)
        assert self._limits.max_frames is not None
        rows = self._limits.max_frames // widths
        return np.asarray(-(-_FULL_BATCH // np.minimum(rows, self._limits.max_rows or rows)))

    def _steps_for_a_load(self, sources: Sequence[Source], clips: int) -> float:
        """What packing costs, as found in windows of lengths that are drawn from the histograms."""
        random, total = np.random.default_rng(0), sum(source.draws for source in sources)
        steps = loads = 0
        for _ in range(_TRIAL_WINDOWS):
            trial, names = [], []
            for number, (parts, draws) in enumerate(sources):
                widths = np.concatenate([part.widths for part in parts])
                counts = np.concatenate([part.counts for part in parts])
                size = math.ceil(clips * draws / total)
                drawn = random.choice(widths, min(size, counts.sum()), p=counts / counts.sum())
                trial.append(np.resize(drawn, size))  # a small source comes again in one window
                names.append(np.arange(size) % len(drawn) + number * clips)
            widths = np.concatenate(trial)
            steps += BucketPlanner(widths, None, self._limits, np.concatenate(names)).steps
            loads += int(self._loads(widths).sum())
        return max(steps / loads, 1 / (_FULL_BATCH * self._limits.world_size))

    def windows(
        self, seed: int, epoch: int, *, start: int, largest_first: bool
    ) -> Iterator[Window]:
        for number, steps in enumerate(self._grants):
            if start < steps:
                planner = WindowPlanner(
                    self._stretch(seed % 2**64, epoch, number),
                    self._limits,
                    steps=steps,
                    screen=self._screen,
                )
                is_first = largest_first and number == 0
                own_seed = seed + (number << 48)
                yield from planner.windows(own_seed, epoch, start=start, largest_first=is_first)
            start = max(start - steps, 0)

    def _even_borders(self, epoch: int, stretch: int) -> list[int]:
        """Each source's load before a stretch, if every stretch took the same of it."""
        loads = (stream.epoch_load for stream in self._streams)
        return [epoch * load + load * stretch // self._stretches for load in loads]

    def _borders(self, seed: int, epoch: int, stretch: int) -> list[int]:
        """The same total, divided so that every source has given its share of the audio.

        The two differ where batches count rows, and some parts have longer clips than others.
        """
        even, streams = self._even_borders(epoch, stretch), self._streams
        if len(streams) == 1 or all(map(_Stream.ends_a_cycle, streams, even)):
            return even
        total, low, high = sum(even), 0.0, epoch + 2.0
        while sum(stream.load_after(seed, high) for stream in streams) < total:
            high *= 2
        while low < (middle := (low + high) / 2) < high:
            is_short = sum(stream.load_after(seed, middle) for stream in streams) < total
            low, high = (middle, high) if is_short else (low, middle)
        borders = [int(stream.load_after(seed, low)) for stream in streams]
        borders[even.index(max(even))] += total - sum(borders)
        return borders

    def _stretch(self, seed: int, epoch: int, number: int) -> ClipSet:
        borders = (self._borders(seed, epoch, n) for n in (0, number, number + 1))
        runs = [
            stream.run(seed, begun, range(first, end))
            for stream, begun, first, end in zip(self._streams, *borders, strict=True)
        ]
        positions, widths, cycles = map(np.concatenate, zip(*runs, strict=True))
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
        self._number, self._parts = number, source.parts
        self._open_parts, self._loads = open_parts, loads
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
        loads, frames = (
            np.cumsum([0, *(own[group].sum() for group in groups)])
            for own in (self._part_loads, self._part_frames)
        )
        return _Groups(groups, loads, frames)

    def load_after(self, seed: int, epochs: float) -> float:
        """Where it has given the audio of so many epochs."""
        cycle, share = divmod(epochs * self._cycles_an_epoch, 1)
        _, loads, frames = self._groups(seed, int(cycle))
        return cycle * self._cycle_load + float(np.interp(share * frames[-1], frames, loads))

    def run(self, seed: int, epoch_start: int, span: range) -> _Run:
        """The clips that begin within the span."""
        nothing, first_cycle = np.arange(0), epoch_start // self._cycle_load
        runs = [_Run(nothing, nothing, nothing)]
        for cycle in range(span.start // self._cycle_load, -(-span.stop // self._cycle_load)):
            groups, loads, _ = self._groups(seed, cycle)
            borders = itertools.pairwise(cycle * self._cycle_load + load for load in loads.tolist())
            for number, (first, end) in enumerate(borders):
                if first < span.stop and span.start < end:
                    random = np.random.default_rng([seed, self._number, cycle, number + 1])
                    positions, widths = self._shuffled(tuple(sorted(groups[number])), random)
                    own = self._loads(widths)
                    ends = max(span.start, first) - first, min(span.stop, end) - first
                    taken = slice(*(own.cumsum() - own).searchsorted(ends))
                    cycles = np.full(len(widths[taken]), cycle - first_cycle)
                    runs.append(_Run(positions[taken], widths[taken], cycles))
        return _Run(*map(np.concatenate, zip(*runs, strict=True)))

    def _shuffled(self, parts: tuple[int, ...], random: np.random.Generator) -> tuple[Ints, Ints]:
        """The positions and widths of some parts' clips, shard after shard."""
        if parts not in self._opened:
            positions = np.concatenate([self._parts[part].positions for part in parts])
            self._opened = {parts: (positions, *self._open_parts(positions))}
        positions, widths, shards = self._opened[parts]
        places = random.permutation(int(shards.max()) + 1)
        order = np.argsort(places[shards] + random.random(len(shards)))
        return positions[order], widths[order]
