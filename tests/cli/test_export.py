import json
import shutil
from pathlib import Path

import pytest
import soundfile

import ttsdata
from tests.corpus import writers
from tests.corpus.writers import ids, put, synthetic
from ttsdata.cli.main import main
from ttsdata.corpus import read_corpus
from ttsdata.corpus.decisions_file import Decision


@pytest.fixture(autouse=True)
def corpus(tmp_path, monkeypatch):
    """In the folder `123`: c0 to c4 last 0.1 to 0.5 s, by speakers 11 and 12. c5 has no audio."""
    monkeypatch.chdir(tmp_path)
    writers.jsonl(tmp_path / "123", synthetic())
    (tmp_path / "123/wavs/c5.wav").unlink()


def test_export_prints_what_it_wrote_skipped_and_dropped(capsys):
    assert main(["export", "123", "null", "--to", "ljspeech"]) == 0
    printed = capsys.readouterr().out
    assert "skipped c5 (missing_audio): manifest.json, line 6" in printed
    assert "no column for the speaker" in printed
    assert "Wrote 5 clips" in printed
    assert len(read_corpus("null")) == 5


def test_json_is_one_object(capsys):
    assert main(["export", "--json", "123", "out", "--to", "lhotse"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["utterances"], result["hours"]) == (5, pytest.approx(1.5 / 3600))
    assert [problem["id"] for problem in result["problems"]] == ["c5"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--speakers 12", ["c1", "c3"]),
        ("--speakers 11,12 --min-duration 0.2 --max-duration 0.3", ["c1", "c2"]),
        ("--language no --languages no --exclude-ids ids.txt", ["c1", "c2", "c4"]),
    ],
)
def test_selection_flags_choose_the_clips(tmp_path, flags, expected):
    put(tmp_path / "ids.txt", "\ufeffc0\r\n\r\n c3")
    assert main(["export", "123", "out", "--to", "jsonl", *flags.split()]) == 0
    assert ids(read_corpus("out")) == expected


def test_ids_to_leave_out_that_the_corpus_lacks_are_a_warning(tmp_path, capsys):
    put(tmp_path / "ids.txt", ["c99", "c1", "c5"])
    assert main(["export", "123", "out", "--to", "jsonl", "--exclude-ids", "ids.txt"]) == 0
    assert "lacks 1, such as 'c99'" in capsys.readouterr().err


@pytest.fixture
def flawed(tmp_path):
    """The shipped sample with a clip that is not audio, one that clips, and one that is gone."""
    root = shutil.copytree(Path(ttsdata.__file__).parent / "sample", tmp_path / "flawed")
    broken, loud, gone = list(read_corpus(root))[:3]
    samples, rate = soundfile.read(loud.audio.path)
    with open(loud.audio.path, "wb") as file:
        soundfile.write(file, (samples * 30).clip(-1, 1), rate, format="WAV")
    Path(broken.audio).write_bytes(b"junk")
    Path(gone.audio).unlink()
    return broken.id, loud.id, gone.id


def test_flagged_clips_are_left_out_and_each_is_listed_with_its_reason(flawed, capsys):
    broken, loud, gone = flawed
    assert main(["export", "flawed", "out", "--to", "jsonl", "--drop-flagged"]) == 0
    printed = capsys.readouterr().out
    assert f"dropped {broken} (unreadable_audio): manifest.jsonl, line 1" in printed
    assert f"dropped {loud} (clipping)" in printed
    assert f"skipped {gone} (missing_audio)" in printed
    assert "Rows skipped: 1. Clips dropped: 2." in printed
    assert ids(read_corpus("out")) == ids(read_corpus("flawed"))[2:]


@pytest.mark.parametrize("correction", [{}, {"text": "Other words."}])
def test_a_flagged_clip_that_a_person_has_decided_on_stays(flawed, capsys, correction):
    loud = read_corpus("flawed")[flawed[1]]
    decision = Decision.about(loud, "correct" if correction else "keep", by="review", **correction)
    Path("flawed/ttsdata-decisions.jsonl").write_bytes(decision.to_line())
    assert main(["export", "flawed", "out", "--to", "jsonl", "--drop-flagged"]) == 0
    assert "kept or corrected them: 1." in capsys.readouterr().out
    assert read_corpus("out")[loud.id].text == correction.get("text", loud.text)


def test_a_store_is_told_from_a_corpus(capsys):
    store = Path(__file__).parent.parent / "formats" / "store_2"
    assert main(["export", str(store), "out", "--to", "jsonl"]) == 2
    assert "is a store" in capsys.readouterr().err


def test_clips_with_only_a_warning_stay_when_errors_are_dropped(flawed, capsys):
    broken, loud, gone = flawed
    assert (
        main(["export", "flawed", "out", "--to", "jsonl", "--drop-flagged=errors", "--json"]) == 0
    )
    result = json.loads(capsys.readouterr().out)
    assert [(f["id"], f["kind"]) for f in result["dropped"]] == [(broken, "unreadable_audio")]
    assert [problem["id"] for problem in result["problems"]] == [gone]
    assert loud in ids(read_corpus("out"))


def test_reading_flags_reach_the_reader_for_each_corpus(tmp_path):
    for n in (0, 1):
        put(tmp_path / f"{n}/dev.txt", f"DUMMY/c{n}.wav|zéro|ann".encode("cp1252"))
        put(tmp_path / f"{n}/train.txt", "DUMMY/c4.wav|four|ann")
    flags = "--format filelist --columns audio,text,speaker --audio-root 123/wavs --subsets dev"
    assert main(f"export 0 1 out --to parquet --encoding cp1252 {flags}".split()) == 0
    assert [(u.id, u.text) for u in read_corpus("out")] == [("c0", "zéro"), ("c1", "zéro")]


def test_ids_reach_the_terminal_as_text(tmp_path, capsys):
    with open(tmp_path / "123/manifest.json", "a") as manifest:
        manifest.write(json.dumps({"id": "\x1b[2J", "path": "\x1b[31m.wav", "text": "a"}))
    assert main(["export", "123", "out", "--to", "jsonl"]) == 0
    printed = capsys.readouterr().out
    assert "\x1b" not in printed
    assert "\\x1b[2J" in printed


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("nowhere out", 2, "no corpus at"),
        ("123 out --asr", 2, "Add --drop-flagged"),
        ("123 out --max-tokens 9", 2, "Add --drop-flagged"),
        ("123 out --drop-flagged --max-tokens 3", 1, "Every clip is flagged"),
        ("123 123", 2, "already exists"),
        ("123 out --speakers ann", 2, "11, 12"),
        ("123 out --exclude-ids nothing", 2, "one id a line"),
        ("123 out --min-duration 60", 2, "leaves none"),
        ("123 out --audio-root empty", 1, "no audio for"),
    ],
)
def test_a_mistake_is_a_message_and_an_exit_status(tmp_path, capsys, arguments, status, words):
    Path("empty").mkdir()
    assert main(["export", *arguments.split(), "--to", "jsonl"]) == status
    assert words in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
