"""A data module's sources, opened once, as training, validation and test clips."""

import copy
import dataclasses
import warnings
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ttsdata.common.code_keys import code_key
from ttsdata.common.type_checks import OptionGroup
from ttsdata.corpus import Problem
from ttsdata.corpus.skipped import enforce_share, report
from ttsdata.dataset.dataset import TTSDataset, sort_speakers
from ttsdata.dataset.division import Division
from ttsdata.dataset.history import History
from ttsdata.dataset.holdout import Sides, check_val_size, warn_of_leaks
from ttsdata.dataset.joined_clips import check_vectors
from ttsdata.dataset.limits import Limits, Split
from ttsdata.dataset.mix import Mix
from ttsdata.dataset.options import SourceOptions
from ttsdata.dataset.sources import for_one_of_several, open_clips
from ttsdata.dataset.speech import Speech, SpeechReader, shares_speech
from ttsdata.dataset.table import Clips
from ttsdata.dataset.transforms import Transforms
from ttsdata.errors import TTSDataWarning
from ttsdata.sampling.buckets import Ints

_OVERLAP = "overlaps_validation"


@dataclass(frozen=True, kw_only=True)
class ExampleOptions(OptionGroup):
    """What the examples of every split hold."""

    features: bool
    waveforms: bool
    transforms: Transforms


@dataclass
class _Divided:
    """The splits for one number of ranks. `held` is the speech of each but training."""

    sides: Sides
    splits: dict[str, Split]
    held: dict[str, Speech]
    history: History | None = None


