"""Frames of samples to mel bins: window, FFT, magnitude, triangular filters.

Neither way uses torch's matrix product, whose precision autocast and TF32 would lower.
"""

import functools
import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ttsdata.common.type_checks import OptionGroup, positive
from ttsdata.errors import UsageError

# This many frames at a time stay in the processor's cache from the window to the filters.
_BLOCK_FRAMES = 128
# With so few weights, a block's product is too small for BLAS to start threads.
_BAND_WEIGHTS = 2000


@dataclass(frozen=True, kw_only=True)
class Settings(OptionGroup):
    """LogMel's options, checked."""

    sample_rate: int
    n_fft: int
    win_length: int
    hop_length: int
    n_mels: int
    f_min: float
    f_max: float
    power: float
    mel_scale: Literal["slaney", "htk"]
    norm: Literal["slaney"] | None
    log: Literal["log10", "ln"] | None
    floor: float
    padding: int

    def __post_init__(self) -> None:
        def demand(holds: bool, name: str, what: str) -> None:
            if not holds:
                raise UsageError(f"LogMel: {name} must be {what}, not {getattr(self, name)!r}.")

        super().__post_init__()
        for name in ("sample_rate", "n_fft", "win_length", "hop_length", "n_mels", "power"):
            positive(name, getattr(self, name), float)
        nyquist = self.sample_rate / 2
        demand(self.win_length <= self.n_fft, "win_length", f"at most n_fft ({self.n_fft})")
        demand(self.f_max <= nyquist, "f_max", f"at most half the sample rate ({nyquist:g})")
        demand(0 <= self.f_min < self.f_max, "f_min", f"from 0 to below f_max ({self.f_max:g})")
        demand(self.floor > 0 or (self.floor == 0 and self.log is None), "floor", "positive")
        demand(self.padding >= 0, "padding", "'center' or a number of samples")


def filtered(frames: Tensor, settings: Settings) -> Tensor:
    """[T, n_fft] to [T, n_mels], on any device and with gradients."""
    bins, starts, weights = _sparse_filters(settings, frames.device)
    by_bin = torch.fft.rfft(frames * _window(settings, frames.device)).abs().T ** settings.power
    return torch.nn.functional.embedding_bag(
        bins, by_bin.contiguous(), starts, mode="sum", per_sample_weights=weights
    ).T.contiguous()


def filtered_in_blocks(frames: Tensor, settings: Settings) -> Tensor:
    """The same for [B, T, n_fft] on the CPU, where NumPy takes magnitudes four times as fast."""
    window, bands = _window(settings, frames.device), _bands(settings)
    mels = np.empty((*frames.shape[:2], settings.n_mels), np.float32)
    for row, result in zip(frames, mels, strict=True):
        for start in range(0, len(row), _BLOCK_FRAMES):
            block = slice(start, start + _BLOCK_FRAMES)
            magnitude = np.abs(torch.fft.rfft(row[block] * window).numpy())
            if settings.power != 1:
                magnitude **= settings.power
            for own, bins, weights in bands:
                np.matmul(magnitude[:, bins], weights, out=result[block, own])
    return torch.from_numpy(mels)


@functools.lru_cache(maxsize=16)
def _window(settings: Settings, device: torch.device) -> Tensor:
    spare = settings.n_fft - settings.win_length
    window = np.pad(np.hanning(settings.win_length + 1)[:-1], (spare // 2, spare - spare // 2))
    with torch.inference_mode(False):  # the cache outlives validation
        return torch.tensor(window.astype(np.float32), device=device)


@functools.lru_cache(maxsize=16)
def _sparse_filters(settings: Settings, device: torch.device) -> list[Tensor]:
    """The FFT bins of all filters in a row, where each filter starts, and the weights."""
    filters = mel_filters(settings).astype(np.float32)
    mels, bins = filters.nonzero()
    tables = bins, np.searchsorted(mels, np.arange(settings.n_mels)), filters[mels, bins]
    with torch.inference_mode(False):
        return [torch.tensor(table, device=device) for table in tables]


@functools.lru_cache(maxsize=16)
def _bands(settings: Settings) -> list[tuple[slice, slice, NDArray[np.float32]]]:
    """Runs of filters, the FFT bins that they touch, and their weights [bins, filters]."""
    filters = mel_filters(settings).astype(np.float32)

    def band(first: int, end: int) -> tuple[slice, slice, NDArray[np.float32]]:
        used = np.flatnonzero(filters[first:end].any(axis=0))
        bins = slice(used[0], used[-1] + 1) if len(used) else slice(1)
        return slice(first, end), bins, filters[first:end, bins].T.copy()

    bands = []
    first = 0
    for end in range(1, settings.n_mels + 1):
        if end == settings.n_mels or band(first, end + 1)[2].size > _BAND_WEIGHTS:
            bands.append(band(first, end))
            first = end
    return bands


def mel_filters(settings: Settings) -> NDArray[np.float64]:
    """[n_mels, FFT bins] triangles, evenly spaced in mels.

    Not torchaudio's, which takes torch's default type: "bf16-true" changes that.
    """
    low = settings.f_min
    high = settings.f_max
    if settings.mel_scale == "htk":  # logarithmic in 700 + Hz
        edges = np.geomspace(700 + low, 700 + high, settings.n_mels + 2) - 700
    else:  # linear up to 1 kHz, which is 15 mels; then 27 mels for every factor of 6.4
        ends = [
            hz * 0.015 if hz < 1000 else 15 + 27 * math.log(hz / 1000, 6.4) for hz in (low, high)
        ]
        mels = np.linspace(ends[0], ends[1], settings.n_mels + 2)
        edges = np.where(mels < 15, mels / 0.015, 1000 * 6.4 ** ((mels - 15) / 27))
    hz = np.fft.rfftfreq(settings.n_fft, 1 / settings.sample_rate)
    left = edges[:-2, None]
    peak = edges[1:-1, None]
    right = edges[2:, None]
    filters = np.minimum((hz - left) / (peak - left), (right - hz) / (right - peak)).clip(min=0)
    return np.asarray(filters * 2 / (right - left) if settings.norm else filters)
