"""Choosing a reading, from the emissions of a recogniser that hears just what it is told."""

import string

import numpy as np
import pytest

from ttsdata import TextNormalizer
from ttsdata.curate.readings import settled
from ttsdata.models.ctc import Alphabet
from ttsdata.text.readings import open_readings

LABELS = {letter: n for n, letter in enumerate("_ " + string.ascii_lowercase + "'")}


def settle(text, heard):
    path = [label for letter in heard for label in (LABELS[letter], 0)]
    emissions = np.full((len(path), len(LABELS)), -10, np.float32)
    emissions[np.arange(len(path)), path] = 0
    normalizer = TextNormalizer()
    readings = open_readings(text, normalizer)
    return settled(text, readings, emissions, Alphabet(LABELS, 0, 1), normalizer)


@pytest.mark.parametrize(
    ("text", "heard", "expected"),
    [
        ("About 1455.", "about fourteen fifty five", "About fourteen fifty-five."),
        (
            "For $5, about 1455.",
            "for five dollars about one thousand four hundred and fifty five",
            "For $5, about one thousand four hundred and fifty-five.",
        ),
        (
            "In St. Paul on 3/4/1990.",
            "in saint paul on april third nineteen ninety",
            "In Saint Paul on April third nineteen ninety.",
        ),
        ("It is on Baker St.", "it is on baker street", "It is on Baker Street."),
        ("About 1455.", "about a great many", None),
        ("St. Paul, about 1455.", "saint paul about then", None),
    ],
)
def test_the_text_gets_the_reading_that_was_spoken_or_none(text, heard, expected):
    assert settle(text, heard) == expected
