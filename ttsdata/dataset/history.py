"""The split as a checkpoint keeps it, so that a resumed run never validates on what it knows."""

import base64
import functools
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from ttsdata.common.arrays import Mask
from ttsdata.common.hashing import digest
from ttsdata.dataset.holdout import Sides, held_out, held_out_in_groups, separate
from ttsdata.dataset.speech import (
    SPEECH,
    Speech,
    SpeechReader,
    copy_groups,
    find_equal,
    shares_speech,
)
from ttsdata.dataset.table import ClipTable
from ttsdata.dataset.transforms import Transforms
from ttsdata.errors import TTSDataWarning
from ttsdata.sampling.sampler import check_version

# Each takes 86 bytes of a checkpoint.
MOST_TRAINED_CLIPS = 1 << 17


@dataclass(frozen=True, kw_only=True)
class History:
    """What a run has held out and trained on, in all its sittings.

    Attributes:
        corpus: a digest of the clips that were divided.
        validation_rows, left_out_rows: of those clips.
        held: the speech of the validation clips.
        trained: all speech that was ever on the training side. None if too much, or not known.
    """

    corpus: str
    val_size: float
    validation_rows: list[int]
    left_out_rows: list[int]
    held: Speech
    trained: Speech | None

    @functools.cached_property
    def state(self) -> dict[str, Any]:
        """The history in built-in types."""
        state = {one.name: getattr(self, one.name) for one in fields(self)}
        for name in ("held", "trained"):
            if state[name] is not None:
                state[name] = base64.b64encode(state[name].tobytes()).decode()
        return state | {"version": 1}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        check_version(state)
        values = {one.name: state[one.name] for one in fields(cls)}
        for name in ("held", "trained"):
            if values[name] is not None:
                values[name] = np.frombuffer(base64.b64decode(values[name]), SPEECH)
        return cls(**values)

    def is_held(self, speech: Speech) -> Mask:
        """Return which clips were held out, perhaps in another cut or before some processing."""
        return shares_speech(speech, self.held) | np.isin(speech["name"], self.held["name"])

    def is_new(self, speech: Speech) -> Mask:
        """Return which clips the run has surely never trained on."""
        is_held_copy = find_equal(speech, self.held) >= 0
        if self.trained is None:
            return is_held_copy
        is_new = is_held_copy | ~np.isin(speech["name"], self.trained["name"])
        # Once a trained clip is gone, any unknown one may be that clip, processed and renamed.
        if (find_equal(self.trained, speech) < 0).any():
            is_new &= self.is_held(speech)
        return is_new & ~shares_speech(speech, self.trained)


