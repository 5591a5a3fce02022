import pickle

import librosa
import numpy as np
import pytest
import soundfile
import soxr
import torch
from transformers import SpeechT5FeatureExtractor

from tests.clips import voice
from ttsdata import LogMel, load_audio
from ttsdata.errors import AudioError, UsageError


def transformers_features(samples):
    return SpeechT5FeatureExtractor()(audio_target=samples, sampling_rate=16_000)["input_values"][0]


@pytest.mark.parametrize("samples", [513, 1023, 1024, 4096, 40_001])
def test_the_default_is_speecht5s_spectrogram(samples):
    waveform = voice(3)[:samples]
    features = LogMel()(torch.from_numpy(waveform))
    assert features.shape == (1 + samples // 256, 80) == (LogMel().count_frames(samples), 80)
    np.testing.assert_allclose(features, transformers_features(waveform), atol=1e-3)


def test_real_speech_is_within_a_thousandth_of_transformers(reference):
    paths = sorted((reference / "ljspeech" / "wavs").iterdir())
    assert len(paths) == 32
    for path in paths:
        expected = transformers_features(
            soxr.resample(*soundfile.read(path, dtype="float32"), 16e3)
        )
        np.testing.assert_allclose(LogMel()(load_audio(path)), expected, atol=1e-3, rtol=0)


@pytest.mark.slow
def test_the_hifigan_preset_equals_librosa():
    samples = voice(1, rate=22_050)
    padded = np.pad(samples, 384, mode="reflect")
    magnitude = np.abs(librosa.stft(padded, n_fft=1024, hop_length=256, center=False))
    filters = librosa.filters.mel(sr=22_050, n_fft=1024, n_mels=80, fmin=0, fmax=8000)
    expected = np.log(np.maximum(filters @ magnitude, 1e-5)).T
    assert len(expected) == 22_050 // 256
    np.testing.assert_allclose(LogMel.hifigan()(samples), expected, atol=1e-3)


@pytest.mark.parametrize(("scale", "norm"), [("htk", None), ("htk", "slaney"), ("slaney", None)])
def test_the_other_options_mean_what_they_do_in_librosa(scale, norm):
    samples = voice(1, rate=24_000)
    shared = {"n_fft": 512, "win_length": 401, "hop_length": 100, "n_mels": 40, "power": 2.0}
    mel = LogMel(
        **shared, sample_rate=24_000, f_min=1200, f_max=None, mel_scale=scale, norm=norm, log=None
    )
    expected = librosa.feature.melspectrogram(
        y=samples, **shared, sr=24_000, fmin=1200, htk=scale == "htk", norm=norm, pad_mode="reflect"
    )
    np.testing.assert_allclose(mel(samples), expected.T, rtol=1e-3)


def test_silence_is_the_floor():
    assert torch.equal(LogMel()(torch.zeros(1000)), torch.full((4, 80), -10.0))


@pytest.mark.parametrize("mel", [LogMel(), LogMel.hifigan()], ids=["speecht5", "hifigan"])
def test_each_row_of_a_padded_batch_is_reflected_at_its_own_end(mel, device):
    clips = [torch.from_numpy(voice(seconds, seed=1)) for seconds in (0.05, 0.5, 0.31)]
    padded = torch.nn.utils.rnn.pad_sequence(clips, batch_first=True).to(device)
    features = mel(padded, torch.tensor([len(clip) for clip in clips]))
    assert features.device.type == device
    for row, clip in zip(features.cpu(), clips, strict=True):
        torch.testing.assert_close(row[: len(mel(clip))], mel(clip), atol=1e-3, rtol=0)


def test_it_stays_float32_under_autocast_and_casts(device):
    samples = torch.from_numpy(voice(0.5)).to(device)
    with torch.autocast(device, torch.bfloat16):
        features = LogMel().to(torch.bfloat16)(samples)
    assert torch.equal(features, LogMel()(samples))


def test_gradients_flow_through_it_even_after_inference():
    mel = LogMel(n_mels=17)
    with torch.inference_mode():
        mel(voice(0.1))
    samples = torch.from_numpy(voice(0.1)).requires_grad_()
    mel(samples).sum().backward()
    assert samples.grad.isfinite().all()
    assert samples.grad.any()


def test_it_is_its_settings():
    mel = LogMel.hifigan()
    assert pickle.loads(pickle.dumps(mel)) == LogMel(**mel.settings) == mel != LogMel()
    assert (mel.sample_rate, mel.padding) == (22_050, 384)


@pytest.mark.parametrize("samples", [0, 220, 512])
def test_a_clip_too_short_to_reflect_is_an_error_not_a_crash(samples):
    with pytest.raises(AudioError, match=f"has {samples} samples"):
        LogMel()(torch.zeros(samples))


@pytest.mark.parametrize(
    "option",
    [{"f_max": 9000}, {"win_length": 2048}, {"hop_length": 0}, {"log": "2"}, {"padding": -1}],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(UsageError, match=next(iter(option))):
        LogMel(**option)


def test_integer_samples_are_refused():
    with pytest.raises(UsageError, match="float samples"):
        LogMel()(torch.zeros(2000, dtype=torch.int16))


@pytest.mark.parametrize(
    "mel", [LogMel(), LogMel(power=2, n_fft=256, n_mels=128, f_min=0)], ids=str
)
def test_the_way_with_gradients_gives_the_same_values(mel):
    samples = torch.from_numpy(voice(3))
    torch.testing.assert_close(mel(samples.clone().requires_grad_()), mel(samples))
