"""A data module's sources, opened once, as training, validation and test clips."""

import dataclasses
import warnings
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ttsdata.common.arrays import Ints, Mask
from ttsdata.common.progress import progress_bar
from ttsdata.corpus import Problem
from ttsdata.corpus.skipped import enforce_share, report
from ttsdata.dataset.dataset import TTSDataset, sort_speakers
from ttsdata.dataset.history import Division, History
from ttsdata.dataset.holdout import Sides, check_val_size, warn_of_leaks
from ttsdata.dataset.limits import OVERLAP, Limits, judge, overlap_fault
from ttsdata.dataset.sources import SourceOpener
from ttsdata.dataset.speech import Speech, SpeechReader, shares_speech
from ttsdata.dataset.table import ClipTable, check_vectors
from ttsdata.dataset.transforms import Transforms
from ttsdata.errors import TTSDataWarning, UsageError, warn


@dataclass
class _Divided:
    """The splits for one number of ranks. `held` is the speech of each but training."""

    sides: Sides
    datasets: dict[str, TTSDataset]
    held: dict[str, Speech]
    history: History | None = None


class Splits:
    """Opens the sources, keeps the clips that fit, divides them, and sets the transforms up.

    Only the sample of large training data is looked at here. `screen` does the rest as it comes.

    Attributes:
        sources: "train", and "validation" and "test" if they were given.
        opened: each source's clips, once they are open here or were handed over by another rank.
        described: the augmentations and the transforms in words, as they were before their `setup`.
    """

    _speech: SpeechReader
    _division: Division

    def __init__(
        self, sources: Mapping[str, Any], val_size: float, opener: SourceOpener, steps: Transforms
    ) -> None:
        check_val_size(val_size)
        self.sources = {k: v for k, v in sources.items() if k == "train" or v is not None}
        self._given = [name for name in self.sources if name != "train"]
        self.val_size = 0 if "validation" in self.sources else val_size
        self.opened: dict[str, ClipTable] = {}
        self.described: dict[str, list[str]] = {}
        self._opener = opener
        self._steps = steps
        self._usable: dict[str, ClipTable] = {}
        self._by_ranks: dict[int, _Divided] = {}
        self._unfit: dict[Problem, None] = {}

    @property
    def problems(self) -> list[Problem]:
        return [*(one for table in self.opened.values() for one in table.problems), *self._unfit]

    @property
    def ready(self) -> dict[str, TTSDataset] | None:
        return next((divided.datasets for divided in self._by_ranks.values()), None)

    def get(self, limits: Limits, *, ranks: int, quiet: bool) -> dict[str, TTSDataset]:
        """Every rank comes to the same result, so one speaks and the rest are `quiet`."""
        if ranks not in self._by_ranks:
            shown = False if quiet else None
            with _silent_if(quiet), progress_bar("Preparing the data", shown=shown):
                self.opened = self.opened or self._open()
                self._usable = self._usable or self._find_usable(limits)
                self._by_ranks[ranks] = self._divide(self._division.sides(ranks), limits)
        return self._by_ranks[ranks].datasets

    def _open(self) -> dict[str, ClipTable]:
        data, *others = self.sources.values()
        self._opener.reader.check_takes_effect(data, others)
        train = self._opener.open(data)
        opened = {"train": train}
        for name in self._given:
            opened[name] = self._open_like(train, self.sources[name])
            _check_alike(train, opened[name], name)
        check_vectors(opened)
        return opened

    def _open_like(self, train: ClipTable, source: Any) -> ClipTable:
        """Open the user's validation or test clips, with the column that `Mix.by` has kept."""
        opener = self._opener.like(train)
        if train.mix is not None and train.mix.column:
            with suppress(UsageError):  # they lack it
                reader = opener.reader.keeping(train.mix.column, source)
                return dataclasses.replace(opener, reader=reader).open(source)
        return opener.open(source)

    def _find_usable(self, limits: Limits) -> dict[str, ClipTable]:
        """Return the clips that fit the model, with the columns "spoken" and "tokens"."""
        root = self._opener.cache.root
        self._unfit = {}
        self._speech = SpeechReader(list(self.opened.values()), root)
        self.described = self._steps.described()
        usable = {}
        for name, whole in self.opened.items():
            table = whole.sample() if name == "train" else whole
            table, faults = limits.examine(table, self._steps, root)
            is_fit, unfit = judge(table, faults)
            if name == "train":
                fits_model = ~np.any([fault.found for fault in faults[:-1]], axis=0)
                self._division = Division(
                    table.take(fits_model),
                    is_fit[fits_model],
                    whole,
                    self.val_size,
                    self._speech,
                    self._steps,
                    fewest_a_rank=limits.target.fewest_to_validate,
                )
            # What a store lacks was accepted when it was prepared.
            lacking = [p for s in whole.stores if s.files.is_in_cache for p in s.problems]
            self._count(unfit, kept=int(is_fit.sum()), earlier=lacking)
            usable[name] = table.take(is_fit)
        return usable

    def _count(self, unfit: list[Problem], *, kept: int, earlier: list[Problem]) -> None:
        enforce_share([*earlier, *unfit], kept=kept, max_skipped=self._opener.writer.max_skipped)
        self._report(unfit, kept=kept)

    def _report(self, problems: list[Problem], *, kept: int) -> None:
        report([problem for problem in problems if problem not in self._unfit], [], kept=kept)
        self._unfit |= dict.fromkeys(problems)

    def _divide(self, sides: Sides, limits: Limits) -> _Divided:
        tables = dict(self._usable)
        usable = tables["train"]
        held = {name: self._speech.read(tables[name]) for name in self._given}
        if sides.validation.any():
            tables["validation"] = usable.take(sides.validation)
            held["validation"] = self._division.speech[sides.validation]
        self._unfit = dict.fromkeys(one for one in self._unfit if one.kind != OVERLAP)
        is_kept, between = judge(usable, [overlap_fault(sides.left_out)])
        self._report(between, kept=int(is_kept.sum()))
        train = usable.take(sides.training)
        for name, speech in held.items():
            trained = self._division.speech[sides.training]
            warn_of_leaks(trained, train.column("id"), tables[name], speech, name)
        tables["train"] = self.opened["train"].narrowed_to(train)
        return _Divided(sides, self._datasets(tables, limits), held)

    def _datasets(self, tables: dict[str, ClipTable], limits: Limits) -> dict[str, TTSDataset]:
        """Training comes first, so that the others' copies have what its transforms learnt."""
        speakers = sort_speakers(name for one in self.opened.values() for name in one.speakers())
        speakers = limits.target.number_speakers(speakers)
        datasets: dict[str, TTSDataset] = {}
        for name, table in tables.items():
            dataset = TTSDataset.over(table, limits.target, speakers)
            steps = self._steps if name == "train" else datasets["train"].steps.copied(train=False)
            dataset.set_up(steps)
            datasets[name] = dataset
            if steps.changes_lengths:
                unfit = dataset.leave_out_too_long(limits)
                self._count(unfit, kept=len(dataset.sample()), earlier=[])
            self._unfit |= dict.fromkeys(dataset.unpaired)
        return datasets

    def screen(
        self, limits: Limits, indices: Ints, *, ranks: int, quiet: bool
    ) -> tuple[Mask, Ints]:
        """Return which of a window's training clips fit, and their tokens. Report what is new.

        Lost letters are left to the collator.
        """
        divided = self._by_ranks[ranks]
        dataset = divided.datasets["train"]
        table = dataset.table.take(indices)
        spoken = limits.read_texts(table)
        faults = limits.faults(table, spoken, dataset.steps)
        with _silent_if(quiet):
            if divided.held:
                speech = self._speech.read(table)
                for name in self._given:
                    held = divided.held[name]
                    warn_of_leaks(speech, table.column("id"), self._usable[name], held, name)
                if self.val_size and "validation" in divided.held:
                    faults.append(overlap_fault(shares_speech(speech, divided.held["validation"])))
            is_fit, unfit = judge(table, faults)
            self._report(unfit, kept=int(is_fit.sum()))
        return is_fit, np.asarray(spoken.tokens, np.int64)[is_fit]

    def history(self, ranks: int) -> History:
        divided = self._by_ranks.get(ranks) or next(reversed(self._by_ranks.values()))
        divided.history = divided.history or self._division.history(divided.sides)
        return divided.history

    def state_dict(self, ranks: int) -> dict[str, Any]:
        """Return the split's history, or None before there is one, and what transforms learnt."""
        state: dict[str, Any] = {"split": self.history(ranks).state if self._by_ranks else None}
        if learnt := self._all_steps()[0].state_dict():
            state["transforms"] = learnt
        return state

    def inherit(self, history: History, limits: Limits, *, ranks: int, quiet: bool) -> None:
        """Divide the clips for a new run from weights that have this history."""
        self.get(limits, ranks=ranks, quiet=quiet)
        with _silent_if(quiet):
            self._division.inherit(history)
            self._divide_again(limits, ranks)

    def resume(
        self,
        state: Mapping[str, Any],
        limits: Limits,
        plan: Callable[[TTSDataset], dict[str, Any]],
        *,
        ranks: int,
        quiet: bool,
    ) -> bool:
        """Divide the clips as a data module's state demands. Return whether any has moved.

        `plan` returns what the state would hold after training on a dataset.
        """

        def corpus_key(table: ClipTable) -> str:
            return str(plan(self._datasets({"train": table}, limits)["train"])["corpus"])

        self.get(limits, ranks=ranks, quiet=quiet)
        with _silent_if(quiet):
            self._division.resume(state, corpus_key)
            has_moved = self._divide_again(limits, ranks)
        self._load_learnt(state.get("transforms", {}))
        return has_moved

    def _divide_again(self, limits: Limits, ranks: int) -> bool:
        divided = self._by_ranks[ranks]
        sides = self._division.sides(ranks)
        has_moved = not np.array_equal(sides, divided.sides)
        if has_moved:
            divided = self._divide(sides, limits)
        self._by_ranks = {ranks: dataclasses.replace(divided, history=None)}
        self._warn_of_earlier_training(divided)
        return has_moved

    def _warn_of_earlier_training(self, divided: _Divided) -> None:
        """The user's own validation or test clips may since have been taken out of `data`."""
        earlier = self._division.earlier
        if earlier is None or earlier.trained is None or not self._given:
            return
        now = self._division.speech[divided.sides.training]
        gone = earlier.trained[~np.isin(earlier.trained["encoded"], now["encoded"])]
        for name in self._given:
            warn_of_leaks(gone, None, self._usable[name], divided.held[name], name)

    def _load_learnt(self, learnt: Mapping[str, Any]) -> None:
        """What a checkpoint's transforms have learnt wins over what `setup` has, in every split."""
        if differing := sorted(learnt.keys() ^ self._all_steps()[0].state_dict().keys()):
            raise UsageError(
                f"The transform {differing[0].split()[0]} was "
                f"{'taken out' if differing[0] in learnt else 'added'} since the checkpoint, so "
                f"the model would get other data than it was trained on. Give transforms= and "
                f"augment= as before, or load only the weights and start a new run."
            )
        for steps in self._all_steps():
            steps.load_state_dict(learnt)

    def _all_steps(self) -> list[Transforms]:
        """Return every split's copies, those of the latest training split first."""
        latest_first = reversed(self._by_ranks.values())
        datasets = [dataset for one in latest_first for dataset in one.datasets.values()]
        return [*(dataset.steps for dataset in datasets), self._steps]


def _silent_if(quiet: bool) -> AbstractContextManager[Any]:
    if quiet:
        return warnings.catch_warnings(action="ignore", category=TTSDataWarning)
    return nullcontext()


def _check_alike(train: ClipTable, other: ClipTable, name: str) -> None:
    """Refuse speakers whom training knows by other names, and name the extras that are lacking."""
    plain, mixed = sorted([train, other], key=lambda table: table.pieces[0].source is not None)
    if plain.pieces[0].source is None and train.sample().vectors() is None:
        sources = filter(None, {piece.source for piece in mixed.pieces})
        speakers = plain.speakers()
        renamed = {f"{source}/{one}" if one else source for source in sources for one in speakers}
        if twice := renamed.intersection(mixed.speakers()):
            raise UsageError(
                f"A Mix puts each source's name before its speakers, as in {min(twice)!r}, so the "
                f"{name} clips would be taken for other voices than the training clips. Give both "
                f"as a Mix with the same names."
            )
    if lacking := sorted(train.extras.keys() - other.extras.keys()):
        warn(f"The {name} clips lack {lacking[0]!r}, so only training has it in batch.extras.")
