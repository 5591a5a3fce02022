import numpy as np
import pytest
import torch

from ttsdata.errors import UsageError
from ttsdata.models.voices import VoiceEncoder


def buzz(seconds, hz=140):
    times = np.arange(round(seconds * 16_000)) / 16_000
    return (0.2 * (times * hz % 1 - 0.5)).astype(np.float32)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_a_window_has_the_vector_that_resemblyzers_own_network_gives():
    librosa = pytest.importorskip("librosa")
    from ttsdata.models.load import packaged_file

    samples = buzz(1.2)
    scaled = samples / samples.std() * 10 ** (-28 / 20)
    mel = librosa.feature.melspectrogram(
        y=scaled, sr=16_000, n_fft=400, hop_length=160, n_mels=40, pad_mode="reflect"
    )
    path, _ = packaged_file("resemblyzer", "pretrained.pt", extra="segment")
    state = torch.load(path, map_location="cpu", weights_only=False)["model_state"]
    lstm = torch.nn.LSTM(40, 256, 3)
    lstm.load_state_dict({name: state[f"lstm.{name}"] for name in lstm.state_dict()})
    with torch.no_grad():
        last = lstm(torch.from_numpy(mel.T))[0][-1]
    expected = (state["linear.weight"] @ last + state["linear.bias"]).relu().numpy()
    [found] = VoiceEncoder().on("cpu").windows([samples])[0].vectors
    assert found @ expected / np.linalg.norm(expected) > 0.9999


def test_windows_leave_out_pauses_and_keep_the_times_of_the_waveform():
    silence = np.zeros(32_000, np.float32)
    samples = np.concatenate([silence, buzz(2), silence, buzz(2, hz=260), silence])
    [(vectors, starts, ends)] = VoiceEncoder().windows([samples])
    assert (starts[0], ends[-1]) == pytest.approx((2, 8), abs=0.06)
    assert not ((starts > 4.1) & (starts < 5.9)).any()
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[-1]


def test_a_vector_depends_on_neither_the_level_nor_the_other_clips():
    encoder = VoiceEncoder()
    together = encoder.windows([buzz(2) / 50, buzz(0.1, hz=300), np.zeros(0, np.float32)])
    [alone] = encoder.windows([buzz(2)])
    np.testing.assert_allclose(together[0].vectors, alone.vectors, atol=1e-4)
    assert all(np.isfinite(windows.vectors).all() for windows in together)


def test_any_function_can_be_the_encoder():
    encoder = VoiceEncoder(lambda samples: torch.tensor([3.0, 4.0]))
    np.testing.assert_allclose(encoder.windows([buzz(1)])[0].vectors, [[0.6, 0.8]], rtol=1e-6)
    assert encoder.key != VoiceEncoder().key
    with pytest.raises(UsageError, match="not 3"):
        VoiceEncoder(3)
