"""Examples to padded, masked batches.

Lengths are plain lists: for a few dozen, a NumPy call costs more than the loop that it saves.
"""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import torch
from numpy.typing import NDArray
from torch import Tensor

from ttsdata.audio.mel import LogMel
from ttsdata.batch.batch import ASRBatch, TTSBatch
from ttsdata.batch.example import ExampleColumns
from ttsdata.batch.items import KEYS, as_columns
from ttsdata.batch.shared_blocks import SMALL_BYTES, shared_array
from ttsdata.batch.spec import BatchSpec, as_spec
from ttsdata.common.arrays import ceil_div
from ttsdata.common.type_checks import check_type
from ttsdata.errors import DataError, UsageError
from ttsdata.extract import ExtraLayout
from ttsdata.extract.texts import ids_hashes
from ttsdata.frontend import ASSUMED_ENGLISH, Normalizer, as_frontend

IGNORED_LABEL = -100
# SpecAugment masks ten of the speech encoder's frames, and fails on a narrower batch.
LEAST_ASR_SAMPLES = 3280
# An extra's type in a batch, by NumPy's letter for its kind.
_EXTRA_TYPES = {"b": np.bool_, "i": np.int64, "u": np.int64, "f": np.float32}


class AxisLengths(NamedTuple):
    """Each clip's length along an axis, how much of it is kept, and the batch's width."""

    whole: list[int]
    kept: list[int]
    width: int


class Collator:
    """What the two collators share: reading the items, and their text.

    Args:
        tokenizer: a Tokenizer, a saved one's folder, or a TextFrontend. None is SpeechT5's.
        normalizer: "auto" spells out and folds what the tokenizer would lose. None does nothing.
        language: of items that name none.
        fold_letters: fold lost letters (ö to o) in any language and any number.
        mel: the spectrogram, and so the sample rate, for items with audio. None is SpeechT5's.
        spec: what the model expects. None is SpeechT5's.
        columns: your mappings' keys for ours, such as `{"text": "sentence"}`.
        sample_subwords: False turns the tokenizer's subword sampling off, for validation.
        lowercase: put the text in lower case. None is a saved tokenizer's setting, or False.
    """

    def __init__(
        self,
        tokenizer: Any = None,
        *,
        normalizer: Normalizer = "auto",
        language: str | None = ASSUMED_ENGLISH,
        fold_letters: bool = False,
        mel: LogMel | None = None,
        spec: BatchSpec | None = None,
        columns: Mapping[str, str] | None = None,
        sample_subwords: bool = True,
        lowercase: bool | None = None,
    ) -> None:
        self.frontend = as_frontend(tokenizer, normalizer, language, fold_letters, lowercase)
        self.tokenizer = self.frontend.tokenizer
        check_type("mel", mel, LogMel | None)
        self.mel = mel or LogMel()
        self.spec = as_spec(spec)
        self.columns = dict(columns or {})
        self.sample_subwords = sample_subwords
        if unknown := sorted(self.columns.keys() - set(KEYS)):
            raise UsageError(
                f"columns= maps our names to yours, and {unknown[0]!r} is none of ours: "
                f"{', '.join(KEYS)}."
            )

    def encode(self, clips: ExampleColumns) -> tuple[Tensor, Tensor, AxisLengths, dict[str, Any]]:
        """Internal: ids, their mask and lengths, and the batch's attributes that need no audio."""
        texts = self._spoken(clips)
        ids, mask = self.frontend.batch_encode(
            texts, max_tokens=self.spec.max_tokens, sample=self.sample_subwords
        )
        if any(clips.fields.get("ids_hash", ())):
            self._check_ids(clips, ids, mask)
        lengths = mask.numpy().sum(axis=1)
        tokens = lengths.tolist()
        _check_lengths(clips, tokens, "tokens", least=1, most=self.spec.max_tokens)
        if self.spec.token_multiple > 1:
            spare = int(self.spec.padded_tokens(ids.shape[1])) - ids.shape[1]
            ids = torch.nn.functional.pad(ids, (0, spare), value=self.tokenizer.pad_token_id)
            mask = torch.nn.functional.pad(mask, (0, spare))
        speaker_ids = clips.column("speaker_id")
        attributes = {
            "utterance_ids": clips.fields["id"],
            "texts": texts,
            "text_lengths": torch.from_numpy(lengths),
            "speakers": clips.column("speaker"),
            "speaker_ids": None if None in speaker_ids else whole_numbers(speaker_ids),
            "sources": clips.column("source"),
        }
        return ids, mask, AxisLengths(tokens, tokens, ids.shape[1]), attributes

    def _spoken(self, clips: ExampleColumns) -> list[str]:
        """Return each text's spoken form. Normalise only those that come without one."""
        known = clips.column("spoken")
        if None not in known:
            return known
        unread = [row for row, text in enumerate(known) if text is None]
        ids = clips.fields["id"]
        written = clips.fields["text"]
        languages = clips.column("language")
        read = self.frontend.read_batch(
            [written[row] for row in unread],
            [languages[row] for row in unread],
            ids=[ids[row] or f"item {row}" for row in unread],
        )
        spoken = list(known)
        for row, text in zip(unread, read, strict=True):
            spoken[row] = text
        return spoken

    def _check_ids(self, clips: ExampleColumns, ids: Tensor, mask: Tensor) -> None:
        """Refuse ids other than those that the extras along the tokens were made for."""
        name = next((name for name, one in clips.layouts.items() if one.axis == "tokens"), None)
        if name is None or name not in clips.extras:
            return
        if self.sample_subwords and self.frontend.samples_subwords:
            raise UsageError(
                f"The extra {name!r} follows the tokens, so subword sampling must be off in "
                f"{type(self.tokenizer).__name__}."
            )
        pairs = zip(clips.fields["ids_hash"], ids_hashes(ids, mask).tolist(), strict=True)
        if other := [row for row, (then, now) in enumerate(pairs) if then not in (None, now)]:
            raise UsageError(
                f"{clips.name(other[0])}: the extra {name!r} was made for other ids than "
                f"{self.frontend!r} gives. Use the tokenizer and text settings that it was "
                f"prepared with, or prepare it again with this tokenizer=."
            )