class Division:
    """Divides the training source's clips, afresh or as a checkpoint has them.

    `table` has the clips of the sample of `source` that fit the model. Those that are not
    `is_usable` have too much text, and count only for checkpoints that were trained on them.

    Attributes:
        earlier: the history in the checkpoint that was loaded.
    """

    def __init__(
        self,
        table: ClipTable,
        is_usable: Mask,
        source: ClipTable,
        val_size: float,
        reader: SpeechReader,
        steps: Transforms,
        fewest_a_rank: int,
    ) -> None:
        self._fitting = table
        self._is_usable = is_usable
        self._table = table.take(is_usable)
        self._source = source
        self._val_size = val_size
        self._fewest_a_rank = fewest_a_rank
        self._reader = reader
        self._steps = steps
        self.earlier: History | None = None

    @functools.cached_property
    def speech(self) -> Speech:
        return self._reader.read(self._table)

    @functools.cached_property
    def _corpus(self) -> str:
        columns = map(self._table.column, ("id", "fingerprint"))
        return digest(len(self._source), *columns)

    def sides(self, ranks: int) -> Sides:
        if not self._val_size:
            return Sides.all_training(len(self._table))
        if self.earlier is None:
            return separate(self.speech, self._proposed(ranks))
        sides = self._continued(self.earlier, ranks)
        if sides.validation.sum() < ranks:
            warnings.warn(
                f"This run does not validate: {sides.validation.sum()} clip(s) are sure to be new "
                f"to the checkpoint, and {ranks} are needed. Pass val_data= with other speech.",
                TTSDataWarning,
                stacklevel=2,
            )
            return Sides.all_training(len(self._table))
        return sides

    def _continued(self, earlier: History, ranks: int) -> Sides:
        """Held clips stay so, and those that a new run would choose join them if they are new."""
        has_same_size = earlier.val_size == self._val_size
        if has_same_size and earlier.corpus == self._corpus and len(earlier.held) >= ranks:
            rows = np.arange(len(self._table))
            return Sides(
                np.isin(rows, earlier.validation_rows), np.isin(rows, earlier.left_out_rows)
            )
        is_new = earlier.is_new(self.speech)
        wanted = self._proposed(ranks)
        if has_same_size:
            wanted |= earlier.is_held(self.speech)
        elif known := (wanted & ~is_new).sum():
            warnings.warn(
                f"Changed since the checkpoint: the val_size ({earlier.val_size:g} to "
                f"{self._val_size:g}). {known} clip(s) of the corpus that it would hold out stay "
                f"in training, since the checkpoint may have trained on them.",
                TTSDataWarning,
                stacklevel=3,
            )
        chosen = wanted & is_new
        lacking = max(ranks - int(chosen.sum()), 0)
        chosen[np.flatnonzero(is_new & ~chosen)[:lacking]] = True
        return separate(self.speech, chosen, may_validate=is_new)

    def _proposed(self, ranks: int) -> Mask:
        groups = self._steps.partner_groups(self._table)
        if groups is not None:
            return held_out_in_groups(self._table, groups, self._val_size, ranks=ranks)
        held = held_out(self._table, self._source, self._val_size, self.speech, ranks=ranks)
        fewest = self._fewest_a_rank * ranks
        is_too_few = self._val_size < 1 and self._fewest_a_rank > 1 and held.sum() < fewest
        if is_too_few and len(np.unique(copy_groups(self.speech))) > fewest:
            return held_out(self._table, self._source, fewest, self.speech, ranks=ranks)
        return held

    def history(self, sides: Sides) -> History:
        trained: Speech | None = self.speech[sides.training]
        before = self.speech[:0] if self.earlier is None else self.earlier.trained
        if before is None or len(self._source.sample()) < len(self._source):
            trained = None
        elif len(before):
            trained = np.unique(np.concatenate([before, self.speech[sides.training]]))
        return History(
            corpus=self._corpus,
            val_size=float(self._val_size),
            validation_rows=np.flatnonzero(sides.validation).tolist(),
            left_out_rows=np.flatnonzero(sides.left_out).tolist(),
            held=self.speech[sides.validation],
            trained=None if trained is None or len(trained) > MOST_TRAINED_CLIPS else trained,
        )

    def resume(self, state: Mapping[str, Any], corpus_key: Callable[[ClipTable], str]) -> None:
        """Take the history from a data module's state.

        `corpus_key` returns what the state's plan would say of a run on these training clips.
        """
        self.earlier = None
        if state.get("split"):
            self.earlier = History.from_state(state["split"])
        elif "split" not in state and state["plan"]:
            self.earlier = self._rebuilt(state["plan"], corpus_key)

    def _rebuilt(self, plan: Mapping[str, Any], corpus_key: Callable[[ClipTable], str]) -> History:
        """Return the history of a checkpoint that keeps none, whose split went by the ids alone."""

        def by_ids(ranks: int) -> Mask:
            return held_out(self._fitting, self._source, self._val_size, None, ranks=ranks)

        def history(held: Mask) -> History:
            return self.history(Sides(held[self._is_usable], np.zeros(len(self._table), bool)))

        none = np.zeros(len(self._fitting), bool)
        for held in [by_ids(plan["world size"]), none] if self._val_size else [none]:
            if corpus_key(self._source.narrowed_to(self._fitting.take(~held))) == plan["corpus"]:
                return history(held)
        # The clips or their readings have changed. A share holds the same ids in any corpus.
        return replace(history(by_ids(0) if 0 < self._val_size < 1 else none), trained=None)
