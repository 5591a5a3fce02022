"""Dates and clock times in digits."""

import re

from ttsdata.text.draft import Draft, guess
from ttsdata.text.scanner import DIGITS, Match, Rule, after, before, rule, word_after, word_before
from ttsdata.text.tables import any_of, word_table
from ttsdata.text.world.locale import Locale

DAY = r"(?P<day>0?[1-9]|[12]\d|3[01])"
MONTH = r"(?P<month>0?[1-9]|1[0-2])"
_START = r"(?<![\d/])(?<!\d[.,])"


def _is_date(day: int, month: int) -> bool:
    return 1 <= day <= 31 and 1 <= month <= 12


def is_after(match: Match, words: str) -> bool:
    """Whether one of a `Usage`'s list of words comes just before a match."""
    return word_before(match).lower() in words.split()


def is_near_score_word(match: Match, say: Locale) -> bool:
    """Whether a word such as "won" shows that "21:15" is a score."""
    near = re.findall(r"[^\W\d]+", before(match))[-2:] + re.findall(r"[^\W\d]+", after(match))[:1]
    return any(word.lower() in say.usage.near_scores.split() for word in near)


@rule(
    DIGITS,
    rf"{_START}(?<!\d-)(\d{{4}}|\d\d?)([-/.]|\. )(\d\d?)\2(\d{{4}}|\d\d?)"
    r"(?![./]?\d|-\d{1,4}(?![\d./]))",
)
def _full_date(match: Match, say: Locale) -> str | None:
    """Say a date of three numbers, such as "24.12.2020" or "2020-12-24"."""
    first, mark, second, third = match.groups()
    has_long_year = 4 in (len(first), len(third))
    if len(first) == len(third) == 4 or (mark == ". " and not has_long_year):
        return None
    is_year_first = len(first) == 4 or (say.cldr.writes_year_first and len(third) < 4)
    year = first if is_year_first else third
    day = int(third if is_year_first else first)
    month = int(second)
    # "1.2.10" may be a version, and "17/18/19" three days.
    is_open = not has_long_year and (is_year_first or (mark != "/" and len(second) == 1))
    is_open |= say.cldr.writes_year_first and not is_year_first and day <= 12 and day != month
    if month > 12 and len(third) == 4:
        day, month = month, day
    if len(year) == 1 or not _is_date(day, month):
        return None
    return guess(say.date(match, day, month, year), when=is_open)


@rule(DIGITS, rf"{_START}{MONTH}([/.-])(?P<year>(?:19|20)\d\d)(?![-./,]?\d)")
def _month_and_year(match: Match, say: Locale) -> str | None:
    is_dated = match[0][0] == "0" or is_after(match, say.usage.before_dates)
    if not is_dated and (match[2] != "/" or match["year"].endswith("00")):
        return None
    return guess(say.date(match, 0, int(match["month"]), match["year"]), when=not is_dated)


@rule(DIGITS, rf"{_START}(?<!\d-)(\d\d?)([/.-])(\d\d?)(?![-./,:]?\d| ?%)")
def _day_and_month(match: Match, say: Locale) -> str | None:
    """Say "14/11" as a date where a word or a zero marks it as one, or it makes no fraction."""
    first, mark, second = match.groups()
    day, month = map(int, match.group(3, 1) if say.cldr.writes_year_first else match.group(1, 3))
    if not _is_date(day, month) or mark == say.decimal_mark:
        return None
    is_dated = is_after(match, say.usage.before_dates)
    is_padded = first[0] == "0" or (second[0] == "0" and mark != ".")
    if mark != "/":
        return guess(say.date(match, day, month, "")) if is_padded else None
    is_share = int(first) < int(second) and not is_padded
    is_share &= not (say.cldr.writes_year_first and int(first) > 1 and int(second) > 10)
    is_weekday = re.match(r" ?[(（]\w[)）]", after(match))
    has_of = word_after(match) in ("de", "del", "do", "da", "du", "des")
    if is_share and not is_weekday and (has_of or not is_dated):
        return None
    is_sure = is_weekday or (is_dated and not is_share)
    return guess(say.date(match, day, month, ""), when=not is_sure)


def _time(match: Match, say: Locale) -> str | None:
    """Say "14:30", "14h30" or, next to a word for a time, "14.30"."""
    mark = match["mark"].strip()
    hour = int(match["hour"])
    minute = int(match["minute"] or 0)
    is_announced = match["word"] or is_after(match, say.usage.before_times)
    if mark == "." and not is_announced:
        return None
    if not is_announced and is_near_score_word(match, say):
        return None
    if mark == "h" and re.match(r" ?min\b", after(match)):
        return None
    say = say.at(match)
    if match["second"]:
        # Some speakers say the seconds even where there are none.
        return guess(say.duration(hour, minute, int(match["second"])), when=match["second"] == "00")
    # Whether "pm" is said, and how, is the speaker's choice.
    return guess(say.time(match, hour, minute), when=re.match(r"(?i) ?[ap]\.? ?m\b", after(match)))


def calendar_rules(locale: Locale) -> list[Rule[Locale]]:
    time = Rule(
        DIGITS,
        r"(?<!\d[:.,])(?P<hour>2[0-4]|[01]?\d)(?P<mark>[:.]| ?h ?)(?P<minute>[0-5]\d)"
        r"(?:(?<=:\d\d):(?P<second>[0-5]\d))?(?![:.,]?\d)"
        rf"(?P<word> ?(?:{any_of(locale.usage.after_times.split())})(?!\w))?",
        _time,
    )
    return [_full_date, time, _month_and_year, _day_and_month]


class ShortNames:
    """Writes out the month of "3 ene. 2020" and the era of "500 v. Chr."."""

    def __init__(self, locale: Locale) -> None:
        self._locale = locale
        months = list(zip(locale.cldr.short_months, locale.cldr.months, strict=True))
        if locale.language != "fr":
            months += [(name[:3], name) for name in locale.cldr.months]
        names = {short.rstrip("."): name for short, name in months if short.rstrip(".").isalpha()}
        self._months = {short: name for short, name in names.items() if short != name}
        self._month = re.compile(rf" ({any_of(self._months)})(?:\.(?!\w)|(?= (?:de )?\d{{4}}|$))")
        self._eras = word_table(locale.usage.eras)
        eras = any_of(self._eras).replace(r"\.", r"\. ?")
        self._era = re.compile(rf"(?<=\d) ?({eras})(?:\.|(?![\w\u0900-\u0963]))")

    def expand(self, draft: Draft) -> None:
        draft.sub(self._month, self._say_month)
        draft.sub(self._era, self._say_era)

    def _say_month(self, match: Match) -> str | None:
        if not re.search(r"(?<!\d)\d\d?(?:\.|º|er| de)?$", before(match)):
            return None
        return f" {self._months[match[1]]}{self._locale.final_stop(match)}"

    def _say_era(self, match: Match) -> str:
        return f" {self._eras[match[1].replace(' ', '')]}{self._locale.final_stop(match)}"
