"""With only the base dependencies the base works, and whatever needs one names its extra."""

import os
import subprocess
import sys
import tomllib
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from ttsdata.errors import UsageError, require

ROOT = Path(__file__).parent.parent

PROGRAM = """
import importlib, pkgutil

import ttsdata
from ttsdata.cli.main import main

for module in pkgutil.walk_packages(ttsdata.__path__, "ttsdata."):
    importlib.import_module(module.name)

assert main(["check", "corpus", "--html", "page.html", "--num-workers", "0"]) == 0
assert main(["prepare", "corpus", "store", "--trim", "--loudness", "-23"]) == 0
assert main(["export", "corpus", "exported", "--to", "parquet"]) == 0
assert next(iter(ttsdata.TTSDataModule("store").train_dataloader()))["labels"].shape[2] == 80

open("text.txt", "w").write("A text.")
fit = ["--config", "tiny", "--data.data", "corpus"]
for extra, call in [
    ("train", ttsdata.Codec),
    ("train", ttsdata.Durations),
    ("train", ttsdata.SpeechT5TTS),
    ("train", lambda: ttsdata.load_tokenizer("some/model")),
    ("train", lambda: ttsdata.check_corpus("corpus", asr=True)),
    ("train", lambda: ttsdata.models.comparison.count_errors("a", "b")),
    ("train", lambda: ttsdata.cli.fit.main(fit)),
    ("curate", lambda: ttsdata.check_corpus("corpus", listen=True)),
    ("piper", lambda: ttsdata.Piper.model_for(None)),
    ("pitch", ttsdata.Pitch),
    ("segment", lambda: ttsdata.segment_recordings("corpus/c000.wav", text="text.txt")),
    ("phonemes", lambda: ttsdata.TextFrontend("phonemes").encode("A text.")),
    ("speechbrain", lambda: ttsdata.XVectorEncoder()([0.0] * 16000)),
    ("ray", lambda: ttsdata.prepare("corpus", "other", executor="ray")),
    ("s3", lambda: ttsdata.read_corpus("s3://bucket/corpus")),
]:
    try:
        call()
    except ttsdata.TTSDataError as error:
        assert f"ttsdata[{extra}]" in str(error), (extra, error)
    else:
        raise AssertionError(f"{call} ran without {extra}")
"""


def needed(requirements, extras, found):
    """These distributions, and all that they need in turn."""
    for wanted in map(Requirement, requirements):
        applies = not wanted.marker or any(wanted.marker.evaluate({"extra": e}) for e in extras)
        if applies and (key := (wanted.name, frozenset(wanted.extras))) not in found:
            found[key] = distribution(wanted.name)
            needed(found[key].requires or [], ["", *wanted.extras], found)
    return found.values()


@pytest.mark.slow
def test_the_base_needs_no_extra_and_each_extra_is_named(corpus_folder, tmp_path):
    base = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    (site := tmp_path / "site").mkdir()
    for one in [*needed(base, [""], {}), distribution("ttsdata")]:
        names = {line.split(",")[0].split("/")[0] for line in one.read_text("RECORD").splitlines()}
        for name in names - {"..", "ttsdata", *os.listdir(site)}:
            (site / name).symlink_to(one.locate_file(name))
    done = subprocess.run(
        [sys.executable, "-S", "-c", PROGRAM],
        cwd=corpus_folder.parent,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [ROOT, site]))},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


def test_an_extra_that_does_not_load_says_how_to_mend_the_install(tmp_path, monkeypatch):
    (tmp_path / "for_cuda.py").write_text('raise OSError("Could not load _torchaudio.so")')
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(UsageError, match=r"_torchaudio\.so.* from the same index"):
        require("for_cuda", extra="speechbrain", purpose="XVectorEncoder")
