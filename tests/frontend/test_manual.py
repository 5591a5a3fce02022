"""docs/text.md, followed word for word, and text settings through the other commands."""

import json
import re
import shlex
import shutil
import warnings
from pathlib import Path

import pytest
import soundfile
from lightning import Trainer

from ttsdata import (
    SpeechT5TTS,
    TextFrontend,
    TTSDataModule,
    TTSDataWarning,
    Voice,
    check_corpus,
    read_corpus,
)
from ttsdata.cli.demo import SAMPLE
from ttsdata.cli.main import main
from ttsdata.errors import UsageError

PAGE = Path(__file__).parents[2] / "docs" / "text.md"
HINDI = ["मेरे पास 25 किताबें हैं।", "बिल्ली सो रही है।", "आज मौसम अच्छा है।"]
RUSSIAN = ["У меня 25 книг.", "Привет, как дела?", "Окно закрыто."]


def write_corpus(folder, texts):
    (folder / "wavs").mkdir(parents=True)
    rows = []
    for number, (text, clip) in enumerate(zip(texts, read_corpus(SAMPLE), strict=False)):
        shutil.copy(clip.audio.path, folder / "wavs" / f"c{number}{Path(clip.audio.path).suffix}")
        rows.append(f"c{number}|{text}\n")
    (folder / "metadata.csv").write_text("".join(rows), "utf-8")
    return folder


def trained_texts(corpus, **options):
    loader = TTSDataModule(corpus, val_size=0, num_workers=0, **options).train_dataloader()
    return {i: text for b in loader for i, text in zip(b.utterance_ids, b.texts, strict=True)}


