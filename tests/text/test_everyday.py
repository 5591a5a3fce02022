"""Everyday sentences whose reading must be right, or else be doubted. Model-labelled."""

import pytest

from tests.text.readings import readings
from ttsdata.text import TextNormalizer


@readings("""
    ru: Не хватает 100 рублей | Не хватает ста рублей
    ru: Не было 5 человек | Не было пяти человек
    ru: в возрасте 25 лет | в возрасте двадцати пяти лет
    ru: около 5 или 6 человек | около пяти или шести человек
    ru: по 1 яблоку и по 21 руб | по одному яблоку и по двадцати одному рублю
    ru: на 1 человека | на одного человека
    ru: Я выпил 1 кофе | Я выпил один кофе
    ru: Пришла только 1 женщина | Пришла только одна женщина
    ru: Я вижу 2 студентов | Я вижу двух студентов
    ru: Там 5 черепах | Там пять черепах
    ru: в 7 утра и в 2 ночи | в семь утра и в два ночи
    ru: Поздравляю с 8 марта | Поздравляю с восьмым марта
    ru: 9 мая — праздник | девятое мая — праздник
    de: für 1 Euro und um 1 % | für einen Euro und um ein Prozent
    de: Um 1 Uhr 30 | Um ein Uhr dreißig
    es: 1 revista, 200 listas y 1 crema | una revista, doscientas listas y una crema
    es: 1 drama, 1 sistema y 1 razón | un drama, un sistema y una razón
    pt: 2 mãos, 500 flores e 300 fotos | duas mãos, quinhentas flores e trezentas fotos
    pt: 1 versão, 2 revistas e 2 corações | uma versão, duas revistas e dois corações
    fr: une 1/2 heure | une demi-heure
    fr: 1 forêt et 1 mois | une forêt et un mois
    zh: 2-3天，2-3月 | 两到三天，二到三月
    ru: 8-е классы и 9-е место | восьмые классы и девятое место
    ru: с 2-мя детьми | с двумя детьми
    ru: в 3 км севернее | в трех километрах севернее
    ru: Это 10 долл. США | Это десять долларов США
    ru: У Ивана 5 детей, и пришли 30 гостей | У Ивана пять детей, и пришли тридцать гостей
    de: in 1 s | in einer Sekunde
    de: am 4. juli | am vierten juli
    de: Das war gut. 2005 zog er um. | Das war gut. zweitausendfünf zog er um.
    en: a $5 mil deal | a five million dollar deal
    es: a 90 kph | a noventa kilómetros por hora
    es: a las 9:10 utc-5 | a las nueve y diez utc menos cinco
    fr: 300 000 000 | trois cents millions
    pt: em 1 de junho | em primeiro de junho
    hi: 1914-1918 | उन्नीस सौ चौदह से उन्नीस सौ अठारह
    ko: 인구의 2/3이 찬성했다 | 인구의 삼분의 이가 찬성했다
    ko: 회의를 했다. 5명이 왔다. | 회의를 했다. 다섯 명이 왔다.
    ko: 시속 80km/h | 시속 팔십킬로미터
    vi: tháng 9 1945 | tháng chín năm một nghìn chín trăm bốn mươi lăm
""")
def test_a_plain_sentence_is_read_rightly_and_without_a_doubt(written, spoken):
    language, text = written.split(": ")
    assert TextNormalizer(language).read(text) == (spoken, [])


