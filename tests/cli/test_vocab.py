import json

import pytest
import sentencepiece

from ttsdata import SpeechT5Tokenizer, TextFrontend
from ttsdata.cli.main import main

TEXTS = ["Açık göz öldü, 5 çocuk güldü.", "Pijamalı hasta yağız şoföre çabucak güvendi."]


@pytest.fixture
def turkish(tmp_path):
    """Transcripts alone: these commands need no audio."""
    (folder := tmp_path / "turkish").mkdir()
    lines = [f"clip{number}|{text}\n" for number, text in enumerate(TEXTS)]
    (folder / "metadata.csv").write_text("".join(lines), "utf-8")
    return folder


@pytest.fixture
def vocab(capsys):
    def run(*arguments):
        assert main(["vocab", *map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_the_report_has_counts_examples_and_the_verdict(vocab, turkish, capsys):
    report = vocab("report", turkish, "--language", "tr")
    rows = {row["character"]: row for row in report["characters"]}
    assert rows.keys() == set("çıöüğş5")
    assert (rows["ü"]["count"], rows["ü"]["ids"]) == (4, ["clip0", "clip1"])
    assert (rows["ü"]["fate"], rows["5"]["fate"]) == ("unknown", "spelled out")
    assert "yağız" in rows["ğ"]["examples"][0]
    assert "vocab extend" in report["refusal"]
    assert vocab("report", turkish, "--tokenizer", "byte")["characters"] == []
    assert main(["vocab", "report", str(turkish)]) == 0
    assert "U+011F" in capsys.readouterr().out


@pytest.mark.parametrize("flags", [["--language", "tr"], []])
def test_after_extending_turkish_round_trips_also_in_transformers(vocab, turkish, tmp_path, flags):
    import transformers

    result = vocab("extend", turkish, tmp_path / "out", "--characters", "Ç", *flags)
    assert result["added"].keys() >= set("çıöüğşÇÖÜĞŞ")
    assert sorted(result["added"].values()) == list(range(81, result["size"]))
    frontend = TextFrontend.load(tmp_path / "out")
    assert frontend.tokenizer.get_vocab() == SpeechT5Tokenizer().get_vocab() | result["added"]
    ids = frontend.encode(TEXTS[1]).tolist()
    assert frontend.tokenizer.decode(ids, skip_special_tokens=True) == TEXTS[1]
    assert transformers.SpeechT5Tokenizer.from_pretrained(tmp_path / "out").encode(TEXTS[1]) == ids
    assert (
        vocab("extend", turkish, tmp_path / "more", "--tokenizer", tmp_path / "out")["added"] == {}
    )


@pytest.mark.parametrize("flags", [[], ["unigram", "--size", 900], ["bpe", "--size", 50]], ids=str)
def test_a_trained_model_holds_the_spoken_text(vocab, turkish, tmp_path, flags):
    result = vocab(
        "train", turkish, tmp_path / "out", "--language", "tr", "--type", *flags or ["char"]
    )
    model = sentencepiece.SentencePieceProcessor(model_file=str(tmp_path / "out/spm_char.model"))
    pieces = model.id_to_piece(list(range(len(model))))
    assert (pieces[:4], len(pieces)) == (["<s>", "<pad>", "</s>", "<unk>"], result["size"])
    assert (max(map(len, pieces[4:])) > 1) == bool(flags)
    ids = TextFrontend.load(tmp_path / "out").encode(TEXTS[0]).tolist()
    assert model.decode(ids) == TEXTS[0].replace("5", "beş")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train", "--type", "bpe", "--size", "10"], "Raise --size"),
        (["train", "--type", "bpe", "--size", "-1"], "--size must be"),
        (["train", "--size", "100"], "--type unigram"),
        (["extend", "--tokenizer", "byte"], "vocab train"),
    ],
)
def test_a_wrong_call_writes_nothing(turkish, tmp_path, capsys, arguments, cause):
    action, *flags = arguments
    assert main(["vocab", action, str(turkish), str(tmp_path / "out"), *flags]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_used_folder_is_written_to_only_by_force(vocab, turkish, tmp_path, capsys):
    size = vocab("extend", turkish, tmp_path / "out")["size"]
    assert main(["vocab", "train", str(turkish), str(tmp_path / "out")]) == 2
    assert "--force" in capsys.readouterr().err
    assert len(TextFrontend.load(tmp_path / "out").tokenizer) == size
    size = vocab("train", turkish, tmp_path / "out", "--force")["size"]
    assert len(TextFrontend.load(tmp_path / "out").tokenizer) == size < 81


def test_no_vocabulary_is_written_over_a_models_or_into_a_full_folder_at_home(
    corpus_folder, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert main(["vocab", "extend", str(corpus_folder), "~/corpus"]) == 2
    assert "not empty" in capsys.readouterr().err
    (tmp_path / "voice").mkdir()
    (tmp_path / "voice/model.safetensors").touch()
    assert main(["vocab", "train", str(corpus_folder), "~/voice", "--force"]) == 2
    assert "trained model" in capsys.readouterr().err
