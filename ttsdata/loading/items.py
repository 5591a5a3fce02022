"""Whatever a user's own dataset returns, to Examples with the audio that a collator needs."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ttsdata.audio.decode import load_audio
from ttsdata.audio.mel import LogMel
from ttsdata.errors import AudioError, DataError, UsageError, UsageTypeError
from ttsdata.loading.example import Example

KEYS = (
    "id",
    "text",
    "features",
    "audio",
    "speaker",
    "speaker_id",
    "speaker_embedding",
    "language",
)


def as_example(
    item: Any, number: int, *, needs: str, mel: LogMel, columns: Mapping[str, str]
) -> Example:
    """`needs` is "features" or "waveform". An item without an id is named by its `number`."""
    if isinstance(item, Example):
        example, audio = item, None
    elif isinstance(item, Mapping):
        example, audio = _from_mapping(item, columns)
    elif dataclasses.is_dataclass(item):  # an Utterance
        example, audio = _from_mapping({k: getattr(item, k, None) for k in KEYS}, {})
    else:
        raise UsageTypeError(
            f"Item {number} of the batch is a {type(item).__name__}. A collator takes a list of "
            f"Examples, or of mappings with 'text' and either 'audio' or 'features'."
        )
    held = vars(example)
    if needs == "features" and held[needs] is not None:
        if example.sample_rate is None:  # so not from a TTSDataset
            _check_orientation(example, number, mel.n_mels)
        return example
    name = name_of(example, number)
    if example.sample_rate not in (None, mel.sample_rate):
        raise UsageError(
            f"{name} is at {example.sample_rate} Hz, and the collator takes {mel.sample_rate}. "
            f"Give it mel=dataset.mel, or prepare the corpus at its rate."
        )
    if held[needs] is not None:
        return example
    if audio is None and held["waveform"] is None:
        raise UsageError(
            f"{name} has no {'features or ' if needs == 'features' else ''}audio. Name yours with "
            f"columns={{'audio': ...}}; for waveforms from a store, prepare it with waveforms=True."
        )
    try:
        waveform = example.waveform
        if waveform is None:
            waveform = torch.from_numpy(load_audio(audio, mel.sample_rate))
        mel.check_length(len(waveform))
    except AudioError as error:
        raise AudioError(f"{name}: {error}", error.kind) from None
    features = mel(waveform) if needs == "features" else None
    return dataclasses.replace(example, features=features, waveform=waveform)


def _check_orientation(example: Example, number: int, bins: int) -> None:
    shape = list(np.shape(vars(example)["features"])[-2:])
    if len(shape) == 2 and shape[0] == bins != shape[1]:
        raise DataError(
            f"{name_of(example, number)} has features of {shape}, and they must be [frames, bins]. "
            f"Transpose them, or if they have {shape[1]} bins, pass their LogMel as mel=."
        )


def name_of(example: Example, number: int) -> str:
    return f"Clip {example.id!r}" if example.id else f"Item {number} ({example.text[:30]!r})"


def _from_mapping(item: Mapping[str, Any], columns: Mapping[str, str]) -> tuple[Example, Any]:
    fields: dict[str, Any] = {key: item.get(columns.get(key, key)) for key in KEYS}
    if not isinstance(fields["text"], str):
        raise UsageError(
            f"An item needs a string under {columns.get('text', 'text')!r}; this one has the keys "
            f"{list(item)}. Name yours with columns={{'text': ...}}. Under transformers' Trainer, "
            f"set remove_unused_columns=False."
        )
    if absent := [theirs for theirs in columns.values() if theirs not in item]:
        raise UsageError(f"columns= names {absent[0]!r}, but an item has only {list(item)}.")
    if fields["speaker_embedding"] is None:
        fields["speaker_embedding"] = item.get("speaker_embeddings")  # as in the batch
    audio = fields.pop("audio")
    if hasattr(audio, "shape") and item.get("sampling_rate") is not None:
        audio = (audio, item["sampling_rate"])
    fields["id"] = "" if fields["id"] is None else str(fields["id"])
    speaker, number = fields["speaker"], fields["speaker_id"]
    # Data sets use `speaker_id` for names too, and `speaker` for numbers.
    fields["speaker_id"] = next(
        (int(value) for value in (number, speaker) if isinstance(value, int | np.integer)), None
    )
    fields["speaker"] = next((str(value) for value in (speaker, number) if value is not None), None)
    return Example(**fields), audio


def arrays_of(examples: list[Example], field: str) -> list[NDArray[Any]]:
    """One field of each, as NumPy arrays that can be padded together."""
    axes = 2 if field == "features" else 1
    arrays = [vars(example)[field] for example in examples]
    for number, value in enumerate(arrays):
        # What comes from a store is read-only, and was checked when it was written.
        if type(value) is not np.ndarray or value.flags.writeable or value.ndim != axes:
            arrays[number] = _checked(value, field, axes, name_of(examples[number], number))
    sizes = [array.shape[-1] for array in arrays]
    if field != "waveform" and len(set(sizes)) > 1:
        odd = next(number for number, size in enumerate(sizes) if size != sizes[0])
        unit = "bins in its features, which are [frames, bins]" if axes == 2 else f"in its {field}"
        raise DataError(
            f"{name_of(examples[odd], odd)} has {sizes[odd]} {unit}, but the first item of its "
            f"batch has {sizes[0]}."
        )
    return arrays


def _checked(value: Any, field: str, axes: int, name: str) -> NDArray[np.float32]:
    if value is None:
        raise DataError(f"{name} has no {field}, unlike others in its batch.")
    array = np.asarray(
        value.detach().float().cpu() if torch.is_tensor(value) else value, np.float32
    )
    if array.ndim == axes + 1 and len(array) == 1:
        array = array[0]
    if array.ndim != axes:
        shape = "[frames, bins]" if axes == 2 else "one axis"
        raise DataError(f"{name}: {field} is {list(array.shape)}, not {shape}.")
    if not np.isfinite(array).all():
        raise DataError(f"{name}: there is NaN or infinity in its {field}.")
    return array
