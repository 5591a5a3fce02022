"""Tell whether two clips are one recording, after a change of level, rate, codec or padding.

Each clip gets a sketch of its rhythm and an excerpt of its samples. Clips whose sketches are
close are the same if their excerpts are, and otherwise have to be decoded again and compared.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ttsdata.audio.decode import Recording, Samples

SKETCH_SIZE = 16
EXCERPT_SIZE = 32

# Below this rate's half lies what every codec and every sample rate keeps.
_LOW_RATE = 2000
_BLOCK = 20
_TURNS = (1.5 * 1.17 ** np.arange(SKETCH_SIZE - 1)).astype(np.float32)[:, None]
_EXCERPT = (np.arange(EXCERPT_SIZE) - EXCERPT_SIZE // 2) * 37 + 18
_CLOSE = 0.04
_CELL = 0.15
# A second around the loudest moment is compared, up to 3 kHz.
_COMPARED_RATE = 6000
_REACH_SECONDS = 0.5
_SLACK_SECONDS = 0.15
_SAME_CORRELATION = 0.95
_SAME_EXCERPT = 0.995


def sketch(recording: Recording) -> Samples:
    """How far the energy is spread in time, and how it pulses: the same wherever it starts."""
    time, energy = _envelope(recording)
    if np.count_nonzero(energy) < 4:
        return np.full(SKETCH_SIZE, np.nan, np.float32)
    time -= energy @ time
    spread = np.sqrt(energy @ time**2) + np.float32(1e-3)
    angles = _TURNS * (time / spread)
    return np.append(np.log(spread), np.hypot(np.cos(angles) @ energy, np.sin(angles) @ energy))


def excerpt(samples: Samples) -> NDArray[np.int8]:
    """A few samples around the highest, which a change of level or of padding leaves alike."""
    some = samples.take(samples.argmax() + _EXCERPT, mode="clip")
    some -= some.sum() / len(some)
    return np.asarray(some * (126 / (np.abs(some).max() + 1e-9))).astype(np.int8)


def close_pairs(sketches: Samples) -> NDArray[np.intp]:
    """[pairs, 2] rows with nearly the same sketch, the lower row first.

    Rows are sorted along one number within cells of a grid over four others, so that only
    neighbours need comparing. A pair that one grid splits meets in another.
    """
    random = np.random.default_rng(0)
    found = [np.empty((0, 2), np.intp)]
    for _ in range(8):
        along, *across = random.permutation(SKETCH_SIZE)[:5]
        cells: list[Any] = [
            (sketches[:, n] / _CELL + random.random()).astype(np.int16) for n in across
        ]
        order = np.lexsort((sketches[:, along], *cells))
        ordered = sketches[order]
        for reach in (1, 2, 3):
            near = np.flatnonzero(np.abs(ordered[reach:] - ordered[:-reach]).max(axis=1) < _CLOSE)
            found.append(np.sort(np.stack([order[near], order[near + reach]], axis=1)))
    return np.unique(np.concatenate(found), axis=0)


def same_excerpts(first: NDArray[np.int8], second: NDArray[np.int8]) -> NDArray[np.bool_]:
    """Whether each pair of excerpts is alike. Both arrays are [pairs, EXCERPT_SIZE]."""

    def dot(one: Any, other: Any) -> Any:
        return np.einsum("ij,ij->i", one, other, dtype=np.float64)

    lengths = np.sqrt(dot(first, first) * dot(second, second))
    return np.asarray(dot(first, second) > _SAME_EXCERPT * lengths)


def same_waveform(first: Recording, second: Recording) -> bool:
    """Whether the waveforms agree at some lag. Two takes of a sentence do not."""
    time, energy = _envelope(first)
    other_time, other_energy = _envelope(second)
    loudest = time[energy.argmax()]
    shift = other_energy @ other_time - energy @ time
    one = _around(first, loudest, _REACH_SECONDS)
    other = _around(second, loudest + shift, _REACH_SECONDS + _SLACK_SECONDS)
    size = 1 << len(other).bit_length()
    spectrum = np.fft.rfft(other, size) * np.fft.rfft(one, size).conj()
    products = 4 * np.abs(np.fft.irfft(spectrum, 4 * size))  # between samples too
    lag = int(products[: 4 * (len(other) - len(one))].argmax())
    matched = other[lag // 4 : lag // 4 + len(one) + 1]
    return bool(products[lag] > _SAME_CORRELATION * np.linalg.norm(one) * np.linalg.norm(matched))


def _envelope(recording: Recording) -> tuple[Samples, Samples]:
    """Times about 10 ms apart, and the share of the low band's energy at each."""
    step = max(round(recording.rate / _LOW_RATE), 1)
    count = len(recording.samples) // step
    low = recording.samples[: count * step].reshape(-1, step) @ np.ones(step, np.float32)
    # Take out any offset, and what lies near the new rate's half, where the phase would matter.
    band = low[2:] - low[:-2]
    blocks = band[: len(band) - len(band) % _BLOCK].reshape(-1, _BLOCK)
    energy = np.einsum("ij,ij->i", blocks, blocks)
    time = np.arange(len(energy), dtype=np.float32) * (step * _BLOCK / recording.rate)
    return time, energy / (energy.sum() + 1e-30)


def _around(recording: Recording, middle: float, reach: float) -> Samples:
    """Return the samples around a time, tilted so that a hum or one harmonic does not decide."""
    start = round((middle - reach) * recording.rate)
    length = round(2 * reach * recording.rate)
    part = recording.samples.take(np.arange(start, start + length), mode="clip")
    return np.diff(Recording(part, recording.rate).at(_COMPARED_RATE))
