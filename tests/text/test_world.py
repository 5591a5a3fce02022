import pytest

from tests.text.readings import check, readings
from ttsdata.text import TextNormalizer
from ttsdata.text.numbers import supported_languages


@readings("""
    1.000.000 | eine Million
    3,5 % | drei Komma fünf Prozent
    12,50 € | zwölf Euro und fünfzig Cent
    1 Mio. € | eine Million Euro
    1,000.50 $ | eintausend Dollar und fünfzig Cent
    Es waren 5 Mio. Das reicht. | Es waren fünf Millionen. Das reicht.
    1 Kind, 1 Frau | ein Kind, eine Frau
    Kapitel 1 Einleitung | Kapitel eins Einleitung
    am 3. Oktober 1990 | am dritten Oktober neunzehnhundertneunzig
    vom 3. bis 5. Mai | vom dritten bis fünften Mai
    am 24.12. kam er | am vierundzwanzigsten Dezember kam er
    1200 Menschen | eintausendzweihundert Menschen
    um 14:30 | um vierzehn Uhr dreißig
    10-15 Minuten | zehn bis fünfzehn Minuten
    3:1 | drei zu eins
    Kiel gewann 21:19 | Kiel gewann einundzwanzig zu neunzehn
    -5 °C | minus fünf Grad Celsius
    am 3. Okt. 1990 | am dritten Oktober neunzehnhundertneunzig
    vom 3.-5. Mai | vom dritten bis fünften Mai
    Das war 1990. Dann kam er. | Das war neunzehnhundertneunzig. Dann kam er.
    zum 25ten Mal | zum fünfundzwanzigsten Mal
    7/8 | sieben Achtel
    3/100 | drei Hundertstel
    ½ kg Mehl | ein halbes Kilogramm Mehl
    2½ Stunden | zweieinhalb Stunden
    mit 1 t | mit einer Tonne
    10-jährige Kinder | zehnjährige Kinder
    9 €/Monat | neun Euro pro Monat
    3 Std. 20 Min. | drei Stunden zwanzig Minuten.
    5-10 % | fünf bis zehn Prozent
    030 123456 | null drei null, eins zwei drei vier fünf sechs
    500 v. Chr. starb er | fünfhundert vor Christus starb er
    20%ige Säure | zwanzigprozentige Säure
    3x täglich | dreimal täglich
    3.-5. Mai | dritter bis fünfter Mai
    Das Telefon kostet 250. | Das Telefon kostet zweihundertfünfzig.
""")
def test_german_is_read(written, spoken):
    check(written, spoken, "de")


@readings("""
    80 000 | quatre-vingt mille
    3,14 | trois virgule quatorze
    25 % | vingt-cinq pour cent
    1,50 € | un euro et cinquante centimes
    3 M€ | trois millions d'euros
    1 femme | une femme
    le 1er mai | le premier mai
    le 01/05/2000 | le premier mai deux mille
    à 22 h 05 | à vingt-deux heures cinq
    14h-16h | quatorze heures à seize heures
    3/4 h | trois quarts d'heure
    2/5 des voix | deux cinquièmes des voix
    le 14/07 | le quatorze juillet
    3 janv. 2020 | trois janvier deux mille vingt
    la 2nde fois | la seconde fois
    le 81e | le quatre-vingt-unième
    2 Go | deux gigaoctets
    5 l'an | cinq l'an
    06 12 34 56 70 | zéro six, douze, trente-quatre, cinquante-six, soixante-dix
    n° 5 | numéro cinq
    3/4 | trois quarts
    en 52 av. J.-C. | en cinquante-deux avant Jésus-Christ.
    2000000 personnes | deux millions de personnes
""")
def test_french_is_read(written, spoken):
    check(written, spoken, "fr")


@readings("""
    21.000 | veintiún mil
    2,5 % | dos coma cinco por ciento
    21 € | veintiún euros
    2.000.000 € | dos millones de euros
    21 años y 31 días | veintiún años y treinta y un días
    200 personas | doscientas personas
    en 1800 llega | en mil ochocientos llega
    el capítulo 1 trata | el capítulo uno trata
    el 21 de mayo | el veintiuno de mayo
    la 2ª vez | la segunda vez
    2/7 del total | dos séptimos del total
    5/12 | cinco doceavos
    1/2 taza | media taza
    el 23/10 llovió | el veintitrés de octubre llovió
    el 3.º piso | el tercer piso
    la 4ta vez | la cuarta vez
    200 mil personas | doscientas mil personas
    $5 mil | cinco mil dólares
    21 t | veintiuna toneladas
    el 5 ha sido | el cinco ha sido
    25º C | veinticinco grados Celsius
    a las 9.30 | a las nueve y treinta
    teléfono 612 345 678 | teléfono seis uno dos, tres cuatro cinco, seis siete ocho
    a la 1:30 | a la una y treinta
    10 mayo 1990 | diez de mayo de mil novecientos noventa
    500 a. C. | quinientos antes de Cristo.
    1000000 personas | un millón de personas
""")
def test_spanish_is_read(written, spoken):
    check(written, spoken, "es")


