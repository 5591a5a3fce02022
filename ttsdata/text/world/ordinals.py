"""Ordinals, dates and times of the languages in which their spelling leaves no doubt."""

import re

from ttsdata.text.scanner import (
    DIGITS,
    Match,
    Rule,
    rule,
    word_after,
    word_before,
    word_set,
)
from ttsdata.text.world.locale import Locale

_MONTHS = (
    "Januar", "Februar", "März", "April", "Mai", "Juni", "Juli", "August", "September", "Oktober",
    "November", "Dezember",
)  # fmt: skip
_BEFORE_EN = word_set("""
    am im vom zum beim zur dem den des einem einen eines seinem ihrem seinen ihren meinem meinen""")
_PREPOSITIONS = word_set("ab an auf aus bei bis in mit nach seit von vor während zu")


def _german_style(match: Match) -> str | None:
    """The ending that the article calls for, or None without one."""
    lead, earlier = word_before(match).lower(), word_before(match, 2).lower()
    if lead in _BEFORE_EN or (lead == "der" and earlier in _PREPOSITIONS):
        return "ordinal-n"
    return "ordinal" if lead in ("der", "die", "das") else None


def _german_day(match: Match, say: Locale) -> str:
    bare = "ordinal-n" if word_before(match).lower() in _PREPOSITIONS else "ordinal-r"
    return say.whole(match[1], _german_style(match) or bare)


@rule(DIGITS, r"(?<![\d.])(0?[1-9]|[12]\d|3[01])\.(0?[1-9]|1[0-2])\.(\d{4})(?!\.?\d)")
def _german_date(match: Match, say: Locale) -> str:
    year = say.whole(match[3], "numbering-year")
    return f"{_german_day(match, say)} {_MONTHS[int(match[2]) - 1]} {year}"


@rule(DIGITS, r"(\d{1,3})\.(?= \w)")
def _german_ordinal(match: Match, say: Locale) -> str | None:
    if word_after(match) in _MONTHS:
        return _german_day(match, say)
    style = _german_style(match)
    return say.whole(match[1], style) if style else None


@rule(DIGITS, r"([01]?\d|2[0-4])(?:[:.]([0-5]\d))? Uhr\b")
def _german_time(match: Match, say: Locale) -> str:
    minutes = f" {say.whole(match[2])}" if int(match[2] or 0) else ""
    return f"{say.whole(match[1], 'cardinal-masculine')} Uhr{minutes}"


@rule(DIGITS, r"(1[1-9]\d0|20\d0|[2-9]0)(ern?)\b")
def _german_decade(match: Match, say: Locale) -> str:
    return say.whole(match[1], "numbering-year") + match[2]


@rule(DIGITS, r"([01]?\d|2[0-4])(?: ?h(?: ?([0-5]\d))?|:([0-5]\d))\b")
def _french_time(match: Match, say: Locale) -> str:
    hours = f"{say.whole(match[1], 'cardinal-feminine')} heure{'s' if int(match[1]) > 1 else ''}"
    minutes = match[2] or match[3] or "0"
    return f"{hours} {say.whole(minutes, 'cardinal-feminine')}" if int(minutes) else hours


@rule(DIGITS, r"(?<!\d)\d{4}(?= ?年)")
def _chinese_year(match: Match, say: Locale) -> str:
    return say.digits(match[0])


def _ordinal(endings: dict[str, str]) -> Rule[Locale]:
    """The rule for ordinals whose written ending gives their style."""

    @rule(DIGITS, rf"([1-9]\d{{0,3}})({'|'.join(map(re.escape, endings))})(?!\w)")
    def ordinal(match: Match, say: Locale) -> str:
        return say.whole(match[1], endings[match[2]])

    return ordinal


_MASCULINE, _FEMININE = "ordinal-masculine", "ordinal-feminine"
_INDICATORS = {"º": _MASCULINE, ".º": _MASCULINE, "ª": _FEMININE, ".ª": _FEMININE}
_FRENCH = dict.fromkeys(("er", "e", "ème", "eme", "ième"), _MASCULINE)

RULES = {
    "de": [_german_date, _german_time, _german_ordinal, _german_decade],
    "es": [_ordinal(_INDICATORS | dict.fromkeys(("er", ".er"), "ordinal-masculine-adjective"))],
    "fr": [_french_time, _ordinal(_FRENCH | {"re": _FEMININE, "ère": _FEMININE})],
    "it": [_ordinal(_INDICATORS)],
    "nl": [_ordinal(dict.fromkeys(("e", "de", "ste"), "ordinal"))],
    "pt": [_ordinal(_INDICATORS)],
    "yue": [_chinese_year],
    "zh": [_chinese_year],
}
