"""Ordinals and other forms of a number, in the languages whose spelling leaves no doubt of them."""

import re

from ttsdata.text.scanner import DIGITS, Match, Rule, after, rule, word_after, word_before
from ttsdata.text.tables import word_set
from ttsdata.text.world import calendar
from ttsdata.text.world.locale import Locale

_BEFORE_EN = word_set("""
    am im vom zum beim zur dem den des einem einen eines seinem ihrem seinen ihren meinem meinen""")
_BEFORE_E = word_set("der die das eine seine ihre meine unsere jede jeder jedes")
_MASCULINE_ENDS = ("tag", "sieg", "platz", "titel", "film", "versuch")
_PREPOSITIONS = word_set("ab an auf aus bei bis in mit nach seit von vor während zu")


def _german_style(match: Match) -> str | None:
    """The ending that the article calls for, or None without one."""
    lead, earlier = word_before(match).lower(), word_before(match, 2).lower()
    if lead in _BEFORE_EN or (lead == "der" and earlier in _PREPOSITIONS):
        return "ordinal-n"
    if lead in ("ein", "sein", "ihr", "mein", "unser") and word_after(match).endswith(
        _MASCULINE_ENDS
    ):
        return "ordinal-r"
    return "ordinal" if lead in _BEFORE_E else None


def _german_day(match: Match, say: Locale) -> str:
    bare = "ordinal-n" if word_before(match).lower() in _PREPOSITIONS else "ordinal-r"
    return say.whole(match["day"], _german_style(match) or bare)


def _german_date(match: Match, say: Locale) -> str:
    is_last = match[0].endswith(".") and not after(match)
    words = [_german_day(match, say), *calendar.month_and_year(match, say)]
    return " ".join(words) + ("." if is_last else "")


@rule(DIGITS, r"(?P<day>\d{1,3})\.(?= \w|[-–]\d)")
def _german_ordinal(match: Match, say: Locale) -> str | None:
    # The first day of "vom 3. bis 5. Mai" has its month later.
    month = re.match(r"(?:(?: bis(?: zum)? | und | ?[-–] ?)\d\d?\.)? (\w+)", after(match))
    if month and month[1] in calendar.MONTHS["de"]:
        return _german_day(match, say)
    style = _german_style(match)
    return say.whole(match[1], style) if style else None


@rule(DIGITS, r"(1[1-9]\d0|20\d0|[2-9]0)(ern?)\b")
def _german_decade(match: Match, say: Locale) -> str:
    return say.whole(match[1], "numbering-year") + match[2]


@rule(DIGITS, r"(?<!\d)\d{4}(?= ?年)")
def _chinese_year(match: Match, say: Locale) -> str:
    return say.digits(match[0])


@rule(DIGITS, r"(?<![\d第])2(?=[个個位只次本张張条條件天种種名岁歲])")
def _chinese_pair(match: Match, say: Locale) -> str:
    return "两" if say.whole("10000").endswith("万") else "兩"


_RUSSIAN_CASES = {"год": "", "года": "-genitive", "году": "-locative"}


@rule(DIGITS, r"(1\d{3}|20\d\d)(?= (год[ау]?)\b)")
def _russian_year(match: Match, say: Locale) -> str:
    case = "-dative" if word_before(match).lower() == "к" else _RUSSIAN_CASES[match[2]]
    return say.whole(match[1], f"ordinal-masculine{case}").removeprefix("одна ")


_ARTICLES = word_set("il al del dal nel el o no do ao")


@rule(DIGITS, r"([1-9]\d{0,2})°(?! ?[CF]\b)")
def _degree_as_indicator(match: Match, say: Locale) -> str | None:
    """Keyboards have "°" and not "º", so "il 1° maggio" is an ordinal."""
    return say.whole(match[1], _MASCULINE) if word_before(match).lower() in _ARTICLES else None


def _ordinal(endings: dict[str, str]) -> Rule[Locale]:
    """The rule for ordinals whose written ending gives their style."""

    @rule(DIGITS, rf"([1-9]\d{{0,3}})({'|'.join(map(re.escape, endings))})(?!\w)")
    def ordinal(match: Match, say: Locale) -> str:
        return say.whole(match[1], endings[match[2]])

    return ordinal


_MASCULINE, _FEMININE = "ordinal-masculine", "ordinal-feminine"
_INDICATORS = {"º": _MASCULINE, ".º": _MASCULINE, "ª": _FEMININE, ".ª": _FEMININE}
_FRENCH = dict.fromkeys(("er", "e", "ème", "eme", "ième"), _MASCULINE)
_FRENCH |= {"re": _FEMININE, "ère": _FEMININE, "ers": _MASCULINE + "-plural"}
_GERMAN_DATES = (calendar.DAY_FIRST, calendar.YEAR_FIRST, calendar.DAY_AND_MONTH)

RULES = {
    "de": [
        *(rule(DIGITS, rf"(?<![\d./-]){each}")(_german_date) for each in _GERMAN_DATES),
        _german_ordinal,
        _german_decade,
    ],
    "es": [
        _degree_as_indicator,
        _ordinal(_INDICATORS | dict.fromkeys(("er", ".er"), "ordinal-masculine-adjective")),
    ],
    "fr": [_ordinal(_FRENCH)],
    "it": [_degree_as_indicator, _ordinal(_INDICATORS)],
    "nl": [_ordinal(dict.fromkeys(("e", "de", "ste"), "ordinal"))],
    "pt": [_degree_as_indicator, _ordinal(_INDICATORS)],
    "ru": [_russian_year],
    "yue": [_chinese_year, _chinese_pair],
    "zh": [_chinese_year, _chinese_pair],
}
