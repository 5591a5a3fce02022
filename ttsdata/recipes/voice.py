"""Speak with a trained model."""

import os
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ttsdata.audio.decode import Samples
from ttsdata.errors import PathError, TextError, UsageError
from ttsdata.frontend import TextFrontend
from ttsdata.recipes.export import read_speakers
from ttsdata.recipes.models import load_pretrained
from ttsdata.recipes.vocoders import vocoder_named

_MOST_FRAMES_A_TOKEN = 20


class Voice:
    """The folder that `ttsdata fit` wrote, ready to speak. It reads text as training did.

    Args:
        folder: the trained model.
        vocoder: the hub id or folder of a `SpeechT5HifiGan`. "griffin-lim" needs no download.
        device: None is the GPU if there is one.
    """

    sample_rate = 16_000

    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        vocoder: str | os.PathLike[str] = "microsoft/speecht5_hifigan",
        device: str | torch.device | None = None,
    ) -> None:
        path = Path(folder).expanduser()
        if not path.is_dir():
            raise PathError(f"There is no model at {folder}. `ttsdata fit` says where it put one.")
        self.speakers = read_speakers(path)
        self.frontend = TextFrontend.load(path)
        device = device or ("cuda" if torch.cuda.is_available() else "cpu")
        self.model = load_pretrained("SpeechT5ForTextToSpeech", str(path)).to(device)
        self.vocoder = vocoder_named(vocoder)

    def speak(
        self, text: str, *, speaker: str | None = None, language: str | None = None
    ) -> Samples:
        """Float32 samples [N]. `speaker=None` is the first."""
        if speaker is not None and speaker not in self.speakers:
            names = ", ".join(repr(name) for name in list(self.speakers)[:30])
            raise UsageError(f"There is no speaker {speaker!r}. The model has: {names}.")
        vector = self.speakers.get(speaker, next(iter(self.speakers.values())))
        ids, most = self.frontend.encode(text, language), self.model.config.max_text_positions
        if not text.strip():
            raise TextError("The text is empty.")
        if len(ids) > most:
            raise TextError(
                f"The text has {len(ids)} tokens, and the model takes {most}. "
                f"Speak it a sentence at a time."
            )
        # By characters too, since a subword is many frames long.
        frames = _MOST_FRAMES_A_TOKEN * max(len(ids), len(text))
        return synthesise(self.model, self.vocoder, ids, vector, max_frames=frames)


@torch.no_grad()
def synthesise(
    model: Any, vocoder: Any, ids: Tensor, vector: Tensor, *, max_frames: int
) -> Samples:
    """Ids [L] and a speaker vector [D] to samples. A model that never stops is cut off."""
    config, ids = model.config, ids[None].to(model.device)
    frames = min(max_frames, config.max_speech_positions * config.reduction_factor)
    spectrogram = model.generate_speech(
        ids,
        vector[None].to(model.device, model.dtype),
        attention_mask=torch.ones_like(ids),  # or the pad id is masked, which may be a real token
        maxlenratio=frames / ids.shape[1],
    )
    samples: Samples = vocoder.to(model.device)(spectrogram.float()).float().cpu().numpy()
    return samples
