import io
import json

import pytest

from ttsdata import TextFrontend, TextNormalizer
from ttsdata.cli.main import main


def results(capsys, *arguments):
    assert main(["tokenize", "--json", *map(str, arguments)]) == 0
    return json.loads(capsys.readouterr().out)["texts"]


def pipe(monkeypatch, content):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))


def test_it_shows_the_spoken_text_pieces_and_ids(capsys):
    assert main(["tokenize", "1"]) == 0
    lines = ["text    1", "spoken  one", "pieces  ▁ o n e </s>", "ids     4 8 9 5 2"]
    assert capsys.readouterr().out.splitlines() == lines


def test_arguments_stay_text(capsys):
    texts = ["null", "a: b", "[1]", "007"]
    assert [row["text"] for row in results(capsys, *texts, "--tokenizer", "byte")] == texts


def test_each_line_of_input_is_a_text_however_it_was_saved(capsys, monkeypatch):
    pipe(monkeypatch, "\ufeff2\r\n\r\ncafé".encode())
    assert [row["spoken"] for row in results(capsys, "--language", "fr")] == ["deux", "", "café"]


def test_a_saved_folder_brings_its_settings_and_flags_override_them(capsys, tmp_path):
    TextFrontend(normalizer=TextNormalizer("de", replacements={"x": "iks"})).save(tmp_path)
    for flags, spoken in [([], "zwei iks"), (["--normalizer", "none"], "2 x")]:
        assert results(capsys, "2 x", "--tokenizer", tmp_path, *flags)[0]["spoken"] == spoken
    assert results(capsys, "Mr. Lee", "--normalizer", "full")[0]["spoken"].lower() == "mister lee"
    assert results(capsys, "öldü", "--language", "tr", "--fold-letters")[0]["spoken"] == "oldu"


def test_a_loss_is_a_warning_and_the_terminal_is_not_obeyed(capsys):
    assert main(["tokenize", "a😀\x1b[m"]) == 0
    output = capsys.readouterr()
    assert "warning: " in output.err
    assert "\x1b" not in output.out + output.err


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["öldü", "--language", "tr"], 1, "vocab extend"),
        (["a\udcff"], 1, "surrogate"),
        ([], 1, "not UTF-8"),
        (["cat", "--tokenizer", "null:9"], 1, "'cat'"),
        (["a", "--tokenizer", "absent"], 2, "speecht5, byte"),
        (["a", "--normalizer", "full", "--language", "tlh"], 2, "'tlh'"),
    ],
)
def test_a_mistake_gets_a_message_and_its_status(arguments, status, cause, capsys, monkeypatch):
    pipe(monkeypatch, "café".encode("latin-1"))
    assert main(["tokenize", *arguments]) == status
    assert cause in capsys.readouterr().err
