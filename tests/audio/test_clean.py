import numpy as np
import pytest
import torch
import torchaudio

from tests.clips import voice
from ttsdata import Cleaning
from ttsdata.errors import AudioError, UsageError

RATE = 16_000


def tone(seconds, level, rate=RATE):
    time = np.arange(round(seconds * rate)) / rate
    return (level * np.sin(2 * np.pi * 997 * time)).astype(np.float32)


def hiss(seconds):
    return np.random.default_rng(0).normal(0, 3e-4, round(seconds * RATE)).astype(np.float32)


@pytest.mark.parametrize("offset", [0, 0.05])
def test_silence_is_trimmed_to_the_margin_and_pauses_stay(offset):
    samples = np.concatenate([hiss(1), voice(0.5), hiss(1), voice(0.5), hiss(2)]) + offset
    trimmed = Cleaning(trim=True, margin=0.2).apply(samples, RATE)
    np.testing.assert_array_equal(trimmed, samples[12_800:51_200])


def test_a_clip_without_silence_is_left_whole():
    assert len(Cleaning(trim=True).apply(voice(0.333), RATE)) == 5328


@pytest.mark.parametrize("samples", [np.zeros(RATE, np.float32), hiss(1) / 10])
def test_a_clip_that_trims_to_nothing_is_silent(samples):
    with pytest.raises(AudioError, match="nothing is left") as caught:
        Cleaning(trim=True).apply(samples, RATE)
    assert caught.value.kind == "silent"


@pytest.mark.parametrize("rate", [16_000, 48_000])
@pytest.mark.parametrize("level", [1e-4, 0.1, 1.0])
@pytest.mark.parametrize("seconds", [0.05, 0.39, 2])
def test_loudness_is_that_of_the_standard(seconds, level, rate):
    # BS.1770: a sine of 997 Hz at full scale reads -3.01 LUFS.
    result = Cleaning(loudness=-23.01).apply(tone(seconds, level, rate), rate)
    assert 20 * np.log10(np.abs(result).max()) == pytest.approx(-20, abs=0.15)


@pytest.mark.parametrize("rate", [8000, 22_050, 48_000])
def test_loudness_is_torchaudios(rate):
    samples = np.concatenate([voice(1.3), hiss(1), voice(0.7) / 8 + 0.01])
    result = Cleaning(loudness=-30).apply(samples, rate)
    measured = torchaudio.functional.loudness(torch.from_numpy(result).double()[None], rate)
    assert float(measured) == pytest.approx(-30, abs=1e-5)


def test_silence_does_not_count_towards_loudness():
    samples = np.concatenate([tone(4, 0.5), np.zeros(10 * RATE, np.float32)])
    assert np.abs(Cleaning(loudness=-23).apply(samples, RATE)).max() == pytest.approx(0.1, rel=0.04)


def test_a_clip_is_made_no_louder_than_its_peak_allows():
    samples = tone(1, 0.01)
    samples[100] = 0.5
    np.testing.assert_allclose(Cleaning(loudness=-14).apply(samples, RATE), samples * 1.98, 1e-6)


@pytest.mark.parametrize("option", [{"loudness": 23}, {"margin": -1}, {"silence_db": -40}])
def test_a_bad_option_is_named(option):
    with pytest.raises(UsageError, match=next(iter(option))):
        Cleaning(**option)