class TTSCollator(Collator):
    """A `collate_fn` for `SpeechT5ForTextToSpeech`, over any dataset.

    It takes Examples, or mappings with `text` and either `features` [T, bins] or `audio`: a
    path, bytes, `(waveform, rate)` or Hugging Face's dict. Nothing is truncated: an item beyond
    the spec's limits is an error that names it.

    Unlike transformers' recipe, it cuts every clip to whole decoder steps and not only the longest,
    since an odd last frame would lie in a step that is masked out. Masks are bool.

    Args:
        features_on_device: deliver samples, for `batch.to(device).with_features()`.
        features: False leaves `labels` out.
        waveforms: add `extras["waveform"]` and its mask, with `hop_length` samples a frame.
    """

    def __init__(
        self,
        tokenizer: Any = None,
        *,
        normalizer: Normalizer = "auto",
        language: str | None = ASSUMED_ENGLISH,
        mel: LogMel | None = None,
        spec: BatchSpec | None = None,
        columns: Mapping[str, str] | None = None,
        features_on_device: bool = False,
        features: bool = True,
        waveforms: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(
            tokenizer,
            normalizer=normalizer,
            language=language,
            mel=mel,
            spec=spec,
            columns=columns,
            **options,
        )
        check_type("features", features, bool)
        check_type("waveforms", waveforms, bool)
        if features_on_device and not features:
            raise UsageError(
                "features_on_device=True computes the features that features=False omits."
            )
        self.features_on_device = features_on_device
        self.features = features
        self.waveforms = waveforms

    def __call__(self, examples: Sequence[Any]) -> TTSBatch:
        spec = self.spec
        has_labels = self.features and not self.features_on_device
        needs = ["features"] if has_labels else []
        if self.waveforms or self.features_on_device:
            needs.append("waveform")
        clips = as_columns(examples, needs=needs, mel=self.mel, keys=self.columns)
        fields = clips.fields
        mel = clips.mel or self.mel
        ids, text_mask, tokens, attributes = self.encode(clips)

        whole = list(map(len, fields["features"])) if has_labels else _frames_of(clips, mel)
        usable = whole
        if self.features_on_device:  # a crop's samples may not reach the end of its last frames
            computable = [mel.count_frames(len(samples)) for samples in fields["waveform"]]
            usable = list(map(min, whole, computable))
        kept = list(map(spec.kept_frames, usable))
        _check_lengths(clips, kept, "frames", least=spec.reduction_factor, most=spec.max_frames)
        width = int(spec.padded_frames(max(kept)))

        tensors = {"input_ids": ids, "attention_mask": text_mask}
        if has_labels:
            tensors["labels"] = pad(fields["features"], kept, width, spec.pad_value)
        tensors["decoder_attention_mask"] = mask_of(kept, width)
        if "speaker_embedding" in fields:
            vectors = np.stack(fields["speaker_embedding"], dtype=np.float32)
            tensors["speaker_embeddings"] = torch.from_numpy(vectors)
        frames = AxisLengths(whole, kept, width)
        extras = collate_extras(clips, spec.extra_multiple, frames=frames, tokens=tokens)
        if self.waveforms:
            if "waveform" in extras:
                raise UsageError("The extra 'waveform' has the name of what waveforms=True adds.")
            extras |= _waveforms(fields["waveform"], kept, width, mel.hop_length)
        durations = _durations(kept, width, mel.frame_rate)
        batch = TTSBatch(tensors, extras=extras, **attributes, **durations)
        if self.features_on_device:
            lengths = list(map(len, fields["waveform"]))
            samples = pad(fields["waveform"], lengths, max(lengths), value=0.0)
            batch.defer_features(samples, whole_numbers(lengths), mel, spec.pad_value)
        return batch


class ASRCollator(Collator):
    """A `collate_fn` for `SpeechT5ForSpeechToText`: the same items, the other way round.

    Items need a waveform or `audio`. A batch is at least 3,280 samples wide.
    """

    def __call__(self, examples: Sequence[Any]) -> ASRBatch:
        clips = as_columns(examples, needs=["waveform"], mel=self.mel, keys=self.columns)
        ids, text_mask, tokens, attributes = self.encode(clips)
        ids, text_mask = self.frontend.tokenizer.ended(ids, text_mask)
        whole = _frames_of(clips, clips.mel or self.mel)
        kept = list(map(self.spec.kept_frames, whole))
        _check_lengths(clips, kept, "frames", least=1, most=self.spec.max_frames)
        waveforms = clips.fields["waveform"]
        lengths = list(map(len, waveforms))
        width = max(*lengths, LEAST_ASR_SAMPLES)
        tensors = {
            "input_values": pad(waveforms, lengths, width, value=0.0),
            "attention_mask": mask_of(lengths, width),
            "labels": ids.masked_fill(~text_mask, IGNORED_LABEL).contiguous(),
        }
        frames = AxisLengths(whole, whole, max(whole))
        extras = collate_extras(clips, self.spec.extra_multiple, frames=frames, tokens=tokens)
        durations = _durations(lengths, width, self.mel.sample_rate)
        return ASRBatch(tensors, extras=extras, **attributes, **durations)


def _frames_of(clips: ExampleColumns, mel: LogMel) -> list[int]:
    """Return each clip's frames, as it states them or as its samples give them."""
    pairs = zip(clips.column("frames"), clips.column("waveform"), strict=True)
    return [frames or mel.count_frames(len(samples)) for frames, samples in pairs]


def _waveforms(samples: list[Any], frames: list[int], width: int, hop: int) -> dict[str, Tensor]:
    """Return [B, width * hop] samples and their mask. Silence fills a clip's last frame."""
    wanted = [count * hop for count in frames]
    lengths = list(map(min, wanted, map(len, samples)))
    return {
        "waveform": pad(samples, lengths, width * hop, value=0.0),
        "waveform_mask": mask_of(wanted, width * hop),
    }


def _check_lengths(
    clips: ExampleColumns, lengths: list[int], unit: str, *, least: int, most: int
) -> None:
    if min(lengths) < least or max(lengths) > most:
        number = next(n for n, length in enumerate(lengths) if not least <= length <= most)
        raise DataError(
            f"{clips.name(number)} has {lengths[number]} {unit}, and the model takes "
            f"{least} to {most}. Leave it out, as TTSDataModule does, or pass "
            f"spec=BatchSpec(max_{unit}=...)."
        )


def _durations(lengths: list[int], width: int, rate: float) -> dict[str, Any]:
    return {
        "frame_lengths": whole_numbers(lengths),
        "seconds": sum(lengths) / rate,
        "padded_seconds": len(lengths) * width / rate,
    }


def collate_extras(columns: ExampleColumns, multiple: int, **axes: AxisLengths) -> dict[str, Any]:
    """Return the batch's extras, each stacked, listed, or padded along its axis.

    `axes` are "frames" and "tokens". An extra with its own axis is padded to a `multiple`.
    """
    extras: dict[str, Any] = {}
    for name, values in columns.extras.items():
        layout = columns.layouts.get(name)
        if layout is None and not all(map(_is_numeric, values)):
            extras[name] = list(values)
            continue
        arrays = [_as_array(value) for value in values]
        layout = layout or ExtraLayout("own" if arrays[0].ndim else "clip")
        dtype = _common_type(name, arrays, layout, columns)
        if layout.axis == "clip":
            extras[name] = torch.from_numpy(np.stack(arrays, dtype=dtype, casting="unsafe"))
            continue
        lengths = list(map(len, arrays))
        own_width = ceil_div(max(lengths), multiple) * multiple
        axis = axes.get(layout.axis) or AxisLengths(lengths, lengths, own_width)
        if lengths != axis.whole:
            row = int(np.argmax(np.array(lengths) != axis.whole))
            raise DataError(
                f"{columns.name(row)} has {axis.whole[row]} {layout.axis}, and its extra {name!r} "
                f"has {lengths[row]}. A transform that changes one must change the other too."
            )
        if layout.counts_frames:
            arrays = list(map(_counting_up_to, arrays, axes["frames"].kept))
        extras[name] = pad(arrays, axis.kept, axis.width, layout.pad_value, dtype)
        if layout.axis == "own":
            if f"{name}_mask" in columns.extras:
                raise UsageError(f"The extra '{name}_mask' has the name of {name!r}'s mask.")
            extras[f"{name}_mask"] = mask_of(lengths, axis.width)
    return extras


def _is_numeric(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype.kind in _EXTRA_TYPES
    return isinstance(value, torch.Tensor | numbers.Real | np.bool_)


def _as_array(value: Any) -> NDArray[Any]:
    if isinstance(value, torch.Tensor):
        return (value.float() if value.is_floating_point() else value).numpy(force=True)
    return np.asarray(value)


def _common_type(
    name: str, arrays: list[NDArray[Any]], layout: ExtraLayout, columns: ExampleColumns
) -> Any:
    """Return an extra's type in the batch. Refuse arrays that cannot be padded together."""
    first = 0 if layout.axis == "clip" else 1  # of the axes that must be equal
    for row, array in enumerate(arrays):
        if array.ndim < first or array.shape[first:] != arrays[0].shape[first:]:
            raise DataError(
                f"{columns.name(row)} has an extra {name!r} of shape {list(array.shape)}, and the "
                f"first of its batch has {list(arrays[0].shape)}. Its axis is {layout.axis!r}."
            )
    kind = np.result_type(*{array.dtype for array in arrays}).kind
    if kind != "f" and layout.pad_value % 1 != 0:
        raise UsageError(
            f"The extra {name!r} is integers, so pad_value={layout.pad_value} cannot pad it."
        )
    return _EXTRA_TYPES[kind]


def _counting_up_to(durations: NDArray[Any], frames: int) -> NDArray[Any]:
    """Return durations that add up to `frames` at most, by shortening the last tokens."""
    return np.asarray(np.diff(np.minimum(np.cumsum(durations), frames), prepend=0))


def pad(
    arrays: list[NDArray[Any]],
    lengths: list[int],
    width: int,
    value: float,
    dtype: Any = np.float32,
) -> Tensor:
    """Stack the first `lengths[i]` rows of each [T, ...] array into [B, width, ...]."""
    padded = _empty((len(arrays), width, *arrays[0].shape[1:]), np.dtype(dtype))
    for row, array, length in zip(padded, arrays, lengths, strict=True):
        row[:length] = array[:length]
        if length < width:
            row[length:] = value
    return torch.from_numpy(padded)


def _empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Return an array in a finished batch's memory: fresh pages cost more than the copying."""
    size = math.prod(shape) * dtype.itemsize
    shared = shared_array(shape, dtype) if size > SMALL_BYTES else None
    return np.ndarray(shape, dtype, pa.allocate_buffer(size)) if shared is None else shared


def mask_of(lengths: list[int], width: int) -> Tensor:
    """Return bool [B, width], True in the first `lengths[i]` places of each row."""
    edge = b"\1" * width + b"\0" * width  # each row is a stretch of this
    rows = bytearray().join([edge[width - length : 2 * width - length] for length in lengths])
    return torch.from_numpy(np.ndarray((len(lengths), width), bool, rows))


def whole_numbers(values: list[int]) -> Tensor:
    return torch.from_numpy(np.array(values, np.int64))
