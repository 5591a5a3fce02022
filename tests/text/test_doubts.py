import pytest

from ttsdata.text import TextNormalizer


@pytest.mark.parametrize(
    ("language", "written", "doubts"),
    [
        ("en", "Mr. Lee paid £5 for 2 kg on March 3, 2020.", []),
        ("en", "Mr. Lee left on 3/4/2021 with £5.", ["3/4/2021"]),
        ("en", "It was 13/4/2021.", []),
        ("en-GB", "It was 3/4/2021.", []),
        ("en", "No. 5 took 20 mSv and ½ of 7xyz.", ["20 mSv", "7xyz"]),
        ("en", "Tell him and/or her.", ["and/or"]),
        ("hi", "कुल २५ qx बचे", ["२५ qx"]),
        ("zu", "cishe 5% kuphela", ["5%"]),
        ("tr", "Saat 5'te gel.", ["5'te"]),
    ],
)
def test_doubts_are_stretches_of_the_written_text(language, written, doubts):
    normalize = TextNormalizer(language)
    assert normalize.doubts(written) == doubts
    assert normalize.read(written) == (normalize(written), doubts)


def test_a_replacement_settles_a_doubt():
    normalize = TextNormalizer(replacements={"mSv": "millisieverts"})
    assert normalize.read("20 mSv, 3 kGy") == ("twenty millisieverts, three kGy", ["3 kGy"])


def test_spelling_out_doubts_the_roman_numeral_that_it_leaves():
    normalize = TextNormalizer()
    assert normalize.read("Henry VIII had 6", spell_out=True) == ("Henry VIII had six", ["VIII"])
    assert normalize.read("Henry VIII had 6") == ("Henry the eighth had six", [])
