"""No kind of change to a user's code gets the results of the code before it."""

import dataclasses
import enum
import functools
import os
import sys
import types
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch

from ttsdata import Extractor, LogMel, SpeakerEncoder, TTSDataError, TTSDataset, prepare


def defined(source, **names):
    exec(source, names)
    return names["code"]


def in_a_module(gain, folder):
    helper = sys.modules["users_helper"] = types.ModuleType("users_helper")
    helper.GAIN = gain
    return defined("import users_helper\ndef code(x): return x[:4] * users_helper.GAIN")


def in_a_file(gain, folder):
    (folder / "gain").write_text(str(gain))
    return lambda x: x[:4] * float((folder / "gain").read_text())


def in_the_environment(gain, folder):
    os.environ["USERS_GAIN"] = str(gain)
    return lambda x: x[:4] * float(os.environ["USERS_GAIN"])


def in_weights(gain, folder):
    layer = torch.nn.Linear(4, 4, bias=False)
    layer.weight.data = gain * torch.eye(4)
    return lambda x: layer(x[:4])


IN_A_METHOD = """
class Code:
    def __call__(self, x): return self.scaled(x[:4])
    def scaled(self, x): return x * {}
code = Code()
"""
IN_A_CLASS = "class Code:\n GAIN = {}\n def __call__(s, x): return x[:4] * s.GAIN\ncode = Code()"
CHANGES = {
    "a constant": lambda gain, _: defined(f"def code(x): return x[:4] * {gain}"),
    "a partial": lambda gain, _: functools.partial(lambda x, by: x[:4] * by, by=gain),
    "weights": in_weights,
    "a dict": lambda gain, _: defined("code = lambda x: x[:4] * d['g']", d={"g": gain}),
    "a list": lambda gain, _: defined("code = lambda x: x[:4] * gains[0]", gains=[gain]),
    "a method": lambda gain, _: defined(IN_A_METHOD.format(gain)),
    "a class's attribute": lambda gain, _: defined(IN_A_CLASS.format(gain)),
    "another module": in_a_module,
    "a file": in_a_file,
    "the environment": in_the_environment,
}


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES)
def test_changed_code_gets_its_own_results(corpus_folder, tmp_path, change):
    heads = [
        soundfile.read(path, 4, dtype="float32")[0] for path in sorted(corpus_folder.glob("*.wav"))
    ]
    store = corpus_folder
    for gain in (1.0, 3.0):
        code = CHANGES[change](gain, tmp_path)
        options = {"speaker_embeddings": code, "extract": {"mine": Extractor(code)}}
        datasets = [
            TTSDataset(source, features=False, **options) for source in {corpus_folder, store}
        ]
        store = prepare(corpus_folder, tmp_path / "store", features=False, **options)
        for dataset in [*datasets, TTSDataset(store, features=False)]:
            for example, head in zip(dataset[:], heads, strict=True):
                assert example.extras["mine"].tolist() == (head * gain).tolist()
                assert example.speaker_embedding.tolist() == (head * gain).tolist()


def test_two_extractors_with_the_same_hash_keep_their_own_results(corpus_folder):
    extract = {name: CHANGES["a dict"](gain, None) for name, gain in (("one", 1), ("two", 2))}
    for _ in range(2):
        for example in TTSDataset(corpus_folder, extract=extract)[:]:
            assert torch.equal(2 * example.extras["one"], example.extras["two"])


def test_unchanged_code_runs_on_the_shortest_and_the_longest_clip(corpus_folder):
    calls = []
    extract = {"mine": Extractor(lambda x: calls.append(len(x)) or x[:4])}
    TTSDataset(corpus_folder, extract=extract)
    calls.clear()
    TTSDataset(corpus_folder, extract=extract)
    lengths = [soundfile.info(path).frames for path in corpus_folder.glob("*.wav")]
    assert sorted(calls) == [min(lengths), max(lengths)]


