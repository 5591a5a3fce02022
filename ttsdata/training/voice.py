"""Speak with a trained model."""

import os
from collections.abc import Callable
from pathlib import Path

import torch

from ttsdata.errors import PathError
from ttsdata.frontend import TextFrontend
from ttsdata.models.load import device_named
from ttsdata.training.export import read_speakers
from ttsdata.training.models import load_pretrained
from ttsdata.training.names import HIFIGAN
from ttsdata.training.synthesis import Synthesizer
from ttsdata.training.vocoders import vocoder_named


class Voice(Synthesizer):
    """The folder that `ttsdata fit` wrote, ready to speak. It reads text as training did.

    Args:
        folder: the trained model.
        vocoder: the hub id or folder of a `SpeechT5HifiGan`. "griffin-lim" needs no download.
        device: None is the GPU if there is one.
        normalizer: the function that the model was trained with, if it had one of your own.

    Attributes:
        sample_rate: of the speech, which is 16,000.
        speakers: each speaker's vector, by name. The first is the default.
        frontend: the TextFrontend that reads the text.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        vocoder: str | os.PathLike[str] = HIFIGAN,
        device: str | torch.device | None = None,
        normalizer: Callable[[str], str] | None = None,
    ) -> None:
        path = Path(folder).expanduser()
        if not path.is_dir():
            raise PathError(f"There is no model at {folder}. `ttsdata fit` says where it put one.")
        device = device_named(device or None)
        super().__init__(
            speakers=read_speakers(path),
            frontend=TextFrontend.load(path, normalizer=normalizer or "auto"),
            model=load_pretrained("SpeechT5ForTextToSpeech", str(path)).to(device),
            vocoder=vocoder_named(vocoder),
        )
