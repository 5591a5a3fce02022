import numpy as np
import pytest
import torch
from rapidfuzz.distance import Levenshtein
from torch.nn import functional

from tests.models.hub import WAV2VEC2, downloaded
from ttsdata import load_audio, read_corpus
from ttsdata.audio.decode import Recording
from ttsdata.models.int8 import Int8Linear
from ttsdata.models.recognizers import load_aligner, load_recognizer, unload_recognizers


@pytest.mark.parametrize("rows", [1, 200, 451])
def test_each_row_is_near_the_product_in_floats_whatever_its_size(rows):
    torch.manual_seed(0)
    weight, bias = torch.randn(250, 256), torch.randn(250)
    values = torch.randn(1, rows, 256) * torch.logspace(-2, 4, rows)[:, None]
    values[..., 7] *= 30  # as a transformer's few loud channels
    expected = functional.linear(values, weight, bias)
    errors = (Int8Linear(weight, bias)(values) - expected).norm(dim=-1) / expected.norm(dim=-1)
    assert errors.max() < 0.03


def test_the_largest_products_do_not_overflow_and_zeros_give_the_bias():
    weight, values = torch.zeros(2, 64), torch.zeros(2, 64)
    weight[0, ::16] = values[0, ::16] = 1  # mixed, all their channels are equally large
    bias = torch.tensor([0.5, -1.0])
    expected = functional.linear(values, weight, bias)
    torch.testing.assert_close(Int8Linear(weight, bias)(values), expected)


def test_a_row_does_not_depend_on_the_others():
    torch.manual_seed(0)
    linear, values = Int8Linear(torch.randn(8, 32), None), torch.randn(5, 32)
    alone = linear(values[:1])
    values[1:] *= 1000
    torch.testing.assert_close(linear(values)[:1], alone)


@pytest.mark.slow
def test_the_rounded_recogniser_hears_the_words_of_the_exact_one_at_their_times(reference):
    downloaded(WAV2VEC2)
    exact, rounded = load_aligner(device="cpu"), load_recognizer(device="cpu", may_round=True)
    noise = Recording(np.random.default_rng(0).normal(size=8000).astype(np.float32), 16_000)
    unload_recognizers()
    with torch.autocast("cpu"):
        again = load_recognizer(device="cpu", may_round=True)
    np.testing.assert_array_equal(again.emissions(noise), rounded.emissions(noise))
    assert sum(weight.numel() for weight in rounded._model.parameters()) < 12_000_000  # of 94
    for clip in list(read_corpus(reference / "ljspeech"))[:3]:
        sound = Recording(load_audio(clip.audio), 16_000)
        expected, found = (one.listen_batch([sound], "en")[0].words for one in (exact, rounded))
        assert Levenshtein.distance([w.text for w in expected], [w.text for w in found]) <= 1
        starts = np.array([word.start for word in expected])
        assert max(np.abs(starts - word.start).min() for word in found) < 0.021  # one frame
