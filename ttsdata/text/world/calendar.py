"""Dates and clock times in digits."""

import re

from ttsdata.text.draft import Draft, guess
from ttsdata.text.scanner import DIGITS, Match, Rule, after, before, rule, word_after, word_before
from ttsdata.text.tables import any_of, word_table
from ttsdata.text.world.locale import Locale

DAY, MONTH = r"(?P<day>0?[1-9]|[12]\d|3[01])", r"(?P<month>0?[1-9]|1[0-2])"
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
    first, mark, second, third = match.groups()
    has_long_year = 4 in (len(first), len(third))
    if len(first) == len(third) == 4 or (mark == ". " and not has_long_year):
        return None
    is_year_first = len(first) == 4 or (say.cldr.writes_year_first and len(third) < 4)
    year, day, month = (
        (first, int(third), int(second)) if is_year_first else (third, int(first), int(second))
    )
    # "1.2.10" may be a version, and "17/18/19" three days.
    is_open = not has_long_year and (is_year_first or (mark != "/" and len(second) == 1))
    is_open |= say.cldr.writes_year_first and not is_year_first and month != day <= 12
    if month > 12 and len(third) == 4:
        day, month = month, day
    if len(year) == 1 or not _is_date(day, month):
        return None
    return guess(say.date(match, day, month, year), is_open)


@rule(DIGITS, rf"{_START}{MONTH}([/.-])(?P<year>(?:19|20)\d\d)(?![-./,]?\d)")
def _month_and_year(match: Match, say: Locale) -> str | None:
    is_dated = match[0][0] == "0" or is_after(match, say.usage.before_dates)
    if not is_dated and (match[2] != "/" or match["year"].endswith("00")):
        return None
    return guess(say.date(match, 0, int(match["month"]), match["year"]), not is_dated)


@rule(DIGITS, rf"{_START}(?<!\d-)(\d\d?)([/.-])(\d\d?)(?![-./,:]?\d| ?%)")
def _day_and_month(match: Match, say: Locale) -> str | None:
    """ "14/11" is a date where a word or a zero says so, or where it makes no fraction."""
    first, mark, second = match.groups()
    day, month = (
        (int(second), int(first)) if say.cldr.writes_year_first else (int(first), int(second))
    )
    if not _is_date(day, month) or mark == say.decimal_mark:
        return None
    is_dated = is_after(match, say.usage.before_dates)
    is_padded = first[0] == "0" or (second[0] == "0" and mark != ".")
    if mark != "/":
        return guess(say.date(match, day, month, "")) if is_padded else None
    is_share = int(first) < int(second) and not is_padded
    is_share &= not (say.cldr.writes_year_first and int(first) > 1 and int(second) > 10)
    is_weekday = re.match(r" ?[(（]\w[)）]", after(match))
    if (
        is_share
        and not is_weekday
        and (not is_dated or word_after(match) in ("de", "del", "do", "da", "du", "des"))
    ):
        return None
    is_sure = is_weekday or (is_dated and not is_share)
    return guess(say.date(match, day, month, ""), not is_sure)


def _time(match: Match, say: Locale) -> str | None:
    usage, mark = say.usage, (match["mark"] or "").strip()
    hour, minute = int(match["hour"]), int(match["minute"] or 0)
    is_announced = match["word"] or is_after(match, usage.before_times)
    if not mark or (mark == "." and not is_announced):
        return None
    if not is_announced and is_near_score_word(match, say):
        return None
    if mark == "h" and re.match(r" ?min\b", after(match)):
        return None
    say = say.at(match)
    if match["second"]:
        # Some speakers say the seconds even where there are none.
        return guess(say.duration(hour, minute, int(match["second"])), match["second"] == "00")
    # Whether "pm" is said, and how, is the speaker's choice.
    return guess(say.time(match, hour, minute), re.match(r"(?i) ?[ap]\.? ?m\b", after(match)))


def calendar_rules(locale: Locale) -> list[Rule[Locale]]:
    time = rule(
        DIGITS,
        r"(?<!\d[:.,])(?P<hour>2[0-4]|[01]?\d)(?P<mark>[:.]| ?h ?)(?P<minute>[0-5]\d)"
        r"(?:(?<=:\d\d):(?P<second>[0-5]\d))?(?![:.,]?\d)"
        rf"(?P<word> ?(?:{any_of(locale.usage.after_times.split())})(?!\w))?",
    )
    return [_full_date, time(_time), _month_and_year, _day_and_month]


class EraNames:
    """Writes out an era that is shortened after its year, as in "500 v. Chr."."""

    def __init__(self, locale: Locale) -> None:
        self._locale = locale
        self._names = word_table(locale.usage.eras)
        short = any_of(self._names).replace(r"\.", r"\. ?")
        self._pattern = re.compile(rf"(?<=\d) ?({short})(?:\.|(?![\w\u0900-\u0963]))")

    def expand(self, draft: Draft) -> None:
        draft.sub(self._pattern, self._name)

    def _name(self, match: Match) -> str:
        is_last = match[0].endswith(".") and self._locale.ends_sentence(match)
        return f" {self._names[match[1].replace(' ', '')]}{'.' * is_last}"


class MonthNames:
    """Writes out a month that is shortened after its day, as in "3 ene. 2020"."""

    def __init__(self, locale: Locale) -> None:
        self._locale = locale
        pairs = list(zip(locale.cldr.short_months, locale.cldr.months, strict=True))
        pairs += [(name[:3], name) for _, name in pairs if locale.language != "fr"]
        self._names = {
            short.rstrip("."): name for short, name in pairs if short.rstrip(".").isalpha()
        }
        self._names = {short: name for short, name in self._names.items() if short != name}
        self._pattern = re.compile(rf" ({any_of(self._names)})(?:\.(?!\w)|(?= (?:de )?\d{{4}}|$))")

    def expand(self, draft: Draft) -> None:
        draft.sub(self._pattern, self._name)

    def _name(self, match: Match) -> str | None:
        if not re.search(r"(?<!\d)\d\d?(?:\.|º|er| de)?$", before(match)):
            return None
        is_last = match[0].endswith(".") and self._locale.ends_sentence(match)
        return f" {self._names[match[1]]}{'.' * is_last}"
