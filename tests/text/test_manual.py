import re
from pathlib import Path

from ttsdata.text import TextNormalizer


def test_the_manual_s_table_of_english_readings_is_true():
    page = (Path(__file__).parents[2] / "docs/normalizer.md").read_text(encoding="utf-8")
    rows = dict(re.findall(r"^\| [\w ,]+ \| `(.+)` \| (.+) \|$", page, re.MULTILINE))
    assert len(rows) > 20
    assert {written: TextNormalizer()(written) for written in rows} == rows
