"""Measure what a 16 kHz clip holds beside its speech: noise, music, and the sound of its room."""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ttsdata.audio.decode import Samples

Array = NDArray[Any]

_LEAST_SAMPLES = 4000
# Bins are 31.25 Hz wide and frames 10 ms apart. The bands reach from 190 Hz to 5 kHz.
_FRAME = 512
_HOP = 160
_VOICED_BINS = slice(10, 110)  # above rumble, and below the hiss of an "s"
_BAND_EDGES = [6, 10, 16, 24, 36, 52, 76, 110, 160]
_FALL_FRAMES = 10
# Tones are looked for with longer frames, from 90 Hz to 4 kHz. A note holds its pitch over eight
# of them more exactly than a voice does.
_TONE_BINS = slice(6, 256)
_TONE_FRAMES = 8
_TONE_COHERENCE = 0.99


class Acoustics(NamedTuple):
    """All in dB. The first three say how far something lies below the clip's mean power.

    Attributes:
        gaps: the quietest tenth of the time, from 300 to 3,400 Hz. Any noise fills it.
        steady: what each frequency holds most of the time, such as hum, hiss or rumble.
        tones: held notes, where the speech is quiet.
        fall: how far the sound can drop in 0.1 s. A room that echoes holds it up.
        spread: of the quiet third of the frames. A noise is level there, and an echo fades.
    """

    gaps: float
    steady: float
    tones: float
    fall: float
    spread: float


def measure_acoustics(samples: Samples) -> Acoustics:
    samples = np.resize(samples - samples.mean(), max(len(samples), _LEAST_SAMPLES))
    power = np.abs(_spectra(samples, _FRAME, _HOP)) ** 2
    smooth = _along_time(power, 3).mean(axis=-1)
    bands = _db(np.add.reduceat(smooth, _BAND_EDGES, axis=1)[:, :-1])
    falls = np.quantile(bands[:-_FALL_FRAMES] - bands[_FALL_FRAMES:], 0.97, axis=0)
    low, third = np.quantile(bands, [0.05, 0.35], axis=0)
    return Acoustics(
        gaps=-float(_db(np.quantile(smooth[:, _VOICED_BINS].sum(axis=1), 0.1))),
        steady=-float(_db(np.quantile(power, 0.25, axis=0).sum())),
        tones=-float(_db(_tones(samples))),
        fall=float(np.sort(falls)[-2:].mean()),  # in the two bands that noise covers least
        spread=float((third - low).mean()),
    )


def _tones(samples: Samples) -> float:
    """Return the power in bins whose phase advances evenly, where the speech is quiet."""
    spectra = _spectra(samples, 2 * _FRAME, 2 * _HOP)[:, _TONE_BINS]
    advance = spectra[1:] * spectra[:-1].conj()
    advance /= np.abs(advance) + 1e-20
    is_held = np.abs(_along_time(advance, _TONE_FRAMES).mean(axis=-1)) > _TONE_COHERENCE
    power = np.abs(spectra[1 + _TONE_FRAMES // 2 :][: len(is_held)]) ** 2
    levels = power.sum(axis=1)
    held = (power * is_held).sum(axis=1)
    # A level voice holds a vowel now and then, and a hum or music goes on.
    return float(min(held[levels <= np.quantile(levels, 0.4)].mean(), np.quantile(held, 0.7)))


def _spectra(samples: Samples, size: int, hop: int) -> Array:
    """Return complex [T, bins], scaled so that the mean frame has a power of 1."""
    frames = sliding_window_view(samples, size)[::hop] * np.hanning(size).astype(np.float32)
    spectra = np.fft.rfft(frames)
    return np.asarray(spectra / np.sqrt((np.abs(spectra) ** 2).sum(axis=1).mean() + 1e-20))


def _along_time(values: Array, frames: int) -> Array:
    return sliding_window_view(values, frames, axis=0)


def _db(power: Any) -> Array:
    return np.asarray(10 * np.log10(power + 1e-12))
