"""Samples to a log-mel spectrogram."""

from dataclasses import asdict
from typing import Any, Literal, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ttsdata.audio.filterbank import Settings, filtered, filtered_in_blocks
from ttsdata.common.type_checks import check_type
from ttsdata.errors import AudioError, UsageError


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
        check_type("padding", padding, int | Literal["center"])
        self._settings = Settings(
            sample_rate=sample_rate,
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
        if name in Settings.__dataclass_fields__:
            return getattr(self._settings, name)
        return super().__getattr__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in Settings.__dataclass_fields__:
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
        # Any edit to this code, or to the two filters, changes the `code_key` of what holds a
        # LogMel, so that users' stored extras are computed again.
        if isinstance(waveform, Tensor):
            samples = waveform
        else:  # torch shares no array that is read-only or reversed
            samples = torch.from_numpy(np.require(waveform, requirements=("C", "W")))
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
        if rows.is_cpu and not rows.requires_grad:
            mels = filtered_in_blocks(frames, settings)
        else:
            mels = filtered(frames.flatten(0, 1), settings)
        mels.clamp_min_(settings.floor)
        if settings.log is not None:
            mels = mels.log10_() if settings.log == "log10" else mels.log_()
        return mels.reshape(*samples.shape[:-1], -1, settings.n_mels)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LogMel) and self._settings == other._settings

    def __hash__(self) -> int:
        return hash(self._settings)

    def extra_repr(self) -> str:
        usual = LogMel().settings
        return ", ".join(f"{k}={v!r}" for k, v in self.settings.items() if v != usual[k])
