"""Which clips share a row of `pack` tokens, and which rows a batch.

The rows' lengths follow from the clips' lengths alone, so every epoch has equally many rows. An
epoch deals the clips of each length anew among that length's places, and shuffles the rows.
"""

import bisect
from collections.abc import Iterator

import numpy as np

from ttsdata.common.arrays import Ints, ceil_div
from ttsdata.sampling.plan import BatchLimits, Window, uneven_ranks


class PackPlanner:
    """Plans epochs that hold each given clip once. Call `fitted` before `plan` or `windows`.

    A batch lists its clips row after row. So a collator that begins a new row whenever a clip
    does not fit needs no more rows than were planned.
    """

    def __init__(self, lengths: Ints, limits: BatchLimits) -> None:
        assert limits.pack is not None
        self._lengths = lengths
        self._limits = limits
        self._places, self._row_starts = _rows(lengths, limits.pack)
        rows_in_budget = limits.max_frames and limits.max_frames // limits.pack
        rows_a_batch = min(filter(None, [rows_in_budget, limits.max_rows]))
        self.least_steps = ceil_div(len(self._row_starts), rows_a_batch * limits.world_size)
        self.most_steps = len(lengths) // limits.world_size
        self.steps = min(self.least_steps, self.most_steps)

    def fitted(self, steps: int | None = None) -> "PackPlanner":
        """Fix the steps of every epoch, by default at its own number, and return the planner."""
        self.steps = self.steps if steps is None else steps
        if not self.least_steps <= self.steps <= self.most_steps:
            raise uneven_ranks(len(self._lengths), self._limits.world_size)
        lacking = self.steps * self._limits.world_size - len(self._row_starts)
        if lacking > 0:  # every batch needs a row, so some are split
            within_rows = np.delete(np.arange(len(self._places)), self._row_starts)
            splits = within_rows[np.arange(lacking) * len(within_rows) // lacking]
            self._row_starts = np.union1d(self._row_starts, splits)
        return self

    def windows(
        self, seed: int, epoch: int, *, start: int, largest_first: bool
    ) -> Iterator[Window]:
        clips, steps = self.plan(seed, epoch, largest_first=largest_first)
        yield Window(clips, steps).since(start)

    def plan(self, seed: int, epoch: int, *, largest_first: bool = False) -> tuple[Ints, Ints]:
        """Return all clips in a row, and [steps, ranks, 2]: each batch's start and end in it."""
        world_size = self._limits.world_size
        if not self.steps:
            return np.arange(0), np.zeros((0, world_size, 2), np.int64)
        random = np.random.default_rng([seed % 2**64, epoch])

        def order_of(count: int) -> Ints:
            return random.permutation(count) if self._limits.shuffle else np.arange(count)

        clips = np.empty(len(self._places), np.int64)
        ranked = np.lexsort((order_of(len(clips)), self._lengths))
        clips[np.argsort(self._places, kind="stable")] = ranked
        row_sizes = np.diff(self._row_starts, append=len(clips))
        row_of_clip = np.repeat(order_of(len(row_sizes)), row_sizes)
        order = np.argsort(row_of_clip, kind="stable")
        # The first batches have one row more than the others, so that a step's are alike.
        batches = self.steps * world_size
        rows, larger = divmod(len(row_sizes), batches)
        numbers = np.arange(batches + 1)
        borders = row_of_clip[order].searchsorted(numbers * rows + np.minimum(numbers, larger))
        steps = np.stack([borders[:-1], borders[1:]], axis=-1).reshape(self.steps, world_size, 2)
        fixed = int(largest_first)
        steps[fixed:] = steps[fixed:][order_of(self.steps - fixed)]
        return clips[order], steps


def _rows(lengths: Ints, pack: int) -> tuple[Ints, Ints]:
    """Return the lengths in the order of their rows, and where each row starts among them.

    A row takes the longest clip that fits, until none does. Rows that are alike are made at once,
    so the time depends on how many lengths there are, and hardly on how many clips.
    """
    values, counts = np.unique(lengths, return_counts=True)
    rising = values.tolist()  # the lengths of which some clips are left
    left = dict(zip(rising, counts.tolist(), strict=True))
    places = [np.arange(0)]
    row_sizes = [0]
    while rising:
        row = {}  # how many clips of each length
        room = pack
        shorter = len(rising)
        while shorter := bisect.bisect_right(rising, room, hi=shorter):
            shorter -= 1
            length = rising[shorter]
            row[length] = min(left[length], room // length)
            room -= row[length] * length
        times = min(left[length] // count for length, count in row.items())
        places.append(np.tile(np.repeat(list(row), list(row.values())), times))
        row_sizes += [sum(row.values())] * times
        for length, count in row.items():
            left[length] -= count * times
            if not left[length]:
                rising.remove(length)
    return np.concatenate(places), np.cumsum(row_sizes)[:-1]
