"""The split as a checkpoint keeps it, so that a resumed run never validates on what it knows."""

import base64
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ttsdata.dataset.holdout import Sides
from ttsdata.dataset.speech import SPEECH, Mask, Speech, find_copies, shares_speech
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


def all_trained(speech: Speech, earlier: History | None) -> Speech | None:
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
