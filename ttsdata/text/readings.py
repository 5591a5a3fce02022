"""The ways in which a speaker may have read what the normaliser can only guess at."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from unicode_rbnf.engine import RulesetNotFoundError

from ttsdata.common.languages import Tag, parse_tag
from ttsdata.text.english.dates import MONTH_NAMES
from ttsdata.text.english.number_words import EnglishNumbers
from ttsdata.text.normalizer import TextNormalizer
from ttsdata.text.numbers import NumberWords

_MOST_READINGS = 300
_LONGEST_NUMBER = 12
_TOKEN = re.compile(r"[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+|[^\W\d_]+|\S")
_DATE = re.compile(r"([0-9]{1,2})[/.-]([0-9]{1,2})(?:[/.-]([0-9]{4}|[0-9]{2}))?")
_TIME = re.compile(r"([0-9]{1,2}):([0-5][0-9])(?::([0-5][0-9]))?")
# The normaliser reads these by their neighbours. A full stop stays where it may end a sentence.
_TITLE_OR_STREET = re.compile(r"(?<![\w.])(St|Dr)(?![\w'’-])(\.(?!\W*$))?")
_WORDS = {
    "St": ["Saint", "Street"],
    "Dr": ["Doctor", "Drive"],
    "m": ["million", "meters", "miles", "minutes"],
    "s": ["seconds", "shillings"],
    "d": ["pence", "days"],
    "/": ["", "slash", "over", "out of", "per"],
    "-": ["", "to", "dash", "minus"],
    "–": ["", "to"],
    ":": ["", "to"],
    ".": ["", "point", "dot"],
    ",": ["", "point"],
    "+": ["plus"],
    "*": ["", "times"],
    "&": ["and"],
    "#": ["number", "hash", "sharp"],
    "@": ["at"],
}
_AMERICAN = EnglishNumbers(parse_tag("en"))
_BRITISH = EnglishNumbers(parse_tag("en-GB"))
_numbers = cache(NumberWords)


class OpenReading(NamedTuple):
    """A stretch of the `written` text, where it is in the spelt-out one, and its possible `words`.

    The normaliser's own reading comes first.
    """

    written: tuple[int, int]
    spelt: tuple[int, int]
    words: list[str]


def open_readings(text: str, normalizer: TextNormalizer) -> list[OpenReading]:
    """Return the doubted stretches in order. `spelt` is in `normalizer.spell_out(text)`."""
    tag = parse_tag(normalizer.language)
    draft = normalizer.draft(text, spell_out=True)
    found = []
    for start, end in draft.doubted_spans():
        first, last = draft.span_now(start, end)
        written = unicodedata.normalize("NFKC", text[start:end]).strip()
        others = _english(written) if tag.language == "en" else _in_styles(written, tag)
        words = list(itertools.islice(others, _MOST_READINGS))
        own = draft.text[first:last]
        if not words or re.fullmatch(r"[\w\s,.'-]*", own):  # and so leaves no sign unread
            words.insert(0, own)
        found.append(OpenReading((start, end), (first, last), _distinct(words)))
    for match in _TITLE_OR_STREET.finditer(text) if tag.language == "en" else ():
        if not any(start < match.end() and match.start() < end for (start, end), *_ in found):
            title, street = _WORDS[match[1]]
            read = normalizer.draft(text, spell_out=False)
            own = read.text[slice(*read.span_now(*match.span()))]
            if match[2] and own != street and text[match.end() :].lstrip()[:1].isupper():
                street += "."
            words = [title, street] if title in own else [street, title]
            found.append(OpenReading(match.span(), draft.span_now(*match.span()), words))
    return sorted(found)


def _distinct(readings: Iterable[str]) -> list[str]:
    """Return one of those that sound alike."""
    by_letters: dict[str, str] = {}
    for reading in readings:
        by_letters.setdefault(re.sub(r"[\s,.-]", "", reading.lower()), " ".join(reading.split()))
    return list(by_letters.values())


def _in_styles(written: str, tag: Tag) -> Iterator[str]:
    """Yield a lone number in each gender and case, as a count, an ordinal and a year."""
    if match := re.fullmatch(r"([0-9]{1,9})\.?", written):
        say = _numbers(tag)
        for style in say.styles():
            # Some rules hand a number on to rules for digits, which the engine lacks.
            with suppress(RulesetNotFoundError):
                if "financial" not in style:
                    yield say.whole(match[1], style)


def _english(written: str) -> Iterator[str]:
    if date := _DATE.fullmatch(written):
        yield from _dates(*date.groups())
    if time := _TIME.fullmatch(written):
        yield from _times(*time.groups())
    tokens = _TOKEN.findall(written)
    ways = [_number(t) if t[0] in "0123456789" else _WORDS.get(t, [t]) for t in tokens]
    yield from map(" ".join, itertools.product(*ways))


def _number(written: str) -> list[str]:
    say = _AMERICAN
    digits = written.replace(",", "")
    ways = []
    if digits[0] != "0" and len(digits) <= _LONGEST_NUMBER:
        counts = [say.whole(digits), _BRITISH.whole(digits)]
        ways += [*counts, *(re.sub("^one (?=hundred|thousand)", "a ", one) for one in counts)]
        if len(digits) in (3, 4):
            ways.append(say.in_pairs(digits))
        if len(digits) == 4 and digits[1] != "0" and digits[2:] != "00":
            rest = say.whole(digits[2:])
            ways += [f"{say.whole(digits[:2])} hundred {link}{rest}" for link in ("and ", "")]
    return _distinct([*ways, say.digits(digits), say.digits(digits).replace("zero", "oh")])


def _dates(first: str, second: str, year: str | None) -> Iterator[str]:
    say = _AMERICAN
    years = [""]
    if year:
        years = [say.year(year), *(_number(year)[:-1] if year[:2] == "20" else [])]
        years += [say.in_pairs(year)] if len(year) == 4 else []
    for month, day in ((int(first), second), (int(second), first)):
        if 1 <= month <= 12 and 1 <= int(day) <= 31:
            name = MONTH_NAMES[month - 1]
            nth = say.ordinal(day)
            forms = (f"{name} {nth}", f"{name} the {nth}", f"the {nth} of {name}")
            yield from map(" ".join, itertools.product(forms, years))


def _times(hour: str, minute: str, second: str | None) -> Iterator[str]:
    say = _AMERICAN
    counts = [str(int(one)) for one in (hour, minute, second) if one]
    units = ("hour", "minute", "second")
    for names in (units, units[1:]) if second is None else (units,):
        parts = [say.counted(n, unit, unit + "s") for n, unit in zip(counts, names, strict=False)]
        yield " ".join(parts)
        yield f"{' '.join(parts[:-1])} and {parts[-1]}"
    if second is None:
        twelve = say.whole(str(int(hour) % 12 or 12))
        half = "p m" if 12 <= int(hour) < 24 else "a m"
        rest = "" if minute == "00" else say.year(minute)
        yield f"{twelve} {rest}" if rest else f"{twelve} o'clock"
        yield f"{twelve} {rest} {half}"
        yield from (f"{say.whole(hour)} {rest or 'hundred'}{unit}" for unit in ("", " hours"))
