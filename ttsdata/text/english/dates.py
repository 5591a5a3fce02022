"""Dates, years, decades and clock times, and what else a colon joins: verses and ratios."""

import re

from ttsdata.text.draft import guess
from ttsdata.text.english.amounts import COUNTED, UNIT_WORDS
from ttsdata.text.english.number_words import (
    FUNCTION_WORDS,
    INNER_STOP,
    INTEGER,
    NUMBER_END,
    EnglishNumbers,
    is_plural,
)
from ttsdata.text.scanner import DIGITS, Match, after, before, rule, word_before
from ttsdata.text.tables import any_of, word_set

MONTH_NAMES = (
    "January", "February", "March", "April", "May", "June", "July", "August", "September",
    "October", "November", "December",
)  # fmt: skip
MONTHS = {form: name for name in MONTH_NAMES for form in (name, name[:3], name.upper())}
MONTHS["Sept"] = "September"
# In lower case a month keeps its case, and in capitals it is written as usual.
MONTHS |= {form.upper(): name for form, name in MONTHS.items()}
MONTHS |= {form.lower(): name.lower() for form, name in MONTHS.items()}
_MONTH = re.compile(any_of(MONTHS))
_LOWER_MONTHS = frozenset(map(str.lower, MONTH_NAMES))
_VERBS_TOO = word_set("may march mar")
_BEFORE_DATES = word_set("on by since until till from of dated born")
_DAY = r"(0?[1-9]|[12]\d|3[01])"

_BEFORE_YEARS = _LOWER_MONTHS | word_set("in since year until till during circa ad a.d. early late")
_BEFORE_COUNTS = word_set("""
    additional almost another approximately averaged contained exactly extra least nearly numbered
    only over roughly some than totaled totaling totalled totalling""")
_COUNTING_PHRASE = re.compile(
    r"\b(?:(?:total|sum|population|average|upwards|maximum|minimum|score|cost|price) (?:of|was|is)"
    r"|(?:amount|equal)\w* to|(?:many|much|few) as|there (?:are|were)) $|[=+×*] ?$"
    r"|\bpages? (?:\d+[-–])?$"
)
_BEFORE_PLURALS = word_set("""
    about bought built contains employs had has have hired holds killed made sold with""")
_NEXT_NOUN = re.compile(r"(?:(?:[-–]| to | or | and )\d+(?:,\d{3})*)?[ -]([a-z]+)")

_ERA = re.compile(r"(?:(?:[-–]| to | and )\d+)? ?(?:B\.? ?C|A\.? ?D|CE|BCE)\b")

_MERIDIEM = r"( ?(?:[ap]\. ?m\b|[AP]\. ?M\b|[ap]m\b|[AP]M\b))"
_NUMBERED_BOOKS = "Samuel Kings Chronicles Corinthians Thessalonians Timothy Peter John"
_BOOKS = word_set(f"""
    {_NUMBERED_BOOKS} Genesis Exodus Leviticus Numbers Deuteronomy Joshua Judges Ruth Ezra Nehemiah
    Esther Job Psalm Psalms Proverbs Ecclesiastes Isaiah Jeremiah Lamentations Ezekiel Daniel Hosea
    Joel Amos Jonah Micah Habakkuk Zechariah Malachi Matthew Mark Luke Acts Romans Galatians
    Ephesians Philippians Colossians Titus Hebrews James Revelation Quran Surah""")
_RATIO_BEFORE = re.compile(r"\b(?:ratio|odds|scale|dilut\w+)(?: of| is| was| are| were)? $", re.I)
_RATIO_AFTER = re.compile(r" (?:ratio|odds|scale|dilution|mix|split|model|map)")


