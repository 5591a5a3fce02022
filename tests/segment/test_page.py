import base64
import io

import pytest
import soundfile

from tests.clips import voice
from tests.corpus.test_display import Page
from ttsdata import read_corpus
from ttsdata.segment.folder import Record, open_folder
from ttsdata.segment.page import render
from ttsdata.segment.results import Clip, Omission


def test_a_problem_plays_with_a_second_on_each_side_and_its_words_stay_text(tmp_path):
    recording = tmp_path / "a.wav"
    soundfile.write(recording, voice(8), 16_000)
    record = Record("a", seconds=8, omissions=[Omission("mismatch", 4, 5.5, "<b>UGLY</b>")])
    with open_folder(tmp_path / "out", [recording]) as folder:
        folder.put(recording, record, [Clip(0, 3, "Hello.", 1.0)], "en")
        page = Page(render(read_corpus(tmp_path / "out"), folder))
    assert "1 clips hold 0:03.0 of 0:08.0" in page.text
    assert "<b>UGLY</b>" in page.text
    sound = base64.b64decode(page.tags["audio"]["src"].partition(",")[2])
    assert soundfile.info(io.BytesIO(sound)).duration == pytest.approx(3.5, abs=0.15)
