"""The samplers that know their dataset: a Mix's shares, a store's shards, and where they are."""

import dataclasses
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ttsdata.common.hashing import digest
from ttsdata.dataset.cache_room import CacheRoom
from ttsdata.dataset.prefetch import fetching_ahead, is_remote, requesting_ahead
from ttsdata.dataset.table import Clips
from ttsdata.errors import UsageError
from ttsdata.sampling.buckets import BatchLimits, EpochPlanner, Ints, Window
from ttsdata.sampling.parts import PartLengths, PartPlanner, Source
from ttsdata.sampling.sampler import BucketSampler, positive_or_none
from ttsdata.sampling.windows import ClipSet, Screen, WindowPlanner
from ttsdata.store.store import Store

if TYPE_CHECKING:
    from ttsdata.dataset.dataset import TTSDataset
    from ttsdata.dataset.shares import MixedClips, Mixing

DEFAULT_WINDOW = 64
_MOST_BYTES_SHUFFLED_WHOLE = 8 * 10**9

# From clips' stored frames, and their samples where those are known, to the widths that they need.
Widths = Callable[[Ints, Ints | None], Ints]


def sampler_for(dataset: "TTSDataset", **options: Any) -> "DatasetSampler":
    is_in_parts = dataset._is_large and options.get("shuffle", True)
    return (_PartsSampler if is_in_parts else _WholeSampler)(dataset, **options)


class DatasetSampler(BucketSampler, ABC):
    """Without `shuffle`, it gives every clip once, as validation wants.

    `screen` is for a large dataset, whose unfit clips are found only as their window comes.
    """

    _may_have_workers = True  # unless whoever makes its loader knows better

    def __init__(
        self,
        dataset: "TTSDataset",
        *,
        tokens: ArrayLike | None = None,
        shuffle_window: int | None = None,
        widths: Widths | None = None,
        screen: Screen | None = None,
        **options: Any,
    ) -> None:
        self._dataset, self._clips, self._screen = dataset, dataset._clips, screen
        self._widths = widths or functools.partial(_bounded_frames, dataset)
        is_training = options.get("shuffle", True)
        window = positive_or_none(shuffle_window, "shuffle_window")
        self._window = (window or _default_window(self._clips)) if is_training else None
        mixed = self._clips.mixed if is_training else None
        self._mixing = None if mixed is None else self._mixing_of(mixed)
        self._fetches = is_training and is_remote(self._clips)
        if self._fetches:
            room = CacheRoom(self._clips, dataset._products, self._rates_of_stores())
            room.check(self._shard_clips, self._window)
            self._room = room.for_shards
        super().__init__(self._checked_widths(tokens, options), tokens, **options)

    @abstractmethod
    def _checked_widths(self, tokens: ArrayLike | None, options: dict[str, Any]) -> Ints:
        """Those that BucketSampler holds against the budget."""

    @abstractmethod
    def _mixing_of(self, mixed: "MixedClips") -> "Mixing": ...

    @abstractmethod
    def _count_shards(self) -> int: ...

    def _rates_of_stores(self) -> dict[Store, float]:
        """How many times as often as the average a clip of each is drawn."""
        if (mixed := self._clips.mixed) is None or (mixing := self._mixing) is None:
            return {}
        rates = mixing.draws / mixing.draws.sum() * mixing.counts.sum() / mixing.counts.clip(1)
        pairs = zip(mixed.pieces, rates.tolist(), strict=False)
        return {store: rate for piece, rate in pairs for store in piece.stores}

    @functools.cached_property
    def _shard_clips(self) -> float:
        """How many of the dataset's clips a shard holds, on average."""
        return len(self._dataset) / max(self._count_shards(), 1)

    @property
    def _window_clips(self) -> int | None:
        return self._window and max(int(self._window * self._shard_clips), 1)

    def _steps_of(self, windows: Iterator[Window]) -> Iterator[tuple[Window, int]]:
        clips, products, positions = self._clips, self._dataset._products, self._dataset._positions
        if self._fetches:
            is_alone = not self._may_have_workers and self.num_replicas == 1
            return fetching_ahead(
                clips, products, windows, positions, room=self._room, is_only_reader=is_alone
            )
        steps = super()._steps_of(windows)
        if is_remote(clips) and not self._may_have_workers:
            return requesting_ahead(clips, products, steps, positions, self.rank)
        return steps

    @property
    def _wants_shards(self) -> bool:
        return False

    def _plan(self) -> dict[str, Any]:
        plan = super()._plan() | {"shuffle_window": self._window}
        if self._mixing is not None:
            plan["mix"] = digest(self._mixing.counts, self._mixing.draws)
        return plan


