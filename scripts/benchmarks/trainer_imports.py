"""Let Piper, Matcha-TTS and F5-TTS import without the dependencies that their training skips."""

import importlib.machinery
import importlib.util
import sys
from typing import Any


def make_importable(folder: str) -> None:
    """`folder` is where scripts/test_trainers.sh has installed them."""
    import accelerate  # noqa: F401  Before wandb seems to be there, or it would use it.
    import espeakng_loader
    import torch
    import torchaudio
    from phonemizer.backend.espeak.wrapper import EspeakWrapper

    sys.path.insert(0, folder)
    empty = importlib.util.module_from_spec(importlib.machinery.ModuleSpec("wandb", None))
    sys.modules.setdefault("wandb", empty)
    vars(torch.jit).setdefault("script", lambda function: function)  # gone from newer torch
    torchaudio.load = _read_audio  # its own needs torchcodec
    EspeakWrapper.set_library(espeakng_loader.get_library_path())  # Matcha expects the system's
    EspeakWrapper.set_data_path(espeakng_loader.get_data_path())


def _read_audio(path: Any) -> tuple[Any, int]:
    import soundfile
    import torch

    with soundfile.SoundFile(path) as file:
        samples = file.read(dtype="float32", always_2d=True)
        return torch.from_numpy(samples).T.contiguous(), file.samplerate
