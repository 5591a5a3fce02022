import json
import wave
from pathlib import Path

import pytest
import soundfile

from tests.tiny_models import TINY
from tests.voices import save_recognizer, save_voice
from ttsdata.cli.main import main

SPEAK = ["speak", "voice", "--vocoder", "griffin-lim"]
# Griffin-Lim makes one hop of a sentence's two frames, and a quarter of a second lies between two.
SENTENCE, PAUSE = 256, 4000


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    save_voice(tmp_path / "voice", max_text_positions=40)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("text", ["It costs £5.", "1984", "null", "Note: yes", "[sic]", "{a: b}"])
def test_any_text_is_text(text, capsys):
    assert main([*SPEAK, text, "out.wav", "--speaker", "7", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == {
        "output": "out.wav",
        "seconds": SENTENCE / 16_000,
    }
    assert (soundfile.info("out.wav").frames, soundfile.info("out.wav").samplerate) == (
        SENTENCE,
        16_000,
    )


def test_a_text_far_over_the_models_limit_is_said_a_sentence_at_a_time():
    Path("my text.txt").write_text("Dr. Lee went home.\r\n" * 30, encoding="utf-8-sig", newline="")
    assert main([*SPEAK, "my text.txt", "out.wav"]) == 0
    assert soundfile.info("out.wav").frames == 30 * SENTENCE + 29 * PAUSE


def test_a_model_that_never_stops_is_cut_off_with_a_warning_and_the_seed_decides_the_take(capsys):
    save_voice(Path("voice"), stops=False, initializer_range=0.3)
    for name, seed in (("a.wav", "0"), ("b.wav", "0"), ("c.wav", "1")):
        assert main([*SPEAK, "A", name, "--seed", seed]) == 0
    warnings = capsys.readouterr().err
    assert "did not stop" in warnings
    assert "too soon" not in warnings
    assert Path("a.wav").read_bytes() == Path("b.wav").read_bytes() != Path("c.wav").read_bytes()


def test_a_model_that_stops_at_once_gets_a_warning(capsys):
    assert main([*SPEAK, "The train leaves at noon.", "out.wav"]) == 0
    assert "stopped after 0.02 seconds, too soon" in capsys.readouterr().err


def test_evaluate_reads_a_file_as_notepad_saves_it(capsys):
    save_recognizer(Path("ears"))
    Path("lines.txt").write_text(
        "A.\r\n\r\n* * *\r\n A boat \r\n", encoding="utf-8-sig", newline=""
    )
    command = ["evaluate", "voice", "lines.txt", "--recognizer", "ears"]
    assert main([*command, "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["wer"], result["cer"], result["never_stopped"]) == (1 / 3, 4 / 6, [])
    assert [(worst["text"], worst["heard"]) for worst in result["worst"]] == [("A boat", "A")]
    assert main(command) == 0
    assert "33.3% of 3" in capsys.readouterr().out


def test_fit_evaluates_at_each_validation(corpus_folder, capsys):
    save_recognizer(Path("ears"))
    Path("lines.txt").write_text("A boat")
    flags = "fit --config tiny --data.data corpus --trainer.max_steps 1 --json --evaluate lines.txt"
    flags += " --recognizer ears --trainer.val_check_interval 1 --model.vocoder griffin-lim"
    assert main([*flags.split(), "--model.config", json.dumps(TINY)]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["val_wer"] == 0.5
    assert Path(result["model"]).with_name("samples").joinpath("step-0000001.wav").exists()


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("speak nowhere Hello out.wav", 2, "no model at nowhere"),
        ("speak . Hello out.wav", 1, "not a voice"),
        ("speak voice Hello out.wav --vocoder ./nowhere", 2, "--vocoder griffin-lim"),
        ("speak voice Hello nowhere/out.wav", 2, "folder that exists"),
        ("speak voice nowhere.txt out.wav", 2, "no text file"),
        ("speak voice empty.txt out.wav --vocoder griffin-lim", 1, "empty"),
        ("speak voice Hello out.wav --vocoder griffin-lim --speaker bob", 2, "'anna', '7'"),
        ("evaluate voice nowhere.txt", 2, "no text file"),
        ("evaluate voice empty.txt", 1, "no sentence"),
        ("evaluate voice wide.txt", 1, "Save it as UTF-8"),
        ("evaluate voice long.txt", 1, "line 2: 1,000 characters"),
    ],
)
def test_a_mistake_gets_a_message_and_no_file(command, status, message, capsys):
    Path("empty.txt").write_text("\n")
    Path("wide.txt").write_text("Hello", encoding="utf-16")
    Path("long.txt").write_text("Hello\n" + "word " * 200)
    assert main(command.split()) == status
    assert message in capsys.readouterr().err
    assert not Path("out.wav").exists()


def test_speak_replaces_its_own_take_and_nothing_else(capsys):
    soundfile.write("recording.wav", [0.1] * 99, 16_000)
    Path("chapter.txt").write_text("Hello.")
    for name in ("recording.wav", "chapter.txt", "voice/config.json"):
        before = Path(name).read_bytes()
        assert main([*SPEAK, "chapter.txt", name]) == 2
        assert "--force" in capsys.readouterr().err
        assert Path(name).read_bytes() == before
    assert main([*SPEAK, "One.", "recording.wav", "--force"]) == 0
    assert main([*SPEAK, "One. Two.", "recording.wav"]) == 0
    with wave.open("recording.wav") as file:
        assert file.getnframes() == 2 * SENTENCE + PAUSE