def fit(corpus, model, **options):
    trainer = Trainer(max_steps=1, logger=False, enable_checkpointing=False, accelerator="cpu")
    trainer.fit(model, datamodule=TTSDataModule(corpus, val_size=0, num_workers=0, **options))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "code", "texts", "number", "unseen"),
    [("hindi", "hi", HINDI, "पच्चीस", "झ"), ("russian", "ru", RUSSIAN, "двадцать пять", "ф")],
    ids=["hindi", "russian"],
)
def test_the_page_leads_to_a_model_that_takes_a_number_and_an_unseen_letter(
    name, code, texts, number, unseen, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    corpus = write_corpus(tmp_path / f"{name}-corpus", texts)
    [block] = re.findall(r"^```sh\n(.*?)^```", PAGE.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    if code == "ru":
        block = re.sub(r"\bhi\b", code, block.replace("hindi", name))
        block = re.sub('".*"', '"Это 25 фильмов."', block)
    commands = [shlex.split(line)[1:] for line in block.splitlines()]
    for command in commands:
        assert main(command) == 0
    assert soundfile.info(f"{code}.wav").duration > 0
    assert trained_texts(corpus, tokenizer=f"{code}-vocab")["c0"] == texts[0].replace("25", number)

    sentence, voice = commands[-1][2], Voice(f"{code}-voice", vocoder="griffin-lim")
    assert unseen in sentence
    assert unseen not in "".join(texts).lower()
    ids = voice.frontend.encode(sentence)
    assert voice.frontend.tokenizer.decode(ids, True) == sentence.replace("25", number)
    assert ids.max() < voice.model.config.vocab_size


@pytest.mark.slow
def test_a_model_trained_on_phonemes_speaks_from_text(tmp_path):
    corpus = write_corpus(tmp_path / "corpus", ["2 niños.", "Sol."])
    assert trained_texts(corpus, tokenizer="phonemes", language="es")["c0"] == "dˈos nˈiɲos."
    fit(corpus, SpeechT5TTS(output_dir=tmp_path / "voice"), tokenizer="phonemes", language="es")
    voice = Voice(tmp_path / "voice", vocoder="griffin-lim")
    assert voice.frontend.spoken("3") == "tɾˈes"
    with warnings.catch_warnings(action="ignore"):
        assert len(voice.speak("3"))


@pytest.mark.slow
def test_a_model_trained_with_a_function_asks_for_it(tmp_path):
    corpus, folder = write_corpus(tmp_path / "corpus", ["A cat.", "A dog."]), tmp_path / "voice"
    fit(corpus, SpeechT5TTS(output_dir=folder), normalizer=str.lower)
    with pytest.raises(UsageError, match=r"str\.lower.*normalizer="):
        Voice(folder, vocoder="griffin-lim")
    assert Voice(folder, vocoder="griffin-lim", normalizer=str.lower).frontend.spoken("A") == "a"
    assert Voice(folder, vocoder="griffin-lim", normalizer=str).frontend.spoken("A") == "A"
    with pytest.warns(TTSDataWarning, match=r"was trained with.*str\.lower.*tokenizer="):
        fit(corpus, SpeechT5TTS(folder))


def test_guesses_are_found_and_can_be_left_out(tmp_path, capsys):
    texts = [clip.text for clip in read_corpus(SAMPLE)][:3]
    corpus = write_corpus(tmp_path / "corpus", [texts[0], texts[1] + " 3/4/21", texts[2]])
    main(["check", str(corpus), "--json"])
    findings = json.loads(capsys.readouterr().out)["findings"]
    [finding] = [finding for finding in findings if finding["kind"] == "uncertain_reading"]
    assert (finding["id"], finding["severity"]) == ("c1", "warning")
    assert "'3/4/21'" in finding["message"]
    assert (
        main(["export", str(corpus), str(tmp_path / "out"), "--to=ljspeech", "--drop-flagged"]) == 0
    )
    assert [clip.id for clip in read_corpus(tmp_path / "out")] == ["c0", "c2"]


def test_check_names_the_clips_that_have_no_phonemes(tmp_path, capsys):
    corpus = write_corpus(tmp_path / "corpus", ["Hello there.", "Привет."])
    assert main(["check", str(corpus), "--tokenizer", "phonemes", "--json"]) == 1
    findings = json.loads(capsys.readouterr().out)["findings"]
    [error] = [finding for finding in findings if finding["severity"] == "error"]
    assert (error["id"], error["kind"]) == ("c1", "unknown_characters")
    assert "Привет" in error["message"]


def test_tokenize_shows_phonemes(capsys):
    assert main(["tokenize", "2", "--tokenizer", "phonemes", "--language", "es", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["texts"][0]["pieces"] == [*"dˈos", "</s>"]


def test_a_vocabulary_is_not_made_with_english_numbers_in_hindi(tmp_path, capsys):
    corpus = write_corpus(tmp_path / "corpus", HINDI)
    for action in ("extend", "train"):
        assert main(["vocab", action, str(corpus), str(tmp_path / "out")]) != 0
        assert "--language" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
@pytest.mark.parametrize("action", ["extend", "train"])
@pytest.mark.parametrize("texts", [["ni3 hao3", "feng1 da4"], ["pʰal kʷa", "phal kwa"]])
def test_a_new_vocabulary_keeps_tones_and_modifiers(action, texts, tmp_path):
    corpus = write_corpus(tmp_path / "corpus", texts)
    assert main(["vocab", action, str(corpus), str(tmp_path / "out")]) == 0
    assert sorted(trained_texts(corpus, tokenizer=tmp_path / "out").values()) == sorted(texts)


def test_a_vocabulary_says_what_an_unknown_language_costs(tmp_path, capsys):
    corpus = write_corpus(tmp_path / "corpus", HINDI)
    assert main(["vocab", "extend", str(corpus), str(tmp_path / "out"), "--language=hindy"]) == 0
    printed = capsys.readouterr()
    assert "no rules for numbers in 'hindy'" in printed.err
    assert "No alphabet is known for 'hindy'" in printed.out


def test_check_says_when_clips_keep_their_own_language(tmp_path):
    corpus = read_corpus(write_corpus(tmp_path / "corpus", ["2 chats"]), language="fr")
    assert "read in it, not in 'de'" in check_corpus(corpus, language="de").to_text()
    for language in (None, "fr-FR"):
        assert "their own language" not in check_corpus(corpus, language=language).to_text()


@pytest.mark.slow
def test_a_stated_language_wins_over_that_of_a_loaded_frontend(tmp_path):
    corpus = write_corpus(tmp_path / "corpus", ["2 chats"])
    TextFrontend(language="es").save(tmp_path / "saved")
    loaded = TextFrontend.load(tmp_path / "saved")
    assert trained_texts(corpus, tokenizer=loaded, language="fr") == {"c0": "deux chats"}
    assert loaded.spoken("2") == "dos"
    with pytest.raises(UsageError, match="its own"):
        trained_texts(corpus, tokenizer=TextFrontend(language="es"), language="fr")


def test_capitals_are_reported_unless_they_are_lowered(tmp_path):
    corpus = write_corpus(tmp_path / "corpus", ["HE HAD 2 CATS"])
    with pytest.warns(TTSDataWarning, match="capitals.*lowercase=True"):
        trained_texts(corpus)
    with warnings.catch_warnings(action="error", category=TTSDataWarning):
        assert trained_texts(corpus, lowercase=True) == {"c0": "he had two cats"}
        lowered = trained_texts(corpus, normalizer=lambda text: text.lower().replace("2", "two"))
        assert lowered == {"c0": "he had two cats"}
