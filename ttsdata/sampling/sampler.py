"""BucketSampler: follows a planner's epochs, on one rank, from any position."""

import inspect
import math
import operator
from collections.abc import Iterator, Mapping
from types import FrameType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from torch import distributed
from torch.utils.data import DistributedSampler

from ttsdata.common.type_checks import check_type
from ttsdata.errors import DataError, UsageError, warn
from ttsdata.sampling.plan import BatchLimits, Planner, Schedule, steps_of
from ttsdata.sampling.windows import ClipSet

DEFAULT_BATCH_FRAMES = 12_500  # 200 s of SpeechT5's frames
# The values of the options that a position saved by an older release lacks.
_LATER_KEYS = {"drop_last": False, "shuffle_window": None, "mix": None, "pack": None}
# A loader draws up to so many batches ahead when someone only looks at its first one.
_BATCHES_OF_A_LOOK = 16
# Accelerate's wrapper and a loader with workers are looked for among so many callers.
_CALLERS_SEARCHED = 12
# How a warning names the entries of a plan that are hashes.
_HASHED = {"corpus": "the corpus or its texts' lengths", "mix": "the mix's sources or shares"}


class BucketSampler(DistributedSampler[list[int]]):
    """Yields lists of indices: every clip once an epoch, beside clips of its own length.

    Each pass is the next epoch, unless `set_epoch` says which. A look at the first few batches
    is no pass. Every rank has equally many batches, in every epoch. (It is a DistributedSampler
    so that Lightning does not wrap it.) With only a few dozen clips, expect 10% of padding.

    Args:
        frames: each clip's length.
        tokens: each text's length, to keep the padding of texts small too.
        max_batch_frames: `rows x longest clip` never exceeds it. 12,500 without `batch_size`.
        batch_size: the most rows in a batch.
        seed: with the epoch and the lengths, it decides the order.
        shuffle: False gives the same batches in every epoch.
        rank: None asks `torch.distributed`.
        world_size: None asks `torch.distributed`.
        largest_first: start with the batch that needs the most memory.
        drop_last: give every batch exactly `batch_size` rows. Other clips are left out each epoch.
    """

    #: Set to refuse any dataset but the one with this key.
    lengths_key: str | None = None

    def __init__(
        self,
        frames: ArrayLike | Schedule,
        tokens: ArrayLike | None = None,
        *,
        max_batch_frames: int | None = None,
        batch_size: int | None = None,
        seed: int = 0,
        shuffle: bool = True,
        rank: int | None = None,
        world_size: int | None = None,
        largest_first: bool = False,
        drop_last: bool = False,
    ) -> None:
        check_type("seed", seed, int)
        self._knows_only_lengths = not isinstance(frames, Schedule)
        if not isinstance(frames, Schedule):
            frames = ClipSet.checked(frames, tokens).schedule()
        self.schedule = frames
        if max_batch_frames is None and batch_size is None:
            max_batch_frames = max(DEFAULT_BATCH_FRAMES, self.schedule.pack or 0)
        self.max_batch_frames = positive_or_none(max_batch_frames, "max_batch_frames")
        self.batch_size = positive_or_none(batch_size, "batch_size")
        self.seed = int(seed)
        self.shuffle = shuffle
        self.largest_first = largest_first
        # Not `drop_last`: Lightning would take this for a BatchSampler that it can build anew.
        self._drop_last = drop_last
        self._check_budget()
        self._rank = rank
        self._world_size = positive_or_none(world_size, "world_size")
        self._planners: dict[int, Planner] = {}
        self._resume_at: int = 0  # the batch at which the next pass begins
        self.seek(0, 0)
        if rank is not None or world_size is not None:
            self._planner(self.num_replicas)  # refuse now what cannot work

    def _check_budget(self) -> None:
        widths = self.schedule.widths
        budget = self.max_batch_frames or math.inf
        pack = self.schedule.pack
        if pack and pack > budget:
            raise UsageError(
                f"A row of pack={pack} tokens is more than a whole batch, which has {budget}. In "
                f"place of max_batch_seconds= or max_batch_frames=, give its rows as batch_size=."
            )
        if pack and self._drop_last:
            raise UsageError(
                "drop_last= cannot be used with pack=. Leave it out: packed batches differ by one "
                "row at most, and with batch_size=1 all have one shape."
            )
        if pack and widths.max(initial=0) > pack:
            raise DataError(
                f"Clip {widths.argmax()} takes {widths.max()} tokens, and a row has {pack}. Raise "
                f"pack=, or leave it out with `select(max_duration=...)`."
            )
        over = np.flatnonzero(widths > budget)
        if len(over):
            raise DataError(
                f"Clip {over[0]} has {widths[over[0]]} frames, more than a whole batch "
                f"(max_batch_frames={budget}); {len(over)} clip(s) do. Raise that to "
                f"{widths.max()}, or leave them out with `select(max_duration=...)`."
            )
        can_be_full = self.batch_size and self.batch_size * int(widths.max(initial=0)) <= budget
        if self._drop_last and not can_be_full:
            raise UsageError(
                "drop_last makes every batch `batch_size` rows, so it needs batch_size=, and no "
                "budget that so many of the longest clip would exceed."
            )

    @property
    def sampler(self) -> Self:
        """Where Lightning looks for a batch sampler's `set_epoch`."""
        return self

    @property
    def rank(self) -> int:  # type: ignore[override]
        """This process's rank: the given one, or else that of `torch.distributed`."""
        return self._place()[0]

    @property
    def num_replicas(self) -> int:  # type: ignore[override]
        """The world size, under DistributedSampler's name for it."""
        return self._place()[1]

    def _place(self) -> tuple[int, int]:
        """Return rank and world size. The process group may be younger than the sampler."""
        own_rank, group_size = rank_and_size()
        size = self._world_size or group_size
        if self._rank is None and group_size == 1 and size > 1:
            raise UsageError(f"world_size={size} needs rank=, or a process group to ask.")
        rank = self._rank
        if rank is None:
            rank = own_rank if size > 1 else 0
        if not 0 <= rank < size:
            raise UsageError(f"rank must be from 0 to {size - 1}, not {rank}. Check world_size=.")
        return rank, size

    def _planner(self, world_size: int) -> Planner:
        if world_size not in self._planners:
            limits = BatchLimits(
                max_frames=self.max_batch_frames,
                max_rows=self.batch_size,
                world_size=world_size,
                shuffle=self.shuffle,
                drop_last=self._drop_last,
                pack=self.schedule.pack,
            )
            self._planners[world_size] = self.schedule.planner(limits)
        return self._planners[world_size]

    def _ranks_served(self) -> tuple[list[int], int]:
        """Return the ranks whose batches to yield (all, under Accelerate) and the world size."""
        size = _ranks_dealt_by_accelerate()
        if size is not None:
            return list(range(size)), size
        rank, size = self._place()
        return [rank], size

    def __len__(self) -> int:
        """Batches in a whole epoch, on this rank."""
        ranks, size = self._ranks_served()
        return self._planner(size).steps * len(ranks)

    def __iter__(self) -> Iterator[list[int]]:
        self.seek(self.next_epoch, self._resume_at)
        start = self._resume_at
        self._resume_at = 0
        self._is_ahead = _is_called_for_workers()
        ranks, size = self._ranks_served()
        windows = self._planner(size).windows(
            self.seed,
            self.epoch if self.shuffle else 0,
            start=start,
            largest_first=self.largest_first,
        )
        prefetcher = self.schedule.prefetcher
        steps = steps_of(windows) if prefetcher is None else prefetcher(windows, ranks[0], size)
        for window, step in steps:
            self._position += 1
            self._has_passed = self._position - start > _BATCHES_OF_A_LOOK
            for rank in ranks:
                batch = window.batch(step, rank)
                batch.seed = self.seed
                batch.epoch = self.epoch
                batch.is_from_lengths = self._knows_only_lengths and self.shuffle
                batch.lengths_key = self.lengths_key
                yield batch
        self._has_passed = True
        self._is_ahead = False

    @property
    def next_epoch(self) -> int:
        """Internal: the epoch that the next pass will be."""
        return self.epoch + 1 if self._has_passed else self.epoch

    def set_epoch(self, epoch: int) -> None:
        """A position that was loaded for this same epoch is kept."""
        self.seek(epoch, self._resume_at if epoch == self.epoch else 0)

    def seek(self, epoch: int, batch: int) -> None:
        """Make the next iteration start at this batch of this epoch."""
        if epoch < 0 or batch < 0:
            raise UsageError(f"Epochs and batches count from 0, not {min(epoch, batch)}.")
        self.epoch = operator.index(epoch)
        self._resume_at = self._began_at = self._position = operator.index(batch)
        self._has_passed = False
        self._is_ahead = False  # of the loop, which a loader's workers make it

    def state_dict(self, *, batches_done: int | None = None) -> dict[str, Any]:
        """The position, in built-in types, and the same on every rank.

        A DataLoader with workers draws batches before your loop gets them. With one, pass
        `batches_done`: how many the loop has taken since it began to iterate. Without
        it, a call in the middle of a pass is refused.
        """
        if batches_done is None and self._is_ahead:
            raise UsageError(
                "The loader's workers have drawn batches that your loop has not had, and a resumed "
                "run would skip them. Call state_dict(batches_done=N), with the number of batches "
                "that the loop has taken since it began to iterate."
            )
        batch = self._position if batches_done is None else self._began_at + batches_done
        return {"version": 1, "epoch": self.epoch, "batch": batch, "plan": self._plan()}

    def _plan(self) -> dict[str, Any]:
        return {
            "corpus": self.schedule.identity["corpus"],
            "seed": self.seed,
            "budget": [self.max_batch_frames, self.batch_size],
            "world size": self._place()[1],
            "shuffle": self.shuffle,
            "largest_first": self.largest_first,
            **_LATER_KEYS,
            "drop_last": self._drop_last,
            "pack": self.schedule.pack,
            **self.schedule.identity,
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Carry on from a `state_dict`. If the plan has changed since, warn."""
        check_version(state)
        warn_of_changes(state["plan"], self._plan())
        self.seek(state["epoch"], min(state["batch"], len(self)))


def _callers() -> Iterator[FrameType]:
    """Yield the frames of the functions that led to the one that asks."""
    frame = inspect.currentframe()
    for _ in range(_CALLERS_SEARCHED):
        frame = frame and frame.f_back
        if frame is not None:
            yield frame


def _is_called_for_workers() -> bool:
    names = (frame.f_code.co_qualname for frame in _callers())
    return any(name.startswith("_MultiProcessingDataLoaderIter.") for name in names)


def _ranks_dealt_by_accelerate() -> int | None:
    """Return the number of processes, if the caller is Accelerate's wrapper of a batch sampler.

    `accelerator.prepare` wraps a sampler without telling it, takes its batches for those of all
    processes, and deals them out in turn. Were each rank's sampler to yield only its own batches,
    most clips would be lost in silence.
    """
    for frame in _callers():
        if frame.f_globals.get("__name__") == "accelerate.data_loader":
            wrapper = frame.f_locals.get("self")
            classes = {base.__name__ for base in type(wrapper).__mro__}
            if "DataLoaderDispatcher" in classes or getattr(wrapper, "split_batches", False):
                raise UsageError(
                    "BucketSampler makes a batch for each process. Give Accelerate "
                    "DataLoaderConfiguration(split_batches=False, dispatch_batches=False)."
                )
            if wrapper is not None and "BatchSamplerShard" in classes:
                wrapper.batch_size = None  # or it drops a round whose last batch has another size
                return int(wrapper.num_processes)
    return None


def rank_and_size() -> tuple[int, int]:
    if distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return 0, 1


def check_version(state: Mapping[str, Any]) -> None:
    if state.get("version") != 1:
        raise DataError(
            f"The saved position has version {state.get('version')!r}, and this ttsdata reads "
            f"version 1. It is from a newer ttsdata, or not a position at all."
        )


def warn_of_changes(saved: Mapping[str, Any], now: Mapping[str, Any]) -> bool:
    """Name what differs between two plans, and return whether anything does."""
    changes = [
        _HASHED.get(key) or f"the {key} ({was} to {now[key]})"
        for key, was in {**_LATER_KEYS, **saved}.items()
        if now.get(key, was) != was
    ]
    if changes:
        warn(
            f"Changed since the checkpoint: {', '.join(changes)}. The rest of this epoch may "
            f"repeat or miss clips. The next epoch follows the new plan in full."
        )
    return bool(changes)


def positive_or_none(value: Any, name: str) -> int | None:
    is_number = hasattr(value, "__float__") and not isinstance(value, bool)
    if value is not None and (not is_number or not 1 <= value < 2**62 or value % 1):
        raise UsageError(f"{name} must be a positive whole number, not {value!r}.")
    return None if value is None else int(value)
