import json
import sys

import numpy as np
import pytest
import torch
import transformers
from torchaudio.functional import forced_align

from ttsdata.audio.decode import Recording
from ttsdata.models.ctc import best_path
from ttsdata.models.recognizers import listen_to, load_recognizer


def save_model(folder, model_type, **options):
    """A small model whose every weight is random, norms included."""
    labels = ["<pad>", "<unk>", "<s>", "</s>", "|", "A", "B"]
    (folder / "vocab.json").write_text(json.dumps({text: n for n, text in enumerate(labels)}))
    transformers.Wav2Vec2CTCTokenizer(folder / "vocab.json").save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor(do_normalize=False).save_pretrained(folder)
    small = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.AutoConfig.for_model(
        model_type, vocab_size=7, intermediate_size=16, **{"conv_dim": [8] * 7} | small | options
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForCTC.from_config(config).eval().requires_grad_(False)
    for weight in model.parameters():
        weight += 0.3 * torch.randn_like(weight)
    model.save_pretrained(folder)
    return model


def noise(length):
    return np.random.default_rng(length).normal(0.2, 0.3, length).astype(np.float32)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model_type", "options"),
    [
        ("wav2vec2", {}),
        ("wav2vec2", {"conv_bias": True}),
        ("wav2vec2", {"conv_bias": True, "feat_extract_norm": "layer"}),
        ("wav2vec2", {"conv_dim": [4, 6, 8], "conv_kernel": [9, 4, 3], "conv_stride": [7, 5, 3]}),
        ("wav2vec2-conformer", {}),
        ("wav2vec2-conformer", {"position_embeddings_type": "rotary"}),
        ("data2vec-audio", {}),
        ("hubert", {}),
        ("wavlm", {}),
        ("unispeech", {}),
        ("unispeech-sat", {}),
        ("sew", {"conv_dim": [8] * 13}),
        ("sew-d", {"conv_dim": [8] * 13}),  # which keeps its own convolutions
    ],
)
def test_emissions_are_those_of_transformers(model_type, options, tmp_path):
    model = save_model(tmp_path, model_type, **options)
    recognizer = load_recognizer(tmp_path, device="cpu")
    for length in (4000, 15_759, 15_760, 90_001):  # 15,760 begins a new piece
        expected = model(torch.from_numpy(noise(length))[None]).logits[0].log_softmax(-1)
        found = recognizer.emissions(Recording(noise(length), 16_000))
        np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.slow
def test_threads_hear_what_one_does_and_draw_no_random_numbers(tmp_path):
    save_model(tmp_path, "wav2vec2")
    recordings = [Recording(noise(length), 16_000) for length in range(4000, 24_000, 1000)]
    alone = list(map(load_recognizer(tmp_path).emissions, recordings))
    state = torch.get_rng_state()
    cores = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        heard = list(listen_to(str(tmp_path), recordings, "en"))
    finally:
        torch.set_num_threads(cores)
    assert torch.equal(state, torch.get_rng_state())
    for found, expected in zip(heard, alone, strict=True):
        np.testing.assert_allclose(found.emissions, expected, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("cores", [4], indirect=True)
def test_threads_do_not_get_each_others_rotary_positions(tmp_path, cores):
    save_model(tmp_path, "wav2vec2-conformer", position_embeddings_type="rotary")
    frames = [12 + 2 * (n // 4 % 20) for n in range(400)]
    recordings = [Recording(noise(320 * count + 160), 16_000) for count in frames]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        heard = list(listen_to(str(tmp_path), recordings, "en", device="cpu"))
    finally:
        sys.setswitchinterval(interval)
    assert [len(one.emissions) for one in heard] == frames


def test_a_callers_autocast_changes_no_emissions(tmp_path):
    save_model(tmp_path, "wav2vec2")
    recognizer = load_recognizer(tmp_path, device="cpu")
    recording = Recording(noise(8000), 16_000)
    with torch.autocast("cpu"):
        found = recognizer.emissions(recording)
    np.testing.assert_array_equal(found, recognizer.emissions(recording))


@pytest.mark.slow
def test_new_lengths_leave_few_kernels_behind(tmp_path, capfd):
    save_model(tmp_path, "data2vec-audio")
    recognizer = load_recognizer(tmp_path, device="cpu")
    with torch.backends.mkldnn.verbose(torch.backends.mkldnn.VERBOSE_ON):
        for frames in range(65, 128, 3):
            recognizer.emissions(Recording(noise(320 * frames + 80), 16_000))
    lines = capfd.readouterr().out.splitlines()
    kernels = {line.rpartition(",")[0] for line in lines if ",exec," in line}
    assert 0 < len(kernels) < 6


def test_the_best_path_is_torchaudios():
    random = np.random.default_rng(0)
    for _ in range(100):
        labels = random.integers(1, 4, random.integers(1, 12)).tolist()
        frames = len(labels) + np.count_nonzero(np.diff(labels) == 0) + random.integers(0, 9)
        emissions = torch.tensor(random.normal(0, 3, (frames, 4))).float().log_softmax(-1)
        path, scores = forced_align(emissions[None], torch.tensor([labels]), blank=0)
        found = best_path(emissions.numpy(), labels, blank=0)
        assert found[0].tolist() == path[0].tolist()
        assert found[1].tolist() == scores[0].tolist()
