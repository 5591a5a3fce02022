"""Examples to padded, masked batches."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ttsdata.audio.mel import LogMel
from ttsdata.errors import DataError, UsageError, UsageTypeError
from ttsdata.frontend import TextFrontend
from ttsdata.frontend.reader import Normalizer
from ttsdata.loading.batch import ASRBatch, TTSBatch
from ttsdata.loading.example import Example
from ttsdata.loading.items import KEYS, arrays_of, as_example, name_of
from ttsdata.loading.padding import mask_of, pad, whole_numbers
from ttsdata.spec import BatchSpec, as_spec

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
    """

    def __init__(
        self,
        tokenizer: Any = None,
        *,
        normalizer: Normalizer = "auto",
        language: str = "en",
        fold_letters: bool = False,
        mel: LogMel | None = None,
        spec: BatchSpec | None = None,
        columns: Mapping[str, str] | None = None,
        sample_subwords: bool = True,
    ) -> None:
        self.frontend = as_frontend(tokenizer, normalizer, language, fold_letters)
        self.tokenizer = self.frontend.tokenizer
        self.mel = LogMel() if mel is None else mel
        self.spec = as_spec(spec)
        self.columns = dict(columns or {})
        self.sample_subwords = sample_subwords
        if unknown := sorted(self.columns.keys() - set(KEYS)):
            raise UsageError(
                f"columns= maps our names to yours, and {unknown[0]!r} is none of ours: "
                f"{', '.join(KEYS)}."
            )

    def _examples(self, items: Sequence[Any], needs: str) -> list[Example]:
        if isinstance(items, Mapping | Example | str):
            raise UsageTypeError("A collator takes a list of items. Put a single one in a list.")
        examples = [
            as_example(item, number, needs=needs, mel=self.mel, columns=self.columns)
            for number, item in enumerate(items)
        ]
        if not examples:
            raise UsageError("A batch needs at least one item.")
        return examples

    def _text(self, examples: list[Example]) -> tuple[Tensor, Tensor, dict[str, Any]]:
        """Ids, their mask, and the batch's attributes that do not depend on the audio."""
        texts: list[Any] = [example.spoken for example in examples]
        if None in texts:
            names = [example.id or f"item {number}" for number, example in enumerate(examples)]
            written, languages = [e.text for e in examples], [e.language for e in examples]
            texts = self.frontend.read_batch(written, languages, ids=names)
        ids, mask = self.frontend.batch_encode(
            texts, max_tokens=self.spec.max_tokens, sample=self.sample_subwords
        )
        lengths = mask.numpy().sum(axis=1)
        _check_lengths(examples, lengths.tolist(), 1, self.spec.max_tokens, "tokens")
        if self.spec.token_multiple > 1:
            spare = int(self.spec.padded_tokens(ids.shape[1])) - ids.shape[1]
            ids = torch.nn.functional.pad(ids, (0, spare), value=self.tokenizer.pad_token_id)
            mask = torch.nn.functional.pad(mask, (0, spare))
        numbers: list[Any] = [example.speaker_id for example in examples]
        attributes = {
            "utterance_ids": [example.id for example in examples],
            "texts": texts,
            "text_lengths": torch.from_numpy(lengths),
            "speakers": [example.speaker for example in examples],
            "speaker_ids": None if None in numbers else whole_numbers(numbers),
        }
        return ids, mask, attributes


