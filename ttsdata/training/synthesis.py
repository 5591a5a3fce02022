"""Text to samples, with a SpeechT5 that is in memory."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ttsdata.audio.decode import Samples
from ttsdata.errors import TextError, TTSDataWarning, UsageError
from ttsdata.frontend import TextFrontend
from ttsdata.training.passages import passages

_MOST_FRAMES_A_TOKEN = 20
_PAUSE_SECONDS = 0.25


class Speech(NamedTuple):
    """`stopped` is False if the model never predicted its end, and was cut off."""

    samples: Samples
    stopped: bool


@dataclass(eq=False, repr=False)
class Synthesizer:
    """A model, with all else that it needs to speak."""

    model: Any
    frontend: TextFrontend
    speakers: dict[str | None, Tensor]
    vocoder: Any
    sample_rate: ClassVar[int] = 16_000

    def speak(
        self, text: str, *, speaker: str | None = None, language: str | None = None
    ) -> Samples:
        """Float32 samples [N], made a sentence at a time.

        `speaker=None` is the one with the most speech, and "" the clips that name nobody.
        """
        speech = self.speech(text, speaker=speaker, language=language)
        if not speech.stopped:
            warnings.warn(
                "The model did not stop by itself at the end of a sentence, and was cut off. "
                "That usually means that it needs more training.",
                TTSDataWarning,
                stacklevel=2,
            )
        return speech.samples

    def speech(
        self, text: str, *, speaker: str | None = None, language: str | None = None
    ) -> Speech:
        """As `speak`, but gives `samples` and `stopped`: whether every sentence ended by itself."""
        vector = self.speaker_vector(speaker)
        # All of the text is read first, so a fault near its end costs no waiting.
        parts = [
            synthesise(self.model, self.vocoder, ids, vector, max_frames=frames)
            for ids, frames in list(self._encoded(text, language))
        ]
        pause = np.zeros(round(_PAUSE_SECONDS * self.sample_rate), np.float32)
        samples = np.concatenate([piece for part in parts for piece in (pause, part.samples)][1:])
        return Speech(samples, all(part.stopped for part in parts))

    def speaker_vector(self, speaker: str | None = None) -> Tensor:
        """The vector [D] that the model gets for a speaker. None is the one with most speech."""
        if speaker is None:
            return next(iter(self.speakers.values()))
        by_name = {name or "": vector for name, vector in self.speakers.items()}
        if speaker not in by_name:
            names = ", ".join(map(repr, list(by_name)[:30]))
            raise UsageError(f"There is no speaker {speaker!r}. The model has: {names}.")
        return by_name[speaker]

    def _encoded(self, text: str, language: str | None) -> Iterator[tuple[Tensor, int]]:
        """Each passage's ids, and the most frames that it may take."""
        if not text.strip():
            raise TextError("The text is empty.")
        most: int = self.model.config.max_text_positions

        def fits(passage: str) -> bool:
            return len(self.frontend.encode(passage, language)) <= most

        for passage in passages(text, fits):
            ids = self.frontend.encode(passage, language)
            # By characters too, since a subword is many frames long.
            length = max(len(ids), len(self.frontend.spoken(passage, language)))
            yield ids, _MOST_FRAMES_A_TOKEN * length


@torch.no_grad()
def synthesise(model: Any, vocoder: Any, ids: Tensor, vector: Tensor, *, max_frames: int) -> Speech:
    """Say ids [L] with a speaker vector [D]. A model that never stops is cut off."""
    config, ids = model.config, ids[None].to(model.device)
    steps = min(max_frames // config.reduction_factor, config.max_speech_positions)
    spectrogram = model.generate_speech(
        ids,
        vector[None].to(model.device, model.dtype),
        attention_mask=torch.ones_like(ids),  # or the pad id is masked, which may be a real token
        maxlenratio=(steps + 0.5) * config.reduction_factor / ids.shape[1],  # it rounds down
    )
    samples = vocoder.to(model.device)(spectrogram.float()).float().cpu().numpy()
    return Speech(samples, stopped=len(spectrogram) < steps * config.reduction_factor)
