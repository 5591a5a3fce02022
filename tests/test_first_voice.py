"""The manual's first page, followed from a wheel in an empty folder."""

import json
import os
import re
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.models.hub import WAV2VEC2, downloaded
from ttsdata import load_audio, read_corpus
from ttsdata.cli.demo import SAMPLE

ROOT = Path(__file__).parent.parent
# One process runs all the commands, to spare the imports.
PROGRAM = """
import json, sys, ttsdata.cli.main as cli
assert cli.__file__.startswith(sys.argv[1]), cli.__file__
for command in json.loads(sys.argv[2]):
    assert cli.main(command) == 0, command
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    builders = pytest.importorskip("hatchling.builders.wheel")
    folder = tmp_path_factory.mktemp("wheel")
    (wheel,) = builders.WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site-packages")
    return folder / "site-packages"


@pytest.mark.slow
def test_the_wheel_has_the_repositorys_configs(installed):
    def contents(folder):
        return {path.name: path.read_bytes() for path in folder.glob("*.yaml")}

    assert contents(installed / "ttsdata/configs") == contents(ROOT / "configs") != {}


@pytest.mark.slow
def test_the_five_commands_run_in_a_row(installed, tmp_path):
    downloaded(WAV2VEC2)
    clips = list(read_corpus(SAMPLE).select(speakers=["piper-ljspeech"]))[:5]
    pieces = [piece for clip in clips for piece in (load_audio(clip.audio), np.zeros(8000))]
    soundfile.write(tmp_path / "chapter.mp3", np.concatenate(pieces), 16_000)
    (tmp_path / "chapter.txt").write_text(" ".join(clip.text for clip in clips), "utf-8")
    (tmp_path / "sentences.txt").write_text("At noon.")

    page = (ROOT / "docs/first-voice.md").read_text("utf-8")
    block = re.search(r"```sh\n(.*?)```", page, re.DOTALL)[1]
    commands = [shlex.split(line) for line in re.findall(r"^ttsdata (.*)", block, re.MULTILINE)]
    assert [name for name, *_ in commands] == ["segment", "check", "fit", "speak", "evaluate"]
    commands[2] += ["--trainer.max_steps", "2"]
    commands[4] += ["--json"]
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, str(installed), json.dumps(commands)],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(installed)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert " ".join(clip.text for clip in read_corpus(tmp_path / "my-corpus")) == " ".join(
        clip.text for clip in clips
    )
    assert soundfile.info(tmp_path / "hello.wav").frames > 0
    assert json.loads(done.stdout.splitlines()[-1])["wer"] >= 1  # two steps teach no word