def test_code_that_disagrees_with_itself_needs_a_version(corpus_folder):
    def noise(samples):
        return torch.rand(4)

    for _ in range(2):
        with pytest.raises(TTSDataError, match=r"'mine'.*version="):
            TTSDataset(corpus_folder, extract={"mine": Extractor(noise)})
    with pytest.raises(TTSDataError, match="name="):
        TTSDataset(corpus_folder, speaker_embeddings=noise)
    options = {"extract": {"mine": Extractor(noise, version=1)}}
    options["speaker_embeddings"] = SpeakerEncoder(noise, name="noise")
    first, second = (TTSDataset(corpus_folder, **options)[0] for _ in range(2))
    assert torch.equal(first.extras["mine"], second.extras["mine"])
    assert torch.equal(first.speaker_embedding, second.speaker_embedding)


@pytest.mark.parametrize("kind", [Path, np.float32, np.int64, lambda text: (Path(text),)])
def test_a_versioned_extractor_is_filed_under_its_paths_and_numpy_numbers(corpus_folder, kind):
    class Constant(Extractor):
        axis, version = "clip", 1

        def __init__(self, value):
            self.value = value

        def extract(self, clips):
            return [float(str(np.ravel(self.value)[0]))] * len(clips)

    for value in (2, 3):
        dataset = TTSDataset(corpus_folder, extract={"value": Constant(kind(str(value)))})
        assert dataset[0].extras["value"] == value


@dataclasses.dataclass
class Options:
    gain: int


class Configured(Extractor):
    axis, version = "clip", 1

    def __init__(self, option, gain):
        super().__init__()
        self.option = option
        self._gain = gain  # no key sees this

    def extract(self, clips):
        return [self._gain for _ in clips]


@pytest.mark.parametrize(
    "option",
    [
        lambda n: [n],
        lambda n: {"bands": [(0, n)]},
        lambda n: {n, "a"},
        lambda n: np.zeros((n, 2 // n)),
        lambda n: torch.tensor([n]),
        lambda n: [Path(f"model{n}")],
        lambda n: bytes([n]),
        lambda n: enum.Enum("Mode", "a b")(n),
        lambda n: (np.mean, np.max)[n - 1],
        lambda n: types.SimpleNamespace(gain=n),
        lambda n: LogMel(n_mels=40 * n),
        Options,
        Fraction,
        Decimal,
        lambda n: lambda: n,
        lambda n: types.MethodType(Options.__repr__, Options(n)),
        lambda n: types.SimpleNamespace(gain=n, _cache=None),
    ],
)
def test_a_versioned_extractor_follows_its_options(corpus_folder, option):
    def result(number, gain):
        extract = {"x": Configured(option(number), gain)}
        return TTSDataset(corpus_folder, extract=extract)[0].extras["x"]

    assert [result(1, gain=1), result(2, gain=2), result(1, gain=3)] == [1, 2, 1]


def test_a_versioned_partial_follows_its_arguments(corpus_folder):
    for length in (2, 3):
        first = functools.partial(torch.narrow, dim=0, start=0, length=length)
        dataset = TTSDataset(corpus_folder, extract={"x": Extractor(first, version=1)})
        assert len(dataset[0].extras["x"]) == length


def test_a_versioned_function_follows_what_its_factory_was_given(corpus_folder):
    def constant(value):
        def function(samples):
            return value

        return Extractor(function, axis="clip", version=1)

    for value in (2, 3):
        assert TTSDataset(corpus_folder, extract={"x": constant(value)})[0].extras["x"] == value


def test_a_versioned_extractor_may_hold_its_own_method(corpus_folder):
    extractor = Configured(None, gain=2)
    extractor.option = extractor.extract
    assert TTSDataset(corpus_folder, extract={"x": extractor})[0].extras["x"] == 2


def test_a_log_in_a_versioned_extractor_is_no_option(corpus_folder, tmp_path):
    class Logging(Configured):
        def extract(self, clips):
            self.option.extend(clip.frames for clip in clips)
            return super().extract(clips)

    extract = {"x": Logging([], 1)}
    for _ in range(2):
        prepare(corpus_folder, tmp_path / "store", extract=extract, num_workers=0)
    assert len(extract["x"].option) == 12


def test_a_versioned_spectrogram_follows_its_options(corpus_folder):
    class Shifted(LogMel):
        version = 1

        def forward(self, waveform, lengths=None):
            return super().forward(waveform, lengths) + self.shift

    plain = TTSDataset(corpus_folder)[0].features
    for shift in (1, 2):
        mel = Shifted()
        mel.shift = shift
        torch.testing.assert_close(TTSDataset(corpus_folder, mel=mel)[0].features, plain + shift)
