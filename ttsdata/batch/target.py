"""Target: what one kind of model wants of its batches."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from ttsdata.audio.mel import LogMel
from ttsdata.batch.spec import BatchSpec
from ttsdata.common.arrays import Ints
from ttsdata.common.type_checks import check_type
from ttsdata.frontend import TextFrontend


class Target(ABC):
    """A subclass sets its defaults as attributes of its class, and the user's options beat them.

    Attributes:
        frontend: from written text to ids.
        spec: the model's limits and padding.
        features, waveforms: whether a batch has the spectrogram, and the samples.
        features_on_device: whether the spectrogram is computed after the transfer.
        speaker_vectors: whether the user asked for them.
    """

    frontend: TextFrontend
    spec = BatchSpec()
    features = True
    waveforms = False
    features_on_device = False
    speaker_vectors = False

    def with_options(self, **options: Any) -> Self:
        """Return a copy with those of these attributes that are not None."""
        check_type("spec", options.get("spec"), BatchSpec | None)
        for name in ("features", "waveforms", "features_on_device"):
            check_type(name, options.get(name), bool | None)
        target = copy.copy(self)
        vars(target).update({name: value for name, value in options.items() if value is not None})
        target.check()
        return target

    def check(self) -> None:  # noqa: B027
        """Refuse options that the model cannot work with."""

    @property
    def audio(self) -> set[str]:
        """What the collator needs in the examples, of "features" and "waveform"."""
        needs = {
            "features": self.features and not self.features_on_device,
            "waveform": self.waveforms or self.features_on_device,
        }
        return {name for name, is_needed in needs.items() if is_needed}

    def widths(self, frames: Ints, samples: Ints | None, mel: LogMel) -> Ints:
        """Return how wide a batch must be for each clip. `samples` is None where not known."""
        return np.asarray(self.spec.padded_frames(frames))

    def widths_a_second(self, mel: LogMel) -> float:
        return mel.frame_rate

    @abstractmethod
    def collator(self, mel: LogMel, *, train: bool) -> Callable[[Sequence[Any]], Any]:
        """Return the `collate_fn` that makes the model's batch of a list of Examples."""
