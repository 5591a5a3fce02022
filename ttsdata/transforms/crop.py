"""Take a window of each clip, as vocoders are trained."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ttsdata.batch.example import Example
from ttsdata.common.type_checks import positive
from ttsdata.dataset.dataset import TTSDataset
from ttsdata.errors import UsageError
from ttsdata.extract import ExtraLayout
from ttsdata.transforms.reference import Reference
from ttsdata.transforms.steps import check_list, earlier


class Crop:
    """For `transforms=`: one random window of the features, the waveform and the frame extras.

    The waveform gets `hop_length` samples for each frame. A shorter clip stays whole, and so
    does the text. Extracted extras along the tokens or their own axis cannot follow the window,
    and are refused.

    Args:
        frames: the window's length.
    """

    def __init__(self, frames: int) -> None:
        self.length: int = positive("Crop's frames", frames, int)
        self._references: list[Reference] = []

    def setup(self, dataset: TTSDataset, train: bool) -> None:
        """Refuse the extras that cannot be cropped."""
        check_list(self, dataset, augments=False)
        _refuse_axes(dataset.layouts, "tokens", "own")
        self._references = earlier(Reference, self, dataset)

    def frames(self, lengths: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return each clip's frames once it is cropped, with those of earlier references."""
        uncut = sum(reference.most_frames for reference in self._references)
        return np.minimum(lengths, self.length + uncut)

    def __call__(self, example: Example, rng: np.random.Generator) -> Example:
        _refuse_axes(example.layouts, "tokens")
        whole = example.frames if example.features is None else len(example.features)
        if whole is None or example.mel is None:
            raise UsageError("Crop takes the examples of a TTSDataset, which know their frames.")
        if whole <= self.length:
            return example
        start = int(rng.integers(whole - self.length + 1))
        hop = example.mel.hop_length
        window = slice(start, start + self.length)
        if example.features is not None:
            example.features = example.features[window]
        if example.waveform is not None:
            example.waveform = example.waveform[window.start * hop : window.stop * hop]
        for name, layout in example.layouts.items():
            if layout.axis == "frames" and name in example.extras:
                example.extras[name] = example.extras[name][window]
        example.frames = self.length
        return example

    def __repr__(self) -> str:
        return f"Crop({self.length})"


def _refuse_axes(layouts: Mapping[str, ExtraLayout], *axes: str) -> None:
    for name, layout in layouts.items():
        if layout.axis in axes:
            along = "the tokens" if layout.axis == "tokens" else "an axis of its own"
            raise UsageError(
                f"Crop cannot cut the extra {name!r} in step with the frames, since it lies along "
                f"{along}. Leave it out of extract=, or out of the store."
            )
