"""Another clip of the same speaker, for models that copy a voice."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
import xxhash
from numpy.typing import NDArray

from ttsdata.errors import DataError, UsageError
from ttsdata.extract import ExtraLayout
from ttsdata.hashing import hash_each
from ttsdata.loading.dataset import TTSDataset
from ttsdata.loading.example import Example
from ttsdata.options import check_type
from ttsdata.transforms.steps import check_list, earlier, positive

_AUDIO = ("features", "waveform")


class Reference:
    """For `transforms=`: add `extras["reference"]`, from another clip of the speaker and split.

    It is never the clip itself, nor a copy of its audio, and is not augmented. A speaker with one
    clip gets none, and a `reference_mask` that is all False. Clips that name no speaker count as
    one voice. The budget counts the longest possible reference with every clip.

    Args:
        of: "features", "waveform", or the name of an extracted extra.
        max_seconds: take a random window of this length from a longer clip.
        name: of the extra.
        columns: of the other clip, such as "text" or "id", to add as `reference_text` and so on.

    Attributes:
        most_frames: how many of the spectrogram's frames the longest reference lasts.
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
        self.of, self.name, self.columns = of, name, tuple(columns)
        self.max_seconds = (
            None if max_seconds is None else positive("max_seconds", max_seconds, float)
        )
        if "text" in self.columns and max_seconds is not None:
            raise UsageError("A reference that max_seconds cuts no longer says its text. Drop one.")
        self.most_frames = 0
        self._length: int | None = None
        #: What the transforms before it have done to the clip's own `of`.
        self._changes: list[Callable[[torch.Tensor], torch.Tensor]] = []

    def setup(self, dataset: TTSDataset, train: bool) -> None:
        """Learn which of this split's clips share a speaker."""
        check_list(self, dataset, augments=False)
        self._layout = self._layout_in(dataset)
        if taken := {self.name, f"{self.name}_mask"} & {*dataset.extras, "waveform"}:
            raise UsageError(f"There is an extra {taken.pop()!r} already. Give Reference a name=.")
        if any(other.name == self.name for other in earlier(Reference, self, dataset)):
            raise UsageError(f"Two References are both called {self.name!r}. Give one a name=.")
        before: list[Any] = earlier(object, self, dataset)
        self._changes = [s._scaled for s in before if getattr(s, "_scales", None) == self.of]
        self._dataset, self._others = dataset, _OtherClips(dataset)
        self._columns = {name: dataset.column(name) for name in self.columns}
        self.most_frames = 0
        if len(dataset):
            self._measure_longest(dataset)

    def _measure_longest(self, dataset: TTSDataset) -> None:
        mel, samples = dataset.mel, dataset.column("samples").to_numpy()
        (longest,) = dataset.read(self.of, [int(samples.argmax())])
        self._nothing, self._length = _as_tensor(longest).zero_(), None
        if self._layout.axis == "clip":
            return
        self._nothing = self._nothing[:0].clone()
        self.most_frames = int(dataset.frames.max())
        if self.max_seconds is None:
            return
        if self.of == "waveform":
            rate = float(mel.sample_rate)
        elif self.of == "features" or dataset.layouts[self.of].axis == "frames":
            rate = mel.frame_rate
        else:
            rate = len(longest) * mel.sample_rate / samples.max()
        self._length = max(int(self.max_seconds * rate + 1e-6), 1)
        self.most_frames = min(self.most_frames, math.ceil(self.max_seconds * mel.frame_rate))

    def _layout_in(self, dataset: TTSDataset) -> ExtraLayout:
        if self.of in _AUDIO:
            return ExtraLayout()
        if (layout := dataset.layouts.get(self.of)) is None:
            raise UsageError(
                f"Reference(of={self.of!r}) takes one of {', '.join([*_AUDIO, *dataset.layouts])}. "
                f"For a text or a kept column of the other clip, pass columns=."
            )
        if layout.axis == "tokens" and self.max_seconds is not None:
            raise UsageError(f"{self.of!r} lies along the tokens, so max_seconds cannot cut it.")
        return ExtraLayout("clip" if layout.axis == "clip" else "own", layout.pad_value)

    def frames(self, lengths: NDArray[np.int64]) -> NDArray[np.int64]:
        """A batch pads its references to the longest, whichever clip that one belongs to."""
        return lengths + self.most_frames

    def __call__(self, example: Example, rng: np.random.Generator) -> Example:
        if (other := self._others.draw(example.id, rng)) is None:
            value = self._nothing.clone()
        else:
            (array,) = self._dataset.read(self.of, [other])
            if self._length is not None and len(array) > self._length:
                start = rng.integers(len(array) - self._length + 1)
                array = array[start : start + self._length]
            value = _as_tensor(array)
            for change in self._changes:
                value = change(value)
        example.extras[self.name], example.layouts[self.name] = value, self._layout
        if self._layout.axis == "clip":
            example.extras[f"{self.name}_mask"] = other is not None
        for name, column in self._columns.items():
            text = None if other is None else column[other].as_py()
            example.extras[f"{self.name}_{name}"] = "" if text is None else str(text)
        return example

    def __repr__(self) -> str:
        return f"Reference(of={self.of!r}, max_seconds={self.max_seconds})"


class _OtherClips:
    """The clips in the order of speaker and audio, so that each one's others are two ranges."""

    def __init__(self, dataset: TTSDataset) -> None:
        table = pa.table({name: dataset.column(name) for name in ("speaker", "fingerprint", "id")})
        self._order = pc.sort_indices(
            table, [(n, "ascending") for n in table.column_names]
        ).to_numpy()
        speakers, audio, ids = (hash_each(column)[self._order] for column in table.columns)
        is_new_speaker = np.append(True, speakers[1:] != speakers[:-1])
        is_new_audio = is_new_speaker | np.append(True, audio[1:] != audio[:-1])
        self._borders = [
            np.append(np.flatnonzero(new), len(ids)) for new in (is_new_speaker, is_new_audio)
        ]
        self._ranks = np.argsort(ids)
        self._ids = ids[self._ranks]

    def draw(self, id: str, rng: np.random.Generator) -> int | None:
        """The position of another clip of this clip's speaker, if there is one."""
        key = np.uint64(xxhash.xxh3_64_intdigest(id.encode()))
        found = self._ids.searchsorted(key)
        if found == len(self._ids) or self._ids[found] != key:
            raise DataError(f"Reference was set up for clips among which {id!r} is not.")
        (first, end), (copies, copies_end) = (
            borders[(at := borders.searchsorted(self._ranks[found], "right")) - 1 : at + 1].tolist()
            for borders in self._borders
        )
        if not (count := (end - first) - (copies_end - copies)):
            return None
        rank = first + int(rng.integers(count))
        return int(self._order[rank if rank < copies else rank + copies_end - copies])


def _as_tensor(array: NDArray[Any]) -> torch.Tensor:
    return torch.from_numpy(np.array(array, np.float32 if array.dtype.kind == "f" else None))
