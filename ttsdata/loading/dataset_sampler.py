"""The sampler that knows its dataset: a Mix's shares, a store's shards, and where they are."""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from ttsdata.errors import UsageError
from ttsdata.hashing import digest, hash_each
from ttsdata.loading.clips import Clips
from ttsdata.loading.fetching import check_room, fetching_ahead, is_remote
from ttsdata.loading.part_planning import PartLengths, PartPlanner
from ttsdata.loading.parted_clips import PartedClips
from ttsdata.loading.planning import BatchLimits, EpochPlanner, Ints, Window
from ttsdata.loading.sampler import BucketSampler, positive_or_none
from ttsdata.loading.windows import ClipSet, Screen, WindowPlanner
from ttsdata.store.part import main_product
from ttsdata.store.shards import MOST_CLIPS

if TYPE_CHECKING:
    from ttsdata.loading.dataset import TTSDataset

DEFAULT_WINDOW = 64
_MOST_BYTES_SHUFFLED_WHOLE = 8 * 10**9

# From clips' stored frames, and their samples where those are known, to the widths that they need.
Widths = Callable[[Ints, Ints | None], Ints]


class DatasetSampler(BucketSampler):
    """Without `shuffle`, it gives every clip once, as validation wants.

    `screen` is for a large store, whose unfit clips are found only as their window comes.
    """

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
        self._large = dataset._clips if is_training and dataset._overview is not dataset else None
        if self._large is None:
            frames = self._widths_of(dataset)
        elif tokens is not None:
            raise UsageError("tokens= is not for a store of over a million clips.")
        else:  # only for BucketSampler's checks; a screen takes out what is too long
            frames = np.unique(np.concatenate([part.widths for part in self._part_lengths()]))
            frames = np.minimum(frames, (screen and options.get("max_batch_frames")) or frames)
        mixed = self._clips.mixed if is_training else None
        self._mixing = None if mixed is None else mixed.mixing(dataset._all_positions)
        self._fetches = is_training and is_remote(self._clips)
        if self._fetches:
            check_room(self._clips, dataset._products, self._shard_clips, self._window)
        super().__init__(frames, tokens, **options)

    def _widths_of(self, dataset: "TTSDataset") -> Ints:
        frames, samples = (dataset.column(name).to_numpy() for name in ("frames", "samples"))
        return self._widths(frames.astype(np.int64), samples)

    def _part_lengths(self) -> list[PartLengths]:
        assert isinstance(self._large, PartedClips)
        parts = self._large.histograms()
        return [part._replace(widths=self._widths(part.widths, None)) for part in parts]

    def _shards_of(self, indices: Ints) -> Ints:
        """A number for each clip's shard, which is the same on every machine."""
        positions, shards, count = self._dataset._positions_of(indices), np.empty_like(indices), 0
        for store, number, rows, places in self._clips.stored_rows(positions):
            part = store._part(number)
            if store._files.is_in_cache:  # whose shards depend on what else was cached
                own = np.argsort(np.argsort(hash_each(part.index["id"].take(rows)))) // MOST_CLIPS
            else:
                own = part.reader(main_product(store._header.products)).shard_numbers[rows]
            shards[places] = count + own
            count += int(own.max(initial=0)) + 1
        return shards

    @functools.cached_property
    def _shards(self) -> Ints:
        return self._shards_of(np.arange(len(self._dataset)))

    @functools.cached_property
    def _shard_clips(self) -> float:
        """How many of the dataset's clips a shard holds, on average."""
        if isinstance(self._large, PartedClips):
            count = pc.sum(self._large.store._edition["shards"]).as_py()
        else:
            count = len(np.unique(self._shards))
        return float(len(self._dataset) / max(count, 1))

    @property
    def _window_clips(self) -> int | None:
        return self._window and max(int(self._window * self._shard_clips), 1)

    def _make_planner(self, limits: BatchLimits) -> EpochPlanner:
        if self._large is not None:
            assert self._window_clips is not None
            return PartPlanner(
                self._part_lengths(),
                self._open_parts,
                self._window_clips,
                limits,
                drop_last=self._drop_last,
                screen=self._screen,
            )
        if self._mixing is None and self._window is None:
            return super()._make_planner(limits)
        shards = self._shards if self._window else None
        clips = ClipSet(self._frames, self._tokens, shards, self._window_clips)
        if self._mixing is not None:
            sources, draws = self._mixing.sources, self._mixing.draws
            clips = dataclasses.replace(clips, sources=sources, draws=draws)
        return WindowPlanner(clips, limits, drop_last=self._drop_last)

    def _open_parts(self, parts: list[int]) -> ClipSet:
        assert isinstance(self._large, PartedClips)
        positions = self._large.positions_in(parts)
        widths = self._widths_of(self._dataset._take(positions))
        widths = np.minimum(widths, self.max_batch_frames or widths)
        shards = self._shards_of(positions)
        return ClipSet(widths, None, shards, self._window_clips, positions=positions)

    def _steps_of(self, windows: Iterator[Window]) -> Iterator[tuple[Window, int]]:
        if not self._fetches:
            return super()._steps_of(windows)
        dataset = self._dataset
        return fetching_ahead(self._clips, dataset._products, windows, dataset._positions)

    @property
    def _wants_shards(self) -> bool:
        return False

    def _plan(self) -> dict[str, Any]:
        plan = super()._plan() | {"shuffle_window": self._window}
        if isinstance(self._large, PartedClips):
            plan["corpus"] = digest(self._large.store._header.edition, self._large._left_out)
        elif self._window:
            plan["corpus"] = digest(plan["corpus"], self._shards)
        if self._mixing is not None:
            plan["mix"] = digest(self._mixing.sources, self._mixing.draws)
        return plan


def _bounded_frames(dataset: "TTSDataset", frames: Ints, samples: Ints | None) -> Ints:
    return dataset._bounded(frames)


def _default_window(clips: Clips) -> int | None:
    """It follows from what the given stores hold, and never from where they are."""
    given = [s for s in clips.stores if s._header.version > 1 and not s._files.is_in_cache]
    is_small = sum(store.nbytes for store in given) <= _MOST_BYTES_SHUFFLED_WHOLE
    return None if is_small and not any(store._is_large for store in given) else DEFAULT_WINDOW
