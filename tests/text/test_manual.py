import re
from pathlib import Path

from ttsdata.text import TextNormalizer

PAGE = Path(__file__).parents[2] / "docs/normalizer.md"


def rows_like(pattern):
    return re.findall(rf"^\| {pattern} \|$", PAGE.read_text(encoding="utf-8"), re.MULTILINE)


def test_the_manual_s_table_of_english_readings_is_true():
    rows = dict(rows_like(r"[\w ,]+ \| `([^|]+)` \| ([^|]+)"))
    assert len(rows) > 20
    assert {written: TextNormalizer()(written) for written in rows} == rows


def test_the_manual_s_table_of_other_languages_is_true():
    rows = rows_like(r"`(\w+)` \| [^|]+ \| `(.+)` \| (.+)")
    assert len(rows) == 10
    assert [(tag, text, TextNormalizer(tag)(text)) for tag, text, _ in rows] == rows


def test_the_manual_s_table_of_doubts_is_true():
    rows = rows_like(r"[^|]+ \| `(\w+)` \| `(.+)` \| `(.+)`")
    assert len(rows) > 5
    assert [(tag, text, *TextNormalizer(tag).doubts(text)) for tag, text, _ in rows] == rows
