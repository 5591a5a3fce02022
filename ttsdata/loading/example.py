"""One clip on its way to a batch."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


class _CopiedOnUse:
    """A field that may hold a read-only view into a store.

    Whoever reads it gets a float32 tensor of their own, which is safe to change. Only the
    collators look at the view, through `vars`, to copy it straight into the batch.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, example: "Example", value: Tensor | NDArray[Any] | None) -> None:
        example.__dict__[self._name] = value

    def __get__(self, example: "Example | None", owner: type) -> Tensor | None:
        if example is None:
            return None  # the field's default
        value = example.__dict__[self._name]
        if value is not None and not isinstance(value, Tensor):
            value = example.__dict__[self._name] = torch.from_numpy(np.array(value, np.float32))
        return value  # type: ignore[no-any-return]


@dataclass(kw_only=True, eq=False)
class Example:
    """A clip. Give it `features`, or a `waveform` at the spectrogram's rate.

    Attributes:
        text: the transcript as it is written.
        features: float32 [T, n_mels].
        speaker_embedding: float32 [D].
        waveform: float32 [N].
        sample_rate: of the waveform, and of the audio that the features came from.
        speaker_id: the speaker's position in the dataset's `speakers`.
        spoken: the text to tokenise, where it has been normalised already. It wins over `text`.
    """

    id: str = ""
    text: str = ""
    features: _CopiedOnUse = _CopiedOnUse()
    speaker: str | None = None
    speaker_embedding: _CopiedOnUse = _CopiedOnUse()
    waveform: _CopiedOnUse = _CopiedOnUse()
    sample_rate: int | None = None
    language: str | None = None
    speaker_id: int | None = None
    spoken: str | None = None


_DEFAULTS = vars(Example())


def examples_from(columns: Mapping[str, Iterable[Any]]) -> list[Example]:
    """An Example for each row of these fields, at a third of the constructor's cost."""
    examples = []
    for values in zip(*columns.values(), strict=True):
        examples.append(example := object.__new__(Example))
        example.__dict__ = fields = _DEFAULTS.copy()
        fields.update(zip(columns, values, strict=True))
    return examples
