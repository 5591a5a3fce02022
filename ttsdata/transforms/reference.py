"""Another clip of the same speaker, for models that copy a voice."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ttsdata.batch.example import Example, ExampleList
from ttsdata.common.arrays import Ints
from ttsdata.common.type_checks import check_type, positive
from ttsdata.dataset.dataset import TTSDataset
from ttsdata.dataset.table import ClipTable
from ttsdata.errors import UsageError
from ttsdata.extract import ExtraLayout
from ttsdata.transforms.other_clips import OtherClips
from ttsdata.transforms.steps import changed_options, check_list, earlier

_AUDIO = ("features", "waveform")


class Reference:
    """For `transforms=`: add `extras["reference"]`, from another clip of the speaker and split.

    It is never the clip itself, nor a copy of its audio, and is not augmented. A speaker with one
    clip gets none, and a `reference_mask` that is all False, as does a clip without a speaker among
    named ones. A corpus that names no speakers is one voice. The budget counts the longest
    possible reference with every clip. In a very large store it is from the clip's own part.

    Args:
        of: "features", "waveform", or the name of an extracted extra.
        max_seconds: take a random window of this length from a longer clip.
        name: of the extra.
        columns: of the other clip, such as "text" or "id", to add as `reference_text` and so on.

    Attributes:
        most_frames: how many of the spectrogram's frames the longest reference lasts.
        most_rows: the length of the longest reference, along its own axis.
    """

    def __init__(
        self,
        of: str = "features",
        max_seconds: float | None = None,
        *,
        name: str = "reference",
        columns: Sequence[str] = (),
    ) -> None:
        check_type("of", of, str)
        check_type("name", name, str)
        check_type("columns", columns, Sequence[str])
        self.of = of
        self.name = name
        self.columns = tuple(columns)
        self.max_seconds = (
            None if max_seconds is None else positive("max_seconds", max_seconds, float)
        )
        if "text" in self.columns and max_seconds is not None:
            raise UsageError("A reference that max_seconds cuts no longer says its text. Drop one.")
        self.most_frames = 0
        self.most_rows = 0
        self._length: int | None = None
        #: What the transforms before it have done to the clip's own `of`.
        self._changes: list[Callable[[torch.Tensor], torch.Tensor]] = []

    def setup(self, dataset: TTSDataset, train: bool) -> None:
        """Learn which of this split's clips share a speaker."""
        check_list(self, dataset, augments=False)
        self._layout = self._layout_in(dataset)
        kind = type(self).__name__
        if taken := {self.name, f"{self.name}_mask"} & {*dataset.extras, "waveform"}:
            raise UsageError(f"There is an extra {taken.pop()!r} already. Give {kind} a name=.")
        if any(other.name == self.name for other in earlier(Reference, self, dataset)):
            raise UsageError(f"Two References are both called {self.name!r}. Give one a name=.")
        before: list[Any] = earlier(object, self, dataset)
        self._changes = [step.scaled for step in before if getattr(step, "scales", None) == self.of]
        self._dataset = dataset
        self._others = self._other_clips(dataset.table)
        self.most_frames = 0
        for name in self.columns:
            dataset.sample().column(name)  # refuses an unknown one
        if len(dataset):
            self._measure_longest(dataset.sample())

    def _other_clips(self, table: ClipTable) -> OtherClips:
        return OtherClips(table, same="speaker", other="fingerprint")

    def _measure_longest(self, dataset: TTSDataset) -> None:
        """Set the value that stands for no reference, the window's length and `most_frames`."""
        mel = dataset.mel
        samples = dataset.table.numbers("samples")
        (longest,) = dataset.read(self.of, [int(samples.argmax())])
        self._nothing = np.zeros_like(_widened(longest))
        self._length = None
        if self._layout.axis == "clip":
            return
        self._nothing = self._nothing[:0].copy()
        self.most_frames = self._others.most_frames
        self.most_rows = len(longest)
        if self.max_seconds is None:
            return
        if self.of == "waveform":
            rate = float(mel.sample_rate)
        elif self.of == "features" or dataset.layouts[self.of].axis == "frames":
            rate = mel.frame_rate
        else:
            rate = len(longest) * mel.sample_rate / samples.max()
        self._length = max(int(self.max_seconds * rate + 1e-6), 1)
        self.most_rows = min(self.most_rows, self._length)
        self.most_frames = min(self.most_frames, math.ceil(self.max_seconds * mel.frame_rate))

    def _layout_in(self, dataset: TTSDataset) -> ExtraLayout:
        for piece in dataset.table.pieces if self.of == "waveform" else ():
            if piece.recordings is None and not piece.store.holds("waveform"):
                raise UsageError(
                    f"The store at {piece.store.path} holds no waveforms, which {self!r} needs. "
                    f'Prepare it with waveforms=True (--waveforms), or pass of="features".'
                )
        if self.of in _AUDIO:
            return ExtraLayout()
        layout = dataset.layouts.get(self.of)
        if layout is None:
            raise UsageError(
                f"{type(self).__name__}(of={self.of!r}) takes one of "
                f"{', '.join([*_AUDIO, *dataset.layouts])}. "
                f"For a text or a kept column of the other clip, pass columns=."
            )
        if layout.axis in ("tokens", "clip") and self.max_seconds is not None:
            kind = "lies along the tokens" if layout.axis == "tokens" else "is of the whole clip"
            raise UsageError(f"{self.of!r} {kind}, so max_seconds cannot cut it. Leave that out.")
        return ExtraLayout("clip" if layout.axis == "clip" else "own", layout.pad_value)

    def frames(self, lengths: NDArray[np.int64]) -> NDArray[np.int64]:
        """Return each clip's frames plus those of the longest reference, which a batch pads to."""
        return lengths + self.most_frames

    def __call__(self, example: Example, rng: np.random.Generator) -> Example:
        self.apply_to_batch(ExampleList([example]), [rng], np.zeros(1, np.int64))
        return example

    def apply_to_batch(
        self, examples: ExampleList, rngs: list[np.random.Generator], parts: Ints
    ) -> None:
        """Internal: give every example its reference, with one read of the store."""
        others = self._others.draw(examples.ids, rngs, parts)
        found = [other for other in others if other is not None]
        arrays = iter(self._dataset.read(self.of, found) if found else ())
        values = [
            self._nothing if other is None else self._value(next(arrays), rng)
            for other, rng in zip(others, rngs, strict=True)
        ]
        examples.add_extra(self.name, values, self._layout)
        if self._layout.axis == "clip":
            examples.add_extra(f"{self.name}_mask", [other is not None for other in others])
        for name in self.columns:
            cells = iter(self._dataset.subset(found).column(name).to_pylist())
            texts = (None if other is None else next(cells) for other in others)
            examples.add_extra(f"{self.name}_{name}", ["" if t is None else str(t) for t in texts])

    def _value(self, array: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
        if self._length is not None and len(array) > self._length:
            start = rng.integers(len(array) - self._length + 1)
            array = array[start : start + self._length]
        array = _widened(array)
        for change in self._changes:
            array = change(torch.tensor(array)).numpy()
        return array

    def __repr__(self) -> str:
        options = changed_options(self, name="reference", columns=())
        return f"Reference(of={self.of!r}, max_seconds={self.max_seconds}{options})"


def _widened(array: NDArray[Any]) -> NDArray[Any]:
    """Return float16, in which features may be stored, as float32."""
    return array.astype(np.float32) if array.dtype == np.float16 else array
