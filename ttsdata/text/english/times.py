"""Clock times, and the other things that a colon joins: race times, verses and ratios."""

import re

from ttsdata.text.draft import guess
from ttsdata.text.english.neighbours import FUNCTION_WORDS
from ttsdata.text.english.number_words import INTEGER, EnglishNumbers
from ttsdata.text.scanner import DIGITS, Match, after, before, rule, word_before
from ttsdata.text.tables import word_set

_MERIDIEM = r"( ?(?:[ap]\. ?m\b|[AP]\. ?M\b|[ap]m\b|[AP]M\b))"
_NUMBERED_BOOKS = "Samuel Kings Chronicles Corinthians Thessalonians Timothy Peter John"
_BOOKS = word_set(f"""
    {_NUMBERED_BOOKS} Genesis Exodus Leviticus Numbers Deuteronomy Joshua Judges Ruth Ezra Nehemiah
    Esther Job Psalm Psalms Proverbs Ecclesiastes Isaiah Jeremiah Lamentations Ezekiel Daniel Hosea
    Joel Amos Jonah Micah Habakkuk Zechariah Malachi Matthew Mark Luke Acts Romans Galatians
    Ephesians Philippians Colossians Titus Hebrews James Revelation Quran Surah""")
_RATIO_BEFORE = re.compile(r"\b(?:ratio|odds|scale|dilut\w+)(?: of| is| was| are| were)? $", re.I)
_RATIO_AFTER = re.compile(r" (?:ratio|odds|scale|dilution|mix|split|model|map)")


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
