"""Batches: mappings of the tensors that the model takes, with the rest as attributes."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from dataclasses import dataclass, field
from multiprocessing.reduction import ForkingPickler
from typing import Any, Self

import torch
from torch import Tensor

from ttsdata.audio.mel import LogMel
from ttsdata.batch.example import brief
from ttsdata.batch.shared_blocks import for_another_process


# Lightning's casts keep the attributes only of a dataclass that is not frozen, and
# transformers' Trainer calls `type(batch)(mapping)`, so `tensors` comes first.
@dataclass(eq=False, repr=False)
class Batch(MutableMapping[str, Tensor]):
    """`model(**batch)` works, and `len(batch)` counts keys, not clips.

    Attributes:
        texts: as they were tokenised.
        text_lengths: int64 [B], tokens.
        frame_lengths: int64 [B], along the audio's axis: frames, or samples for recognition.
        speaker_ids: int64 [B], positions in the dataset's `speakers`.
        seconds: of audio in the batch.
        padded_seconds: of audio and padding together.
        extras: kept columns, extractors' results and what transforms added, by name. Numbers
            are tensors, and strings are lists.
        sources: each row's source in a Mix.
    """

    tensors: dict[str, Tensor] = field(default_factory=dict)
    utterance_ids: list[str] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    text_lengths: Tensor | None = None
    frame_lengths: Tensor | None = None
    speaker_ids: Tensor | None = None
    speakers: list[str | None] = field(default_factory=list)
    seconds: float = 0.0
    padded_seconds: float = 0.0
    extras: dict[str, Any] = field(default_factory=dict, kw_only=True)
    sources: list[str | None] = field(default_factory=list, kw_only=True)

    def __getitem__(self, key: str) -> Tensor:
        return self.tensors[key]

    def __setitem__(self, key: str, value: Tensor) -> None:
        self.tensors[key] = value

    def __delitem__(self, key: str) -> None:
        del self.tensors[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.tensors)

    def __len__(self) -> int:
        return len(self.tensors)

    def __copy__(self) -> Self:
        return self._map(lambda tensor: tensor)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        ForkingPickler.register(cls, cls.reduce_for_a_process)

    def reduce_for_a_process(self) -> tuple[Any, ...]:
        """Internal: how a batch leaves a worker. One that is saved or copied pickles as usual."""
        return type(self), (), self._attributes(for_another_process)

    def to(
        self,
        device: torch.device | str | int | torch.dtype | None = None,
        dtype: torch.dtype | None = None,
        non_blocking: bool | None = None,
    ) -> Self:
        """A new batch, as from `Tensor.to`, except that a dtype changes only the floats.

        By default, a pinned batch goes to a CUDA device without blocking.
        """
        if isinstance(device, torch.dtype):
            return self.to(dtype=device, non_blocking=non_blocking)
        to_cuda = device is not None and torch.device(device).type == "cuda"

        def moved(tensor: Tensor) -> Tensor:
            is_async = (to_cuda and tensor.is_pinned()) if non_blocking is None else non_blocking
            new_dtype = dtype if tensor.is_floating_point() else None
            return tensor.to(device, new_dtype, non_blocking=is_async)

        return self._map(moved)

    def pin_memory(self) -> Self:
        """A new batch in pinned memory. A DataLoader with `pin_memory=True` calls this."""
        return self._map(Tensor.pin_memory)

    def holding(self, **values: Any) -> "Batch":
        """A batch of the same clips with these keys in place of its own, for `Target.collate`."""
        attributes = {one.name: getattr(self, one.name) for one in dataclasses.fields(Batch)}
        attributes["tensors"] = values
        return Batch(**attributes)

    def plot(self, max_rows: int = 6) -> Any:
        """A matplotlib figure of the first rows: their spectrograms, padding and texts."""
        from ttsdata.batch.plotting import plot_batch

        return plot_batch(self._complete().tensors, self.extras, self.texts, max_rows)

    def _complete(self) -> Self:
        return self

    def _map(self, change: Callable[[Tensor], Tensor]) -> Self:
        changed = type(self)()
        vars(changed).update(self._attributes(change))
        return changed

    def _attributes(self, change: Callable[[Tensor], Any]) -> dict[str, Any]:
        def each(values: Mapping[str, Any]) -> dict[str, Any]:
            return {k: change(v) if isinstance(v, Tensor) else v for k, v in values.items()}

        return each(vars(self)) | {"tensors": each(self.tensors), "extras": each(self.extras)}

    def __repr__(self) -> str:
        shapes = ", ".join(f"{name} {brief(value)}" for name, value in self.items())
        extras = f"; extras {', '.join(self.extras)}" if self.extras else ""
        clips = f"{len(self.utterance_ids)} clips, {self.seconds:.1f} s"
        return f"<{type(self).__name__} of {clips}: {shapes}{extras}>"


ForkingPickler.register(Batch, Batch.reduce_for_a_process)


@dataclass(eq=False, repr=False)
class TTSBatch(Batch):
    """`input_ids`, `attention_mask`, `labels`, `decoder_attention_mask`, `speaker_embeddings`.

    With `features_on_device=True` it has no `labels` until `with_features()` computes them.
    """

    # The float32 samples viewed as int32, so that no cast of the batch touches them.
    _sample_bits: Tensor | None = field(default=None, repr=False)
    _sample_lengths: Tensor | None = field(default=None, repr=False)
    _mel: LogMel | None = field(default=None, repr=False)
    _pad_value: float = field(default=-100.0, repr=False)

    def defer_features(
        self, samples: Tensor, lengths: Tensor, mel: LogMel, pad_value: float
    ) -> None:
        """Internal: keep float32 [B, N] samples, from which `with_features` computes `labels`."""
        self._sample_bits = samples.view(torch.int32)
        self._sample_lengths = lengths
        self._mel = mel
        self._pad_value = pad_value

    def _complete(self) -> Self:
        return self.with_features()

    def with_features(self) -> Self:
        """The batch with float32 `labels`, computed on the device that it is on."""
        if self._sample_bits is None or self._mel is None:
            return self
        mask = self["decoder_attention_mask"]
        features = self._mel(self._sample_bits.view(torch.float32), self._sample_lengths)
        missing_frames = mask.shape[1] - features.shape[1]  # a negative number cuts
        features = torch.nn.functional.pad(features, (0, 0, 0, missing_frames))
        labels = features.masked_fill(~mask[..., None], self._pad_value)
        return dataclasses.replace(
            self, tensors={**self, "labels": labels}, _sample_bits=None, _sample_lengths=None
        )


@dataclass(eq=False, repr=False)
class ASRBatch(Batch):
    """`input_values`, `attention_mask` and `labels`, for `SpeechT5ForSpeechToText`.

    `labels` are padded with -100. Waveforms and speaker vectors, if asked for, are in `extras`.
    """
