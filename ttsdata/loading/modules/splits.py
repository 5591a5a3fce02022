"""A data module's sources, opened once, as training, validation and test clips."""

import copy
import dataclasses
import warnings
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ttsdata.corpus import Problem
from ttsdata.errors import TTSDataWarning
from ttsdata.loading.clips import Clips
from ttsdata.loading.dataset import TTSDataset, sort_speakers
from ttsdata.loading.joined_clips import check_vectors
from ttsdata.loading.mix import Mix
from ttsdata.loading.modules.holdout import check_val_size, held_out, warn_of_leaks
from ttsdata.loading.modules.limits import Limits, Split
from ttsdata.loading.opening import for_one_of_several, open_clips
from ttsdata.loading.options import SourceOptions
from ttsdata.loading.planning import Ints
from ttsdata.loading.transforming import Transforms
from ttsdata.options import OptionGroup
from ttsdata.store.skipped import enforce_share, report


@dataclass(frozen=True, kw_only=True)
class ExampleOptions(OptionGroup):
    """What the examples of every split hold."""

    features: bool
    waveforms: bool
    transforms: Transforms


class Splits:
    """`sources` has "train" first. Subsets and `select` are for that one alone.

    Attributes:
        opened: each source's clips, once they are open here or were handed over by another rank.
    """

    def __init__(
        self,
        sources: Mapping[str, Any],
        val_size: float,
        options: SourceOptions,
        examples: ExampleOptions,
    ) -> None:
        check_val_size(val_size)
        self.sources = {k: v for k, v in sources.items() if k == "train" or v is not None}
        self._val_size = 0 if "validation" in self.sources else val_size
        self._options, self.examples = options, examples
        self.opened: dict[str, Clips] = {}
        self._whole: dict[str, Split] = {}
        self._by_ranks: dict[int, dict[str, Split]] = {}
        self._unfit: dict[Problem, None] = {}

    @property
    def problems(self) -> list[Problem]:
        return [*(one for clips in self.opened.values() for one in clips.problems), *self._unfit]

    @property
    def ready(self) -> dict[str, Split] | None:
        return next(iter(self._by_ranks.values()), None)

    def get(self, limits: Limits, *, ranks: int, quiet: bool) -> dict[str, Split]:
        """Every rank comes to the same result, so one speaks and the rest are `quiet`."""
        if ranks not in self._by_ranks:
            silence = warnings.catch_warnings(action="ignore", category=TTSDataWarning)
            with silence if quiet else nullcontext():
                self.opened = self.opened or self._open()
                self._whole = self._whole or self._usable(limits)
                self._by_ranks[ranks] = self._transformed(self._split(ranks), limits)
        return self._by_ranks[ranks]

    def transforms_state(self) -> dict[str, Any]:
        return self._all_transforms()[0].state_dict()

    def load_transforms_state(self, state: Mapping[str, Any]) -> None:
        """Into every split's copies. What a checkpoint has learnt wins over what `setup` has."""
        if differing := sorted(state.keys() ^ self.transforms_state().keys()):
            warnings.warn(
                f"The transform {differing[0].split()[0]} was "
                f"{'taken out' if differing[0] in state else 'added'} since the checkpoint, so the "
                f"model gets other data than it was trained on.",
                TTSDataWarning,
                stacklevel=3,
            )
        for transforms in self._all_transforms():
            transforms.load_state_dict(state)

    def _all_transforms(self) -> list[Transforms]:
        """Those of the latest training split first."""
        splits = [split for one in reversed(self._by_ranks.values()) for split in one.values()]
        return [*(split.dataset._steps for split in splits), self.examples.transforms]

    def _open(self) -> dict[str, Clips]:
        opened = {"train": open_clips(self.sources["train"], self._options)}
        reading = {k: v for k, v in self._options.reading.items() if k != "subsets"}
        options = dataclasses.replace(self._options, reading=reading, select=None)
        cleaning = opened["train"].stores[0].cleaning
        options = options.with_content(mel=opened["train"].mel, cleaning=cleaning)
        for name, source in list(self.sources.items())[1:]:
            mixed = opened["train"].mixed
            if isinstance(source, Mix):
                opened[name] = source._open_clips(options, mixed.cleanings if mixed else None)
            else:
                opened[name] = open_clips(source, for_one_of_several(source, options))
            _warn_of_renamed_speakers(opened["train"], opened[name], name)
        check_vectors(opened)
        return opened

    def _usable(self, limits: Limits) -> dict[str, Split]:
        """Of large training clips, only the overview."""
        examples, whole, self._unfit = self.examples, {}, {}
        for name, clips in self.opened.items():
            dataset = self._dataset_of(clips.overview if name == "train" else clips)
            split, unfit = limits.of_texts(dataset, self._options.root)
            if not examples.transforms.changes_lengths:
                split, too_long = limits.of_audio(split)
                unfit += too_long
            # What a store lacks was accepted when it was prepared.
            lacking = [p for s in clips.stores if s._files.is_in_cache for p in s.problems]
            self._count([*lacking, *unfit], unfit, split)
            whole[name] = split
        return whole

    def _dataset_of(self, clips: Clips) -> TTSDataset:
        examples = self.examples
        dataset = TTSDataset._of(clips, features=examples.features, waveforms=examples.waveforms)
        dataset.number_speakers(
            sort_speakers(n for one in self.opened.values() for n in one.speakers)
        )
        dataset._language = self._options.content.language
        return dataset

    def _count(self, skipped: list[Problem], new: list[Problem], split: Split) -> None:
        enforce_share(skipped, kept=len(split.dataset), max_skipped=self._options.work.max_skipped)
        report(new, [], kept=len(split.dataset))
        self._unfit |= dict.fromkeys(new)

    def screen(
        self, dataset: TTSDataset, limits: Limits, positions: Ints, *, quiet: bool
    ) -> tuple[NDArray[np.bool_], Ints]:
        """Apply the limits to one window of a large store, and report what is new."""
        split, unfit = limits.of_window(dataset._take(positions))
        if not quiet:
            report([one for one in unfit if one not in self._unfit], [], kept=len(split.dataset))
        self._unfit |= dict.fromkeys(unfit)
        return np.isin(dataset._positions_of(positions), split.dataset._all_positions), split.tokens

    def _split(self, ranks: int) -> dict[str, Split]:
        splits, clips, size = dict(self._whole), self.opened["train"], self._val_size
        if size:
            whole = splits["train"]
            chosen = held_out(whole.dataset, clips, size, ranks=ranks)
            splits.update(train=whole.where(~chosen), validation=whole.where(chosen))
        for name, split in splits.items():
            if name != "train":
                warn_of_leaks(splits["train"].dataset, split.dataset, name)
        if clips.is_large:
            left_out = np.delete(clips.overview_positions, splits["train"].dataset._all_positions)
            splits["train"] = Split(self._dataset_of(clips)._without(left_out), np.arange(0))
        return splits

    def _transformed(self, splits: dict[str, Split], limits: Limits) -> dict[str, Split]:
        """Training comes first, so that the others' copies have what its transforms learnt."""
        transforms, result = self.examples.transforms, {}
        for name, split in splits.items():
            own = transforms if name == "train" else transforms.copied(train=False)
            result[name] = _set_up(split, own)
            # Only a transform that is set up knows its bound.
            if transforms.changes_lengths and not split.is_large:
                result[name], unfit = _within_limits(split, result[name], limits)
                self._count(unfit, unfit, result[name])
            if name == "train":
                transforms = result[name].dataset._steps
        return result


def _warn_of_renamed_speakers(train: Clips, other: Clips, name: str) -> None:
    is_renamed = [one.mixed is not None and not one.mixed.is_by_column for one in (train, other)]
    if is_renamed[0] != is_renamed[1] and set(train.speakers).isdisjoint(other.speakers):
        warnings.warn(
            f"A Mix puts each source's name before its speakers, so no speaker of the {name} "
            f"clips is one of training, and their speaker_ids are never trained. Give both as a "
            f"Mix with the same names.",
            TTSDataWarning,
            stacklevel=2,
        )


def _set_up(split: Split, transforms: Transforms) -> Split:
    dataset = copy.copy(split.dataset)
    dataset._set_up(transforms)
    return Split(dataset, split.tokens)


def _within_limits(plain: Split, split: Split, limits: Limits) -> tuple[Split, list[Problem]]:
    """A clip that is too long by itself goes first: as a reference it would lengthen them all."""
    hopeless = limits.unfit_audio(plain) & limits.unfit_audio(split)
    if hopeless.all() or not hopeless.any():
        return limits.of_audio(split)
    rest, unfit = limits.of_audio(_set_up(plain.where(~hopeless), split.dataset._steps))
    return rest, limits.of_audio(plain.where(hopeless))[1] + unfit
