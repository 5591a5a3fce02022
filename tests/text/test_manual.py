import re
from pathlib import Path

import pytest

from ttsdata.text import TextNormalizer

PAGE = Path(__file__).parents[2] / "docs/text.md"


def rows_like(pattern):
    section = PAGE.read_text(encoding="utf-8").partition("## Tokenizers")[0]
    return re.findall(rf"^\| {pattern} \|$", section, re.MULTILINE)


def test_the_manual_s_table_of_english_readings_is_true():
    rows = dict(rows_like(r"[\w ,]+ \| `([^|]+)` \| ([^|]+)"))
    assert len(rows) > 10
    assert {written: TextNormalizer()(written) for written in rows} == rows


def test_the_manual_s_table_of_other_languages_is_true():
    rows = rows_like(r"`(\w+)` \| [^|]+ \| `(.+)` \| (.+)")
    assert len(rows) == 10
    assert [(tag, text, TextNormalizer(tag)(text)) for tag, text, _ in rows] == rows


@pytest.mark.parametrize(
    ("language", "text", "doubt"),
    [
        ("en", "on 3/4/2021", "3/4/2021"),
        ("en", "They saw 1250 ships.", "1250"),
        ("en", "a dose of 20 mSv", "20 mSv"),
        ("en", "him and/or her", "and/or"),
        ("en", "The Pro Max is मेरे 25", "25"),
        ("tr", "Saat 5'te gel.", "5'te"),
        ("es", "el siglo XXI", "XXI"),
        ("fr", "Il a 1 table.", "1"),
        ("pl", "w 5 miastach", "5"),
        ("ru", "Он ждал 1 мин", "1 мин"),
        ("ru", "отряд 300 бойцов", "300"),
        ("ru", "глава 7", "7"),
        ("es", "en la pág. 5", "pág. 5"),
        ("de", "für 3,500 €", "3,500 €"),
        ("zh", "航班CA1234", "CA1234"),
        ("ko", "3번 버스", "3"),
    ],
)
def test_a_guess_is_a_doubt(language, text, doubt):
    assert TextNormalizer(language).doubts(text) == [doubt]
