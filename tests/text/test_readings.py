import pytest

from ttsdata import TextNormalizer
from ttsdata.text.readings import open_readings


@pytest.mark.parametrize(
    ("text", "written", "said"),
    [
        ("It cost $5 about 1455.", "1455", "fourteen fifty-five"),
        ("It cost $5 about 1455.", "1455", "one thousand four hundred and fifty-five"),
        ("It cost $5 about 1455.", "1455", "fourteen hundred and fifty-five"),
        ("Dated 3/4/1990, it is old.", "3/4/1990", "the third of April nineteen ninety"),
        ("We leave at 17:00.", "17:00", "five o'clock"),
        ("Ask at King St. John knows.", "St.", "Street."),
        ("It is on Baker St.", "St", "Saint"),
    ],
)
def test_a_way_in_which_people_say_it_is_among_the_readings(text, written, said):
    (reading,) = open_readings(text, TextNormalizer())
    assert text[slice(*reading.written)] == written
    assert said in reading.words


def test_a_number_in_another_language_may_have_any_gender():
    (reading,) = open_readings("Tiene 21 análisis.", TextNormalizer("es"))
    assert {"veintiún", "veintiuna"} <= set(reading.words)


@pytest.mark.parametrize("language", ["fr", "ja", "ru", "ta", "zh"])
def test_rules_that_cannot_say_a_number_are_passed_over(language):
    (reading,) = open_readings("123456789", TextNormalizer(language))
    assert reading.words
    assert not any(map(str.isdecimal, "".join(reading.words)))


def test_the_normalisers_own_reading_comes_first_and_has_its_place():
    normalizer = TextNormalizer()
    text = "For $25 they sold 1455 of them."
    (reading,) = open_readings(text, normalizer)
    assert reading.words[0] == normalizer.spell_out(text)[slice(*reading.spelt)]
    assert normalizer.spell_out(text)[reading.spelt[1] :] == " of them."
    assert open_readings("In 1850 it cost $5.", normalizer) == []
