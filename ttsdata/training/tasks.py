"""The data modules of synthesis and of recognition."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ttsdata.audio.mel import LogMel
from ttsdata.batch.batch import ASRBatch
from ttsdata.batch.collators import LEAST_ASR_SAMPLES, ASRCollator, Collator, TTSCollator
from ttsdata.dataset.dataset import TTSDataset
from ttsdata.errors import UsageError
from ttsdata.sampling.buckets import Ints
from ttsdata.training.data_module import DataModule


class TTSDataModule(DataModule):
    """Batches for `SpeechT5ForTextToSpeech`: ids, spectrograms, masks and speaker vectors."""

    def _examples_need(self) -> tuple[bool, bool]:
        on_device = self.features_on_device
        return self.features and not on_device, self.waveforms or on_device

    def _widths(self, dataset: TTSDataset, frames: Ints, samples: Ints | None) -> Ints:
        return np.asarray(self.spec.padded_frames(dataset._bounded(frames)))

    def _widths_a_second(self, mel: LogMel) -> float:
        return mel.frame_rate

    def _collator(self, **options: Any) -> Collator:
        options.update(features=self.features, waveforms=self.waveforms)
        return TTSCollator(self.frontend, features_on_device=self.features_on_device, **options)


class ASRDataModule(DataModule):
    """Batches for `SpeechT5ForSpeechToText`: samples, their mask, and ids as labels.

    What `waveforms=` and `speaker_embeddings=` ask for comes in `batch.extras`.
    """

    def _examples_need(self) -> tuple[bool, bool]:
        if self.features_on_device:
            raise UsageError("Recognition takes samples, so features_on_device= has no use.")
        return False, True

    def _widths(self, dataset: TTSDataset, frames: Ints, samples: Ints | None) -> Ints:
        bounded = dataset._bounded(frames)
        if samples is None or not np.array_equal(bounded, frames):  # transforms change the lengths
            samples = (bounded + 1) * dataset.mel.hop_length
        return np.asarray(np.maximum(samples, LEAST_ASR_SAMPLES))

    def _widths_a_second(self, mel: LogMel) -> float:
        return float(mel.sample_rate)

    def _collator(self, **options: Any) -> Collator:
        return _ASRExtrasCollator(
            self.frontend, waveforms=self.waveforms, vectors=self._wants_vectors, **options
        )


class _ASRExtrasCollator(ASRCollator):
    """Puts what was asked for, and the recogniser does not take, into the extras."""

    def __init__(self, tokenizer: Any, *, waveforms: bool, vectors: bool, **options: Any) -> None:
        super().__init__(tokenizer, **options)
        self._waveforms, self._vectors = waveforms, vectors

    def __call__(self, examples: Sequence[Any]) -> ASRBatch:
        batch = super().__call__(examples)
        if self._waveforms:
            batch.extras["waveform"] = batch["input_values"]
            batch.extras["waveform_mask"] = batch["attention_mask"]
        if self._vectors:
            vectors = [example.speaker_embedding for example in examples]
            batch.extras["speaker_embeddings"] = torch.stack(vectors)
        return batch
