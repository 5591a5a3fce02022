"""The spectrograms of Piper, Matcha-TTS and F5-TTS, where LogMel's differ in quiet bins."""

import functools
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ttsdata.audio.filterbank import Settings, mel_filters
from ttsdata.audio.mel import LogMel
from ttsdata.errors import UsageError


class PiperSpectrogram(LogMel):
    """Linear magnitudes [T, 513]. Piper's model makes its own mel of them."""

    version = 1

    def __init__(self, *, sample_rate: int = 22_050, hop_length: int = 256) -> None:
        super().__init__(
            sample_rate=sample_rate,
            hop_length=hop_length,
            n_mels=513,
            f_min=0,
            f_max=None,
            log=None,
            padding=(1024 - hop_length) // 2,
        )

    def forward(self, waveform: Tensor | NDArray[Any], lengths: Tensor | None = None) -> Tensor:
        return _magnitudes(self, waveform, lengths, constant=1e-6)


class MatchaMel(LogMel):
    """HiFi-GAN's log-mel [T, 80], as Matcha-TTS computes it."""

    version = 1

    def __init__(self) -> None:
        super().__init__(**LogMel.hifigan().settings)

    def forward(self, waveform: Tensor | NDArray[Any], lengths: Tensor | None = None) -> Tensor:
        return _log_mels(_magnitudes(self, waveform, lengths, constant=1e-9), self._settings)


class VocosMel(LogMel):
    """F5-TTS's log-mel [T, 100]. LogMel's more exact window would move quiet bins by 0.005."""

    version = 1

    def __init__(self) -> None:
        super().__init__(
            sample_rate=24_000,
            n_mels=100,
            f_min=0,
            f_max=None,
            mel_scale="htk",
            norm=None,
            log="ln",
            floor=1e-5,
        )

    def forward(self, waveform: Tensor | NDArray[Any], lengths: Tensor | None = None) -> Tensor:
        return _log_mels(_magnitudes(self, waveform, lengths, constant=0), self._settings)


def _log_mels(magnitudes: Tensor, settings: Settings) -> Tensor:
    mels = magnitudes.double() @ _filters(settings).to(magnitudes.device)
    return mels.clamp_min(settings.floor).log().float()


@functools.cache
def _filters(settings: Settings) -> Tensor:
    """float64 [FFT bins, n_mels], which autocast leaves alone."""
    return torch.from_numpy(mel_filters(settings).T.copy())


def _magnitudes(
    mel: LogMel, waveform: Tensor | NDArray[Any], lengths: Tensor | None, *, constant: float
) -> Tensor:
    """Samples [..., N] to [..., T, FFT bins]."""
    if lengths is not None:
        raise UsageError(f"{type(mel).__name__} takes no padded batch. Give it each clip alone.")
    samples = waveform if isinstance(waveform, Tensor) else torch.from_numpy(np.array(waveform))
    mel.check_length(samples.shape[-1])
    padded = torch.nn.functional.pad(samples.float()[None], (mel.padding,) * 2, mode="reflect")[0]
    window = torch.hann_window(mel.n_fft, dtype=torch.float32, device=samples.device)
    bins: Tensor = torch.fft.rfft(padded.unfold(-1, mel.n_fft, mel.hop_length) * window)
    return (bins.real.square() + bins.imag.square() + constant).sqrt()
