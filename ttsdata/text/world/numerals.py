"""Numbers that stand by themselves: plain ones, fractions, ordinals and phone numbers."""

import re
from collections.abc import Mapping
from functools import cache

from ttsdata.text.characters import FRACTION_SLASH, digits_of
from ttsdata.text.draft import guess, join
from ttsdata.text.numbers import MAX_DIGITS
from ttsdata.text.scanner import DIGITS, Match, Rule, after, before, rule, word_after
from ttsdata.text.tables import any_of
from ttsdata.text.world.lexicon import NO_GENDER
from ttsdata.text.world.locale import FRACTION, Fraction, Locale

# Unless it is round, a number this long and without separators may identify and not count.
_IDENTIFIER_DIGITS = 9
_DOUBTFUL_DENOMINATORS = (6, 7, 9, 10, 11, 12)
# The digits of an ordinal, which may be in groups of three.
ORDINAL = rf"([1-9]\d{{0,2}}(?:[. \u202f]\d{{3}}){{1,3}}|[1-9]\d{{0,{MAX_DIGITS - 4}}})"


def number_rule(locale: Locale) -> Rule[Locale]:
    """The last resort, which takes any digit."""

    @rule(DIGITS, rf"(?P<number>{locale.number_pattern})(?![.,]?\d)|\d++(?:[.,]\d++)*")
    def number(match: Match, say: Locale) -> str:
        written = match[0]
        if not match["number"]:
            # A version or a list: its marks stay.
            return guess(re.sub(r"\d+", lambda part: say.number(part[0]), written))
        is_long = written.isdigit() and len(written) >= _IDENTIFIER_DIGITS and "0000" not in written
        # Spain and Portugal write phone numbers so.
        is_in_threes = re.fullmatch(r"\d{3} \d{3} (?!000)\d{3}", written)
        is_long |= bool(is_in_threes) and not word_after(match)
        following = after(match)
        is_long &= not following[:1].isalpha() and before(match)[-1:] != "第"
        # In many languages a full stop marks an ordinal, as it must where the sentence goes on.
        is_ordinal = following[:2] == ". " and following[2:3].islower()
        is_padded = re.fullmatch(r"0\d+", written) and not say.usage.is_unspaced
        is_hour = re.match(r"(?i) ?(?:pm\b|[ap]\. ?m\b)", following)
        is_open = is_long or is_ordinal or is_padded or is_hour or _may_be_code(match, say)
        return guess(say.at(match).in_sentence(match), when=is_open)

    return number


def _may_be_code(match: Match, say: Locale) -> bool:
    """Whether a number may go by its digits, as in "CA1234" and "Notruf 112 wählen".

    A letter before it may also stand for a currency or an era: "Q7,50", "R5年".
    """
    has_letter = re.search(r"(?<![A-Za-z\d])[A-Za-z]$", before(match))
    if has_letter and (not match[0].isdigit() or after(match).startswith("年")):
        return True
    if len(match[0]) < 3 or not match[0].isdigit():
        return False
    return bool(re.search("[A-Z]$", before(match))) or _follows_phone_word(match, say)


@rule(DIGITS, rf"(?<![\d/])(?<!\d[.,]){FRACTION}")
def fraction(match: Match, say: Locale) -> str | None:
    parts = Fraction.parse(match[0])
    assert parts
    is_proper = 0 < parts.numerator < parts.denominator
    is_next_year = parts.denominator % 100 == (parts.numerator + 1) % 100
    is_years = 1000 < parts.numerator < 2100 and is_next_year
    if is_years or re.search(r"(?<!\d)0\d", match[0]) or (parts.whole and not is_proper):
        return None
    noun = word_after(match)
    is_counted = noun and say.is_counting(match)
    words = say.at(match).fraction(parts, say.gender_of(noun) if is_counted else NO_GENDER)
    # With a plain stroke, "7/10" is as likely a mark or a date.
    is_open = not is_proper or parts.denominator in _DOUBTFUL_DENOMINATORS
    return words and guess(words, when=is_open and FRACTION_SLASH not in match[0])


def ordinal_rule(endings: Mapping[str, str]) -> Rule[Locale]:
    """The rule for ordinals whose written ending gives their style in the spell-out rules."""

    @rule(DIGITS, rf"{ORDINAL}({any_of(endings)})(?!\w|(?<=º) [CF]\b)")
    def ordinal(match: Match, say: Locale) -> str:
        # "2a" may also be a flat or a seat.
        words = say.whole(digits_of(match[1]), endings[match[2]])
        return guess(words, when=match[2] in ("a", "o"))

    return ordinal


_GROUPS = r"(?:(?:[ ./\u202f-]| [/-] )?\(\d{1,5}\)[ -]?\d{1,8}|(?:[ ./\u202f-]| [/-] )\d{1,11})"


@rule(
    DIGITS + "+(",
    rf"(?<![A-Za-z\d/+-])(?<!\d[.,])(?:\+\d{{1,15}}|\(\d{{2,5}}\) ?\d{{1,8}}|\d{{1,15}})"
    rf"{_GROUPS}{{0,6}}(?![.,]?\d| ?[%$€£])",
)
def phone_number(match: Match, say: Locale) -> str | None:
    """Digits after a word such as "Tel.", with a trunk or country code, or in a chain."""
    written = match[0]
    if len(written) < 3:
        return None
    groups = re.findall(r"\d+", written)
    sizes = [len(each) for each in groups]
    length = len("".join(groups))
    is_amount = len(groups) > 1 and set(sizes[1:]) == {3} and sizes[0] < 4 and "-" not in written
    is_date = max(sizes) == 4 and len(groups) == 3 and length <= 8
    has_code = length >= 8 and (written[0] in "+0" or "(" in written) and not is_date
    has_code &= not (is_amount and "000" in groups) and (len(groups) > 1 or length > 9)
    is_named = _follows_phone_word(match, say) and not is_date and not written.endswith("00000")
    is_postcode = length >= 5 and not written.endswith("00")
    is_named &= length >= 7 or (written.isdigit() and (is_postcode or not word_after(match)))
    is_grouped = length >= 9 and len(groups) > 2 and "-" in written and "." not in written
    if not (has_code or is_named or is_grouped):
        return None
    words = guess(say.phone(groups), when=not (has_code or is_named) or length < 7)
    return join([say.signs.get("+", "+"), words]) if written[0] == "+" else words


def _follows_phone_word(match: Match, say: Locale) -> bool:
    return _phone_words(say.usage.before_phones).search(before(match).lower()) is not None


@cache
def _phone_words(table: str) -> re.Pattern[str]:
    words, links = (any_of(each.split()) for each in table.partition(";")[::2])
    gap = "[ .:：#№-]*+"
    return re.compile(rf"(?<![a-zа-я])(?:{words})(?:{gap}(?:{links})){{0,2}}{gap}$")