class TTSCollator(Collator):
    """A `collate_fn` for `SpeechT5ForTextToSpeech`, over any dataset.

    It takes Examples, or mappings with `text` and either `features` [T, bins] or `audio`: a
    path, bytes, `(waveform, rate)` or Hugging Face's dict. Nothing is truncated: an item beyond
    the spec's limits is an error that names it.

    Args:
        features_on_device: deliver samples, for `batch.to(device).with_features()`.
    """

    def __init__(
        self,
        tokenizer: Any = None,
        *,
        normalizer: Normalizer = "auto",
        language: str = "en",
        mel: LogMel | None = None,
        spec: BatchSpec | None = None,
        columns: Mapping[str, str] | None = None,
        features_on_device: bool = False,
        **options: Any,
    ) -> None:
        options.update(
            normalizer=normalizer, language=language, mel=mel, spec=spec, columns=columns
        )
        super().__init__(tokenizer, **options)
        self.features_on_device = features_on_device

    def __call__(self, examples: Sequence[Any]) -> TTSBatch:
        spec = self.spec
        needs = "waveform" if self.features_on_device else "features"
        clips = self._examples(examples, needs)
        ids, text_mask, attributes = self._text(clips)
        arrays = arrays_of(clips, needs)
        lengths = list(map(len, arrays))
        frames = map(self.mel.count_frames, lengths) if self.features_on_device else lengths
        kept = list(map(spec.kept_frames, frames))
        _check_lengths(clips, kept, spec.reduction_factor, spec.max_frames, "frames")
        width = int(spec.padded_frames(max(kept)))
        tensors = {"input_ids": ids, "attention_mask": text_mask}
        if self.features_on_device:
            attributes.update(
                _sample_bits=pad(arrays, lengths, max(lengths), 0.0).view(torch.int32),
                _sample_lengths=whole_numbers(lengths),
                _mel=self.mel,
                _pad_value=spec.pad_value,
            )
        else:
            tensors["labels"] = pad(arrays, kept, width, spec.pad_value)
        tensors["decoder_attention_mask"] = mask_of(kept, width)
        if any(vars(clip)["speaker_embedding"] is not None for clip in clips):
            vectors = np.stack(arrays_of(clips, "speaker_embedding"), dtype=np.float32)
            tensors["speaker_embeddings"] = torch.from_numpy(vectors)
        return TTSBatch(tensors, **attributes, **_durations(kept, width, self.mel.frame_rate))


class ASRCollator(Collator):
    """A `collate_fn` for `SpeechT5ForSpeechToText`: the same items, the other way round.

    Items need a waveform or `audio`. A batch is at least 3,280 samples wide.
    """

    def __call__(self, examples: Sequence[Any]) -> ASRBatch:
        clips = self._examples(examples, "waveform")
        ids, text_mask, attributes = self._text(clips)
        waveforms = arrays_of(clips, "waveform")
        lengths = list(map(len, waveforms))
        frames = [self.spec.kept_frames(self.mel.count_frames(length)) for length in lengths]
        _check_lengths(clips, frames, 1, self.spec.max_frames, "frames")
        width = max(*lengths, LEAST_ASR_SAMPLES)
        tensors = {
            "input_values": pad(waveforms, lengths, width, 0.0),
            "attention_mask": mask_of(lengths, width),
            "labels": ids.masked_fill(~text_mask, IGNORED_LABEL).contiguous(),
        }
        return ASRBatch(tensors, **attributes, **_durations(lengths, width, self.mel.sample_rate))


def as_frontend(
    tokenizer: Any, normalizer: Normalizer, language: str | None, fold_letters: bool
) -> TextFrontend:
    if not isinstance(tokenizer, TextFrontend):
        return TextFrontend(
            tokenizer, normalizer=normalizer, language=language or "en", fold_letters=fold_letters
        )
    if normalizer != "auto" or fold_letters or language not in (None, "en", tokenizer.language):
        raise UsageError(
            "A TextFrontend has its own normalizer=, language= and fold_letters=. Give them to it."
        )
    return tokenizer


def _check_lengths(
    clips: list[Example], lengths: list[int], least: int, most: int, unit: str
) -> None:
    if min(lengths) < least or max(lengths) > most:
        number = next(n for n, length in enumerate(lengths) if not least <= length <= most)
        raise DataError(
            f"{name_of(clips[number], number)} has {lengths[number]} {unit}, and the model takes "
            f"{least} to {most}. Leave it out, as TTSDataModule does, or pass "
            f"spec=BatchSpec(max_{unit}=...)."
        )


def _durations(lengths: list[int], width: int, rate: float) -> dict[str, Any]:
    return {
        "frame_lengths": whole_numbers(lengths),
        "seconds": sum(lengths) / rate,
        "padded_seconds": len(lengths) * width / rate,
    }
