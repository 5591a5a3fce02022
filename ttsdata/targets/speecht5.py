"""SpeechT5's two tasks: synthesis and recognition."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ttsdata.audio.mel import LogMel
from ttsdata.batch.batch import ASRBatch
from ttsdata.batch.collators import LEAST_ASR_SAMPLES, ASRCollator
from ttsdata.batch.target import Target
from ttsdata.common.arrays import Ints
from ttsdata.errors import UsageError
from ttsdata.transforms import Crop


class Synthesis(Target):
    """Batches for `SpeechT5ForTextToSpeech`."""

    name = "speecht5"
    mel = LogMel()


class Recognition(Target):
    """Batches for `SpeechT5ForSpeechToText`, which are as wide as their samples."""

    name = "speecht5"

    def check(self) -> None:
        if self.features_on_device:
            raise UsageError("Recognition takes samples, so features_on_device= has no use.")
        if any(isinstance(step, Crop) for step in self.transforms):
            raise UsageError(
                "Take Crop out of transforms= for recognition: a window of a clip does not say "
                "the clip's text."
            )

    @property
    def audio(self) -> set[str]:
        return {"waveform"}

    def widths(self, frames: Ints, samples: Ints | None, mel: LogMel) -> Ints:
        if samples is None:
            samples = (frames + 1) * mel.hop_length
        return np.asarray(np.maximum(samples, LEAST_ASR_SAMPLES))

    def widths_a_second(self, mel: LogMel) -> float:
        return float(mel.sample_rate)

    def collator(self, mel: LogMel, *, train: bool) -> ASRCollator:
        return _RecognitionCollator(self, mel=mel, spec=self.spec, sample_subwords=train)


class _RecognitionCollator(ASRCollator):
    """Puts what was asked for, and the recogniser does not take, into the extras."""

    def __init__(self, target: Recognition, **options: Any) -> None:
        super().__init__(target.frontend, **options)
        self._target = target

    def __call__(self, examples: Sequence[Any]) -> ASRBatch:
        batch = super().__call__(examples)
        if self._target.waveforms:
            batch.extras["waveform"] = batch["input_values"]
            batch.extras["waveform_mask"] = batch["attention_mask"]
        if self._target.speaker_embeddings:
            vectors = [example.speaker_embedding for example in examples]
            batch.extras["speaker_embeddings"] = torch.stack(vectors)
        return batch
