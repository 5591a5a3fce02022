"""Measure a clip's sound: where it is silent, whether it is clipped, and its bandwidth."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ttsdata.audio.decode import Samples
from ttsdata.common.arrays import ceil_div

# A clip that never reaches this level is one that trimming would leave nothing of.
SILENT_DBFS = -70.0

_FRAME_SECONDS = 0.02
# A sound of fewer than three frames in five is a click, and does not end a silence.
_MEDIAN_FRAMES = 5
# Silence lies this far below the loudest sound, or close to the noise where that is higher.
_SILENCE_DB = 35.0
_ABOVE_NOISE_DB = 5.0
_SURELY_SOUND_DB = 12.0
# Stops and breaths up to this length belong to the words.
_SHORT_PAUSE_SECONDS = 0.1
_HISTOGRAM_SAMPLES = 24_000
_BLOCK_SAMPLES = 1 << 22
# A smaller plateau is what a limiter leaves.
_LEAST_PLATEAU = 0.01

_BAND_HZ = 250
_BINS_IN_BAND = 4
# Most clips prove full from a few frames. The rest get a closer look, lest those missed every "s".
_GLANCE_FRAMES = 24
_CLOSE_FRAMES = 400
# A band is empty if it lies this far below the strongest, or behind a cliff this high.
_EMPTY_DB = 65.0
_CLIFF_DB = 22.0
_CLIFF_BANDS = 3
# Voices have steep valleys of their own below this.
_LOWEST_CLIFF_HZ = 2500


class Levels(NamedTuple):
    """A clip's levels in dBFS, and the seconds of its silences and of the `speech` between."""

    loudest: float
    contrast: float  # of the loudest lasting sound with the noise
    leading: float
    trailing: float
    pause: float
    speech: float

    @property
    def is_silent(self) -> bool:
        return self.loudest < SILENT_DBFS


def measure_levels(samples: Samples, rate: int) -> Levels:
    size = min(max(round(_FRAME_SECONDS * rate), 1), len(samples))
    frames = samples[: len(samples) - len(samples) % size].reshape(-1, size)
    raw = 10 * np.log10(np.concatenate(list(map(_variances, _in_blocks(frames)))) + 1e-12)
    level = _median_filter(raw)
    ordered = np.sort(level)
    top = ordered[-1]
    noise = ordered[len(ordered) // 20]
    threshold = max(top - _SILENCE_DB, min(noise + _ABOVE_NOISE_DB, top - _SURELY_SOUND_DB))
    sounding = np.flatnonzero(level > threshold)
    step = size / rate
    gaps = (np.diff(sounding) - 1) * step
    return Levels(
        loudest=float(raw.max()),
        contrast=float(top - noise),
        leading=float(sounding[0] * step),
        trailing=float(len(samples) / rate - (sounding[-1] + 1) * step),
        pause=float(gaps.max(initial=0)),
        speech=float(len(sounding) * step + np.minimum(gaps, _SHORT_PAUSE_SECONDS).sum()),
    )


def _in_blocks(values: Samples) -> list[Samples]:
    """Views of its rows, so that no step of a calculation copies a long recording."""
    return np.array_split(values, 1 + values.size // _BLOCK_SAMPLES)


def _variances(frames: Samples) -> Samples:
    size = frames.shape[1]
    frames = frames - np.einsum("ij->i", frames)[:, None] / size  # an offset is no sound
    return np.asarray(np.einsum("ij,ij->i", frames, frames) / size)


def _median_filter(values: NDArray[np.float32]) -> NDArray[np.float32]:
    half = _MEDIAN_FRAMES // 2
    if len(values) <= half:
        return values
    padded = np.concatenate([values[half:0:-1], values, values[-2 : -2 - half : -1]])
    shifted = [padded[start : start + len(values)] for start in range(_MEDIAN_FRAMES)]
    return np.asarray(np.sort(shifted, axis=0)[half])


def clipped_share(samples: Samples, levels: Levels) -> float:
    """The share of samples that were cut off, at full scale or at whatever level they now have."""
    most = samples.max()
    least = samples.min()
    # Where a signal keeps to one side, its other extreme is silence and not a ceiling.
    high = max(most, -least / 10)
    low = min(least, -most / 10)
    flats = [np.flatnonzero((block == high) | (block == low)) for block in _in_blocks(samples)]
    runs = sum(np.count_nonzero(flat[2:] - flat[:-2] == 2) for flat in flats)
    # A quiet or 8-bit recording has so few values that its round peaks are flat too.
    if runs >= 3 and (
        max(high, -low) > 0.98 or any(len(np.unique(block)) > 256 for block in _in_blocks(samples))
    ):
        return sum(map(len, flats)) / len(samples)
    # A steady tone dwells near its peaks by nature.
    return _plateau_share(samples) if levels.contrast > 15 else 0.0


def _plateau_share(samples: Samples) -> float:
    """Find a plateau that resampling or a lossy codec has since rippled.

    In speech, the higher a value the rarer it is. A plateau is a hump in that slope.
    """
    some = samples[:: 1 + len(samples) // _HISTOGRAM_SAMPLES]
    sizes = np.abs(some - some.mean())
    bins = (sizes * (23.999 / (sizes.max() + 1e-9))).astype(np.intp)
    counts = np.bincount(bins, minlength=24)[4:]  # without the quietest sixth
    dips = np.minimum.accumulate(counts)
    is_hump = (counts > 1.8 * dips + 6 * np.sqrt(counts)) & (dips > 0)
    if not is_hump.any():
        return 0.0
    share = float(counts[is_hump.argmax() :].sum() / len(some))
    return share if share > _LEAST_PLATEAU else 0.0


def bandwidth(samples: Samples, rate: int, *, enough: float) -> float:
    """Return the Hz above which a clip is empty, or half of a rate too low for `enough`."""
    size = _BINS_IN_BAND * round(rate / _BAND_HZ)
    if rate / 2 < max(enough, _LOWEST_CLIFF_HZ) or len(samples) < 4 * size:
        return rate / 2
    frames = samples[: len(samples) - len(samples) % size].reshape(-1, size)
    edge = _edge(frames, rate, _GLANCE_FRAMES)
    return edge if edge >= enough else _edge(frames, rate, _CLOSE_FRAMES)


def _edge(frames: Samples, rate: int, most: int) -> float:
    size = frames.shape[1]
    spectrum = np.fft.rfft(frames[:: ceil_div(len(frames), most)] * _window(size))
    power = (spectrum.real**2 + spectrum.imag**2).sum(axis=0)[2:]  # without any constant offset
    bands = power[: len(power) - len(power) % _BINS_IN_BAND].reshape(-1, _BINS_IN_BAND)
    level = 10 * np.log10(bands.sum(axis=1) + 1e-20)
    width = _BINS_IN_BAND * rate / size
    above = np.maximum.accumulate(level[::-1])[::-1]  # the strongest band from each one up
    is_empty = above < above[0] - _EMPTY_DB
    first = _LOWEST_CLIFF_HZ // _BAND_HZ
    is_empty[first:] |= above[first:] < above[first - _CLIFF_BANDS : -_CLIFF_BANDS] - _CLIFF_DB
    return min(float(is_empty.argmax() * width), rate / 2) if is_empty.any() else rate / 2


@functools.lru_cache(maxsize=8)
def _window(size: int) -> NDArray[np.float32]:
    return np.blackman(size).astype(np.float32)
