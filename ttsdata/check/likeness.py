"""Tell whether two clips are one recording, after a change of level, rate, codec or padding.

Each clip gets a sketch of its rhythm. Clips whose sketches are close are then compared in full.
"""

import numpy as np
import soxr
from numpy.typing import NDArray

from ttsdata.audio.decode import Recording, Samples

SKETCH_SIZE = 16
# Below this rate's half lies what every codec and every sample rate keeps.
_LOW_RATE = 2000
_BLOCK = 20
_TURNS = (1.5 * 1.17 ** np.arange(SKETCH_SIZE - 1)).astype(np.float32)
_CLOSE = 0.04
_CELL = 0.15
_SAME_CORRELATION = 0.95


def sketch(recording: Recording) -> NDArray[np.float32]:
    """How far the energy is spread in time, and how it pulses: the same wherever it starts."""
    step = max(round(recording.rate / _LOW_RATE), 1)
    count = len(recording.samples) // (step * _BLOCK) * _BLOCK
    low = recording.samples[: count * step].reshape(-1, step) @ np.ones(step, np.float32)
    # Take out any offset, and what lies near the new rate's half, where the phase would matter.
    blocks = np.append(low[2:] - low[:-2], low[:2] * 0).reshape(-1, _BLOCK)
    energy = np.einsum("ij,ij->i", blocks, blocks)
    if np.count_nonzero(energy) < 4:
        return np.full(SKETCH_SIZE, np.nan, np.float32)
    energy /= energy.sum()
    time = np.arange(len(energy), dtype=np.float32) * (step * _BLOCK / recording.rate)
    time -= energy @ time
    spread = np.sqrt(energy @ time**2) + np.float32(1e-3)
    angles = np.outer(_TURNS / spread, time)
    pulses = np.hypot(np.cos(angles) @ energy, np.sin(angles) @ energy)
    return np.append(np.log(spread), pulses)


def close_pairs(sketches: NDArray[np.float32]) -> NDArray[np.intp]:
    """[pairs, 2] rows with nearly the same sketch, the lower row first.

    Rows are sorted along one number within cells of a grid over four others, so that only
    neighbours need comparing. A pair that one grid splits meets in another.
    """
    random = np.random.default_rng(0)
    found = [np.empty((0, 2), np.intp)]
    for _ in range(8):
        along, *across = random.permutation(SKETCH_SIZE)[:5]
        cells = [(sketches[:, n] / _CELL + random.random()).astype(np.int16) for n in across]
        order = np.lexsort([sketches[:, along], *cells])
        ordered = sketches[order]
        for reach in (1, 2, 3):
            near = np.flatnonzero(np.abs(ordered[reach:] - ordered[:-reach]).max(axis=1) < _CLOSE)
            found.append(np.sort(np.stack([order[near], order[near + reach]], axis=1)))
    return np.unique(np.concatenate(found), axis=0)


def same_waveform(first: Recording, second: Recording) -> bool:
    """Whether the waveforms agree at some lag. Two takes of a sentence do not."""
    one, other = _low_band(first), _low_band(second)
    size = 1 << (len(one) + len(other)).bit_length()
    products = np.fft.irfft(np.fft.rfft(one, size) * np.fft.rfft(other, size).conj(), 4 * size)
    best = 4 * np.abs(products).max()  # between samples too
    return bool(best > _SAME_CORRELATION * np.linalg.norm(one) * np.linalg.norm(other))


def _low_band(recording: Recording) -> Samples:
    """Up to 3 kHz, and tilted upwards so that a hum or one harmonic does not decide."""
    return np.diff(soxr.resample(recording.samples, recording.rate, 6000))
