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
        ("hi", "34 in", ["34 in"]),
        ("en", "The Pro Max costs मेरे 25 now.", ["25"]),
        ("en", "Add 2 π to café 3.", []),
        ("zu", "cishe 5% kuphela", ["5%"]),
        ("tr", "Saat 5'te gel.", ["5'te"]),
        ("en", "Some 1850 soldiers left in 1850.", []),
        ("en", "They saw 1250 ships.", ["1250"]),
        ("en", "It took 5s. We won 3-1.", ["5s", "3-1"]),
        ("en", "It is open 24/7.", ["24/7"]),
        ("en", "The Middle Ages (476-1453) ended.", ["476-1453"]),
        ("en", "Call me on 555-1234 or try 555-0147.", []),
        ("en", "He opened the box 150 times.", ["150"]),
        ("en", "It cost €1.500, or $1.500 a gallon.", ["€1.500"]),
        ("en", "It sold 1.250.000 of version 1.2.3 at 192.168.100.200.", ["1.250.000"]),
        ("en", "About 2 500 came.", ["2"]),
        ("en", "He paid £5 dollars, C$5 USD, $5 dollars and US$5 USD.", ["£5 dollars", "C$5 USD"]),
        ("de", "Am 3. Mai kam 1 Frau.", []),
        ("de", "Er sah 1 Hund.", ["1"]),
        ("de", "Es waren 12. Peter ging.", ["12."]),
        ("de", "Version 2.5 ist da.", ["2.5"]),
        ("es", "Hay 1 casa y 21 libros.", []),
        ("es", "Queda 1 llave.", ["1"]),
        ("es", "Sacó 7/10 ayer.", ["7/10"]),
        ("fr", "Il a 1 table.", ["1"]),
        ("ru", "Он был в 5 городах до 3 мая.", []),
        ("ru", "Он учится в 5 классе.", ["5"]),
        ("ru", "Это 1 тетрадь.", ["1"]),
        ("ko", "사과 3개와 5분", []),
        ("ko", "3번 버스", ["3"]),
        ("zh", "有2个人", []),
        ("zh", "98年的事", ["98"]),
        ("hi", "कुल 1500 लोग", ["1500"]),
        ("pl", "Był w 5 miastach o 14:30.", ["5", "14:30"]),
        ("cs", "Mám 5 knih.", []),
        ("tr", "Tarih 12.03.2020 idi.", ["12.03.2020"]),
    ],
)
def test_doubts_are_stretches_of_the_written_text(language, written, doubts):
    normalize = TextNormalizer(language)
    assert normalize.doubts(written) == doubts
    assert normalize.read(written) == (normalize(written), doubts)


@pytest.mark.parametrize(
    ("language", "written", "spoken"),
    [
        ("en", "256-1024 bytes", "two hundred fifty-six to one thousand twenty-four bytes"),
        ("en", "the box 150 times", "the box one hundred fifty times"),
        ("en", "The number was 25000.", "The number was twenty-five thousand."),
        ("en", "account number 25000", "account number two five zero zero zero"),
        ("it", "1 zaino, 1 sasso", "uno zaino, un sasso"),
    ],
)
def test_the_next_word_and_the_shape_of_a_number_decide_its_reading(language, written, spoken):
    assert TextNormalizer(language)(written) == spoken


def test_a_replacement_settles_a_doubt():
    normalize = TextNormalizer(replacements={"mSv": "millisieverts"})
    assert normalize.read("20 mSv, 3 kGy") == ("twenty millisieverts, three kGy", ["3 kGy"])


def test_spelling_out_doubts_the_roman_numeral_that_it_leaves():
    normalize = TextNormalizer()
    assert normalize.read("Henry VIII had 6", spell_out=True) == ("Henry VIII had six", ["VIII"])
    assert normalize.read("Henry VIII had 6") == ("Henry the eighth had six", [])