@rule(DIGITS, r"(?<![\d./-])(\d{4}|\d\d?)([-/.])(\d\d?|[A-Za-z]{3})\2(\d{4}|\d\d?)(?!\2?\d)")
def numeric_date(match: Match, say: EnglishNumbers) -> str | None:
    """Say "3/4/2021", "2021-03-04" or "4-Mar-21", in the order that the region uses."""
    first, separator, second, third = match.groups()
    day_first = say.british
    if len(first) == 4 and len(third) <= 2:
        year, month, day = match.group(1, 3, 4)
    elif len(first) <= 2 and (len(third) == 4 or (len(third) == 2 and separator != ".")):
        day_first |= separator == "." or int(first) > 12 or not second.isdigit()
        day_first &= not second.isdigit() or int(second) <= 12
        day, month, year = match.group(1, 3, 4) if day_first else match.group(3, 1, 4)
    else:
        return None
    name = MONTH_NAMES[int(month) - 1] if _within(month, 12) else MONTHS.get(month)
    if not name or not _within(day, 31):
        return None
    is_open = len(first) <= 2 and month.isdigit() and _could_swap(day, month, say)
    if day_first:
        return guess(f"{_the(match)}{say.ordinal(day)} of {name} {say.year(year)}", when=is_open)
    return guess(f"{name} {say.ordinal(day)}, {say.year(year)}", when=is_open)


def _could_swap(day: str, month: str, say: EnglishNumbers) -> bool:
    """Whether a date such as "3/4" may be in March or in April, which only a region settles."""
    return int(day) <= 12 and int(day) != int(month) and not (say.british or say.region == "US")


def _within(digits: str, last: int) -> bool:
    return digits.isdigit() and 1 <= int(digits) <= last


def _is_month(word: str, lead: str, following: str) -> bool:
    """Whether a word is a month. "may" and "march" are only before a year or after "on"."""
    if word not in _VERBS_TOO or not (lead or following):
        return word in MONTHS
    return lead.lower() in _BEFORE_DATES or bool(re.match(r",? (?:1\d|20)\d\d\b", following))


def _the(match: Match) -> str:
    return "" if word_before(match).lower() == "the" else "the "


@rule(
    DIGITS,
    rf"(?<!\w){_DAY}(?:st|nd|rd|th|d)?(?:(?: ?[-–] ?| to ){_DAY}(?:st|nd|rd|th)?)?"
    rf" (?:of )?([A-Za-z]{{3,9}})\b({INNER_STOP})",
)
def day_before_month(match: Match, say: EnglishNumbers) -> str | None:
    """Say "22 November" or "3rd to 5th May" with "the" and "of"."""
    first, last, month, stop = match.groups()
    if not _is_month(month, "of" if " of " in match[0] else word_before(match), after(match)):
        return None
    days = " to the ".join(say.ordinal(day) for day in (first, last) if day)
    return f"{_the(match)}{days} of {MONTHS[month]}{stop if month == MONTHS[month] else ''}"


@rule(DIGITS, rf"{_DAY}d?{NUMBER_END}(?!:\d|\w)")
def day_after_month(match: Match, say: EnglishNumbers) -> str | None:
    """The 22 of "November 22", and both days of "November 20 to 22"."""
    if not _MONTH.search(before(match)):
        return None
    month = word_before(match)
    if month in _VERBS_TOO and not _is_month(month, word_before(match, 2), after(match)):
        return None
    if month not in MONTHS:
        earlier_day = re.search(r"(\w+) \d\d?(?: ?[-–] ?| to | and | or )$", before(match))
        month = earlier_day[1] if earlier_day and _noun_after(match) not in COUNTED else ""
    elif _noun_after(match) in COUNTED and word_before(match, 2).lower() == "in":
        return None
    return say.ordinal(match[1]) if month in MONTHS else None


@rule(DIGITS, r"(?<!\w)([1-4])Q ?(\d\d|\d{4})\b")
def quarter(match: Match, say: EnglishNumbers) -> str:
    """The "3Q24" of a financial report, which some read as it is written."""
    return guess(f"{_the(match)}{say.ordinal(match[1])} quarter of {say.year(match[2])}")


@rule(DIGITS, r"(?<![\d/])(\d\d?)/(\d\d?)(?![/.,]?\d|[\w\"])")
def date_without_year(match: Match, say: EnglishNumbers) -> str | None:
    """The date of "due 12/25", which elsewhere is a fraction."""
    day, month = match.group(1, 2) if say.british else match.group(2, 1)
    if int(month) > 12:
        day, month = month, day
    noun = _noun_after(match)
    is_dated = word_before(match).lower() in ("on", "due", "dated", "since", "until")
    is_share = noun == "of" or noun in ("a", "an") or (noun and noun not in FUNCTION_WORDS)
    is_date = _within(month, 12) and _within(day, 31)
    if not is_dated or not is_date or is_share or match[0] == "9/11":
        return None
    name = MONTH_NAMES[int(month) - 1]
    words = f"the {say.ordinal(day)} of {name}" if say.british else f"{name} {say.ordinal(day)}"
    return guess(words, when=_could_swap(day, month, say))


