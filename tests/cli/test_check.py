import json
import subprocess
import sys

import numpy as np
import pytest
import soundfile

from tests.clips import edit_row, read_rows
from ttsdata.cli.main import main


def run(capsys, *arguments):
    status = main(["check", *map(str, arguments)])
    return status, *capsys.readouterr()


def kinds(capsys, *arguments):
    findings = json.loads(run(capsys, *arguments, "--json")[1])["findings"]
    return {(finding["id"], finding["kind"]) for finding in findings}


def test_a_sound_corpus_gets_its_summary_and_status_0(corpus_folder, capsys):
    status, out, err = run(capsys, corpus_folder)
    seconds = [soundfile.info(path).duration for path in corpus_folder.glob("*.wav")]
    assert (status, err) == (0, "")
    assert out.startswith(f"Usable: {sum(seconds) / 60:.2f} of {sum(seconds) / 60:.2f} minutes.")
    for fact in (
        "Clips         12",
        "Speakers      3",
        "16,000 Hz",
        f"{min(seconds):.2f} to {max(seconds):.2f} s",
    ):
        assert fact in out
    assert f"({sum(seconds):.1f} s)" in out


def test_a_warning_is_status_0_and_an_error_status_1(corpus_folder, capsys):
    edit_row(corpus_folder, 2, text=read_rows(corpus_folder)[2]["text"] + " ☃")
    assert run(capsys, corpus_folder)[0] == 0
    soundfile.write(corpus_folder / "c007.wav", np.zeros(8000), 16_000)
    status, out, _ = run(capsys, corpus_folder)
    assert status == 1
    assert out.index("silent: 1 error") < out.index("c007") < out.index("unknown_characters")


def test_json_is_one_object_even_with_a_page(corpus_folder, tmp_path, capsys):
    (corpus_folder / "c003.wav").unlink()
    status, out, err = run(capsys, corpus_folder, "--json", "--html", tmp_path / "page.html")
    result = json.loads(out)
    assert (status, result["utterances"], result["unread_rows"]) == (1, 11, 1)
    seconds = sum(soundfile.info(path).duration for path in corpus_folder.glob("*.wav"))
    assert result["hours"] == pytest.approx(seconds / 3600)
    finding = result["findings"][0]
    assert list(finding) == ["id", "kind", "severity", "where", "message"]
    assert list(finding.values())[:4] == [
        "c003",
        "missing_audio",
        "error",
        "manifest.jsonl, line 4",
    ]
    assert "<h1>corpus</h1>" in (tmp_path / "page.html").read_text()
    assert "page.html" in err


def test_the_flags_reach_the_checks(corpus_folder, capsys):
    edit_row(corpus_folder, 0, text="Schöne Grüße.")
    lost = ("c000", "unknown_characters")
    assert lost in kinds(capsys, corpus_folder, "--language", "de")
    assert lost not in kinds(capsys, corpus_folder, "--language", "de", "--fold-letters")
    assert lost not in kinds(capsys, corpus_folder, "--tokenizer", "byte")
    assert lost not in kinds(capsys, corpus_folder, "--speakers", "s1")
    limited = kinds(capsys, corpus_folder, "--max-tokens", 4, "--max-frames", 10)
    assert {("c001", "too_many_tokens"), ("c001", "too_long")} <= limited
    assert run(capsys, corpus_folder, "--max-frames", 10)[1].count(" frames, ") == 10
    assert run(capsys, corpus_folder, "--max-frames", 10, "--all")[1].count(" frames, ") == 12


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--html", "."], "is a folder"),
        (["--html", "nowhere/page.html"], "no folder nowhere"),
        (["--html", "manifest.jsonl"], "would overwrite"),
        (["--max-tokens", "0"], "max_tokens"),
        (["--asr", "--no-asr"], "contradict"),
        (["--asr-language", "de"], "--asr MODEL"),
        (["--asr", "./no-model"], "Cannot load the recogniser"),
    ],
)
def test_a_wrong_call_is_status_2_and_changes_nothing(
    corpus_folder, capsys, monkeypatch, flags, words
):
    monkeypatch.chdir(corpus_folder)
    before = {path: path.read_bytes() for path in corpus_folder.iterdir()}
    status, out, err = run(capsys, ".", *flags)
    assert (status, out) == (2, "")
    assert words in err
    assert before == {path: path.read_bytes() for path in corpus_folder.iterdir()}


def test_asr_without_transformers_names_the_extra(corpus_folder, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    status, _, err = run(capsys, corpus_folder, "--asr", "some/model")
    assert status == 2
    assert "ttsdata[train]" in err


def test_help_imports_no_torch():
    command = [sys.executable, "-X", "importtime", "-m", "ttsdata", "check", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--asr [MODEL]" in result.stdout
    assert " torch\n" not in result.stderr


def test_a_keyword_that_a_message_offers_comes_with_its_flag(tmp_path, capsys):
    (tmp_path / "metadata.csv").write_text("a|zero|george\nb|one|theo\n")
    assert main(["check", str(tmp_path)]) == 1
    assert "columns=audio,text,speaker (--columns audio,text,speaker) if" in capsys.readouterr().err
    assert main(["check", str(tmp_path), "--columns", "audio,text,speaker"]) == 1
    assert "pass audio_root= (--audio-root)." in capsys.readouterr().out


def test_trim_and_mel_reach_the_checks(corpus_folder, capsys):
    samples, rate = soundfile.read(corpus_folder / "c001.wav")
    soundfile.write(corpus_folder / "c001.wav", np.pad(samples, (0, 2 * rate)), rate)
    assert kinds(capsys, corpus_folder) == {("c001", "long_silence")}
    assert kinds(capsys, corpus_folder, "--trim") == set()
    dense = ["--trim", "--max-frames", 100, "--mel", '{"hop_length": 32}']
    assert kinds(capsys, corpus_folder, *dense[:3]) == set()
    assert ("c002", "too_long") in kinds(capsys, corpus_folder, *dense)


def test_a_store_is_checked_whole(corpus_folder, tmp_path, capsys):
    edit_row(corpus_folder, 2, text=read_rows(corpus_folder)[2]["text"] + " ☃")
    assert main(["prepare", str(corpus_folder), str(tmp_path / "store")]) == 0
    capsys.readouterr()
    assert kinds(capsys, tmp_path / "store") == {("c002", "unknown_characters")}
    status, _, err = run(capsys, tmp_path / "store", "--speakers", "s1")
    assert status == 2
    assert "--speakers is for reading a corpus" in err


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_no_terminal_escape_of_a_corpus_is_printed(corpus_folder, capsys, flags):
    escapes = "\x1b[2J\x9b2J\x07\u202e"
    edit_row(corpus_folder, 1, id=f"a{escapes}", text=f"☃ {escapes}", speaker=escapes)
    edit_row(corpus_folder, 2, audio_filepath=f"{escapes}.wav")
    _, out, err = run(capsys, corpus_folder, *flags)
    assert "2J" in out
    assert not set(out + err) & set("\x1b\x9b\x07\u202e")
