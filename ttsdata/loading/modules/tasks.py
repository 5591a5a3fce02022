"""The data modules of synthesis and of recognition."""

from typing import Any

import numpy as np

from ttsdata.audio.mel import LogMel
from ttsdata.errors import UsageError
from ttsdata.loading.collators import LEAST_ASR_SAMPLES, ASRCollator, Collator, TTSCollator
from ttsdata.loading.dataset import TTSDataset
from ttsdata.loading.modules.base import DataModule
from ttsdata.loading.planning import Ints


class TTSDataModule(DataModule):
    """Batches for `SpeechT5ForTextToSpeech`: ids, spectrograms, masks and speaker vectors."""

    @property
    def _needs_waveforms(self) -> bool:
        return self.features_on_device

    def _widths(self, dataset: TTSDataset) -> Ints:
        return np.asarray(self.spec.padded_frames(dataset.frames))

    def _widths_a_second(self, mel: LogMel) -> float:
        return mel.frame_rate

    def _collator(self, **options: Any) -> Collator:
        return TTSCollator(self.frontend, features_on_device=self.features_on_device, **options)


class ASRDataModule(DataModule):
    """Batches for `SpeechT5ForSpeechToText`: samples, their mask, and ids as labels."""

    @property
    def _needs_waveforms(self) -> bool:
        if self.features_on_device:
            raise UsageError("Recognition takes samples, so features_on_device= has no use.")
        return True

    def _widths(self, dataset: TTSDataset) -> Ints:
        return np.asarray(np.maximum(dataset.column("samples").to_numpy(), LEAST_ASR_SAMPLES))

    def _widths_a_second(self, mel: LogMel) -> float:
        return float(mel.sample_rate)

    def _collator(self, **options: Any) -> Collator:
        return ASRCollator(self.frontend, **options)
