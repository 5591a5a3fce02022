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


@pytest.mark.parametrize(
    ("language", "doubted", "sure"),
    [
        ("ru", "Дом стоит в 3 км.", "Мост длиной в 3 км."),
        ("ru", "9 июня 1961", "Это было 9 июня 1961 года."),
        ("ru", "Тогда правил Павел 1.", "Ему было 12."),
        ("ru", "7,5 руб.", "7,50 руб."),
        ("ru", "7 ₪", "7 грн"),
        ("pt", "2,45", "2,05"),
        ("es", "julio 14", "14 de julio"),
        ("es", "el 1 de julio", "el 2 de julio"),
        ("es", "Es el 655 123 987.", "Son 655 123 987 libros."),
        ("es", "pen20", "usd20"),
        ("de", "Bergstr. 12", "Bergstraße 12"),
        ("de", "Nach 32:10 war Schluss.", "Sie gewannen 32:10."),
        ("en", "in the 1950 s", "in 50 s"),
        ("hi", "1857वां", "857वां"),
        ("ko", "45명", "45살"),
        ("vi", "3mw", "3MW"),
    ],
)
def test_a_shape_is_doubted_only_where_it_has_two_readings(language, doubted, sure):
    normalize = TextNormalizer(language)
    assert normalize.doubts(doubted)
    assert not normalize.doubts(sure)


@pytest.mark.parametrize(
    ("language", "written", "spoken"),
    [
        ("ru", "с 6-ю детьми", "с шестью детьми"),
        ("ru", "в 01:00", "в час"),
        ("ru", "не прошло и 10 дней", "не прошло и десяти дней"),
        ("pt", "São 16:20.", "São dezesseis horas e vinte."),
        ("pt", "às 16:20", "às dezesseis e vinte"),
        ("pt-BR", "€ 0,30", "trinta centavos"),
        ("pt-PT", "€ 0,30", "trinta cêntimos"),
        ("es-MX", "el 1 de julio", "el primero de julio"),
        ("es-ES", "el 1 de julio", "el uno de julio"),
        ("es", "la 24.ª", "la vigesimocuarta"),
        ("de", "1/201", "ein Zweihunderteintel"),
        ("ja", "2月11日(火・祝)", "二月十一日火曜日祝日"),
    ],
)
def test_the_neighbours_and_the_region_settle_a_reading(language, written, spoken):
    assert TextNormalizer(language).read(written) == (spoken, [])