class _WholeSampler(DatasetSampler):
    """It holds every clip's length."""

    def _checked_widths(self, tokens: ArrayLike | None, options: dict[str, Any]) -> Ints:
        frames, samples = (self._dataset.column(name).to_numpy() for name in ("frames", "samples"))
        return self._widths(frames.astype(np.int64), samples)

    def _mixing_of(self, mixed: "MixedClips") -> "Mixing":
        self._sources = mixed.sources_of(self._dataset._all_positions)
        return mixed.mixing(self._sources, None, self._dataset.column("samples").to_numpy())

    @functools.cached_property
    def _shards(self) -> Ints:
        return self._clips.shard_numbers(self._dataset._all_positions)

    def _count_shards(self) -> int:
        return len(np.unique(self._shards))

    def _make_planner(self, limits: BatchLimits) -> EpochPlanner:
        if self._mixing is None and self._window is None:
            return super()._make_planner(limits)
        shards = self._shards if self._window else None
        clips = ClipSet(self._frames, self._tokens, shards, self._window_clips)
        if self._mixing is not None:
            clips = dataclasses.replace(clips, sources=self._sources, draws=self._mixing.draws)
        return WindowPlanner(clips, limits, drop_last=self._drop_last)

    def _plan(self) -> dict[str, Any]:
        plan = super()._plan()
        if self._window:
            plan["corpus"] = digest(plan["corpus"], self._shards)
        if self._mixing is not None:
            plan["mix"] = digest(plan["mix"], self._sources)
        return plan


class _PartsSampler(DatasetSampler):
    """It holds a histogram of each part's lengths, and opens a part when its turn comes."""

    def __init__(self, dataset: "TTSDataset", **options: Any) -> None:
        self._parts = dataset._parts()
        self._sizes = np.array([part.clips for part in self._parts])
        self._firsts = self._sizes.cumsum() - self._sizes
        self._sources = np.zeros_like(self._sizes)
        super().__init__(dataset, **options)

    def _checked_widths(self, tokens: ArrayLike | None, options: dict[str, Any]) -> Ints:
        if tokens is not None:
            raise UsageError("tokens= is not for a store of over a million clips.")
        frames = np.unique(np.concatenate([part.frames[part.counts > 0] for part in self._parts]))
        widths = self._widths(frames, None)
        # A screen takes out what is too long.
        return np.minimum(widths, (self._screen and options.get("max_batch_frames")) or widths)

    def _mixing_of(self, mixed: "MixedClips") -> "Mixing":
        self._sources = mixed.sources_of(self._dataset._positions_of(self._firsts))
        return mixed.mixing(self._sources, self._sizes, np.array([p.samples for p in self._parts]))

    def _count_shards(self) -> int:
        return sum(part.shards for part in self._parts)

    def _fitted_widths(self, frames: Ints) -> Ints:
        widths = self._widths(frames.astype(np.int64), None)
        return np.clip(widths, 1, self.max_batch_frames)

    def _make_planner(self, limits: BatchLimits) -> EpochPlanner:
        draws = [len(self._dataset)] if self._mixing is None else self._mixing.draws.tolist()
        parts: list[list[PartLengths]] = [[] for _ in draws]
        for part, first, source in zip(self._parts, self._firsts, self._sources, strict=True):
            parts[source].append(PartLengths(self._fitted_widths(part.frames), part.counts, first))
        assert self._window_clips is not None
        return PartPlanner(
            list(map(Source, parts, draws)),
            self._open_parts,
            self._window_clips,
            limits,
            drop_last=self._drop_last,
            screen=self._screen,
        )

    def _open_parts(self, indices: Ints) -> tuple[Ints, Ints]:
        positions = self._dataset._positions_of(indices)
        frames = self._clips.take("frames", positions).to_numpy()
        return self._fitted_widths(frames), self._clips.shard_numbers(positions)

    def _plan(self) -> dict[str, Any]:
        return super()._plan() | {"corpus": self._dataset._lengths_key()}


def _bounded_frames(dataset: "TTSDataset", frames: Ints, samples: Ints | None) -> Ints:
    return dataset._bounded(frames)


def _default_window(clips: Clips) -> int | None:
    """It follows from what the given stores hold, and never from where they are."""
    given = [s for s in clips.stores if s.header.version > 1 and not s.files.is_in_cache]
    is_small = sum(store.nbytes for store in given) <= _MOST_BYTES_SHUFFLED_WHOLE
    return None if is_small and not any(store.is_large for store in given) else DEFAULT_WINDOW
