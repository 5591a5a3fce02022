"""Samples to a log-mel spectrogram."""

import functools
import math
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ttsdata.errors import AudioError, UsageError

# On the CPU, this many frames at a time stay in the cache from the window to the logarithm.
_BLOCK_FRAMES = 128


@dataclass(frozen=True)
class _Settings:
    sample_rate: int
    n_fft: int
    win_length: int
    hop_length: int
    n_mels: int
    f_min: float
    f_max: float
    power: float
    mel_scale: str
    norm: str | None
    log: str | None
    floor: float
    padding: int

    def __post_init__(self) -> None:
        def demand(holds: bool, name: str, what: str) -> None:
            if not holds:
                raise UsageError(f"LogMel: {name} must be {what}, not {getattr(self, name)!r}.")

        for name in ("sample_rate", "n_fft", "win_length", "hop_length", "n_mels"):
            value = getattr(self, name)
            demand(isinstance(value, int) and value > 0, name, "a positive integer")
        nyquist = self.sample_rate / 2
        demand(self.win_length <= self.n_fft, "win_length", f"at most n_fft ({self.n_fft})")
        demand(self.f_max <= nyquist, "f_max", f"at most half the sample rate ({nyquist:g})")
        demand(0 <= self.f_min < self.f_max, "f_min", f"from 0 to below f_max ({self.f_max:g})")
        demand(self.power > 0, "power", "positive")
        demand(self.mel_scale in ("slaney", "htk"), "mel_scale", "'slaney' or 'htk'")
        demand(self.norm in ("slaney", None), "norm", "'slaney' or None")
        demand(self.log in ("log10", "ln", None), "log", "'log10', 'ln' or None")
        demand(self.floor > 0 or (self.floor == 0 and self.log is None), "floor", "positive")
        is_count = isinstance(self.padding, int) and self.padding >= 0
        demand(is_count, "padding", "'center' or a number of samples")


class LogMel(torch.nn.Module):
    """Samples [..., N] to float32 [..., T, n_mels]. The defaults are SpeechT5's.

    It runs on its input's device, and in float32 whatever autocast or `.half()` say.

    Args:
        sample_rate: of the input. Nothing here resamples.
        n_fft: samples in a frame.
        win_length: of the periodic Hann window, centred in the frame. None is `n_fft`.
        hop_length: samples from one frame to the next.
        n_mels: mel bins.
        f_min: lower edge of the first bin, in Hz.
        f_max: upper edge of the last bin. None is half the sample rate.
        power: 1 for magnitude, 2 for power.
        mel_scale: how Hz become mels.
        norm: "slaney" gives every filter the same area, None the same height.
        log: the logarithm to take, if any.
        floor: the least value before the logarithm.
        padding: samples reflected at each end. "center" is half of `n_fft`.
    """

    def __init__(
        self,
        *,
        sample_rate: int = 16_000,
        n_fft: int = 1024,
        win_length: int | None = None,
        hop_length: int = 256,
        n_mels: int = 80,
        f_min: float = 80.0,
        f_max: float | None = 7600.0,
        power: float = 1.0,
        mel_scale: Literal["slaney", "htk"] = "slaney",
        norm: Literal["slaney"] | None = "slaney",
        log: Literal["log10", "ln"] | None = "log10",
        floor: float = 1e-10,
        padding: int | Literal["center"] = "center",
    ) -> None:
        super().__init__()
        self._settings = _Settings(
            sample_rate=sample_rate.item() if isinstance(sample_rate, np.integer) else sample_rate,
            n_fft=n_fft,
            win_length=n_fft if win_length is None else win_length,
            hop_length=hop_length,
            n_mels=n_mels,
            f_min=float(f_min),
            f_max=float(sample_rate / 2 if f_max is None else f_max),
            power=float(power),
            mel_scale=mel_scale,
            norm=norm,
            log=log,
            floor=float(floor),
            padding=n_fft // 2 if padding == "center" else padding,
        )

    @classmethod
    def hifigan(cls) -> Self:
        """The input of the original HiFi-GAN vocoders, at 22,050 Hz."""
        return cls(sample_rate=22_050, f_min=0, f_max=8000, log="ln", floor=1e-5, padding=384)

    def __getattr__(self, name: str) -> Any:
        if name in _Settings.__dataclass_fields__:
            return getattr(self._settings, name)
        return super().__getattr__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _Settings.__dataclass_fields__:
            raise AttributeError(f"A LogMel does not change. Make a new one with {name}=.")
        super().__setattr__(name, value)

    @property
    def settings(self) -> dict[str, Any]:
        """The options as built-in types: `LogMel(**mel.settings) == mel`."""
        return asdict(self._settings)

    @property
    def frame_rate(self) -> float:
        """Frames a second."""
        return self._settings.sample_rate / self._settings.hop_length

    def count_frames(self, samples: Any) -> Any:
        """Frames in a clip of so many samples: an int, an array or a tensor."""
        settings = self._settings
        return 1 + (samples + 2 * settings.padding - settings.n_fft) // settings.hop_length

    def check_length(self, samples: int) -> None:
        """Raise AudioError for a clip that is too short to reflect or to fill a frame."""
        least = max(self._settings.padding + 1, self._settings.n_fft - 2 * self._settings.padding)
        if samples < least:
            raise AudioError(
                f"the clip has {samples} samples at {self.sample_rate} Hz, "
                f"and a spectrogram needs {least}",
                "too_short",
            )

    def forward(self, waveform: Tensor | NDArray[Any], lengths: Tensor | None = None) -> Tensor:
        """With `lengths` [B], each row of a padded [B, N] batch is reflected at its own end.

        A row's frames beyond `count_frames(length)` then mean nothing.
        """
        samples = waveform if isinstance(waveform, Tensor) else torch.tensor(waveform)
        if not samples.is_floating_point() or samples.ndim == 0:
            raise UsageError(
                f"LogMel takes float samples from -1 to 1, "
                f"not {samples.dtype} of shape {list(samples.shape)}."
            )
        settings, width = self._settings, samples.shape[-1]
        self.check_length(width)
        rows = samples.float().reshape(-1, width)
        if lengths is None:
            left, right = rows[:, 1 : settings.padding + 1], rows[:, -settings.padding - 1 : -1]
            rows = torch.cat([left.flip(1), rows, right.flip(1)], 1)  # five times `pad`'s speed
        else:
            index = torch.arange(-settings.padding, width + settings.padding, device=rows.device)
            last = lengths.to(rows.device).reshape(-1, 1) - 1
            rows = rows.gather(1, (last - (last - index.abs()).abs()).clamp_min(0))
        frames = rows.unfold(1, settings.n_fft, settings.hop_length)
        if rows.is_cpu:
            blocks = (block for row in frames for block in row.split(_BLOCK_FRAMES))
            mels = torch.cat([self._mels(block) for block in blocks], 1)
        else:
            mels = self._mels(frames.flatten(0, 1))
        mels = mels.clamp_min(settings.floor)
        if settings.log is not None:
            mels = mels.log10() if settings.log == "log10" else mels.log()
        return _transposed(mels).reshape(*samples.shape[:-1], -1, settings.n_mels)

    def _mels(self, frames: Tensor) -> Tensor:
        """[T, n_fft] to [n_mels, T]."""
        window, bins, starts, weights = _tables(self._settings, frames.device)
        spectrum = torch.fft.rfft(frames * window)
        magnitude = (
            torch.from_numpy(np.abs(spectrum.numpy())) if _is_plain(spectrum) else spectrum.abs()
        )
        if self._settings.power != 1:
            magnitude = magnitude**self._settings.power
        # A product with the sparse filter matrix. Unlike a dense one, it skips the zeros, and
        # neither autocast nor TF32 lowers its precision.
        by_bin = _transposed(magnitude)
        return functional.embedding_bag(
            bins, by_bin, starts, mode="sum", per_sample_weights=weights
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LogMel) and self._settings == other._settings

    def __hash__(self) -> int:
        return hash(self._settings)

    def extra_repr(self) -> str:
        usual = LogMel().settings
        return ", ".join(f"{k}={v!r}" for k, v in self.settings.items() if v != usual[k])


