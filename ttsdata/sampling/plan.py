"""What a planner is asked, and what it answers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

from ttsdata.common.arrays import Ints, Mask
from ttsdata.errors import DataError

#: From the indices of some clips to which of them can be trained on, and their tokens if known.
Screen = Callable[[Ints], tuple[Mask, Ints | None]]


class BatchIndices(list[int]):
    """A batch's indices, with what its random draws follow from.

    Attributes:
        repeats: how often each clip has come before in this epoch, where any has.
        is_from_lengths: whether it is for training, from a sampler that knows only the lengths.
        is_screened: whether a Screen has passed its clips.
        lengths_key: of the dataset that it is for, where that may be mistaken.
    """

    seed: int = 0
    epoch: int = 0
    repeats: list[int] | None = None
    is_from_lengths: bool = False
    is_screened: bool = False
    lengths_key: str | None = None


class BatchLimits(NamedTuple):
    """What a planner may make. With `drop_last`, every batch has exactly `max_rows` rows.

    With `pack`, clips share rows of that width.
    """

    max_frames: int | None
    max_rows: int | None
    world_size: int
    shuffle: bool
    drop_last: bool = False
    pack: int | None = None


def uneven_ranks(clips: int, world_size: int) -> DataError:
    return DataError(
        f"{clips} clips cannot give each of {world_size} ranks equally many batches without "
        f"dropping or repeating one. Use fewer ranks or larger batches, or change the number of "
        f"clips (for validation, val_size=)."
    )


@dataclass(frozen=True)
class Window:
    """Clips that are shuffled together, in their batches.

    `steps` is [steps, ranks, 2]: where in `clips` each batch starts and ends.
    """

    clips: Ints
    steps: Ints
    repeats: Ints | None = None
    is_screened: bool = False

    def since(self, step: int) -> "Window":
        """Return the window without its steps before this one."""
        return replace(self, steps=self.steps[step:])

    def batch(self, step: int, rank: int) -> BatchIndices:
        first, end = self.steps[step, rank].tolist()
        batch = BatchIndices(self.clips[first:end].tolist())
        batch.repeats = None if self.repeats is None else self.repeats[first:end].tolist()
        batch.is_screened = self.is_screened
        return batch


#: A window, and the number of one of its steps.
Step = tuple[Window, int]


def steps_of(windows: Iterator[Window]) -> Iterator[Step]:
    return ((window, step) for window in windows for step in range(len(window.steps)))


class Planner(Protocol):
    """Every epoch has `steps` steps, and a step has one batch for every rank."""

    steps: int

    def windows(
        self, seed: int, epoch: int, *, start: int, largest_first: bool
    ) -> Iterator[Window]:
        """Yield the epoch's steps from `start` on."""


@dataclass(frozen=True)
class Schedule:
    """All that a BucketSampler knows of its clips.

    Attributes:
        widths: every width of batch that a clip needs, to hold against the budget.
        planner: makes the planner, once the number of ranks is known.
        identity: hashes of what the order follows from, "corpus" at least. A position has them.
        prefetcher: takes windows, rank and world size, and yields each step once it is downloaded.
        summary: for the user, such as a Mix's shares.
        pack: the width of the rows that clips share. None gives each clip its own.
    """

    widths: Ints
    planner: Callable[[BatchLimits], Planner]
    identity: dict[str, Any]
    prefetcher: Callable[[Iterator[Window], int, int], Iterator[Step]] | None = None
    summary: str = ""
    pack: int | None = None
