"""The split as a checkpoint keeps it, so that a resumed run never validates on what it knows."""

import base64
import functools
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ttsdata.common.arrays import Mask
from ttsdata.common.hashing import digest
from ttsdata.dataset.holdout import Sides, held_out, separate
from ttsdata.dataset.speech import SPEECH, Speech, SpeechReader, find_copies, shares_speech
from ttsdata.dataset.table import ClipTable
from ttsdata.errors import TTSDataWarning
from ttsdata.sampling.sampler import check_version

# Each takes 59 bytes of a checkpoint.
MOST_TRAINED_CLIPS = 1 << 17


@dataclass(frozen=True, kw_only=True)
class History:
    """What a run has held out and trained on, in all its sittings.

    Attributes:
        corpus: a digest of the clips that were divided.
        validation_rows, left_out_rows: of those clips.
        held: the speech of the validation clips.
        trained: all speech that was ever on the training side. None if that is too much to keep.
    """

    corpus: str
    val_size: float
    validation_rows: list[int]
    left_out_rows: list[int]
    held: Speech
    trained: Speech | None

    @functools.cached_property
    def state(self) -> dict[str, Any]:
        """In built-in types."""
        return {
            "version": 1,
            "corpus": self.corpus,
            "val_size": self.val_size,
            "validation_rows": self.validation_rows,
            "left_out_rows": self.left_out_rows,
            "held": _as_text(self.held),
            "trained": None if self.trained is None else _as_text(self.trained),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        check_version(state)
        return cls(
            corpus=state["corpus"],
            val_size=state["val_size"],
            validation_rows=state["validation_rows"],
            left_out_rows=state["left_out_rows"],
            held=_from_text(state["held"]),
            trained=None if state["trained"] is None else _from_text(state["trained"]),
        )

    def same_sides(self, clips: int) -> Sides:
        """For a corpus that has not changed."""
        rows = np.arange(clips)
        return Sides(np.isin(rows, self.validation_rows), np.isin(rows, self.left_out_rows))

    def is_held(self, speech: Speech) -> Mask:
        return find_copies(speech, self.held) >= 0

    def is_new(self, speech: Speech) -> Mask:
        """Which clips the run has surely never trained on."""
        if self.trained is None:
            return self.is_held(speech)
        return ~shares_speech(speech, self.trained)


class Division:
    """Divides the training source's clips, afresh or as a checkpoint has them.

    `table` has the clips of the sample of `source` that fit the model.

    Attributes:
        is_usable: which of them are divided. The rest have too much text.
        earlier: the history in the checkpoint that was loaded.
    """

    def __init__(
        self,
        table: ClipTable,
        is_usable: Mask,
        source: ClipTable,
        val_size: float,
        reader: SpeechReader,
    ) -> None:
        self._fitting = table
        self.is_usable = is_usable
        self._table = table.take(is_usable)
        self._source = source
        self._val_size = val_size
        self._reader = reader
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
            return earlier.same_sides(len(self._table))
        is_new = earlier.is_new(self.speech)
        wanted = self._proposed(ranks)
        if has_same_size:
            wanted |= earlier.is_held(self.speech)
        elif known := int((wanted & ~is_new).sum()):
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
        return held_out(self._table, self._source, self._val_size, self.speech, ranks=ranks)

    def history(self, sides: Sides) -> History:
        trained = None
        if len(self._source.sample()) == len(self._source):  # else not all of it is known
            trained = _all_trained(self.speech[sides.training], self.earlier)
        return History(
            corpus=self._corpus,
            val_size=float(self._val_size),
            validation_rows=np.flatnonzero(sides.validation).tolist(),
            left_out_rows=np.flatnonzero(sides.left_out).tolist(),
            held=self.speech[sides.validation],
            trained=trained,
        )

    def resume(self, state: Mapping[str, Any]) -> None:
        """Take the history from a data module's state."""
        self.earlier = None
        if "split" not in state:
            self.earlier = self.history(self._sides_by_ids(state["plan"].get("world size", 1)))
        elif state["split"] is not None:
            self.earlier = History.from_state(state["split"])

    def _sides_by_ids(self, ranks: int) -> Sides:
        """The split of a checkpoint that keeps none: it went by the ids alone."""
        sides = Sides.all_training(len(self._table))
        if not self._val_size:
            return sides
        chosen = held_out(self._fitting, self._source, self._val_size, None, ranks=ranks)
        return sides._replace(validation=chosen[self.is_usable])


def _all_trained(speech: Speech, earlier: History | None) -> Speech | None:
    """What is trained on now and was before, or None if that is too much or not known."""
    if earlier is not None:
        if earlier.trained is None:
            return None
        speech = np.unique(np.concatenate([earlier.trained, speech]))
    return speech if len(speech) <= MOST_TRAINED_CLIPS else None


def _as_text(speech: Speech) -> str:
    return base64.b64encode(speech.tobytes()).decode()


def _from_text(text: str) -> Speech:
    return np.frombuffer(base64.b64decode(text), SPEECH)
