"""Find the frequency above which a clip is empty, whatever rate it is stored at."""

import functools

import numpy as np
from numpy.typing import NDArray

from ttsdata.audio.decode import Samples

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


def bandwidth(samples: Samples, rate: int, *, enough: float) -> float:
    """In Hz, to within a band or two. A rate that cannot hold `enough` is not looked into."""
    size = _BINS_IN_BAND * round(rate / _BAND_HZ)
    if rate / 2 < max(enough, _LOWEST_CLIFF_HZ) or len(samples) < 4 * size:
        return rate / 2
    frames = samples[: len(samples) - len(samples) % size].reshape(-1, size)
    edge = _edge(frames, rate, _GLANCE_FRAMES)
    return edge if edge >= enough else _edge(frames, rate, _CLOSE_FRAMES)


def _edge(frames: Samples, rate: int, most: int) -> float:
    size = frames.shape[1]
    spectrum = np.fft.rfft(frames[:: -(-len(frames) // most)] * _window(size))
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
