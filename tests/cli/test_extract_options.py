import json
import sys
from pathlib import Path

import pytest
import soundfile
import torch
import yaml

import ttsdata
from tests.clips import edit_row, voice
from tests.tiny_models import TINY
from ttsdata.cli.main import main

MINE = """
import ttsdata

seen = []

def peak(samples):
    return samples.max()

def halve(samples, sample_rate, rng):
    return samples / 2

class Letters(ttsdata.Extractor):
    def __init__(self, times=1):
        super().__init__(axis="tokens")
        self.times = times

    def extract(self, clips):
        return [clip.ids * self.times for clip in clips]

class Watch:
    def __init__(self, label):
        self.label = label

    def __call__(self, example, rng):
        seen.append((self.label, example))
        return example
"""
CONFIG = """
data:
  data: corpus
  val_size: 0
  num_workers: 0
  keep: [mood]
  extract:
    energy: Energy
    peak: {class_path: ttsdata.Extractor, init_args: {function: mine.peak, axis: clip}}
    letters: {class_path: mine.Letters, init_args: {times: 2}}
  augment:
    - mine.halve
    - class_path: Noise
      init_args: {folder: noise.wav, snr_db: [60, 70]}
  transforms:
    - {class_path: ttsdata.Reference, init_args: {max_seconds: 0.16}}
    - {class_path: Tokenize, init_args: {column: mood, tokenizer: {class_path: ByteTokenizer}}}
    - {class_path: mine.Watch, init_args: {label: last}}
"""


@pytest.fixture(autouse=True)
def beside_a_module_of_ones_own(corpus_folder, monkeypatch):
    monkeypatch.chdir(corpus_folder.parent)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("mine.py").write_text(MINE)
    yield
    sys.modules.pop("mine", None)


def test_prepare_takes_names_import_paths_and_files():
    letters = {"class_path": "mine.Letters", "init_args": {"times": 3}}
    peak = {"class_path": "Extractor", "init_args": {"function": "mine.peak", "axis": "clip"}}
    Path("extras.yaml").write_text(yaml.safe_dump({"letters": letters}))
    flags = ["--extract", "energy, loud=Energy,copy=torch.clone", "--extract", "extras.yaml"]
    flags += ["--extract", json.dumps({"peak": peak}), "--tokenizer", "byte"]
    assert main(["prepare", "corpus", "out", *flags]) == 0
    example, samples = ttsdata.TTSDataset("out")[0], ttsdata.load_audio("corpus/c000.wav")
    assert example.extras.keys() == {"energy", "loud", "copy", "letters", "peak"}
    assert example.extras["peak"] == example.extras["copy"].max() == samples.max()
    assert torch.equal(example.extras["letters"], 3 * ttsdata.ByteTokenizer().encode(example.text))
    assert (
        "letters"
        in next(iter(ttsdata.TTSDataModule("out", tokenizer="byte").train_dataloader())).extras
    )
    with pytest.raises(ValueError, match="'letters' was made for other ids"):
        ttsdata.TTSDataModule("out").setup()


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("pich", "'pich' is unknown. Give one of Codec, Durations, Energy, Pitch"),
        ("", "'' is unknown"),
        ("speed", "Speed is no extractor"),
        ("energy,energy", "two extras called 'energy'"),
        ("mine.absent", "cannot import 'mine.absent'"),
        ("mine.seen", "no extractor"),
        ("absent.yaml", "cannot read 'absent.yaml'"),
        ("{a: [", "cannot read"),
        ("{class_path: Energy}", "must map names to extractors"),
        ("{e: {class_path: Energy, per: token}}", "with the options under init_args"),
        ("{e: {class_path: Energy, init_args: {by: token}}}", "Its init_args are per, pad_value"),
        ("{e: {class_path: Energy, init_args: {per: word}}}", "--extract e: per must be"),
        ("{e: {class_path: Energy, init_args: {per: token}}}", "needs one Durations()"),
    ],
)
def test_a_bad_extractor_is_named_and_nothing_is_written(capsys, given, words):
    assert main(["prepare", "corpus", "out", "--extract", given]) == 2
    assert words in capsys.readouterr().err
    assert not Path("out").exists()


@pytest.mark.slow
def test_fit_builds_them_from_a_config_and_from_the_one_that_it_saves(corpus_folder):
    for row in range(12):
        edit_row(corpus_folder, row, mood="glad")
    soundfile.write("noise.wav", voice(1), 16_000)
    Path("run.yaml").write_text(CONFIG)
    flags = ["--model.config", json.dumps(TINY), "--trainer.max_steps", "1"]
    assert main(["fit", "--config", "tiny", "--config", "run.yaml", *flags]) == 0
    seen = sys.modules["mine"].seen
    (label, example), count = seen[0], len(seen)
    samples = ttsdata.load_audio(f"corpus/{example.id}.wav")
    assert (label, example.extras["peak"]) == ("last", samples.max())
    assert (example.features - ttsdata.LogMel()(samples / 2)).abs().mean() < 0.01
    assert len(example.extras["energy"]) == len(example.features)
    assert len(example.extras["reference"]) == 10
    assert torch.equal(example.extras["mood_ids"], ttsdata.ByteTokenizer().encode("glad"))
    assert torch.equal(example.extras["letters"], 2 * ttsdata.TextFrontend().encode(example.text))
    assert main(["fit", "--config", str(next(Path().rglob("ttsdata-fit.yaml")))]) == 0
    assert torch.equal(seen[count][1].features, example.features)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--data.augment", "[Sped]"], "data.augment, item 1: 'Sped' is unknown"),
        (["--data.augment+", "Noise"], "missing a required argument: 'folder'"),
        (["--data.transforms", "[Standardize]"], "Take Standardize out"),
    ],
)
def test_fit_names_a_bad_step(capsys, flags, words):
    assert main(["fit", "--config", "tiny", "--data.data", "corpus", *flags]) == 2
    assert words in capsys.readouterr().err
