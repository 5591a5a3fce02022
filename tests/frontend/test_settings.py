"""Which language and settings apply, and that nothing is changed or guessed unseen."""

import os
import subprocess
import sys
import warnings

import jsonargparse
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ttsdata import (
    PhonemeTokenizer,
    SpeechT5Tokenizer,
    TextFrontend,
    TextNormalizer,
    TTSDataWarning,
)
from ttsdata.errors import TextError, UsageError
from ttsdata.frontend import as_frontend
from ttsdata.frontend.scripts import alphabet

pytestmark = pytest.mark.filterwarnings("error::ttsdata.TTSDataWarning")

HINDI = SpeechT5Tokenizer().extended(alphabet("hi"))


@pytest.mark.parametrize("normalizer", ["auto", TextNormalizer("de", replacements={"x": "y"})])
@pytest.mark.parametrize("name", ["", "spm_char.model", "text_frontend.json"])
def test_an_option_wins_then_the_clips_language_then_the_saved_one(normalizer, name, tmp_path):
    TextFrontend(normalizer=normalizer, language="de", lowercase=True).save(tmp_path)
    saved = as_frontend(str(tmp_path / name))
    assert saved.read(["Cat 2", "Cat 2"], [None, "fr"]).texts.to_pylist() == [
        "cat zwei",
        "cat deux",
    ]
    assert as_frontend(tmp_path, language="en", lowercase=False).spoken("Cat 2") == "Cat two"


def test_a_saved_normaliser_reads_as_it_did_before_saving(tmp_path):
    frontend = TextFrontend(normalizer=TextNormalizer("fr"), language="de")
    frontend.save(tmp_path)
    assert TextFrontend(tmp_path).spoken("2") == frontend.spoken("2") == "deux"


def test_english_numbers_in_a_german_text_are_a_doubt():
    frontend = TextFrontend(normalizer=TextNormalizer(replacements={"a": "b"}), language="de")
    assert frontend.read(["2 Katzen"]).doubts.to_pylist() == ["2"]


def test_a_saved_config_states_no_language(tmp_path):
    TextFrontend(language="de").save(tmp_path)
    parser = jsonargparse.ArgumentParser(exit_on_error=False)
    parser.add_argument("--text", type=TextFrontend)
    given = parser.parse_args(["--text=ttsdata.TextFrontend", f"--text.tokenizer={tmp_path}"])
    for config in (given, parser.parse_string(parser.dump(given))):
        assert parser.instantiate(config).text.spoken("2") == "zwei"


