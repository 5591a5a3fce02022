"""Russian numbers that are said as ordinals: those with an ending, days, years and decades."""

import re
from typing import TYPE_CHECKING

from ttsdata.text.draft import guess
from ttsdata.text.scanner import DIGITS, Match, after, before, rule, word_after, word_before
from ttsdata.text.tables import any_of, word_set, word_table
from ttsdata.text.world.calendar import DAY, MONTH
from ttsdata.text.world.languages.russian_grammar import (
    ACCUSATIVE,
    DATIVE,
    GENITIVE,
    INSTRUMENTAL,
    LOCATIVE,
    NOMINATIVE,
    PREPOSITIONS,
    case_of_plural,
)

if TYPE_CHECKING:
    from ttsdata.text.world.languages.russian import Russian

# The gender and case that each ending shows. "-й", "-е" and "-м" have several.
_ENDINGS = word_table("""
    й ый ий=masculine; го ого его=masculine genitive; му ому ему=masculine dative;
    м ом ем=masculine locative; ым им=masculine ablative; я ая ья=feminine;
    ю ую ью=feminine accusative; ой ей=feminine genitive; е ое ье=neuter; ые=plural;
    х ых=plural genitive; ми ыми=plural ablative""")
_YEAR_WORDS = {NOMINATIVE: "год", ACCUSATIVE: "год", GENITIVE: "года", INSTRUMENTAL: "годом"}
_YEARS_WORDS = {GENITIVE: "годов", DATIVE: "годам", INSTRUMENTAL: "годами", LOCATIVE: "годах"}
_BEFORE_NAMED_DAYS = word_set("сегодня завтра вчера было будет на за по про")


@rule(DIGITS, r"(?<![\d.,])(\d{1,9})-?(ти|ух|[её]х|[её]м|и|ми|мя|х)(?![а-яё])(-(?=[а-я]))?")
def _cardinal_with_ending(match: Match, say: "Russian") -> str | None:
    """ "5-ти" and "2-х" are cardinals in the genitive, but "90-х" and "90-ми" are decades."""
    digits, ending, hyphen = match.groups()
    fits = {"ми": "78", "мя": "234", "х": "234", "ем": "4", "ём": "34"}.get(ending, DIGITS)
    if digits[-1] not in fits:
        return None
    case = {"ем": DATIVE, "ём": DATIVE, "мя": INSTRUMENTAL}.get(ending, GENITIVE)
    words = say.whole(digits, f"cardinal-masculine-{case}")
    return words if not hyphen else words + "-"


@rule(
    DIGITS,
    rf"(?<![\d.,])(\d{{1,9}})-?({any_of(_ENDINGS)})(?![а-яё/^]|\d)",
)
def _ordinal_with_ending(match: Match, say: "Russian") -> str | None:
    digits, ending = match.groups()
    if ending == "м" and "-" not in match[0]:
        return None
    if ending in ("ю", "ью") and case_of_plural(word_after(match)) == INSTRUMENTAL:
        # "5-ю книгами" has a cardinal.
        return say.whole(digits, f"cardinal-masculine-{INSTRUMENTAL}")
    gender, _, case = _ENDINGS[ending].partition(" ")
    lead, noun = word_before(match).lower(), word_after(match).lower()
    governed, is_open = PREPOSITIONS.get(lead), False
    is_decade = digits[-1] == "0" and (
        noun.startswith(("год", "гг")) or len(digits) == 4 or not noun
    )
    if ending == "ой" and digits[-1] in "02678" and not governed and noun[-1:] not in tuple("еиы"):
        gender, case = "masculine", NOMINATIVE
    elif ending == "й" and (
        noun[-1:] in tuple("еиы")
        or noun.endswith(("ой", "ей"))
        or governed not in (None, ACCUSATIVE)
    ):
        gender, case = "feminine", GENITIVE
    elif ending == "й":
        is_open = bool(governed) and not noun
    elif ending == "е":
        gender = "plural" if is_decade or noun.endswith(("ы", "и", "ые")) else gender
        # With no noun, "5-е" is a day or a plural.
        is_open = not noun and not governed and (not is_decade or int(digits) <= 30)
    elif ending == "м" and (governed in (DATIVE, INSTRUMENTAL) or lead in ("с", "со", "за", "под")):
        # The instrumental singular and the dative plural are the same word.
        case = INSTRUMENTAL
    elif ending == "м" and governed not in (ACCUSATIVE, LOCATIVE):
        case, is_open = (INSTRUMENTAL if before(match) else LOCATIVE), True
    return guess(say.ordinal(digits, gender, case), is_open)