@rule(DIGITS, r"(1\d{3}|2[01]\d\d)(?![.,]?\d|%)")
def year(match: Match, say: EnglishNumbers) -> str | None:
    """Four digits are a year unless the words around them say that something is counted."""
    lead = word_before(match).lower().rstrip(",")
    noun = _noun_after(match)
    value = int(match[0])
    if re.match(r" (?:to|or|and) \d{1,3} ", after(match)):
        # In "sentenced in 1844 to 7 years", the noun goes with the second number alone.
        noun = ""
    if lead in _BEFORE_YEARS or (lead == "by" and value > 2000 and noun not in COUNTED):
        counts = noun in UNIT_WORDS
    elif (
        value > 2100
        or (lead in _BEFORE_PLURALS and is_plural(noun))
        or noun in COUNTED
        or lead in _BEFORE_COUNTS
        or _COUNTING_PHRASE.search(before(match))
    ):
        counts = True
    elif 1700 <= value <= 2030 and (value % 50 or lead == "the"):
        return guess(say.year(match[0]), when=is_plural(noun) and lead != "the")
    else:
        # Nothing but the shape of the next word tells a year from a count.
        words = say.whole(match[0]) if is_plural(noun) else say.year(match[0])
        return guess(words, when=say.whole(match[0]) != say.year(match[0]))
    return None if counts else say.year(match[0])


@rule(DIGITS, rf"(?<!\w)[1-9]\d\d{NUMBER_END}(?!\w)")
def early_year(match: Match, say: EnglishNumbers) -> str | None:
    """A year of three digits: "539 B.C.", "in 476 the empire fell"."""
    lead = word_before(match).lower().replace(".", "")
    noun = _noun_after(match)
    is_dated = lead in ("in", "year") and (not noun or noun in FUNCTION_WORDS)
    has_era = lead in ("ad", "bc") or _ERA.match(after(match))
    return guess(say.in_pairs(match[0]), when=not has_era) if is_dated or has_era else None


def _noun_after(match: Match) -> str:
    found = _NEXT_NOUN.match(after(match))
    return found[1] if found else ""


_BEFORE_DURATIONS = word_set("about after every for in lasted takes took under wait within")
_BEFORE_DECADES = re.compile(
    r"(?i)\b(?:the|his|her|their|my|your|our|early|mid|late|low|high|under|over|\d+s(?:,| and| or))"
    r"[ -]$"
)


@rule(DIGITS + "'", r"(?<![^\Wx])('?)(10{0,2},000|\d{1,4})('?)s\b")
def decade(match: Match, say: EnglishNumbers) -> str | None:
    """Decades, as in "the 1960s" and "her 30s", but not the seconds of "took 30s" or "5s"."""
    digits = "2000" if match[2] == "00" else match[2].replace(",", "")
    if match[3] and digits[-1] != "0":
        return None
    is_open = False
    if len(digits) < 4 and not match[1]:
        lead = word_before(match).lower()
        is_open = len(digits) < 3 and not match[3] and not _BEFORE_DECADES.search(before(match))
        is_group = lead in ("the", "under-", "over-", "u-") or len(digits) == 3
        is_group |= re.fullmatch(r"\dx", lead) is not None
        if lead in _BEFORE_DURATIONS or not (digits[-1] == "0" or is_group):
            return None
        if lead == "the" and digits[-1] != "0" and _noun_after(match) not in {"", *FUNCTION_WORDS}:
            return None
    words = say.in_pairs(digits) if len(digits) in (3, 4) else say.whole(digits)
    if digits in ("10", "100", "1000"):
        words = words.removeprefix("one ")
    return guess(re.sub("y$", "ie", re.sub("x$", "xe", words)) + "s", when=is_open)


