"""Plan an epoch over a large store, a few parts at a time, without opening the others.

Each part is granted a number of steps from the histogram of its lengths. So every epoch is equally
long, and a resumed run knows which parts to open.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ttsdata.loading.planning import BatchLimits, Ints, Planner, Window
from ttsdata.loading.windows import ClipSet, Screen, WindowPlanner

PARTS_AT_ONCE = 4
_TRIAL_WINDOWS = 4


class PartLengths(NamedTuple):
    """`counts[i]` clips need a batch of `widths[i]`, and `clips` of them all are trained on."""

    widths: Ints
    counts: Ints
    clips: int


class PartPlanner:
    """`open_parts` gives the clips of some parts, with no width beyond the budget."""

    def __init__(
        self,
        parts: Sequence[PartLengths],
        open_parts: Callable[[list[int]], ClipSet],
        window_clips: int,
        limits: BatchLimits,
        *,
        drop_last: bool,
        screen: Screen | None,
    ) -> None:
        self._open_parts, self._limits = open_parts, limits
        self._drop_last, self._screen = drop_last, screen
        if drop_last or not limits.max_frames:
            rounded = math.floor if drop_last else math.ceil
            rows = (limits.max_rows or 1) * limits.world_size
            grants = [rounded(part.clips / rows) for part in parts]
        else:
            rate = self._steps_for_a_batch(parts, window_clips)
            grants = [
                min(
                    math.ceil(rate * self._batches(part.widths) @ part.counts) + 1,
                    math.ceil(part.clips / limits.world_size),
                )
                for part in parts
            ]
        self._grants = np.array(grants)
        self.steps = int(self._grants.sum())

    def _batches(self, widths: Ints) -> np.typing.NDArray[np.float64]:
        """The share of a batch that each clip fills."""
        assert self._limits.max_frames is not None
        rows = np.maximum(self._limits.max_frames // widths, 1)
        return np.asarray(1 / np.minimum(rows, self._limits.max_rows or rows))

    def _steps_for_a_batch(self, parts: Sequence[PartLengths], window_clips: int) -> float:
        """What packing costs, as found in windows of lengths that are drawn from the histograms."""
        widths = np.concatenate([part.widths for part in parts])
        counts = np.concatenate([part.counts for part in parts])
        size = (_TRIAL_WINDOWS, min(window_clips, max(part.clips for part in parts)))
        trials = np.random.default_rng(0).choice(widths, size, p=counts / counts.sum())
        trials = np.minimum(trials, self._limits.max_frames or trials)
        steps = sum(Planner(trial, None, self._limits).steps for trial in trials)
        return max(steps / float(self._batches(trials).sum()), 1 / self._limits.world_size)

    def windows(
        self, seed: int, epoch: int, *, start: int, largest_first: bool
    ) -> Iterator[Window]:
        order = np.random.default_rng([seed % 2**64, epoch]).permutation(len(self._grants))
        groups = np.array_split(order, math.ceil(len(order) / PARTS_AT_ONCE))
        for number, parts in enumerate(groups):
            steps = int(self._grants[parts].sum())
            if start < steps:
                planner = WindowPlanner(
                    self._open_parts(sorted(parts.tolist())),
                    self._limits,
                    drop_last=self._drop_last,
                    steps=steps,
                    screen=self._screen,
                )
                is_first = largest_first and number == 0
                own_seed = seed + (number << 48)
                yield from planner.windows(own_seed, epoch, start=start, largest_first=is_first)
            start = max(start - steps, 0)