@rule(DIGITS, r"(?<![\d.,])([1-9]\d{0,3})-(?=[а-яё]{4})([а-яё]+)")
def _compound(match: Match, say: "Russian") -> str:
    """ "5-летний" is "пятилетний"."""
    return say.prefix(match[1]) + match[2]


def case_of_day(match: Match) -> str:
    """A day is in the genitive, as in "пятого мая", unless a word before it calls for another."""
    lead = word_before(match).lower()
    governed = PREPOSITIONS.get(lead)
    if governed in (DATIVE, INSTRUMENTAL, LOCATIVE):
        return governed
    if lead == "с" and "поздрав" in before(match).lower():
        return INSTRUMENTAL
    if re.match(r"(?: [а-я]+)? [-–—] [а-я]", after(match)) and not governed:
        # The subject of "9 мая — праздник".
        return NOMINATIVE
    return NOMINATIVE if lead in _BEFORE_NAMED_DAYS else GENITIVE


@rule(
    DIGITS,
    r"(?<![\d.,])(0?[1-9]|[12]\d|3[01])(?=(?:(?: по | до | и | ?[-–] ?)\d\d?)? ([а-я]{3,8})\b)",
)
def _day(match: Match, say: "Russian") -> str | None:
    if match[2] not in say.cldr.months and match[2] != "числа":
        return None
    # With no sentence around it, a date is "пятое мая" or "пятого мая".
    is_alone = not before(match) and re.fullmatch(r" \w+(?: \d{4}(?: г| года)?)?\W*", after(match))
    return guess(say.ordinal(match[1], "neuter", case_of_day(match)), is_alone)


@rule(
    DIGITS,
    r"(?<![\d.,])(?P<first>[12]\d{3}|[1-9]\d\d(?= год[уа]?\b))"
    r"(?:(?P<link> ?[-–—] ?| по | и )(?P<last>[12]\d{3}))?"
    r"(?: ?(?P<short>гг?)\b(?P<stop>\.?)|(?= (?P<word>год(?:[ауы]|о[мв]|а[хм]|ами)?)\b))",
)
def _year(match: Match, say: "Russian") -> str | None:
    lead, word = word_before(match).lower(), match["word"]
    governed = PREPOSITIONS.get(lead, GENITIVE if lead.isalpha() else NOMINATIVE)
    if match["short"] == "г" and not match["stop"] and match["first"].endswith("00"):
        # "1500 г муки" has grams.
        return None
    if len(match["first"]) == 3 and word == "года" and match["first"][-1] in "234":
        return None
    by_word = {name: case for case, name in (*_YEAR_WORDS.items(), *_YEARS_WORDS.items())}
    case = by_word.get(word, LOCATIVE if lead in ("в", "во") else governed)
    if word == "году":
        case = DATIVE if governed == DATIVE else LOCATIVE
    case = ACCUSATIVE if word == "годы" else case
    words = say.ordinal(match["first"], "masculine", governed if match["link"] == " по " else case)
    if match["last"]:
        case = ACCUSATIVE if match["link"] == " по " else case
        words += match["link"] + say.ordinal(match["last"], "masculine", case)
    if word:
        return words
    name = (
        _YEARS_WORDS.get(case, "годы") if match["short"] == "гг" else _YEAR_WORDS.get(case, "году")
    )
    is_open = lead not in PREPOSITIONS and lead not in say.cldr.months
    return guess(f"{words} {name}", is_open) + match["stop"] * say.ends_sentence(match)


@rule(DIGITS, rf"(?<![\d.,]){DAY}\.{MONTH}\.(?P<year>\d{{4}}) ?г\b(?P<stop>\.?)")
def _date_with_short_year(match: Match, say: "Russian") -> str:
    words = say.date(match, int(match["day"]), int(match["month"]), match["year"])
    return words + match["stop"] * say.ends_sentence(match)


def bare_year(match: Match, say: "Russian") -> str | None:
    """Four digits with no "год": a year after a month or a preposition, and otherwise a count."""
    lead = word_before(match).lower()
    if lead in say.cldr.months:
        return say.ordinal(match[0], "masculine", GENITIVE)
    if (
        lead not in PREPOSITIONS
        or re.match(r" [а-я]+(?:ов|ей|век|лет)\b", after(match))
        or match[0].endswith("00")
    ):
        return None
    return guess(
        say.ordinal(match[0], "masculine", LOCATIVE if lead == "в" else PREPOSITIONS[lead])
    )


RULES = (_cardinal_with_ending, _ordinal_with_ending, _compound, _day, _year, _date_with_short_year)