@rule(DIGITS, rf"(?<!\w)([123])(?= (?:{'|'.join(_NUMBERED_BOOKS.split())}) \d{{1,3}}:\d)")
def numbered_book(match: Match, say: EnglishNumbers) -> str:
    return say.ordinal(match[1]).title()


@rule(DIGITS, r"(\d{1,3}):([1-9]\d{0,2})(?!\d| ?[ap]\.?m)")
def verse(match: Match, say: EnglishNumbers) -> str | None:
    """Say the chapter and verse of "John 3:16"."""
    is_verse = word_before(match) in _BOOKS
    return f"{say.whole(match[1])}, {say.whole(match[2])}" if is_verse else None


@rule(DIGITS, rf"(?<!\d:)(\d{{1,3}}):({INTEGER})(?![:.]?\d)")
def ratio(match: Match, say: EnglishNumbers) -> str | None:
    """A ratio that could be taken for a time, as in "a 1:10 scale"."""
    is_named = _RATIO_BEFORE.search(before(match)) or _RATIO_AFTER.match(after(match))
    if not is_named and match[2].isdigit():
        return None
    return f"{say.whole(match[1])} to {say.quantity(match[2])}"


@rule(
    DIGITS,
    rf"(?<!\d:)(?<!\w)([01]?\d|2[0-4])(?:([:.])([0-5]\d)(?::([0-5]\d))?)?(?![:.]?\d){_MERIDIEM}?",
)
def clock_time(match: Match, say: EnglishNumbers) -> str | None:
    """Say "9:05", "5pm" or "at 10.30"."""
    hour, separator, minute, second, meridiem = match.groups()
    if not meridiem and separator != ":" and not (separator and _is_appointment(match)):
        return None
    words = [say.whole(hour)]
    if minute and minute != "00":
        words.append(say.year(minute))
    elif not meridiem and not after(match).startswith((" o'clock", " noon", " midnight")):
        words.append("o'clock" if 1 <= int(hour) <= 12 else "hundred")
    if second and second != "00":
        words += "and", say.counted(str(int(second)), "second", "seconds")
    if meridiem:
        # Written solid, "am" would be read as the verb.
        words.append({"am": "a m", "pm": "p m"}.get(meridiem.strip(), meridiem.strip()))
    # With seconds it may be a length of time, and "17:00" may be "five o'clock".
    return guess(" ".join(words), when=second or "hundred" in words)


def _is_appointment(match: Match) -> bool:
    """Whether a number such as 10.30 is a time, as in "we left at 10.30"."""
    if word_before(match).lower() not in ("at", "until", "till") or match[3][1] not in "05":
        return False
    following = re.match(r"[,.;!?)]|$| ([a-z]+)\b", after(match))
    is_last = following and (following[1] or "on") in FUNCTION_WORDS - {"a", "each", "per"}
    return bool(is_last) and int(match[1]) > 0 and (match[3] != "00" or int(match[1]) <= 12)


@rule(DIGITS, r"(?<!\d:)(\d\d?)((?::[0-5]\d){1,2})(?:\.(\d{1,3}))?(?![:.]?\d)")
def race_time(match: Match, say: EnglishNumbers) -> str:
    """A time that no clock shows: "45:30", "3:26.00"."""
    words = [say.whole(match[1]), *map(say.year, match[2][1:].split(":"))]
    return guess(" ".join([*words, "point", say.digits(match[3])] if match[3] else words))


@rule(DIGITS, r"(?<!\w)0(\d)([0-5]\d)(?= (?:hours|hrs)\b)")
def military_time(match: Match, say: EnglishNumbers) -> str:
    minutes = "hundred" if match[2] == "00" else say.year(match[2])
    return f"oh {say.whole(match[1])} {minutes}"


@rule("T", r"(?<=-\d\d)T(\d\d:\d\d(?::\d\d(?:\.\d{1,3})?)?)(Z\b)?")
def timestamp(match: Match, say: EnglishNumbers) -> str:
    """The end of "2024-01-15T10:30:00Z". Its digits are read as a clock time in the next pass."""
    return f"at {match[1]}{' UTC' if match[2] else ''}"
