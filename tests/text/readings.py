import pytest

from ttsdata.text import TextNormalizer


def readings(table):
    """Parametrize a test with the "written | spoken" rows of a table."""
    rows = [tuple(map(str.strip, row.split("|"))) for row in table.strip().splitlines()]
    return pytest.mark.parametrize(("written", "spoken"), rows, ids=[row[0] for row in rows])


def check(written, spoken, language="en"):
    normalize = TextNormalizer(language)
    assert normalize(written) == spoken
    assert normalize(spoken) == spoken