@readings("""
    7/09/1822 | sete de setembro de mil oitocentos e vinte e dois
    1º de maio | primeiro de maio
    às 21h | às vinte e uma horas
    2/3 | dois terços
    7/15 | sete quinze avos
    1/2 xícara | meia xícara
    2 mil pessoas | duas mil pessoas
    R$ 3 bi | três bilhões de reais
    2 t | duas toneladas
    (21) 3456-7890 | vinte e um, três quatro cinco seis, sete oito nove zero
    1,2 milhões | um vírgula dois milhões
    1,2 milhão | um vírgula dois milhão
    2:30:15 | duas horas trinta minutos e quinze segundos
""")
def test_portuguese_is_read(written, spoken):
    check(written, spoken, "pt")


@readings("""
    2.000 | tweeduizend
    3,5% | drie komma vijf procent
    € 5,- | vijf euro
    € 3 mln | drie miljoen euro
    de 2e | de tweede
    om 14.30 uur | om veertien uur dertig
    1200 mensen | duizendtweehonderd mensen
""")
def test_dutch_is_read(written, spoken):
    check(written, spoken, "nl")


@pytest.mark.parametrize(
    ("language", "written", "spoken"),
    [
        ("es-MX", "$1,000.50", "mil pesos con cincuenta centavos"),
        ("de-CH", "CHF 2'000", "zweitausend Franken"),
        ("fr-BE", "70", "septante"),
        ("it", "il 1° maggio a 20°", "il primo maggio a venti gradi"),
        ("pt-BR", "2 casas por R$ 2", "duas casas por dois reais"),
        ("pt-PT", "1 000 000 000", "mil milhões"),
        ("pl", "2 zł, 5 zł", "dwa złote, pięć złotych"),
        ("cs", "5 €", "pět eur"),
        ("ru", "в 1945 году", "в тысяча девятьсот сорок пятом году"),
        ("ru", "21 ₽ за 5 км", "двадцать один рубль за пять километров"),
        ("sl", "3000, 4.000.000", "tri tisoč, štiri milijone"),
        ("tr", "%25", "yüzde yirmi beş"),
        ("hi", "२५%", "पच्चीस प्रतिशत"),
        ("zh", "2024年增长3.5%", "二零二四年增长百分之三点五"),
        ("zh", "100，200", "一百，二百"),
        ("ja", "¥100", "百円"),
        ("sw", "$2", "dola za Marekani mbili"),
        ("cs", "5 s námi", "pět s námi"),
        ("it", "2/3", "due terzi"),
    ],
)
def test_each_language_has_its_own_separators_and_agreement(language, written, spoken):
    check(written, spoken, language)


@pytest.mark.slow
@pytest.mark.parametrize("language", supported_languages())
def test_different_numbers_sound_different_at_every_size(language):
    normalize = TextNormalizer(language)
    numbers = [f"{digit}{'0' * zeros}" for digit in "12345" for zeros in range(17)]
    spoken = {normalize(number) for number in numbers}
    assert len(spoken) == len(numbers)
    assert not any(character.isdigit() for words in spoken for character in words)


@pytest.mark.parametrize("language", supported_languages())
def test_every_language_has_words_for_money_and_nearly_all_for_percent(language):
    normalize = TextNormalizer(language)
    assert not set("€$5") & set(normalize("5 € $5"))
    assert ("%" in normalize("5%")) == (language in ("ccp", "ee", "ff", "qu", "zu"))


@pytest.mark.parametrize(
    ("code", "spoken"), [("KR", "오"), ("JP", "五"), ("ZH", "五"), ("cmn", "五"), ("hin", "पाँच")]
)
def test_the_codes_that_tools_write_name_a_language(code, spoken):
    assert TextNormalizer(code)("5") == spoken
