"""Epochs that are drawn from sources by share, or shuffled a window of shards at a time.

An epoch is one sequence of clips, which is cut into windows, and each window is packed by itself.
Every source runs through its clips in cycles that take no notice of where an epoch ends.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ttsdata.common.arrays import Ints, ceil_div
from ttsdata.common.hashing import digest
from ttsdata.errors import DataError, UsageError, warn
from ttsdata.sampling.buckets import BucketPlanner
from ttsdata.sampling.packing import PackPlanner
from ttsdata.sampling.plan import BatchLimits, Planner, Schedule, Screen, Window

_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2
# Steps are put in order for so many of the largest sources. The others count as one.
_SOURCES_BALANCED = 16
# The next step is the best of so many.
_STEPS_IN_VIEW = 48

_Batcher = BucketPlanner | PackPlanner


def _batcher(
    widths: Ints, tokens: Ints | None, limits: BatchLimits, clips: Ints | None
) -> _Batcher:
    """Return the planner that makes batches of clips that are shuffled together."""
    if limits.pack:
        return PackPlanner(widths, limits)
    return BucketPlanner(widths, tokens, limits, clips)


@dataclass(frozen=True)
class ClipSet:
    """The clips of an epoch, as far as their order depends on them.

    Attributes:
        shards, window_clips: each clip's shard, and how many clips are shuffled together.
        sources, draws: each clip's source, and how many clips of each source an epoch has.
        positions: each clip's position in its dataset. None counts from 0.
        order, earlier: where these clips are one stretch of a longer epoch, their sequence, and
            how often each has come before it.
    """

    widths: Ints
    tokens: Ints | None = None
    shards: Ints | None = None
    window_clips: int | None = None
    sources: Ints | None = None
    draws: Ints | None = None
    positions: Ints | None = None
    order: Ints | None = None
    earlier: Ints | None = None

    @classmethod
    def checked(cls, frames: ArrayLike, tokens: ArrayLike | None) -> Self:
        """Take the lengths that a user gave."""
        widths = _lengths(frames, "frames", least=1)
        if tokens is None:
            return cls(widths)
        tokens = _lengths(tokens, "tokens", least=0)
        if len(tokens) != len(widths):
            raise UsageError(f"There are {len(widths)} frames but {len(tokens)} tokens.")
        return cls(widths, tokens)

    def schedule(self) -> Schedule:
        return Schedule(self.widths, self.planner, {"corpus": digest(self.widths, self.tokens)})

    def planner(self, limits: BatchLimits) -> Planner:
        if self.shards is None and self.draws is None and not limits.drop_last:
            return _batcher(self.widths, self.tokens, limits, clips=None).fitted()
        return WindowPlanner(self, limits)

    @functools.cached_property
    def members(self) -> list[Ints]:
        """Each source's clips."""
        if self.sources is None or self.draws is None:
            return [np.arange(len(self.widths))]
        sizes = np.bincount(self.sources, minlength=len(self.draws))
        return np.split(np.argsort(self.sources, kind="stable"), np.cumsum(sizes)[:-1])

    def sequence(self, seed: int, epoch: int) -> Ints:
        """Return the epoch's clips, with every source spread evenly over it."""
        if self.order is not None:
            return self.order

        @functools.cache
        def shard_keys(cycle: int) -> NDArray[np.float64]:
            assert self.shards is not None
            return np.random.default_rng([seed, cycle]).random(int(self.shards.max()) + 1)

        def cycle_of(source: int, cycle: int) -> Ints:
            own = self.members[source]
            random = np.random.default_rng([seed, cycle, source + 1])
            if self.shards is not None:
                shard_order = shard_keys(cycle)[self.shards[own]]
                return own[np.lexsort((random.random(len(own)), shard_order))]
            # Any stretch of this order has the source's own spread of lengths.
            ranked = own[np.argsort(self.widths[own] * random.uniform(0.98, 1.02, len(own)))]
            places = (np.arange(len(own)) * _GOLDEN_RATIO + random.random()) % 1
            return ranked[np.argsort(places)]

        runs = []
        for source, own in enumerate(self.members):
            count = len(own) if self.draws is None else int(self.draws[source])
            if count:
                first, skipped = divmod(epoch * count, len(own))
                cycles = range(first, first + ceil_div(skipped + count, len(own)))
                run = np.concatenate([cycle_of(source, cycle) for cycle in cycles])
                runs.append(run[skipped : skipped + count])
        return interleaved(runs)


def _lengths(values: ArrayLike, name: str, *, least: int) -> Ints:
    array = np.asarray(values)
    is_whole = array.dtype.kind in "iu" or (array.dtype.kind == "f" and not (array % 1).any())
    if array.ndim != 1 or not is_whole or (array < least).any():
        raise UsageError(
            f"{name} must be a whole number of at least {least} for each clip, such as "
            f"dataset.frames, not {np.array2string(array, threshold=6)[:80]}."
        )
    return array.astype(np.int64)