@pytest.mark.slow
def test_a_hub_id_brings_its_settings(tmp_path):
    model, commit = tmp_path / "models--some--voice", "0" * 40
    TextFrontend(language="de").save(model / "snapshots" / commit)
    (model / "refs").mkdir()
    (model / "refs" / "main").write_text(commit)
    program = "import ttsdata; print(ttsdata.TextFrontend('some/voice').spoken('2'))"
    offline = os.environ | {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    assert subprocess.check_output([sys.executable, "-c", program], env=offline) == b"zwei\n"


@pytest.mark.parametrize("normalizer", ["auto", TextNormalizer(replacements={"a": "b"})])
@pytest.mark.parametrize("texts", [["मेरे पास 25 किताबें"], ["iPhone 15 खरीदा"], ["बिल्ली", "25"]])
def test_a_number_in_another_script_is_not_english_by_default(normalizer, texts, tmp_path):
    frontend = TextFrontend(HINDI, normalizer=normalizer)
    TextFrontend(HINDI, normalizer=normalizer, language="en").save(tmp_path)
    for assuming in (frontend, TextFrontend.load(tmp_path)):
        with pytest.raises(TextError, match=r"read in English.*language="):
            assuming.read(texts).report.enforce()
        assert assuming.spoken("बिल्ली and a cat") != ""
    assert frontend.spoken("पास 2", "en") == "पास two"
    assert TextFrontend.load(tmp_path, language="en").spoken("पास 2") == "पास two"


def test_a_number_in_mostly_latin_letters_is_refused_or_doubted_if_another_script_is_there():
    frontend, mixed = TextFrontend(HINDI), "Amazon Prime subscription का price 499 rupees"
    for texts in (["Amazon Prime subscription price 499 है"], [mixed, "मैं घर जा रहा हूँ", "यह अच्छा है"]):
        with pytest.raises(TextError, match=r"read in English.*language="):
            frontend.read(texts).report.enforce()
    assert frontend.read([mixed, "It costs 499 at the café"]).doubts.to_pylist() == ["499", ""]
    assert frontend.read([mixed], ["en"]).doubts.to_pylist() == [""]


def test_a_greek_symbol_does_not_make_english_another_script():
    assert TextFrontend(SpeechT5Tokenizer().extended("ψ")).spoken("ψ 3").endswith("three")


@pytest.mark.parametrize(
    ("language", "two"), [("KR", "이"), ("JP", "二"), ("ZH", "二"), ("cmn", "二"), ("SP", "dos")]
)
def test_the_codes_that_tools_write_are_taken(language, two):
    assert TextFrontend(SpeechT5Tokenizer().extended("이二")).spoken("2", language) == two


@pytest.mark.parametrize(
    ("tag", "two"), [("VN", "hai"), ("cz", "dva"), ("<|de|>", "zwei"), ("[FR]", "deux")]
)
def test_a_country_code_or_a_wrapped_code_is_taken(tag, two):
    assert TextFrontend(language=tag).spoken("2") == two


def test_a_greek_raised_dot_stays_a_pause():
    assert TextFrontend(language="el").spoken("a\u0387 b") == "a, b"


def test_a_sentence_is_no_language():
    assert TextFrontend(language="Swiss German").spoken("a") == "a"
    with pytest.raises(UsageError, match="tag such as"):
        TextFrontend(language="It was a dark night.")


@pytest.mark.slow
@given(st.text("ab .ﬁ…Ａʰ\u200d\xa0\té", max_size=8))
def test_spoken_is_what_the_ids_hold(text):
    frontend = TextFrontend()
    with warnings.catch_warnings(action="ignore"):
        assert frontend.spoken(text) == frontend.tokenizer.decode(frontend.encode(text), True)


def test_letters_that_sentencepiece_merges_are_told_and_can_be_kept_apart(tmp_path):
    import transformers

    with pytest.warns(TTSDataWarning, match="'ʰ' as 'h'.*vocab extend"):
        assert TextFrontend().spoken("pʰal") == "phal"
    frontend = TextFrontend(SpeechT5Tokenizer().extended("ʰ\u200c"))
    frontend.save(tmp_path)
    assert frontend.spoken("pʰ\u200cﬁ") == "pʰ\u200cfi"
    theirs = transformers.AutoTokenizer.from_pretrained(tmp_path).encode("aʰ\u200c")
    assert frontend.encode("aʰ\u200c").tolist() == theirs == [4, 7, 81, 82, 2]


@pytest.mark.parametrize(
    ("marks", "plain"), [("।॥۔։።。။។།", "."), ("؟？፧", "?"), ("،、፣", ","), ("|", ".")]
)
def test_a_full_stop_stays_a_full_stop(marks, plain):
    frontend = TextFrontend(language="hi")
    assert {frontend.spoken(f"a{mark}") for mark in marks} == {f"a{plain}"}


@pytest.mark.parametrize("text", ["ni3 hao3", "mol+oko hor+osho", "$aribotu $Ay"])
def test_marks_inside_most_words_are_told_then_refused_and_can_be_kept(text):
    with warnings.catch_warnings(record=True, action="always") as told:
        TextFrontend().read([text] * 5).report.enforce()
    assert any("signs inside" in str(warning.message) for warning in told)
    with pytest.raises(TextError, match=r"signs inside.*vocab extend"):
        TextFrontend().read([text] * 50).report.enforce()
    keeping = TextFrontend(SpeechT5Tokenizer().extended("3+$"))
    assert keeping.spoken(f"{text} 7") == f"{text} seven"


def test_amounts_and_ordinals_are_no_marked_words():
    report = TextFrontend().read(["£786.", "570%.", "1st", "$5m", "4x4"] * 50).report
    assert report.refusal() is None
    assert "marked word" not in report.notices()


def test_guesses_are_told_once_with_a_count_and_examples():
    texts = ["on 3/4/2021", "2 cats", "on 5/6/2021"]
    read = TextFrontend().read(texts, ids=["a", "b", "c"])
    assert read.doubts.to_pylist() == ["3/4/2021", "", "5/6/2021"]
    with pytest.warns(TTSDataWarning, match="2 of 3 texts.*'3/4/2021' in a") as told:
        read.report.enforce()
    assert len(told) == 1
    frontend = TextFrontend()
    with pytest.warns(TTSDataWarning, match="guess"):
        frontend.read_batch(texts)
    frontend.read_batch(texts)


def test_lower_case_follows_spelling_out_and_the_language():
    assert TextFrontend(lowercase=True).spoken("HE HAS 2 <mask>") == "he has two <mask>"
    assert TextFrontend("byte", lowercase=True, language="tr").spoken("IŞIK İZ") == "ışık iz"


def test_a_corpus_in_capitals_is_told_unless_a_choice_was_made():
    texts = ["HE HOPED THERE WOULD BE STEW", "STUFF IT INTO YOU", "Hello"]
    with pytest.warns(TTSDataWarning, match="2 of 3 texts are in capitals.*lowercase=True"):
        TextFrontend().read(texts).report.enforce()
    TextFrontend().read(texts[1:]).report.enforce()
    for lowercase in (True, False):
        TextFrontend(lowercase=lowercase).read(texts).report.enforce()


def test_differences_from_a_saved_frontend_are_named(tmp_path):
    TextFrontend(SpeechT5Tokenizer().extended("ç"), lowercase=True).save(tmp_path)
    assert TextFrontend(tmp_path, language="tr").differences(tmp_path) == []
    other = TextFrontend(SpeechT5Tokenizer().extended("ж"))
    assert other.differences(tmp_path) == ["lowercase=True, not None", "another vocabulary"]


def test_other_ids_from_the_same_vocabulary_are_a_difference(tmp_path):
    TextFrontend(PhonemeTokenizer(interleave=True)).save(tmp_path)
    assert TextFrontend("ipa").differences(tmp_path) == ["interleave=True, not False"]
