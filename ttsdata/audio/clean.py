"""A decoded recording to the samples that a model is trained on: trimmed and levelled."""

import functools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ttsdata.audio.decode import Recording, Samples
from ttsdata.common.arrays import ceil_div
from ttsdata.common.type_checks import OptionGroup
from ttsdata.errors import AudioError, UsageError

if TYPE_CHECKING:  # it loads torch
    from ttsdata.audio.mel import LogMel

_FRAME_SECONDS = 0.02
# Whatever the rest of the clip holds, a frame below this level (dBFS) is silence.
_SILENT_DBFS = -70.0
_HIGHEST_PEAK = 0.99
_GATE_SECONDS = 0.4  # BS.1770 measures blocks of this length


@dataclass(frozen=True, kw_only=True)
class Cleaning(OptionGroup):
    """What to do to each clip before its spectrogram is taken. The default is nothing.

    A store is cleaned when it is prepared. A clip that trims to nothing is skipped and reported.

    Args:
        trim: cut leading and trailing silence down to `margin`.
        margin: seconds of silence to keep at each end.
        silence_db: what lies this far below the clip's loudest 20 ms is silence.
        loudness: the level to bring each clip to, in LUFS (ITU-R BS.1770), such as -23.
            A clip that would then clip is left as loud as it can be without.
    """

    trim: bool = False
    margin: float = 0.1
    silence_db: float = 40.0
    loudness: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.margin < math.inf:
            raise UsageError(f"margin is a number of seconds, not {self.margin!r}.")
        if not self.silence_db > 0:
            raise UsageError(f"silence_db must be positive, such as 40, not {self.silence_db!r}.")
        if self.loudness is not None and not -70 < self.loudness < 0:
            raise UsageError(f"loudness is in LUFS, from -70 to 0, not {self.loudness!r}.")

    @property
    def settings(self) -> dict[str, Any]:
        """The options that have an effect, as built-in types."""
        trim = {"trim": True, "margin": float(self.margin), "silence_db": float(self.silence_db)}
        level = {} if self.loudness is None else {"loudness": float(self.loudness)}
        return (trim if self.trim else {}) | level

    def apply(self, samples: Samples, rate: int) -> Samples:
        """Mono samples [N], cleaned. Trimming or levelling a silent clip is an AudioError."""
        if self.trim:
            samples = samples[self.kept(samples, rate)]
        if self.loudness is not None:
            samples = _at_loudness(samples, rate, self.loudness)
        return samples

    def kept(self, samples: Samples, rate: int) -> slice:
        """Internal: the samples that trimming leaves."""
        if not self.trim:
            return slice(0, len(samples))
        start, end = speech_span(samples, rate, silence_db=self.silence_db)
        if start == end:
            raise AudioError("nothing is left of the clip once silence is trimmed", "silent")
        margin = round(self.margin * rate)
        return slice(max(start - margin, 0), end + margin)


def speech_span(samples: Samples, rate: int, *, silence_db: float = 40.0) -> tuple[int, int]:
    """The first sample that is not silence, and the one after the last. (0, 0) for none."""
    size = min(max(round(_FRAME_SECONDS * rate), 1), len(samples))
    if not size:
        return 0, 0
    # Each frame's variance, so that a constant offset does not count as sound.
    padded = np.pad(samples, (0, -len(samples) % size), mode="edge")
    power = padded.reshape(-1, size).var(axis=1)
    threshold = max(power.max() * 10 ** (-silence_db / 10), 10 ** (_SILENT_DBFS / 10))
    sounding = np.flatnonzero(power > threshold)
    if not len(sounding):
        return 0, 0
    return int(sounding[0]) * size, min((int(sounding[-1]) + 1) * size, len(samples))


def _at_loudness(samples: Samples, rate: int, target: float) -> Samples:
    peak = float(np.abs(samples).max(initial=0))
    level = -math.inf
    if peak:
        # It is measured at one scale, so that the standard's absolute gate spares a quiet clip.
        # A clip that is shorter than one block is repeated to fill it.
        scale = 0.25 / peak
        filled = np.resize(samples, max(len(samples), math.ceil(_GATE_SECONDS * rate) + 1))
        level = _loudness(filled.astype(np.float64) * scale, rate) - 20 * math.log10(scale)
    if not math.isfinite(level):
        raise AudioError("the clip is silent, so it has no loudness to set", "silent")
    return samples * np.float32(min(10 ** ((target - level) / 20), _HIGHEST_PEAK / peak))


def _loudness(samples: NDArray[np.float64], rate: int) -> float:
    """Integrated loudness in LUFS, or -inf, of at least one block of samples."""
    needed = len(samples) + rate // 4  # with room for the filters to ring out
    step = 2 ** max(needed.bit_length() - 3, 0)  # few sizes, which are fast and can be cached
    size = ceil_div(needed, step) * step
    weighted = np.fft.irfft(np.fft.rfft(samples, size) * _k_weighting(size, rate), size)
    block = round(_GATE_SECONDS * rate)
    blocks = sliding_window_view(weighted[: len(samples)] ** 2, block)[:: round(block / 4)]
    power = blocks.mean(axis=1) * 10 ** (-0.691 / 10)
    power = power[power > 10 ** (-70 / 10)]
    if not len(power):
        return -math.inf
    return 10 * math.log10(power[power > power.mean() / 10].mean())


@functools.lru_cache(maxsize=16)
def _k_weighting(size: int, rate: int) -> NDArray[np.complex128]:
    """The response at each FFT bin of a shelf of 4 dB above 1.5 kHz, and a high-pass at 38 Hz."""
    warped = 1j * np.tan(np.pi * np.fft.rfftfreq(size))
    s = warped / np.tan(np.pi * 1500 / rate)
    gain = 10 ** (4 / 40)
    damping = math.sqrt(2 * gain) * s
    shelf = gain * (gain * s**2 + damping + 1) / (s**2 + damping + gain)
    s = warped / np.tan(np.pi * 38 / rate)
    return np.asarray(shelf * (s / (s + 1)) ** 2)


def training_samples(recording: Recording, mel: "LogMel", cleaning: Cleaning) -> Samples:
    """Resample and clean. A clip that nothing can be learnt from is an AudioError."""
    samples = recording.at(mel.sample_rate)
    mel.check_length(len(samples))
    if not (recording.samples[::1024].any() or recording.samples.any()):
        raise AudioError("every sample is zero, once the channels are mixed", "silent")
    samples = cleaning.apply(samples, mel.sample_rate)
    mel.check_length(len(samples))
    return samples
