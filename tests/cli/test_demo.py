import json

import matplotlib.image
import numpy as np
import pytest

from ttsdata import LogMel, TextFrontend, load_audio, read_corpus
from ttsdata.cli.demo import SAMPLE
from ttsdata.cli.main import main


@pytest.mark.slow
def test_the_loss_halves_on_the_shipped_sample(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["demo", "--steps", "30", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["utterances"], result["skipped"], result["steps"]) == (36, 0, 30)
    assert result["last_loss"] < result["first_loss"] / 2
    assert matplotlib.image.imread(result["picture"]).std() > 0.1
    assert [path.name for path in tmp_path.iterdir()] == ["ttsdata-demo"]

    spoken = TextFrontend().spoken
    (clip,) = (clip for clip in read_corpus(SAMPLE) if spoken(clip.text) == result["audio_text"])
    played, recorded = (LogMel()(load_audio(audio)) for audio in (result["audio"], clip.audio))
    assert 0 <= len(recorded) - len(played) <= 1
    assert np.median(abs(played - recorded[: len(played)])) < 0.1


def test_the_demo_does_not_write_over_a_users_file(tmp_path, capsys):
    (tmp_path / "clip.wav").write_text("mine")
    assert main(["demo", "--steps", "1", "--output", str(tmp_path)]) == 2
    assert "clip.wav" in capsys.readouterr().err
    assert (tmp_path / "clip.wav").read_text() == "mine"