class Splits:
    """`sources` has "train" first. Subsets and `select` are for that one alone.

    Attributes:
        opened: each source's clips, once they are open here or were handed over by another rank.
        steps: the augmentations and the transforms in words, as they were before their `setup`.
    """

    _reader: SpeechReader
    _division: Division

    def __init__(
        self,
        sources: Mapping[str, Any],
        val_size: float,
        options: SourceOptions,
        examples: ExampleOptions,
    ) -> None:
        check_val_size(val_size)
        self.sources = {k: v for k, v in sources.items() if k == "train" or v is not None}
        self.val_size = 0 if "validation" in self.sources else val_size
        self._options, self.examples = options, examples
        self.opened: dict[str, Clips] = {}
        self._whole: dict[str, Split] = {}
        self.steps: dict[str, list[str]] = {}
        self._by_ranks: dict[int, _Divided] = {}
        self._unfit: dict[Problem, None] = {}

    @property
    def problems(self) -> list[Problem]:
        return [*(one for clips in self.opened.values() for one in clips.problems), *self._unfit]

    @property
    def ready(self) -> dict[str, Split] | None:
        return next((divided.splits for divided in self._by_ranks.values()), None)

    def get(self, limits: Limits, *, ranks: int, quiet: bool) -> dict[str, Split]:
        """Every rank comes to the same result, so one speaks and the rest are `quiet`."""
        if ranks not in self._by_ranks:
            with _silent_if(quiet):
                self.opened = self.opened or self._open()
                self._whole = self._whole or self._usable(limits)
                self._by_ranks[ranks] = self._divided(self._division.sides(ranks), limits)
        return self._by_ranks[ranks].splits

    def split_state(self, ranks: int) -> dict[str, Any] | None:
        """The split's history, for a checkpoint. None before there is a split."""
        if not self._by_ranks:
            return None
        divided = self._by_ranks.get(ranks) or next(reversed(self._by_ranks.values()))
        divided.history = divided.history or self._division.history(divided.sides)
        return divided.history.state

    def resume(self, state: Mapping[str, Any], limits: Limits, *, ranks: int, quiet: bool) -> bool:
        """Divide the clips as a data module's state demands. Returns whether any has moved."""
        self.get(limits, ranks=ranks, quiet=quiet)
        divided = self._by_ranks[ranks]
        with _silent_if(quiet):
            self._division.resume(state)
            sides = self._division.sides(ranks)
            has_moved = not np.array_equal(sides, divided.sides)
            if has_moved:
                divided = self._divided(sides, limits)
            self._by_ranks = {ranks: dataclasses.replace(divided, history=None)}
            self._warn_of_earlier_training(divided)
        return has_moved

    def _warn_of_earlier_training(self, divided: _Divided) -> None:
        """The user's own validation or test clips may since have been taken out of `data`."""
        earlier = self._division.earlier
        if earlier is None or earlier.trained is None or len(self.sources) == 1:
            return
        now = self._division.speech[divided.sides.training]
        gone = earlier.trained[~np.isin(earlier.trained["encoded"], now["encoded"])]
        for name in list(self.sources)[1:]:
            warn_of_leaks(gone, None, self._whole[name].dataset, divided.held[name], name)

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
        splits = [
            split for one in reversed(self._by_ranks.values()) for split in one.splits.values()
        ]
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
        self._reader = SpeechReader(list(self.opened.values()), self._options.root)
        self.steps = {
            "augmentation": list(map(_described, examples.transforms.augment)),
            "transforms": list(map(_described, examples.transforms.transforms)),
        }
        for name, clips in self.opened.items():
            dataset = self._dataset_of(clips.overview if name == "train" else clips)
            split, unfit = limits.of_texts(dataset, self._options.root)
            if not examples.transforms.changes_lengths:
                split, too_long = limits.of_audio(split)
                unfit += too_long
            if name == "train":
                self._division = Division(
                    split.dataset, ~split.has_too_much_text, clips, self.val_size, self._reader
                )
            split, too_fast = limits.of_pace(split)
            unfit += too_fast
            # What a store lacks was accepted when it was prepared.
            lacking = [p for s in clips.stores if s.files.is_in_cache for p in s.problems]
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
        self, dataset: TTSDataset, limits: Limits, positions: Ints, *, ranks: int, quiet: bool
    ) -> tuple[NDArray[np.bool_], Ints]:
        """Apply the limits and the split to one window of a large store, and report what is new."""
        split, unfit = limits.of_window(dataset._take(positions))
        held = self._by_ranks[ranks].held
        with _silent_if(quiet):
            if held and len(split.dataset):
                speech = self._reader.read(split.dataset)
                for name in list(self.sources)[1:]:
                    other = self._whole[name].dataset
                    warn_of_leaks(speech, split.dataset.column("id"), other, held[name], name)
                if self.val_size and "validation" in held:
                    is_shared = shares_speech(speech, held["validation"])
                    unfit += _overlap_problems(split.where(is_shared).dataset)
                    split = split.where(~is_shared)
            report([one for one in unfit if one not in self._unfit], [], kept=len(split.dataset))
        self._unfit |= dict.fromkeys(unfit)
        return np.isin(dataset._positions_of(positions), split.dataset._all_positions), split.tokens

    def _divided(self, sides: Sides, limits: Limits) -> _Divided:
        splits, clips, whole = dict(self._whole), self.opened["train"], self._whole["train"]
        held = {name: self._reader.read(splits[name].dataset) for name in list(splits)[1:]}
        splits["train"] = whole.where(sides.training)
        if sides.validation.any():
            splits["validation"] = whole.where(sides.validation)
            held["validation"] = self._division.speech[sides.validation]
        between = _overlap_problems(whole.where(sides.left_out).dataset)
        report(between, [], kept=len(whole.dataset) - len(between))
        self._unfit = dict.fromkeys([*(p for p in self._unfit if p.kind != _OVERLAP), *between])
        for name, speech in held.items():
            trained = self._division.speech[sides.training]
            ids = splits["train"].dataset.column("id")
            warn_of_leaks(trained, ids, splits[name].dataset, speech, name)
        if clips.is_large:
            left_out = np.delete(clips.overview_positions, splits["train"].dataset._all_positions)
            rest = self._dataset_of(clips)._without(left_out)
            splits["train"] = Split(rest, np.arange(0), np.zeros(0, bool))
        return _Divided(sides, self._transformed(splits, limits), held)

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


def _silent_if(quiet: bool) -> AbstractContextManager[Any]:
    if quiet:
        return warnings.catch_warnings(action="ignore", category=TTSDataWarning)
    return nullcontext()


def _described(step: Any) -> str:
    """Ours say their options. Of a user's function or object, only a hash tells."""
    if type(step).__module__.startswith("ttsdata."):
        return repr(step)
    name = getattr(step, "__name__", type(step).__name__)
    try:
        return f"{name} {code_key(step)[:8]}"
    except ValueError:  # it uses a variable that has no value yet
        return str(name)


def _overlap_problems(dataset: TTSDataset) -> list[Problem]:
    message = "it shares speech with a validation clip, so it is not trained on"
    rows = zip(dataset.column("id").to_pylist(), dataset.column("where").to_pylist(), strict=True)
    return [Problem(id, _OVERLAP, where, message) for id, where in rows]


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
    return dataclasses.replace(split, dataset=dataset)


def _within_limits(plain: Split, split: Split, limits: Limits) -> tuple[Split, list[Problem]]:
    """A clip that is too long by itself goes first: as a reference it would lengthen them all."""
    hopeless = limits.unfit_audio(plain) & limits.unfit_audio(split)
    if hopeless.all() or not hopeless.any():
        return limits.of_audio(split)
    rest, unfit = limits.of_audio(_set_up(plain.where(~hopeless), split.dataset._steps))
    return rest, limits.of_audio(plain.where(hopeless))[1] + unfit
