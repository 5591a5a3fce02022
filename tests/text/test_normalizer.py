import pickle
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ttsdata.common.languages import base_language
from ttsdata.errors import TextError, UsageError
from ttsdata.text import TextNormalizer

PIECES = [
    *"0123456789.,:/-–—'\"$£€%°^#&+=<>~x×½²⁻₂①٣Ⅳ \u202f\xa0\n",
    *re.split(" ", "000 1850 1st s. d. km m Mr. St. No. May in a the IV I Henry pm h Mio. Uhr"),
    *re.split(" ", "( ) 2020 г. в -го 年 〜 万 개 वीं tr USD"),
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.just(" "), max_size=12).map("".join) | st.text()


@pytest.mark.slow
@pytest.mark.parametrize(
    "language", ["en", "en-GB", "de", "fr", "es", "hi", "ko", "ru", "vi", "zh"]
)
@settings(max_examples=80)
@given(text=TEXTS)
def test_no_digit_is_left_and_a_second_pass_changes_nothing(language, text):
    normalize = TextNormalizer(language)
    for read in (normalize, normalize.spell_out):
        spoken = read(text)
        assert not any(character.isdigit() for character in spoken)
        assert read(spoken) == spoken


@pytest.mark.parametrize(("language", "seven"), [("en", "seven"), ("de", "sieben")])
@pytest.mark.parametrize("shape", ["{}", "${}", "{}th", "0.{}", "{}%", "{} km", "2^{}", "1/{}"])
def test_a_5000_digit_number_is_read_digit_by_digit(language, seven, shape):
    spoken = TextNormalizer(language)(shape.format("7" * 5000))
    assert " ".join([seven] * 5000) in spoken


@pytest.mark.slow
@pytest.mark.parametrize("language", ["en", "de"])
@pytest.mark.parametrize("unit", ["7", ",777", ".777", "\u202f777", "a.", "X", " ", "⁻", "\u2064"])
def test_a_long_run_is_read_to_its_end(language, unit):
    # At this length, a pattern that rereads the run from each of its places would stall.
    text = "é 7" + unit * (50_000 // len(unit)) + ".com 0"
    assert TextNormalizer(language)(text).endswith(("zero", "null"))


def test_spoken_text_matches_the_readers_of_ljspeech(reference):
    def words(text):
        return re.sub(r"\b(?:and|the|of)\b|[^a-z]", "", text.lower())

    lines = (reference / "ljspeech-text/metadata.csv").read_text(encoding="utf-8").splitlines()
    rows = [line.split("|")[1:] for line in lines]
    normalize = TextNormalizer()
    # LJSpeech's readers say the day of "June 3" as a cardinal, so those rows are left out.
    has_day = re.compile(r"[A-Z][a-z]+ \d\d?\b|\b\d\d? [A-Z]")
    scored = [row for row in rows if re.search(r"\d", row[0]) and not has_day.search(row[0])]
    right = sum(words(normalize.spell_out(raw)) == words(spelled) for raw, spelled in scored)
    assert len(scored) > 400
    assert right / len(scored) >= 0.96
    assert all(normalize.spell_out(raw) == raw for raw, _ in rows if not re.search(r"[\d&]", raw))


@pytest.mark.parametrize(("text", "found"), [(None, "None"), (5, "int"), (b"5", "bytes")])
def test_what_is_not_text_is_refused_by_name(text, found):
    with pytest.raises(TypeError, match=f"must be a string, not {found}"):
        TextNormalizer()(text)


def test_a_lone_surrogate_is_refused_with_its_place():
    with pytest.raises(TextError, match=r"lone surrogate, U\+D800, at index 2"):
        TextNormalizer()("a \ud800")


@pytest.mark.parametrize("language", ["xx", "Klingon", ""])
def test_an_unsupported_language_is_refused_with_the_choices(language):
    with pytest.raises(UsageError, match=f"no rules for the language '{language}'.* de, "):
        TextNormalizer(language)


def test_yaml_s_false_for_norwegian_is_explained():
    with pytest.raises(UsageError, match="Norwegian"):
        TextNormalizer(False)


@pytest.mark.parametrize("tag", ["de", "DE", "de-AT", "de_DE.UTF-8", "deu", "German", " de "])
def test_a_language_can_be_written_in_many_ways(tag):
    assert base_language(tag) == "de"
    assert TextNormalizer(tag)("5") == "fünf"


def test_a_normalizer_survives_pickling_and_compares_by_value():
    normalize = TextNormalizer("en-GB", replacements={"GIF": "jif"})
    copy = pickle.loads(pickle.dumps(normalize))
    assert copy("GIF 101") == "jif one hundred and one"
    assert len({normalize, copy, TextNormalizer("en-GB"), TextNormalizer("en")}) == 3


def test_reading_text_imports_nothing_heavy():
    code = (
        "import sys; from ttsdata import TextNormalizer; TextNormalizer()('£5');"
        "print(sorted({'torch', 'numpy', 'pyarrow'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
