"""Divide the training source's clips, afresh or as a checkpoint has them."""

import functools
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from ttsdata.common.hashing import digest
from ttsdata.dataset.dataset import TTSDataset
from ttsdata.dataset.history import History, all_trained
from ttsdata.dataset.holdout import Sides, held_out, separate
from ttsdata.dataset.speech import Mask, Speech, SpeechReader
from ttsdata.dataset.table import Clips
from ttsdata.errors import TTSDataWarning


class Division:
    """`dataset` has the clips of the overview of `source` that fit the model.

    Attributes:
        is_usable: which of them are divided. The rest have too much text.
        earlier: the history in the checkpoint that was loaded.
    """

    def __init__(
        self,
        dataset: TTSDataset,
        is_usable: Mask,
        source: Clips,
        val_size: float,
        reader: SpeechReader,
    ) -> None:
        self._fitting, self.is_usable = dataset, is_usable
        self._dataset = dataset.subset(is_usable)
        self._source, self._val_size, self._reader = source, val_size, reader
        self.earlier: History | None = None

    @functools.cached_property
    def speech(self) -> Speech:
        return self._reader.read(self._dataset)

    @functools.cached_property
    def _corpus(self) -> str:
        columns = map(self._dataset.column, ("id", "fingerprint"))
        return digest(len(self._source), *columns)

    def sides(self, ranks: int) -> Sides:
        if not self._val_size:
            return Sides.all_training(len(self._dataset))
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
            return Sides.all_training(len(self._dataset))
        return sides

    def _continued(self, earlier: History, ranks: int) -> Sides:
        """Held clips stay so, and those that a new run would choose join them if they are new."""
        has_same_size = earlier.val_size == self._val_size
        if has_same_size and earlier.corpus == self._corpus and len(earlier.held) >= ranks:
            return earlier.same_sides(len(self._dataset))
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
        return held_out(self._dataset, self._source, self._val_size, self.speech, ranks=ranks)

    def history(self, sides: Sides) -> History:
        trained = None
        if not self._source.is_large:
            trained = all_trained(self.speech[sides.training], self.earlier)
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
        sides = Sides.all_training(len(self._dataset))
        if not self._val_size:
            return sides
        chosen = held_out(self._fitting, self._source, self._val_size, None, ranks=ranks)
        return sides._replace(validation=chosen[self.is_usable])
