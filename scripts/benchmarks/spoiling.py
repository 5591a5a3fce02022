"""Ways to spoil 16 kHz speech: noises, music, rooms and a second voice."""

import numpy as np
from scipy.signal import butter, fftconvolve, sosfilt

RATE = 16_000
NOISES = ("white", "pink", "brown", "babble", "chorus", "hum")
MUSIC = ("chords", "plucked", "band", "strings")
ROOMS = ("far", "near", "close", "dull", "sparse")
PLACES = ("before", "after", "between")


def rms(samples):
    return np.sqrt(np.mean(samples**2))


def with_noise(speech, kind, rng, others, snr=10):
    """`others` are waveforms of other speakers, to make babble of."""
    size = len(speech)
    times = np.arange(size) / RATE
    if kind == "babble":
        chosen = [others[n] for n in rng.choice(len(others), rng.integers(3, 9))]
        rolled = [np.roll(one, rng.integers(len(one))) / rms(one) for one in chosen]
        noise = sum(np.resize(one, size) for one in rolled)
    elif kind == "chorus":  # five voices that start together, after a silence
        noise = sum(np.resize(others[n] / rms(others[n]), size) for n in rng.choice(len(others), 5))
    elif kind == "hum":
        noise = _note(rng.choice([50, 60]), times, partials=rng.integers(1, 9))
    elif kind in MUSIC:
        noise = _music(kind, size, rng)
    else:
        slope = {"white": 0, "pink": 0.5, "brown": 1}[kind]
        hz = np.maximum(np.fft.rfftfreq(size, 1 / RATE), rng.choice([1, 20, 60]))
        noise = np.fft.irfft(np.fft.rfft(rng.normal(size=size)) / hz**slope, size)
    noise = noise - noise.mean()
    return _at_level(speech + noise * rms(speech) / rms(noise) / 10 ** (snr / 20), speech)


def _note(hz, times, partials):
    return sum(np.sin(2 * np.pi * hz * n * times) / n for n in range(1, partials + 1))


def _music(kind, size, rng):
    music = np.zeros(size + 2 * RATE)
    beat = round(RATE * rng.uniform(0.25, 0.9))
    partials = rng.integers(1, 7)
    fading = {"chords": 0, "strings": 1, "plucked": rng.uniform(2, 6), "band": 2}[kind]
    times = np.arange(beat) / RATE
    for start in range(0, size, beat):
        root = 110 * 2 ** (rng.integers(24) / 12)
        steps = [12] if kind == "plucked" else [0, 4, 7]
        wavering = times + (kind == "strings") * 3e-4 * np.sin(35 * times)
        notes = sum(_note(root * 2 ** (step / 12), wavering, partials) for step in steps)
        if kind == "band":
            notes += 2 * _note(root / 2, times, 2) + 3 * rng.normal(size=beat) * np.exp(-25 * times)
        music[start : start + beat] = notes * np.exp(-fading * times) * np.minimum(times * 100, 1)
    return music[:size]


def in_room(speech, kind, rng, seconds=0.8):
    """The tail falls by 60 dB in `seconds`, and has 0.16 to 10 times the direct energy."""
    times = np.arange(round(seconds * RATE)) / RATE
    tail = rng.normal(size=len(times)) * 10 ** (-3 * times / seconds)
    if kind == "dull":
        low = sosfilt(butter(2, 2000, fs=RATE, output="sos"), tail)
        tail = low + (tail - low) * 10 ** (-2 * times / seconds)
    if kind == "sparse":
        tail *= rng.random(len(times)) < 0.005 + times**2
    tail[: rng.integers(1, 300)] = 0
    direct_db = {"far": -10, "near": 3, "close": 8}.get(kind, rng.uniform(-6, 0))
    response = tail / np.linalg.norm(tail)
    response[0] = 10 ** (direct_db / 20)
    kept = len(speech) + rng.choice([0, len(times) // 2])
    return _at_level(fftconvolve(speech, response)[:kept], speech)


def with_second_voice(speech, other, place, rng, seconds=1.5):
    """Add so many seconds from where the other clip sounds, with the pauses that fall in them."""
    levels = np.convolve(other**2, np.ones(320), "same")
    first, last = np.flatnonzero(levels > levels.max() / 300)[[0, -1]]
    size = round(seconds * RATE)
    start = rng.integers(first, max(last - size, first) + 1)
    piece = other[start : start + size] * rms(speech) / rms(other) * rng.uniform(0.6, 1.4)
    at = {"before": 0, "after": len(speech), "between": len(speech) // 2}[place]
    gap = np.zeros(rng.choice([0, RATE // 5]))
    return _at_level(np.concatenate([speech[:at], gap, piece, gap, speech[at:]]), speech)


def _at_level(samples, like):
    return (samples * min(rms(like) / rms(samples), 0.95 / np.abs(samples).max())).astype("f4")
