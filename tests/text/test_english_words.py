import pytest

from tests.text.readings import check, readings
from ttsdata.text import TextNormalizer


@readings("""
    Henry VIII's wives | Henry the eighth's wives
    Charles I was king | Charles the first was king
    John D. Rockefeller III | John D. Rockefeller the third
    CHAPTER IV. | CHAPTER four.
    Act III, Scene ii | Act three, Scene two
    XII. The Return | Twelve. The Return
    World War I began | World War one began
    the XIXth century | the nineteenth century
    MCMXCIV | nineteen ninety-four
""")
def test_roman_numerals_are_read_after_names_and_headings(written, spoken):
    check(written, spoken)


@readings("""
    Mr. and Mrs. Lee | Mister and Missus Lee
    Lt. Col. Brown, Jr. | Lieutenant Colonel Brown, Junior.
    Dr. Lee lives on Elm Dr. | Doctor Lee lives on Elm Drive.
    St. Louis | Saint Louis
    at Mount St. Helens | at Mount Saint Helens
    down Baker St. Holmes waited | down Baker Street. Holmes waited
    Acme Inc. said | Acme Incorporated said
    pens, ink, etc. Then | pens, ink, et cetera. Then
    e.g. this | for example this
    Roe v. Wade | Roe versus Wade
    No. 5 and Fig. 2 | Number five and Figure two
    He said no. 5 left. | He said no. five left.
    jo.lee@example.org | jo dot lee at example dot org
""")
def test_abbreviations_are_expanded_and_a_sentence_keeps_its_stop(written, spoken):
    check(written, spoken)


@readings("""
    R&D | R and D
    2 + 2 = 4 | two plus two equals four
    ~100 | about one hundred
    5 ± 2 | five plus or minus two
    #1 | number one
    C# | C sharp
    § 230 | section two hundred thirty
    9" x 13" | nine inches by thirteen inches
    Copyright © 2020 | Copyright twenty twenty
""")
def test_signs_become_words(written, spoken):
    check(written, spoken)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "  Two  spaces,\ta tab\r\nand a line.\xa0",
        "“Naïve”—isn’t it… well?",
        "May I go? Then Mary I think. The book I read.",
        "Malcolm X, Vitamin C, an IV drip, size XL, Washington DC.",
        "I said no. No one sat. The Sun. Ask Jan. He was in art.",
        "and/or <b>bold</b> a => b",
        "Ελληνικά, πολύ καλά",
    ],
)
def test_text_that_needs_nothing_is_unchanged(text):
    assert TextNormalizer()(text) == text


def test_spell_out_leaves_words_as_they_are():
    spoken = TextNormalizer().spell_out("Mr. Lee & Henry VIII paid £5 for No. 3, etc.")
    assert spoken == "Mr. Lee and Henry VIII paid five pounds for Number three, etc."
