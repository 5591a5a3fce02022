"""Every example in the manual runs.

A hub id that the tests cannot download is a folder of that name, with a tiny model in it.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.clips import read_rows, write_rows
from tests.manual import ROOT, blocks, follow, write_sample
from tests.models.hub import WAV2VEC2, downloaded
from tests.processes import result_of
from tests.store.test_speakers import save_x_vector_model
from tests.tiny_models import tiny_model, tiny_vocoder
from ttsdata import SpeechT5Tokenizer, load_audio, read_corpus

pytestmark = pytest.mark.slow

ELSEWHERE = {
    "first-voice.md": "tests/test_first_voice.py",
    "trainers.md": "tests/trainers/test_manual.py",
    "benchmarks.md": "tests/test_benchmarks.py",
}
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def recording(request):
    downloaded(WAV2VEC2)
    clips = list(read_corpus("my-corpus").select(speakers=["piper-ljspeech"]))
    pieces = [piece for clip in clips for piece in (load_audio(clip.audio), np.zeros(8000))]
    soundfile.write("chapter.mp3", np.concatenate(pieces), 16_000)
    Path("chapter.txt").write_text(" ".join(clip.text for clip in clips), "utf-8")
    shutil.rmtree("my-corpus")


def released_models(request):
    downloaded(WAV2VEC2)
    tiny_model().save_pretrained("microsoft/speecht5_tts")
    SpeechT5Tokenizer().save_pretrained("microsoft/speecht5_tts")
    tiny_vocoder().save_pretrained("microsoft/speecht5_hifigan")
    Path("speechbrain").mkdir()
    save_x_vector_model(Path("speechbrain/spkrec-xvect-voxceleb"))


def hindi_corpus(request):
    folder = write_sample(Path("hindi-corpus"))
    write_rows(folder, [{**row, "text": "25 किताबें।"} for row in read_rows(folder)])


NEEDS = {
    "recordings.md": recording,
    "curating.md": lambda request: downloaded(WAV2VEC2),
    "finetuning.md": released_models,
    "text.md": hindi_corpus,
    "scaling.md": lambda request: write_sample(Path("big-corpus"), start=7),
}


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page) and page.name not in ELSEWHERE],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    write_sample(Path("my-corpus"))
    replacements = []
    if "s3://speech" in page.read_text("utf-8"):
        url = request.getfixturevalue("bucket") if shutil.which("weed") else "memory://speech"
        replacements = [("s3://speech", url)]

    def read():
        if page.name in NEEDS:
            NEEDS[page.name](request)
        follow(page, replacements)

    # In a process of its own, as Accelerate and SpeechBrain change the one that they run in.
    error = result_of(read)
    assert error is None, error
