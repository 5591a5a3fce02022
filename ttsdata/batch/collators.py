"""Examples to padded, masked batches."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ttsdata.audio.mel import LogMel
from ttsdata.batch.batch import ASRBatch, TTSBatch
from ttsdata.batch.example import ExampleColumns
from ttsdata.batch.extras import AxisLengths, collate_extras
from ttsdata.batch.items import KEYS, as_columns
from ttsdata.batch.padding import mask_of, pad, whole_numbers
from ttsdata.batch.spec import BatchSpec, as_spec
from ttsdata.common.type_checks import check_type
from ttsdata.errors import DataError, UsageError
from ttsdata.extract.texts import ids_hashes
from ttsdata.frontend import ASSUMED_ENGLISH, Normalizer, as_frontend

IGNORED_LABEL = -100
# SpecAugment masks ten of the speech encoder's frames, and fails on a narrower batch.
LEAST_ASR_SAMPLES = 3280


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
        fields, texts = clips.fields, self._spoken(clips)
        ids, mask = self.frontend.batch_encode(
            texts, max_tokens=self.spec.max_tokens, sample=self.sample_subwords
        )
        if any(fields.get("ids_hash", ())):
            self._check_ids(clips, ids, mask)
        lengths = mask.numpy().sum(axis=1)
        tokens = lengths.tolist()
        _check_lengths(clips, tokens, 1, self.spec.max_tokens, "tokens")
        if self.spec.token_multiple > 1:
            spare = int(self.spec.padded_tokens(ids.shape[1])) - ids.shape[1]
            ids = torch.nn.functional.pad(ids, (0, spare), value=self.tokenizer.pad_token_id)
            mask = torch.nn.functional.pad(mask, (0, spare))
        numbers = clips.column("speaker_id")
        attributes = {
            "utterance_ids": fields["id"],
            "texts": texts,
            "text_lengths": torch.from_numpy(lengths),
            "speakers": clips.column("speaker"),
            "speaker_ids": None if None in numbers else whole_numbers(numbers),
            "sources": clips.column("source"),
        }
        return ids, mask, AxisLengths(tokens, tokens, ids.shape[1]), attributes

    def _spoken(self, clips: ExampleColumns) -> list[str]:
        """Texts that come with their spoken form are not read again."""
        known = clips.column("spoken")
        if None not in known:
            return known
        is_due = [text is None for text in known]
        names = [name or f"item {row}" for row, name in enumerate(clips.fields["id"])]
        columns = clips.column("text"), clips.column("language"), names
        written, languages, names = (list(compress(column, is_due)) for column in columns)
        read = iter(self.frontend.read_batch(written, languages, ids=names))
        return [next(read) if text is None else text for text in known]

    def _check_ids(self, clips: ExampleColumns, ids: Tensor, mask: Tensor) -> None:
        """Extras along the tokens fit only the ids that they were made for."""
        name = next((k for k, v in clips.layouts.items() if v.axis == "tokens"), None)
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
        options.update(
            normalizer=normalizer, language=language, mel=mel, spec=spec, columns=columns
        )
        super().__init__(tokenizer, **options)
        check_type("features", features, bool)
        check_type("waveforms", waveforms, bool)
        if features_on_device and not features:
            raise UsageError(
                "features_on_device=True computes the features that features=False omits."
            )
        self.features_on_device, self.features, self.waveforms = (
            features_on_device,
            features,
            waveforms,
        )

    def __call__(self, examples: Sequence[Any]) -> TTSBatch:
        spec, has_labels = self.spec, self.features and not self.features_on_device
        has_samples = self.waveforms or self.features_on_device
        needs = [name for name, on in (("features", has_labels), ("waveform", has_samples)) if on]
        clips = as_columns(examples, needs=needs, mel=self.mel, keys=self.columns)
        ids, text_mask, tokens, attributes = self.encode(clips)
        mel, fields = clips.mel or self.mel, clips.fields
        whole = list(map(len, fields["features"])) if has_labels else _frames_of(clips, mel)
        given = whole
        if self.features_on_device:  # a crop's samples may not reach the end of its last frames
            given = list(map(min, whole, map(mel.count_frames, map(len, fields["waveform"]))))
        kept = list(map(spec.kept_frames, given))
        _check_lengths(clips, kept, spec.reduction_factor, spec.max_frames, "frames")
        width = int(spec.padded_frames(max(kept)))
        tensors = {"input_ids": ids, "attention_mask": text_mask}
        if has_labels:
            tensors["labels"] = pad(fields["features"], kept, width, spec.pad_value)
        elif self.features_on_device:
            lengths = list(map(len, fields["waveform"]))
            attributes.update(
                _sample_bits=pad(fields["waveform"], lengths, max(lengths), 0.0).view(torch.int32),
                _sample_lengths=whole_numbers(lengths),
                _mel=mel,
                _pad_value=spec.pad_value,
            )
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
        return TTSBatch(tensors, extras=extras, **attributes, **durations)


class ASRCollator(Collator):
    """A `collate_fn` for `SpeechT5ForSpeechToText`: the same items, the other way round.

    Items need a waveform or `audio`. A batch is at least 3,280 samples wide.
    """

    def __call__(self, examples: Sequence[Any]) -> ASRBatch:
        clips = as_columns(examples, needs=["waveform"], mel=self.mel, keys=self.columns)
        ids, text_mask, tokens, attributes = self.encode(clips)
        ids, text_mask = self.frontend.tokenizer.ended(ids, text_mask)
        waveforms, whole = clips.fields["waveform"], _frames_of(clips, clips.mel or self.mel)
        lengths = list(map(len, waveforms))
        _check_lengths(
            clips, list(map(self.spec.kept_frames, whole)), 1, self.spec.max_frames, "frames"
        )
        width = max(*lengths, LEAST_ASR_SAMPLES)
        tensors = {
            "input_values": pad(waveforms, lengths, width, 0.0),
            "attention_mask": mask_of(lengths, width),
            "labels": ids.masked_fill(~text_mask, IGNORED_LABEL).contiguous(),
        }
        frames = AxisLengths(whole, whole, max(whole))
        extras = collate_extras(clips, self.spec.extra_multiple, frames=frames, tokens=tokens)
        durations = _durations(lengths, width, self.mel.sample_rate)
        return ASRBatch(tensors, extras=extras, **attributes, **durations)


def _frames_of(clips: ExampleColumns, mel: LogMel) -> list[int]:
    """In a batch without features."""
    pairs = zip(clips.column("frames"), clips.column("waveform"), strict=True)
    return [frames or mel.count_frames(len(samples)) for frames, samples in pairs]


def _waveforms(samples: list[Any], frames: list[int], width: int, hop: int) -> dict[str, Tensor]:
    """A last frame that reaches beyond the clip's end is filled with silence."""
    wanted = [count * hop for count in frames]
    lengths = list(map(min, wanted, map(len, samples)))
    return {
        "waveform": pad(samples, lengths, width * hop, 0.0),
        "waveform_mask": mask_of(wanted, width * hop),
    }


def _check_lengths(
    clips: ExampleColumns, lengths: list[int], least: int, most: int, unit: str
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
