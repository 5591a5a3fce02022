"""No kind of change to a user's code gets the results of the code before it."""

import functools
import os
import sys
import types
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch

from ttsdata import Extractor, SpeakerEncoder, TTSDataError, TTSDataset, prepare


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