def interleaved(runs: list[Ints]) -> Ints:
    """Merge the runs, each in its own order and spread evenly among the others."""
    if len(runs) < 2:
        return runs[0] if runs else np.arange(0)
    progress = np.concatenate([(np.arange(len(run)) + 0.5) / max(len(run), 1) for run in runs])
    return np.concatenate(runs)[np.argsort(progress, kind="stable")]


class _Allotment(NamedTuple):
    """A window's span of the epoch's sequence, its planner, and the steps that it gets."""

    span: slice
    planner: _Batcher
    steps: int


class WindowPlanner:
    """Cuts an epoch's sequence into windows, and gives each to a Bucket- or PackPlanner.

    `steps` is given where it had to be fixed before the clips were known. A `screen` then takes
    the unfit clips out of each window as it comes.
    """

    def __init__(
        self,
        clips: ClipSet,
        limits: BatchLimits,
        *,
        steps: int | None = None,
        screen: Screen | None = None,
    ) -> None:
        drop_last = limits.drop_last
        if drop_last:
            limits = limits._replace(max_frames=None)
        self._clips = clips
        self._screen = screen
        self._limits = limits
        self._least_rows = (limits.max_rows or 1) if drop_last else 1
        # Windows are cut at multiples of this, so that only the last can leave a step short.
        self._unit = limits.world_size * (1 if limits.max_frames else limits.max_rows or 1)
        self._length = len(clips.widths) if clips.draws is None else int(clips.draws.sum())
        if drop_last:
            self.steps = self._length // self._unit if steps is None else steps
            self._length = self.steps * self._unit
            if not self.steps and steps is None:
                raise DataError(
                    f"drop_last leaves nothing: {len(clips.widths)} clips do not fill a batch of "
                    f"{limits.max_rows} on {limits.world_size} rank(s)."
                )
        else:
            self.steps = self._usual_steps() if steps is None else steps
            if steps is None and 0 < self._length < limits.world_size:
                raise DataError(
                    f"An epoch of {self._length} clip(s) cannot give each of {limits.world_size} "
                    f"ranks a batch. Use fewer ranks or more clips (in a Mix, epoch_hours=)."
                )
            lacking = self.steps * limits.world_size - self._length
            if lacking > 0:
                warn(f"{lacking} clip(s) come twice, so that every rank has as many batches.")
                self._length += lacking

    def _usual_steps(self) -> int:
        """Return an epoch's steps: if epochs differ, a little more than the first few need."""
        clips = self._clips
        count = self._window_count()
        varies = clips.draws is not None and any(
            draws % len(own) for draws, own in zip(clips.draws, clips.members, strict=True) if draws
        )
        needs = [
            sum(planner.steps for _, planner in self._cut(clips.sequence(0, epoch), count))
            for epoch in range(3 if varies else 1)
        ]
        counts_clips = not self._limits.max_frames and not self._limits.pack
        steps = math.ceil(max(needs) * (1.01 if varies and not counts_clips else 1))
        if self._limits.pack:
            steps += count // 2  # full rows cannot be squeezed, and a window may need a step more
        return min(steps, self._length // self._limits.world_size)

    def _window_count(self) -> int:
        count = math.ceil(self._length / (self._clips.window_clips or math.inf))
        return max(min(count, self._length // self._unit), 1)

    def _cut(self, sequence: Ints, count: int) -> list[tuple[slice, _Batcher]]:
        """Return `count` windows of about equal size, each as its span and its planner."""
        units = len(sequence) // self._unit
        starts = [number * units // count * self._unit for number in range(count)]
        spans = [slice(first, end) for first, end in itertools.pairwise([*starts, len(sequence)])]
        return [(span, self._planner(sequence[span])) for span in spans]

    def _planner(self, clips: Ints, tokens: Ints | None = None) -> _Batcher:
        if tokens is None and self._clips.tokens is not None:
            tokens = self._clips.tokens[clips]
        return _batcher(self._clips.widths[clips], tokens, self._limits, clips)

    def _allot(self, sequence: Ints) -> list[_Allotment]:
        """Share the epoch's steps among windows. If they are too few, make fewer windows."""
        count = self._window_count()
        while True:
            windows = self._cut(sequence, count)
            steps = np.array([planner.least_steps for _, planner in windows])
            most = np.array([planner.most_steps for _, planner in windows])
            if steps.sum() <= self.steps and (steps <= most).all():
                break
            if count == 1:
                return [self._cut_short(sequence)]
            count -= max(count // 16, 1)
        while spare := self.steps - int(steps.sum()):
            steps[np.flatnonzero(steps < most)[:spare]] += 1
        return [
            _Allotment(span, planner, int(own))
            for (span, planner), own in zip(windows, steps, strict=True)
        ]

    def _cut_short(self, sequence: Ints) -> _Allotment:
        """Make the epoch one window. If a mix's draw is still too long, leave out its end."""
        end = len(sequence)
        planner = self._planner(sequence)
        if self._clips.draws is not None and self._least_rows == 1 and self.steps:
            while self.steps < min(planner.least_steps, planner.most_steps):
                end -= max(end // 200, 1)
                planner = self._planner(sequence[:end])
            if left_out := len(sequence) - end:
                warn(f"{left_out} clip(s) of the mix do not fit this epoch, and miss a turn.")
        elif self._least_rows > 1 and planner.least_steps > self.steps:
            raise DataError(
                f"A clip of the mix comes more often than an epoch has batches ({self.steps}), so "
                f"drop_last cannot fill them. Lower batch_size, or that source's share."
            )
        return _Allotment(slice(end), planner, self.steps)

    def windows(
        self, seed: int, epoch: int, *, start: int, largest_first: bool
    ) -> Iterator[Window]:
        if not self.steps:
            return
        clips = self._clips
        seed %= 2**64
        sequence = np.resize(clips.sequence(seed, epoch), self._length)
        repeats = _earlier_copies(sequence)
        if clips.earlier is not None:
            repeats += clips.earlier[sequence]
        end_step = 0
        for number, (span, planner, steps) in enumerate(self._allot(sequence)):
            first_step = end_step
            end_step += steps
            if end_step <= start:
                continue
            places = np.arange(len(sequence))[span]
            if self._screen is not None:
                places, planner = self._screened(sequence, places, steps)
            is_first = largest_first and number == 0
            order, batches = planner.fitted(steps).plan(
                seed + number * 2**32, epoch, largest_first=is_first
            )
            chosen = sequence[places[order]]
            if clips.sources is not None:
                fixed = 2 if is_first else 0  # the largest steps stay in front
                batches = _balanced(batches, clips.sources[chosen], clips.widths[chosen], fixed)
            positions = chosen if clips.positions is None else clips.positions[chosen]
            own_repeats = repeats[places[order]] if repeats.any() else None
            window = Window(positions, batches, own_repeats, is_screened=self._screen is not None)
            yield window.since(max(start - first_step, 0))

    def _screened(self, sequence: Ints, places: Ints, steps: int) -> tuple[Ints, _Batcher]:
        """Return a window's fit places and their planner. If too few are fit, some repeat."""
        assert self._screen is not None
        assert self._clips.positions is not None
        is_fit, tokens = self._screen(self._clips.positions[sequence[places]])
        if not is_fit.any():
            raise DataError(f"None of the {len(places)} clips of a shuffle window can be used.")
        size = max(int(is_fit.sum()), steps * self._limits.world_size * self._least_rows)
        places = np.resize(places[is_fit], size)
        if tokens is not None:
            tokens = np.resize(tokens, size)
        return places, self._planner(sequence[places], tokens)


def _earlier_copies(sequence: Ints) -> Ints:
    """Return for each entry how often its clip has come before it."""
    order = np.argsort(sequence, kind="stable")
    earlier = np.empty_like(order)
    earlier[order] = np.arange(len(order)) - np.searchsorted(sequence[order], sequence[order])
    return earlier


def _balanced(steps: Ints, sources: Ints, widths: Ints, fixed: int) -> Ints:
    """Reorder all but the first `fixed` steps, so that every source stays near its share."""
    ranks = np.argsort(np.argsort(-np.bincount(sources, weights=widths)))  # by audio
    groups = np.minimum(ranks, _SOURCES_BALANCED)[sources]
    by_start = np.argsort(steps[..., 0], axis=None)
    rows = np.diff(steps).reshape(-1)
    world_size = steps.shape[1]
    step_of_clip = np.repeat(by_start // world_size, rows[by_start])
    audio = np.zeros((len(steps), int(groups.max()) + 1))
    np.add.at(audio, (step_of_clip, groups), widths)
    fair_audio = audio.sum(axis=1, keepdims=True) * audio.sum(axis=0) / audio.sum()
    surplus = audio - fair_audio
    order = np.arange(len(steps))
    lead = surplus[:fixed].sum(axis=0)
    for place in range(fixed, len(steps)):
        leads = lead + surplus[order[place : place + _STEPS_IN_VIEW]]
        best = int((leads * leads).sum(axis=1).argmin())
        lead = leads[best]
        order[place], order[place + best] = order[place + best], order[place]
    return steps[order]
