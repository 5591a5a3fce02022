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
    ],
)
def test_what_the_neighbours_leave_open_is_doubted(language, written, doubts):
    assert TextNormalizer(language).doubts(written) == doubts


@readings("""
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
