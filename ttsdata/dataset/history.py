"""The split as checkpoints and models keep it, so that no run validates on what they know."""

import base64
import functools
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from ttsdata.common.arrays import Mask
from ttsdata.common.hashing import digest
from ttsdata.dataset.holdout import DEFAULT_VAL_SIZE, Sides, held_out, held_out_in_groups, separate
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
from ttsdata.errors import DataError, warn
from ttsdata.sampling.sampler import check_version

# Each takes 86 bytes of a checkpoint.
MOST_TRAINED_CLIPS = 1 << 17
_WITHOUT_SPLIT = (
    " The checkpoint is of a release that kept no split, and the clips, their ids, the reading of "
    "their texts or val_size have changed since. If you can, resume it once as it was trained."
)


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

    @classmethod
    def unknown(cls) -> Self:
        """Return the history of weights that may have been trained on anything."""
        held = np.zeros(0, SPEECH)
        return cls(
            corpus="", val_size=0, validation_rows=[], left_out_rows=[], held=held, trained=None
        )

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

    def is_new(self, speech: Speech, *, is_resumed: bool) -> Mask:
        """Return which clips were never trained on. A resumed run's are likely its old ones."""
        is_held_copy = find_equal(speech, self.held) >= 0
        if self.trained is None:
            return is_held_copy
        is_new = is_held_copy | ~np.isin(speech["name"], self.trained["name"])
        # Once a trained clip is gone, any unknown one may be that clip, processed and renamed.
        if is_resumed and (find_equal(self.trained, speech) < 0).any():
            is_new &= self.is_held(speech)
        return is_new & ~shares_speech(speech, self.trained)


class Division:
    """Divides the training source's clips, afresh or as a checkpoint has them.

    `table` has the clips of the sample of `source` that fit the model. Those that are not
    `is_usable` have too much text, and count only for checkpoints that were trained on them.

    Attributes:
        earlier: the history of the checkpoint that was loaded, or of the pretrained model.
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
        self._is_resumed = False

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
            warn(
                f"This run does not validate: {sides.validation.sum()} clip(s) are sure to be new "
                f"to the model, and {ranks} are needed. Pass val_data= with other speech."
                + ("" if self.earlier.corpus else _WITHOUT_SPLIT)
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
        is_new = earlier.is_new(self.speech, is_resumed=self._is_resumed)
        wanted = self._proposed(ranks)
        if has_same_size:
            wanted |= earlier.is_held(self.speech)
        elif earlier.corpus and (known := (wanted & ~is_new).sum()):
            warn(
                f"Changed since the model was trained: the val_size ({earlier.val_size:g} to "
                f"{self._val_size:g}). {known} clip(s) of the corpus that it would hold out stay "
                f"in training, since it may have trained on them."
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
        trained = self.speech[:0] if self.earlier is None else self.earlier.trained
        knows_all_speech = len(self._source.narrowed_to(self._table)) == len(self._table)
        if trained is not None and knows_all_speech:
            trained = np.unique(np.concatenate([trained, self.speech[sides.training]]))
        else:
            trained = None
        return History(
            corpus=self._corpus,
            val_size=float(self._val_size),
            validation_rows=np.flatnonzero(sides.validation).tolist(),
            left_out_rows=np.flatnonzero(sides.left_out).tolist(),
            held=self.speech[sides.validation],
            trained=None if trained is None or len(trained) > MOST_TRAINED_CLIPS else trained,
        )

    def inherit(self, history: History) -> None:
        """Begin a new run from weights with this history, on the same clips or on any others."""
        self._is_resumed = False
        is_telling = history.trained is not None or history.is_held(self.speech).any()
        self.earlier = history if is_telling else None
        if self._val_size and not is_telling:
            warn(
                "The pretrained model does not record its training clips: it is of an earlier "
                "release, or had too many. If these were among them, pass new speech as val_data=."
            )

    def resume(self, state: Mapping[str, Any], corpus_key: Callable[[ClipTable], str]) -> None:
        """Take the history from a data module's state.

        `corpus_key` returns what the state's plan would say of a run on these training clips.
        """
        self._is_resumed = True
        self.earlier = None
        if state.get("split"):
            self.earlier = History.from_state(state["split"])
        elif "split" not in state and state["plan"]:
            self.earlier = self._rebuilt(state["plan"], corpus_key)

    def _rebuilt(self, plan: Mapping[str, Any], corpus_key: Callable[[ClipTable], str]) -> History:
        """Return the history of a checkpoint that keeps none, whose split went by the ids alone.

        It has only a hash of its training clips, so a guess at its split counts if that agrees.
        """
        for size in dict.fromkeys([self._val_size, DEFAULT_VAL_SIZE, 0]):
            held = np.zeros(len(self._fitting), bool)
            if size:
                with suppress(DataError):  # too few clips to hold any out
                    ranks = plan["world size"]
                    held = held_out(self._fitting, self._source, size, None, ranks=ranks)
            if corpus_key(self._source.narrowed_to(self._fitting.take(~held))) == plan["corpus"]:
                sides = Sides(held[self._is_usable], np.zeros(len(self._table), bool))
                return replace(self.history(sides), val_size=size)
        return History.unknown()
