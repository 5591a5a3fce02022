"""A log-mel spectrogram back to samples, without a model."""

import math

import numpy as np
import torch
from torch import Tensor

from ttsdata.audio.filterbank import Settings, _window, mel_filters
from ttsdata.audio.mel import LogMel
from ttsdata.common.type_checks import positive
from ttsdata.errors import UsageError

# Of the fast algorithm by Perraudin, Balazs and Søndergaard (2013).
_MOMENTUM = 0.99
_UNMIXING_ROUNDS = 30
_TINY = 1e-30


class GriffinLim(torch.nn.Module):
    """A vocoder for any `LogMel`: [..., T, n_mels] to float32 samples [..., N] at its rate.

    The result is easy to understand and sounds metallic. It is the same on every call, and as
    long as the shortest clip that has T frames. Cut a batch's padding off first.

    Args:
        mel: what made the spectrogram. None is SpeechT5's.
        rounds: of the search for phases that fit the magnitudes.
    """

    def __init__(self, mel: LogMel | None = None, *, rounds: int = 32) -> None:
        super().__init__()
        self.mel = LogMel() if mel is None else mel
        self.rounds = positive("rounds", rounds, int)

    @torch.no_grad()
    def forward(self, spectrogram: Tensor) -> Tensor:
        settings = Settings(**self.mel.settings)
        values = torch.as_tensor(spectrogram)
        if values.ndim < 2 or values.shape[-1] != settings.n_mels or not values.numel():
            raise UsageError(
                f"GriffinLim takes [frames, {settings.n_mels}], not {list(values.shape)}. "
                f"Pass it the LogMel that made the spectrogram."
            )
        # On the CPU and in float64, which autocast leaves alone and not every device has.
        mels = values.cpu().double().reshape(-1, *values.shape[-2:])
        if settings.log is not None:
            mels = torch.exp(mels * (math.log(10) if settings.log == "log10" else 1))
        padded = self._with_phases(_magnitudes(mels.clamp_min(0), settings).float(), settings)
        length = max(padded.shape[1] - 2 * settings.padding, 1)
        samples = padded[:, settings.padding : settings.padding + length]
        return samples.reshape(*values.shape[:-2], -1).to(values.device)

    def _with_phases(self, magnitudes: Tensor, settings: Settings) -> Tensor:
        """Magnitudes [B, T, FFT bins] to samples, with LogMel's padding still at both ends."""
        window = _window(settings, magnitudes.device)
        n_fft = settings.n_fft
        hop = settings.hop_length
        size = (1, (magnitudes.shape[1] - 1) * hop + n_fft)

        def overlap_add(frames: Tensor) -> Tensor:
            return torch.nn.functional.fold(frames.mT, size, (1, n_fft), stride=(1, hop))[:, 0, 0]

        overlap = overlap_add(window.square().expand(1, magnitudes.shape[1], -1))
        overlap = overlap.clamp_min(0.01 * overlap.max())  # or the faint ends would blow up

        def samples_of(phases: Tensor) -> Tensor:
            return overlap_add(torch.fft.irfft(magnitudes * phases, n_fft) * window) / overlap

        turns = np.random.default_rng(0).random(magnitudes.shape[1:], np.float32)
        phases = torch.exp(2j * math.pi * torch.from_numpy(turns))
        previous = torch.zeros_like(phases)
        for _ in range(self.rounds):
            spectrum = torch.fft.rfft(samples_of(phases).unfold(1, n_fft, hop) * window)
            phases = (spectrum - _MOMENTUM / (1 + _MOMENTUM) * previous).sgn()
            previous = spectrum
        return samples_of(phases)


def _magnitudes(mels: Tensor, settings: Settings) -> Tensor:
    """The FFT magnitudes that give these mels, by Richardson-Lucy updates, so none is negative."""
    filters = torch.from_numpy(mel_filters(settings))
    coverage = filters.sum(0).clamp_min(_TINY)
    spectrum = mels.new_ones(*mels.shape[:-1], filters.shape[1])
    for _ in range(_UNMIXING_ROUNDS):
        spectrum *= (mels / (spectrum @ filters.T).clamp_min(_TINY)) @ filters / coverage
    magnitudes: Tensor = spectrum ** (1 / settings.power)
    return magnitudes
