import json
from pathlib import Path

import pytest

from tests.tokenizers.kinds import KINDS, SAMPLING, SENTENCES, build, for_tokenizer, trained
from ttsdata import (
    ByteTokenizer,
    SpeechT5Tokenizer,
    SPieceTokenizer,
    TextFrontend,
    TextNormalizer,
    TTSDataWarning,
    WordPieceTokenizer,
    load_tokenizer,
)
from ttsdata.errors import PathError, TextError, UsageError

FORMAT_1 = Path(__file__).parent / "format_1"


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_frontend_reads_alike_beside_a_models_config(kind, tmp_path):
    frontend, run = TextFrontend(build(kind, tmp_path), language="de"), tmp_path / "run"
    before = frontend.fingerprint
    text = for_tokenizer(frontend.tokenizer, "der fuchs 2")
    ids = frontend.encode(text).tolist()
    run.mkdir()
    (run / "config.json").write_text(config := '{"model_type": "speecht5"}')
    frontend.save(run)
    loaded = TextFrontend.load(run.rename(tmp_path / "moved"))
    assert loaded.encode(text).tolist() == ids
    assert loaded.fingerprint == frontend.fingerprint == before
    assert type(load_tokenizer(tmp_path / "moved")) is type(frontend.tokenizer)
    assert (tmp_path / "moved" / "config.json").read_text() == config


def test_settings_and_sampling_are_saved(tmp_path):
    normalizer = TextNormalizer("en-GB", replacements={"GIF": "jif"})
    tokenizer = SPieceTokenizer(trained(), sp_model_kwargs=SAMPLING)
    TextFrontend(tokenizer, normalizer=normalizer, fold_letters=True).save(tmp_path)
    loaded = TextFrontend.load(tmp_path)
    assert (loaded.normalizer, loaded.language, loaded.fold_letters) == (normalizer, "en-GB", True)
    assert len(loaded.batch_encode([SENTENCES[2]] * 50)[0].unique(dim=0)) > 1


def test_transformers_loads_the_tokenizer_of_a_saved_speecht5_frontend(tmp_path):
    import transformers

    frontend = TextFrontend(SpeechT5Tokenizer().extended("ç"))
    frontend.save(tmp_path)
    original = transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert original.encode("aç<mask>") == frontend.encode("aç<mask>").tolist() == [4, 7, 81, 79, 2]


@pytest.mark.filterwarnings("ignore:.*other rules")
def test_folders_of_format_version_1_still_load():
    letters = TextFrontend.load(FORMAT_1 / "speecht5")
    assert letters.tokenizer.pieces(letters.encode("2 ö")) == [*"▁zwei▁ö", "</s>"]
    assert TextFrontend.load(FORMAT_1 / "wordpiece").encode("2 GIF").tolist() == [2, 3, 4]


@pytest.mark.filterwarnings("ignore:.*other rules")
def test_folders_of_format_version_2_still_load():
    folder = FORMAT_1.with_name("format_2")
    with pytest.raises(UsageError, match=r"str\.strip"):
        TextFrontend.load(folder)
    loaded = TextFrontend.load(folder, normalizer=str.strip)
    assert (loaded.language, loaded.lowercase, loaded.g2p) == ("es", True, "espeak")
    assert loaded.encode("SOL").tolist() == [0, 1, 3, 1, 4, 1, 5, 1, 6, 1, 2]


def test_the_fingerprint_changes_with_whatever_changes_the_reading():
    added = SpeechT5Tokenizer()
    added.add_tokens("<laugh>")
    frontends = [
        TextFrontend(),
        TextFrontend(added),
        TextFrontend(SpeechT5Tokenizer().extended("ç")),
        TextFrontend(language="de"),
        TextFrontend(fold_letters=True),
        TextFrontend(normalizer=None),
        TextFrontend(lowercase=True),
        TextFrontend("ipa"),
        TextFrontend("phonemes"),
        TextFrontend(normalizer=lambda text: text + "."),
        TextFrontend(normalizer=lambda text: text + "!"),
        TextFrontend(normalizer=TextNormalizer()),
        TextFrontend(normalizer=TextNormalizer(replacements={"a": "b"})),
        TextFrontend(SPieceTokenizer(trained())),
        TextFrontend(SPieceTokenizer(trained(), add_eos=False)),
        TextFrontend(WordPieceTokenizer({"a": 0})),
        TextFrontend(WordPieceTokenizer({"b": 0})),
    ]
    assert len({frontend.fingerprint for frontend in frontends}) == len(frontends)


def test_a_tokenizer_class_of_ones_own_is_not_saved(tmp_path):
    class Mine(ByteTokenizer):
        pass

    frontend = TextFrontend(Mine())
    assert frontend.has_user_code
    assert frontend.fingerprint != TextFrontend("byte").fingerprint
    with pytest.raises(UsageError, match="is code"):
        frontend.save(tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_saved_function_is_asked_for(tmp_path):
    TextFrontend(normalizer=str.swapcase, language="de").save(tmp_path)
    for opening in (TextFrontend.load, TextFrontend):
        with pytest.raises(UsageError, match=r"str\.swapcase.*normalizer="):
            opening(tmp_path)
        loaded = opening(tmp_path, normalizer=str.swapcase)
        assert (loaded.spoken("Ab"), loaded.language) == ("aB", "de")
    assert len(load_tokenizer(tmp_path)) == 81


def test_a_missing_newer_or_damaged_folder_is_explained(tmp_path):
    with pytest.raises(PathError, match=r"TextFrontend\.save"):
        TextFrontend.load(tmp_path)
    TextFrontend("byte").save(tmp_path)
    file = tmp_path / "text_frontend.json"
    saved = json.loads(file.read_text())
    for change, cause in [
        ({"format_version": 3}, "upgrade ttsdata"),
        ({"tokenizer": {"class": "Other", "options": {}}}, "damaged"),
        ({"tokenizer": None}, "damaged"),
    ]:
        file.write_text(json.dumps(saved | change))
        with pytest.raises(TextError, match=cause):
            TextFrontend.load(tmp_path)
    file.write_text(json.dumps(saved | {"rules": [0, 0]}))
    with pytest.warns(TTSDataWarning, match="other rules"):
        TextFrontend.load(tmp_path)
