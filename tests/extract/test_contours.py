import librosa
import numpy as np
import pytest
import scipy.signal
import soundfile

import ttsdata
from tests.clips import write_rows
from ttsdata import Energy, Extractor, LogMel, Pitch, TTSDataset

MELS = [LogMel(), LogMel.hifigan(), LogMel(sample_rate=24_000, hop_length=120, win_length=600)]


class EvenDurations(Extractor):
    """The first token gets no frames, and the others share them."""

    counts_frames = True

    def __init__(self):
        super().__init__(axis="tokens", version=1)

    def extract(self, clips):
        edges = (np.linspace(0, clip.frames, len(clip.ids)).astype(int) for clip in clips)
        return [np.diff(one, prepend=0) for one in edges]


def buzz(folder, level=0.1):
    """A second at 120 Hz that rises to 240, between half seconds of silence."""
    phase = 2 * np.pi * np.cumsum(np.linspace(120, 240, 16_000)) / 16_000
    samples = np.pad(sum(np.sin(n * phase) / n for n in range(1, 12)), 8000)
    soundfile.write(folder / "buzz.wav", level * samples, 16_000, "FLOAT")
    write_rows(folder, [{"audio_filepath": "buzz.wav", "text": "a rising buzz"}])
    return folder


@pytest.mark.parametrize("mel", MELS, ids=repr)
def test_energy_is_the_norm_of_the_magnitudes(corpus_folder, mel):
    example = TTSDataset(corpus_folder, mel=mel, waveforms=True, extract={"e": Energy()})[3]
    samples = np.pad(example.waveform, mel.padding, "reflect")
    window = scipy.signal.get_window("hann", mel.win_length)
    frames = np.lib.stride_tricks.sliding_window_view(samples, mel.n_fft)[:: mel.hop_length]
    spectra = np.fft.rfft(frames * np.pad(window, (mel.n_fft - mel.win_length) // 2))
    expected = np.linalg.norm(spectra, axis=1)
    np.testing.assert_allclose(example.extras["e"], expected, rtol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("level", [0.1, 0.0003])
@pytest.mark.parametrize("mel", MELS, ids=repr)
def test_pitch_follows_a_glide_on_any_spectrograms_frames(tmp_path, mel, level):
    pitch = TTSDataset(buzz(tmp_path, level), mel=mel, extract={"p": Pitch()})[0].extras["p"]
    first_centre = mel.n_fft / 2 - mel.padding
    times = (np.arange(len(pitch)) * mel.hop_length + first_centre) / mel.sample_rate
    inside = abs(times - 1) < 0.45
    np.testing.assert_allclose(pitch[inside], 120 + 120 * (times[inside] - 0.5), rtol=0.02)
    assert not pitch[abs(times - 1) > 0.56].any()


def test_a_token_gets_the_mean_of_its_frames_and_for_pitch_of_its_voiced_ones(tmp_path):
    extract = {"token pitch": Pitch("token"), "token energy": Energy(per="token")}
    extract |= {"pitch": Pitch(), "energy": Energy(), "frames": EvenDurations()}
    extras = TTSDataset(buzz(tmp_path), extract=extract)[0].extras
    for name in "pitch", "energy":
        parts = extras[name].split(extras["frames"].tolist())
        parts = [part[part > 0] for part in parts] if name == "pitch" else parts
        expected = [float(part.mean()) if len(part) else 0 for part in parts]
        np.testing.assert_allclose(extras[f"token {name}"], expected, rtol=1e-5)
    assert 0 < extras["token pitch"].count_nonzero() < len(extras["frames"]) - 4


def test_bad_options_are_named(corpus_folder):
    with pytest.raises(ValueError, match="per must be 'frame' or 'token'"):
        Energy("tokens")
    with pytest.raises(ValueError, match="f_min and f_max"):
        Pitch(f_min=400, f_max=100)
    with pytest.raises(ValueError, match=r"needs one Durations\(\) beside it"):
        TTSDataset(corpus_folder, extract={"pitch": Pitch("token")})


@pytest.mark.slow
def test_pitch_agrees_with_pyin_on_speech(reference):
    corpus = ttsdata.read_corpus(reference / "arctic")
    ours, theirs = [], []
    for example in TTSDataset(corpus, waveforms=True, extract={"pitch": Pitch()})[::3]:
        options = {"fmin": 65, "fmax": 400, "frame_length": 1024, "resolution": 0.25}
        hz, is_voiced, _ = librosa.pyin(example.waveform.numpy(), sr=16_000, **options)
        ours += example.extras["pitch"][is_voiced].tolist()
        theirs += hz[is_voiced].tolist()
    ratios = np.array(ours) / theirs
    assert np.mean(ratios > 0) >= 0.7
    assert np.mean(np.abs(12 * np.log2(ratios[ratios > 0])) <= 1) >= 0.9
