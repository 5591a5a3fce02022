import io
import json
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
import soundfile
from matplotlib.image import imread

from tests.review.serving import Server
from ttsdata import TTSDataset, prepare, read_corpus
from ttsdata.audio.decode import Recording
from ttsdata.cli.main import main
from ttsdata.review import media

pytestmark = pytest.mark.filterwarnings("ignore:Obeying")


@pytest.mark.slow
def test_it_answers_only_its_own_page_and_only_with_its_clips(sample):
    sample.save()
    with Server(sample.folder) as server:
        process = psutil.Process(server.process.pid)
        listening = [one.laddr.ip for one in process.net_connections() if one.status == "LISTEN"]
        assert listening == ["127.0.0.1"]
        drop = {"action": "drop"}
        for path in ("", "page.js", "overview", "rows", "clips?row=0", "clips/0/sound.wav"):
            assert server.request(path)[0] == 200
            for start in ("/", f"/{'0' * 32}/", server.address.path[:-2] + "/"):
                assert server.request(start + path)[0] == 403
        assert server.request("/clips/0", drop)[0] == 403
        assert server.request("clips/0", drop, {"Origin": "http://127.0.0.1:1"})[0] == 403
        assert server.request("overview", headers={"Host": "other.invalid"})[0] == 403
        for path in ("manifest.jsonl", "server.py", "../page.js", "clips/-1/sound.wav"):
            assert server.request(path)[0] == 404
        for path in ("clips/8/sound.wav", "clips?row=8", "clips?row=x"):
            assert server.request(path)[0] == 400
        for sent in ([], {}, {"action": "burn"}, {"action": "correct", "text": 5}):
            assert server.request("clips/0", sent)[0] in (400, 409)
        assert not (sample.folder / "ttsdata-decisions.jsonl").exists()
        heard, rate = soundfile.read(io.BytesIO(server.request("clips/2/sound.wav")[1]))
        assert rate == sample.read(2)[1]
        np.testing.assert_allclose(heard, sample.read(2)[0], atol=1e-4)

        started = process.children(recursive=True)
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(60) == 0
        gone = (psutil.STATUS_ZOMBIE,)
        assert all(one.status() in gone for one in psutil.wait_procs(started, timeout=3)[1])


@pytest.mark.slow
def test_two_servers_share_a_file_and_a_kill_loses_nothing(sample, tmp_path):
    for row, confidence in zip(sample.rows, [0.9, 0.8, 0.9, 0.7, 0.9, 0.9, 0.9, 0.9], strict=True):
        row["confidence"] = confidence
    sample.save()
    file = tmp_path / "mine.jsonl"
    arguments = sample.folder, "--decisions", file
    with Server(*arguments) as one, Server(*arguments) as other, ThreadPoolExecutor(6) as pool:
        assert one.rows(order="Least sure cut first")[:3] == [3, 1, 0]
        assert one.rows(search="CAFE\u0301") == [2]
        speaker = sample.rows[1]["speaker"]
        theirs = [n for n, row in enumerate(sample.rows) if row["speaker"] == speaker]
        assert one.rows(speaker=speaker, order="Corpus order") == theirs
        list(
            pool.map(lambda n: [one, other][n % 2].json(f"clips/{n}", {"action": "drop"}), range(6))
        )
        assert sorted(one.rows(state="dropped")) == list(range(6))
    assert [clip.id for clip in read_corpus(sample.folder, decisions=file)] == sample.ids[6:]


@pytest.mark.slow
def test_a_store_plays_without_its_corpus_and_training_obeys(sample, tmp_path):
    prepare(sample.save(), tmp_path / "store", num_workers=1)
    samples, rate = sample.read(1)
    shutil.rmtree(sample.folder)
    with Server(tmp_path / "store") as server:
        heard = soundfile.info(io.BytesIO(server.request("clips/1/sound.wav")[1]))
        assert heard.duration == pytest.approx(len(samples) / rate, abs=0.05)
        server.json("clips/1", {"action": "drop"})
        assert server.checked()["failure"] is None
    assert len(TTSDataset(tmp_path / "store")) == 7


def test_a_malformed_decision_stops_it_with_its_line(sample, capsys):
    sample.save()
    good = json.dumps({"id": sample.ids[0], "action": "drop"})
    (sample.folder / "ttsdata-decisions.jsonl").write_text(f"{good}\n{good[:-3]}\n")
    assert main(["review", str(sample.folder)]) == 1
    assert "line 2" in capsys.readouterr().err


def test_a_corpus_whose_decisions_cannot_be_written_is_told_of_the_flag(sample, capsys):
    sample.save()
    (sample.folder / "ttsdata-decisions.jsonl").mkdir()  # which stops root too
    assert main(["review", str(sample.folder)]) == 2
    assert "--decisions" in capsys.readouterr().err


def test_the_spectrogram_has_low_pitches_at_the_bottom_and_time_to_the_right():
    tone = np.sin(2 * np.pi * 2000 * np.arange(8000) / 16_000).astype(np.float32)
    picture = media.spectrogram(Recording(np.pad(tone, (0, 8000)), 16_000))
    brightness = imread(io.BytesIO(picture)).sum(axis=2)
    height, width = brightness.shape
    assert brightness[:, width // 4].argmax() / height == pytest.approx(0.75, abs=0.01)
    assert brightness[:, 3 * width // 4].max() == brightness.min()
