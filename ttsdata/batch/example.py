"""One clip on its way to a batch, and a batch's clips as columns."""

import functools
from collections import UserList
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ttsdata.audio.mel import LogMel
from ttsdata.extract import ExtraLayout

ARRAY_FIELDS = ("features", "waveform", "speaker_embedding")


@dataclass(kw_only=True, eq=False, repr=False)
class Example:
    """A clip. Give it `features`, or a `waveform` at the spectrogram's rate.

    Its tensors are its own, so a transform may change them in place.

    Attributes:
        text: the transcript as it is written.
        features: float32 [T, n_mels].
        speaker_embedding: float32 [D].
        waveform: float32 [N].
        sample_rate: of the waveform, and of the audio that the features came from.
        speaker_id: the speaker's position in the dataset's `speakers`.
        spoken: the text to tokenise, where it has been normalised already. It wins over `text`.
        extras: kept columns, extractors' results, and whatever a transform adds, by name.
        layouts: how each of the extras is padded. Without one, a number is stacked, an array is
            padded and gets a mask, and anything else is listed.
        mel: the spectrogram of the dataset that it came from.
        frames: its length, for a batch without features.
        source: its source's name in a Mix.
        ids_hash: of the ids that its extras along the tokens were made for.
    """

    id: str = ""
    text: str = ""
    features: Tensor | None = None
    speaker: str | None = None
    speaker_embedding: Tensor | None = None
    waveform: Tensor | None = None
    sample_rate: int | None = None
    language: str | None = None
    speaker_id: int | None = None
    spoken: str | None = None
    extras: dict[str, Any] = field(default_factory=dict)
    layouts: dict[str, ExtraLayout] = field(default_factory=dict)
    mel: LogMel | None = None
    frames: int | None = None
    source: str | None = None
    ids_hash: int | None = None

    def __post_init__(self) -> None:
        for name in ARRAY_FIELDS:
            value = getattr(self, name)
            if value is not None and not isinstance(value, Tensor):
                setattr(self, name, torch.from_numpy(np.array(value, np.float32)))

    def __repr__(self) -> str:
        arrays = {name: getattr(self, name) for name in ARRAY_FIELDS}
        arrays = {name: array for name, array in arrays.items() if array is not None}
        parts = [f"{name} {brief(value)}" for name, value in (arrays | self.extras).items()]
        return f"<Example {', '.join([repr(self.id), f'{self.text!r:.60}', *parts])}>"


def brief(value: Any) -> str:
    """A tensor's shape, or the start of anything else."""
    return str(list(value.shape)) if hasattr(value, "shape") else f"{value!r:.30}"


@dataclass
class ExampleColumns:
    """A list for each field of Example that is set, and one for each extra.

    The arrays are NumPy's, are known to be finite, and may be read-only views into a store.
    """

    fields: dict[str, list[Any]]
    extras: dict[str, list[Any]]
    layouts: Mapping[str, ExtraLayout]
    mel: LogMel | None

    def __len__(self) -> int:
        return len(self.fields["id"])

    def column(self, name: str) -> list[Any]:
        return self.fields.get(name) or [None] * len(self)

    def name(self, row: int) -> str:
        return name_of(self.fields["id"][row], self.fields["text"][row], row)

    def examples(self) -> list[Example]:
        return [
            Example(
                **{name: column[row] for name, column in self.fields.items()},
                extras={name: _own(column[row]) for name, column in self.extras.items()},
                layouts=dict(self.layouts),
                mel=self.mel,
                sample_rate=None if self.mel is None else self.mel.sample_rate,
            )
            for row in range(len(self))
        ]


def name_of(id: str, text: str, row: int) -> str:
    return f"Clip {id!r}" if id else f"Item {row} ({text[:30]!r})"


def _own(value: Any) -> Any:
    return torch.from_numpy(value.copy()) if isinstance(value, np.ndarray) else value


class ExampleList(UserList[Example]):
    """Examples that are made only if someone looks at them. Our collators take the columns."""

    def __init__(self, given: ExampleColumns | Iterable[Example] = ()) -> None:
        self.columns: ExampleColumns | None = None
        if isinstance(given, ExampleColumns):
            self.columns = given
        else:
            self.data = list(given)

    @functools.cached_property
    def data(self) -> list[Example]:  # type: ignore[override]
        assert self.columns is not None
        examples = self.columns.examples()
        self.columns = None  # the examples may be changed from now on
        return examples

    def __len__(self) -> int:
        return len(self.data if self.columns is None else self.columns)

    @property
    def ids(self) -> list[str]:
        return [one.id for one in self.data] if self.columns is None else self.columns.fields["id"]

    def add_extra(self, name: str, values: list[Any], layout: ExtraLayout | None = None) -> None:
        """Add an extra without making the examples. Arrays are NumPy's, and may be views."""
        layouts = {} if layout is None else {name: layout}
        if self.columns is not None:
            self.columns.extras[name] = values
            self.columns.layouts = {**self.columns.layouts, **layouts}
            return
        for example, value in zip(self.data, values, strict=True):
            example.extras[name] = _own(value)
            example.layouts.update(layouts)

    def __copy__(self) -> "ExampleList":
        return ExampleList(self.data)
