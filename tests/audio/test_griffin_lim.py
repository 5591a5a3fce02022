import numpy as np
import pytest
import torch
from torchaudio.transforms import GriffinLim as TorchGriffinLim
from torchaudio.transforms import InverseMelScale

from ttsdata import LogMel, TTSDataError, load_audio
from ttsdata.audio.griffin_lim import GriffinLim
from ttsdata.cli.demo import SAMPLE

CLIP = SAMPLE / "clips/synthetic-12.ogg"
MELS = [
    LogMel(),
    LogMel.hifigan(),
    LogMel(power=2, log=None, norm=None, mel_scale="htk", f_min=0, f_max=None),
    LogMel(n_fft=511, win_length=400, hop_length=160, n_mels=40, padding=0),
    LogMel(n_fft=256, hop_length=64, n_mels=128, log="ln"),  # some filters are empty
]


def magnitudes(mel, samples):
    return LogMel(**mel.settings | {"log": None})(samples) ** (1 / mel.power)


def distance(mel, samples, original):
    wanted = magnitudes(mel, original)
    return float((magnitudes(mel, samples) - wanted).norm() / wanted.norm())


@pytest.mark.parametrize("mel", MELS, ids=repr)
def test_the_samples_have_the_spectrogram_that_they_came_from(mel):
    original = load_audio(CLIP, sample_rate=mel.sample_rate)
    samples = GriffinLim(mel)(mel(original))
    assert distance(mel, samples, original) < 0.15
    assert 0 <= len(original) - len(samples) < mel.hop_length
    assert samples.abs().max() < 2 * abs(original).max()


def test_it_comes_as_close_as_torchaudio():
    mel, original = LogMel(), load_audio(CLIP)
    unmix = InverseMelScale(513, 80, 16_000, 80, 7600, norm="slaney", mel_scale="slaney")
    search = TorchGriffinLim(1024, hop_length=256, power=1, rand_init=False)
    theirs = search(unmix(magnitudes(mel, original).T))
    assert distance(mel, GriffinLim()(mel(original)), original) <= distance(mel, theirs, original)


def test_a_row_does_not_depend_on_batch_mates_autocast_or_the_seed():
    spectrogram, state = LogMel()(load_audio(CLIP))[:40], torch.get_rng_state()
    with torch.autocast("cpu", torch.bfloat16):
        both = GriffinLim(rounds=4)(torch.stack([spectrogram.flip(0), spectrogram]))
    np.testing.assert_allclose(both[1], GriffinLim(rounds=4)(spectrogram), atol=1e-4)
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize("frames", [1, 2, 30])
@pytest.mark.parametrize("value", [-10.0, -100.0])
def test_silence_and_padding_are_silent(frames, value):
    assert GriffinLim()(torch.full((frames, 80), value)).abs().max() < 1e-6


def test_a_spectrogram_on_its_side_is_refused():
    with pytest.raises(TTSDataError, match=r"\[frames, 80\], not \[80, 50\]"):
        GriffinLim()(torch.zeros(80, 50))
