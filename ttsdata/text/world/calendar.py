"""Dates and clock times."""

import re
from typing import NamedTuple

from ttsdata.text.draft import join
from ttsdata.text.scanner import DIGITS, Match, rule, word_after, word_before
from ttsdata.text.tables import word_set
from ttsdata.text.world.locale import Locale

MONTHS = {
    language: names.split()
    for language, names in {
        "de": "Januar Februar März April Mai Juni Juli August September Oktober November Dezember",
        "es": """enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre
            diciembre""",
        "fr": """janvier février mars avril mai juin juillet août septembre octobre novembre
            décembre""",
        "it": """gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre
            novembre dicembre""",
        "nl": """januari februari maart april mei juni juli augustus september oktober november
            december""",
        "pt": """janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro
            dezembro""",
    }.items()
}
_DAY, _MONTH = r"(?P<day>0?[1-9]|[12]\d|3[01])", r"(?P<month>0?[1-9]|1[0-2])"
DAY_FIRST = rf"{_DAY}(?P<mark>[./-]){_MONTH}(?P=mark)(?P<year>\d{{4}}|\d\d)(?![./-]?\d)"
YEAR_FIRST = rf"(?P<year>\d{{4}})-{_MONTH}-{_DAY}(?!-?\d)"
DAY_AND_MONTH = rf"{_DAY}\.{_MONTH}\.(?!\d)"


def month_and_year(match: Match, say: Locale) -> list[str]:
    """The words for the month of a date and, if it has one, for its year."""
    month, year = MONTHS[say.language][int(match["month"]) - 1], match.groupdict().get("year")
    if not year:
        return [month]
    style = "numbering-year" if say.usage.years_in_hundreds else None
    return [month, say.digits(year) if year[0] == "0" else say.whole(year, style)]


def _date(match: Match, say: Locale) -> str | None:
    if say.language not in MONTHS:
        return None
    is_first = int(match["day"]) == 1 and say.language in ("fr", "it", "pt")
    day = say.whole(match["day"], "ordinal-masculine" if is_first else None)
    link = " de " if say.language in ("es", "pt") else " "
    return link.join([day, *month_and_year(match, say)])


class _Clock(NamedTuple):
    """The gender of the hour, and what follows it: when it is one, at others, before minutes."""

    gender: str = "none"
    one: str = ""
    many: str = ""
    link: str = ""


_AROUND_SCORES = word_set("gewann gewannen gewonnen siegte siegten verlor verloren Endstand Sieg")
_CLOCKS = {
    "de": _Clock("masculine", "Uhr", "Uhr", "Uhr"),
    "es": _Clock("feminine", link="y"),
    "fr": _Clock("feminine", "heure", "heures"),
    "it": _Clock(link="e"),
    "ja": _Clock("none", "時", "時", "時"),
    "nl": _Clock("none", "uur", "uur", "uur"),
    "pt": _Clock("feminine", "hora", "horas", "e"),
    "zh": _Clock("none", "点", "点", "点"),
}


@rule(
    DIGITS,
    r"(?<!\d:)(?P<hour>2[0-4]|[01]?\d)"
    r"(?:(?P<mark>[:.]| ?h ?)(?P<minute>[0-5]\d)(?![:.,]?\d))?(?P<word> ?h\b| Uhr\b| uur\b)?",
)
def _time(match: Match, say: Locale) -> str | None:
    hour, minute = int(match["hour"]), int(match["minute"] or 0)
    has_h = "h" in ((match["mark"] or "").strip(), (match["word"] or "").strip())
    if has_h and say.language not in ("fr", "pt") and not match["minute"]:
        return None
    if not (has_h or match["word"] or match["mark"] == ":"):
        return None
    if not match["word"] and {word_before(match), word_after(match)} & _AROUND_SCORES:
        return None
    clock = _CLOCKS.get(say.language, _Clock())
    if match["word"] and not clock.many:
        return None
    name = clock.one if hour < 2 else clock.many
    hours = say.number(str(hour), clock.gender)
    if not minute:
        return join([hours, name])
    minutes = say.number(str(minute), "feminine" if say.language == "fr" else "none")
    if say.language in ("ja", "zh"):
        minutes += "分"
    zero = "" if minute > 9 or say.language in _CLOCKS else say.whole("0")
    words = join([hours, clock.link or name, zero, minutes])
    return words if say.language in _CLOCKS else " ".join(filter(None, [hours, zero, minutes]))


_BEFORE_YEARS = word_set("""
    anno i in jaar jahr jahre jahres sedan seit siden sinds vanaf år året""")
_MONTH_NAME = re.compile(
    "jan|feb|maart|mars|marts|apr|mei|ma[ij]$|ju[nl]i|aug|sept|okt|nov|de[cs]e"
)


def is_year(match: Match, say: Locale) -> bool:
    """Whether a number is a year that the language says in hundreds."""
    if not say.usage.years_in_hundreds or not re.fullmatch(r"1[1-9]\d\d", match[0]):
        return False
    lead, following = word_before(match).lower(), word_after(match)
    if lead in _BEFORE_YEARS or _MONTH_NAME.match(lead):
        return True
    # A German noun has a capital, and a number before one counts it. Elsewhere any word may be one.
    if say.language == "de":
        return not following.istitle()
    return following in ("", "en", "tot", "och", "till", "og", "til")


RULES = [rule(DIGITS, rf"(?<![\d./-]){each}")(_date) for each in (DAY_FIRST, YEAR_FIRST)] + [_time]