def _is_plain(tensor: Tensor) -> bool:
    """Whether NumPy can work on it, which takes magnitudes and transposes several times as fast."""
    return tensor.is_cpu and not tensor.requires_grad


def _transposed(matrix: Tensor) -> Tensor:
    return torch.from_numpy(matrix.numpy().T.copy()) if _is_plain(matrix) else matrix.T.contiguous()


@functools.lru_cache(maxsize=16)
def _tables(settings: _Settings, device: torch.device) -> tuple[Tensor, ...]:
    """The window, and the mel filters as (FFT bins, where each filter starts, weights)."""
    spare = settings.n_fft - settings.win_length
    window = np.pad(np.hanning(settings.win_length + 1)[:-1], (spare // 2, spare - spare // 2))
    filters = _filters(settings)
    mels, bins = filters.nonzero()
    starts = np.searchsorted(mels, np.arange(settings.n_mels))
    tables = (window.astype(np.float32), bins, starts, filters[mels, bins].astype(np.float32))
    with torch.inference_mode(False):  # the cache outlives validation
        return tuple(torch.tensor(table, device=device) for table in tables)


def _filters(settings: _Settings) -> NDArray[np.float64]:
    """[n_mels, FFT bins] triangles, evenly spaced in mels.

    Not torchaudio's, which takes torch's default type: "bf16-true" changes that.
    """
    low, high = settings.f_min, settings.f_max
    if settings.mel_scale == "htk":  # logarithmic in 700 + Hz
        edges = np.geomspace(700 + low, 700 + high, settings.n_mels + 2) - 700
    else:  # linear up to 1 kHz, which is 15 mels; then 27 mels for every factor of 6.4
        ends = [
            hz * 0.015 if hz < 1000 else 15 + 27 * math.log(hz / 1000, 6.4) for hz in (low, high)
        ]
        mels = np.linspace(ends[0], ends[1], settings.n_mels + 2)
        edges = np.where(mels < 15, mels / 0.015, 1000 * 6.4 ** ((mels - 15) / 27))
    hz = np.fft.rfftfreq(settings.n_fft, 1 / settings.sample_rate)
    left, peak, right = edges[:-2, None], edges[1:-1, None], edges[2:, None]
    filters = np.minimum((hz - left) / (peak - left), (right - hz) / (right - peak)).clip(min=0)
    return np.asarray(filters * 2 / (right - left) if settings.norm else filters)