@pytest.mark.parametrize(
    ("language", "written", "doubts"),
    [
        ("ru", "Он заплатил 1000 рублей", ["1000 рублей"]),
        ("ru", "Он встретил 21 студента", ["21"]),
        ("ru", "У меня 2 детей", ["2"]),
        ("ru", "от 1 до 2 недель", ["1"]),
        ("ru", "с 1 по 21 страницу", ["1", "21"]),
        ("ru", "Жду 1,5 часа", ["1,5"]),
        ("ru", "В нашем районе 5 школ", ["5"]),
        ("ru", "за 1 сутки", ["1"]),
        ("ru", "мол+око", ["мол+око"]),
        ("de", "Notruf 112 wählen", ["112"]),
        ("es", "200 periodistas", ["200"]),
        ("pt", "1 região", ["1"]),
        ("fr", "1 chanson et 1 erreur", ["1", "1"]),
        ("zh", "航班CA1234起飞", ["CA1234"]),
        ("zh", "公元618年", ["618"]),
        ("zu", "25000", ["25000"]),
        ("ja", "R5年", ["R5"]),
        ("ja", "√3/4", ["√3"]),
        ("ru", "17", ["17"]),
        ("ru", "Глава 7. Гроза", ["7"]),
        ("ru", "Это было в 862", ["862"]),
        ("ru", "6-е", ["6-е"]),
        ("ru", "17:45", ["17:45"]),
        ("ru", "отряд 300 бойцов", ["300"]),
        ("ru", "Он доволен 1 книгой", ["1"]),
        ("ru", "в 19 в. жили иначе", ["19 в"]),
        ("ru", "мотор в 90 л.с. и 5 об/мин", ["90 л.с", "об/мин"]),
        ("ru", "см. стр. 45", ["см.", "стр. 45"]),
        ("de", "Agent 007", ["007"]),
        ("de", "Es kostet 3,500 €", ["3,500 €"]),
        ("de", "etwa 5 - 10", ["5 - 10"]),
        ("de", "3 Millionen kb und 2 Millionen qx", ["2 Millionen qx"]),
        ("de", "auf www.beispiel.de", ["www.beispiel.de"]),
        ("es", "Carlos V reinó", ["V"]),
        ("es", "lun. 3 de abril", ["lun. 3"]),
        ("es", "Cuesta pen 20 o 5 mxn", ["pen 20", "5 mxn"]),
        ("es", "a las 3 pm", ["3"]),
        ("fr", "4°", ["4°"]),
        ("pt", "às 21h da noite", ["21h"]),
        ("hi", "₽5.20", ["₽5.20"]),
        ("en", "on 5rd and 21st", ["5rd"]),
        ("en", "It expires 7/1999.", ["7/1999"]),
        ("en", "It cost $3.500, or kr 50.", ["$3.500", "kr 50"]),
        ("en", "It weighs 1,25 or so.", ["1,25"]),
    ],
)
def test_what_the_neighbours_leave_open_is_doubted(language, written, doubts):
    assert TextNormalizer(language).doubts(written) == doubts


@readings("""
    ru: Он лишился 5 рублей | Он лишился пяти рублей
    ru: уже 5 день | уже пятый день
    ru: при участии 5 стран | при участии пяти стран
    ru: с 2 окнами и 1 дверью | с двумя окнами и одной дверью
    hi: 7:45 बजे, 1:30 बजे | पौने आठ बजे, डेढ़ बजे
    hi: पिन कोड 110001 है | पिन कोड एक एक शून्य शून्य शून्य एक है
    ko: 119에 전화하세요 | 일일구에 전화하세요
    ko: 손님 3분이 | 손님 세 분이
""")
def test_a_guess_is_the_likeliest_reading(written, spoken):
    language, text = written.split(": ")
    said, doubts = TextNormalizer(language).read(text)
    assert said == spoken
    assert doubts


@pytest.mark.parametrize(
    ("language", "written", "doubts"),
    [
        ("de", "Dr. Meier kam z.B. heute.", ["Dr.", "z.B."]),
        ("fr", "Mme Roy est partie.", ["Mme"]),
        ("es", "Vino con Ve\u0301lez.", []),
        ("vi", "To\u0302i kho\u0302ng.", []),
    ],
)
def test_an_abbreviation_outside_english_stays_and_is_doubted(language, written, doubts):
    normalize = TextNormalizer(language)
    assert normalize.read(written) == (written, doubts)
    assert normalize.read(written, spell_out=True) == (written, [])
