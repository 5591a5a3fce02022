"""Whatever a user's own dataset returns, to columns with the audio that a collator needs."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ttsdata.audio.decode import load_audio
from ttsdata.audio.mel import LogMel
from ttsdata.batch.example import Example, ExampleColumns, ExampleList, name_of
from ttsdata.errors import AudioError, DataError, UsageError, UsageTypeError

KEYS = (
    "id",
    "text",
    "features",
    "audio",
    "speaker",
    "speaker_id",
    "speaker_embedding",
    "language",
    "extras",
)
# The fields of Example that go into columns as they are.
_LABELS = (
    "id",
    "text",
    "speaker",
    "speaker_id",
    "language",
    "spoken",
    "frames",
    "source",
    "ids_hash",
)


def as_columns(
    items: Sequence[Any], *, needs: Collection[str], mel: LogMel, keys: Mapping[str, str]
) -> ExampleColumns:
    """Return a batch's items as columns, with audio decoded and features computed as needed.

    `needs` has "features", "waveform", both or neither. `keys` maps our names to the user's.
    """
    if isinstance(items, Mapping | Example | str):
        raise UsageTypeError("A collator takes a list of items. Put a single one in a list.")
    ready = items.columns if isinstance(items, ExampleList) else None
    if ready and all(name in ready.fields for name in needs):
        if "waveform" in needs:
            _check_rate(ready.mel.sample_rate if ready.mel else None, ready.name(0), mel)
        return ready
    examples = [_as_example(item, row, needs, mel, keys) for row, item in enumerate(items)]
    if not examples:
        raise UsageError("A batch needs at least one item.")
    fields = {name: [getattr(example, name) for example in examples] for name in _LABELS}
    layouts = {name: layout for example in examples for name, layout in example.layouts.items()}
    columns = ExampleColumns(fields, {}, layouts, examples[0].mel)
    has_vectors = any(example.speaker_embedding is not None for example in examples)
    for name in [*needs, *(["speaker_embedding"] if has_vectors else [])]:
        fields[name] = _arrays([getattr(example, name) for example in examples], name, columns)
    for name in {name: None for example in examples for name in example.extras}:
        if lacking := [row for row, example in enumerate(examples) if name not in example.extras]:
            raise DataError(f"{columns.name(lacking[0])} has no extra {name!r}, unlike others.")
        columns.extras[name] = [example.extras[name] for example in examples]
    return columns


def _as_example(
    item: Any, row: int, needs: Collection[str], mel: LogMel, keys: Mapping[str, str]
) -> Example:
    if isinstance(item, Example):
        example = item
        audio = None
    elif isinstance(item, Mapping):
        example, audio = _from_mapping(item, keys)
    elif dataclasses.is_dataclass(item):  # an Utterance
        example, audio = _from_mapping({k: getattr(item, k, None) for k in KEYS}, {})
    else:
        raise UsageTypeError(
            f"Item {row} of the batch is a {type(item).__name__}. A collator takes a list of "
            f"Examples, or of mappings with 'text' and either 'audio' or 'features'."
        )
    name = name_of(example.id, example.text, row)
    if example.features is not None and example.sample_rate is None:  # so not from a TTSDataset
        _check_orientation(example.features, name, mel.n_mels)
    if not needs and example.features is not None:
        return dataclasses.replace(example, frames=example.features.shape[-2])
    lacks = [field for field in needs if getattr(example, field) is None]
    if "waveform" in needs or lacks:
        _check_rate(example.sample_rate, name, mel)
    if not lacks and (needs or example.frames):
        return example
    if audio is None and example.waveform is None:
        raise UsageError(
            f"{name} has no {'features or ' if lacks == ['features'] else ''}audio. Name yours "
            f"with columns={{'audio': ...}}; for waveforms from a store, prepare it with "
            f"waveforms=True."
        )
    try:
        waveform = example.waveform
        if waveform is None:
            waveform = torch.from_numpy(load_audio(audio, mel.sample_rate))
        mel.check_length(len(waveform))
    except AudioError as error:
        raise AudioError(f"{name}: {error}", error.kind) from None
    features = mel(waveform) if "features" in lacks else example.features
    frames = example.frames or mel.count_frames(len(waveform))
    return dataclasses.replace(example, features=features, waveform=waveform, frames=frames)


def _check_rate(rate: int | None, name: str, mel: LogMel) -> None:
    if rate not in (None, mel.sample_rate):
        raise UsageError(
            f"{name} is at {rate} Hz, and the collator takes {mel.sample_rate}. "
            f"Give it mel=dataset.mel, or prepare the corpus at its rate."
        )


def _check_orientation(features: Any, name: str, bins: int) -> None:
    shape = list(np.shape(features)[-2:])
    if len(shape) == 2 and shape[0] == bins and shape[1] != bins:
        raise DataError(
            f"{name} has features of {shape}, and they must be [frames, bins]. "
            f"Transpose them, or if they have {shape[1]} bins, pass their LogMel as mel=."
        )


def _from_mapping(item: Mapping[str, Any], columns: Mapping[str, str]) -> tuple[Example, Any]:
    """Return a mapping as an Example, and its audio, which is not yet decoded."""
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
    fields["extras"] = dict(fields["extras"]) if isinstance(fields["extras"], Mapping) else {}
    audio = fields.pop("audio")
    if hasattr(audio, "shape") and item.get("sampling_rate") is not None:
        audio = (audio, item["sampling_rate"])
    fields["id"] = "" if fields["id"] is None else str(fields["id"])
    speaker = fields["speaker"]
    number = fields["speaker_id"]
    # Data sets use `speaker_id` for names too, and `speaker` for numbers.
    fields["speaker_id"] = next(
        (int(value) for value in (number, speaker) if isinstance(value, int | np.integer)), None
    )
    fields["speaker"] = next((str(value) for value in (speaker, number) if value is not None), None)
    return Example(**fields), audio


def _arrays(values: list[Any], field: str, columns: ExampleColumns) -> list[NDArray[Any]]:
    """Return one field's values as NumPy arrays that can be padded together."""
    axes = 2 if field == "features" else 1
    arrays = [_checked(value, field, axes, columns.name(row)) for row, value in enumerate(values)]
    sizes = [array.shape[-1] for array in arrays]
    if field != "waveform" and len(set(sizes)) > 1:
        odd = next(row for row, size in enumerate(sizes) if size != sizes[0])
        unit = "bins in its features, which are [frames, bins]" if axes == 2 else f"in its {field}"
        raise DataError(
            f"{columns.name(odd)} has {sizes[odd]} {unit}, but the first item of its "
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
