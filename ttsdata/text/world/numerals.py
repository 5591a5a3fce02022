"""Plain numbers, fractions, ordinals and phone numbers, and the signs that are read aloud."""

import re
from collections.abc import Mapping
from functools import cache

from ttsdata.text.characters import FRACTION_SLASH, digits_of, is_word_character
from ttsdata.text.draft import guess, join
from ttsdata.text.numbers import MAX_DIGITS
from ttsdata.text.scanner import DIGITS, Match, Rule, after, before, rule, word_after
from ttsdata.text.tables import any_of
from ttsdata.text.world.calendar import is_near_score_word
from ttsdata.text.world.lexicon import NO_GENDER
from ttsdata.text.world.locale import FRACTION, Fraction, Locale

# Unless it is round, a number this long and without separators may identify and not count.
_IDENTIFIER_DIGITS = 9
_DOUBTFUL_DENOMINATORS = (6, 7, 9, 10, 11, 12)
# The digits of an ordinal, which may be in groups of three.
ORDINAL = rf"([1-9]\d{{0,2}}(?:[. \u202f]\d{{3}}){{1,3}}|[1-9]\d{{0,{MAX_DIGITS - 4}}})"

# These keys of `Usage.signs` are read only between numbers.
_LINKS = ("-", ":", "/", "x", "−")
_MONEY = "[$£€¥₹₩]"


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


@rule(":xX", r"(?<=\d):(?=\d)|(?<=\d)[xX](?=\d)|(?<=\d )x(?= \d)")
def _score_or_size(match: Match, say: Locale) -> str | None:
    is_chain = re.search(r":\d+$", before(match)) or re.match(r"\d+:", after(match))
    words = None if is_chain else say.signs.get(match[0].lower())
    if match[0] == ":":
        # "25:30" may also be minutes and seconds, or an hour past midnight.
        is_clock = re.search(r"\d\d$", before(match)) and re.match(r"[0-5]\d(?!\d)", after(match))
        return words and guess(words, when=is_clock and not is_near_score_word(match, say))
    # "2x3" is a size or a product, and some languages have a word for each.
    return words and guess(words, when=words != say.signs.get("×"))


@rule("-–−", rf"[-–−](?= ?{_MONEY}?\d)")
def _dash(match: Match, say: Locale) -> str | None:
    """Say a dash before a number as a minus or a range. In a code or a word it stays."""
    lead = before(match)
    following = after(match)
    if re.search(r"\d ?$", lead) and re.match(r"[-+−×x*/ \d.,]+=", following):
        return say.minus
    if following[0] == " ":
        return None
    if re.search(r"(?i)\b(?:gmt|utc)$", lead):
        return say.minus
    if lead[-1:].isdigit() and match[0] != "−":
        # A hyphen also joins the parts of codes, so it takes a rising pair to make a range.
        low = re.search(r"(?<![A-Za-z\d-])(?<!\d[.,])[1-9]\d{0,5}$", lead)
        high = re.match(r"[1-9]\d{0,5}(?!-?\d)", following)
        is_rising = low and high and int(low[0]) < int(high[0])
        is_time_or_price = re.search(rf"(?:\d[:h]\d\d|{_MONEY}[\d.,]+)$", lead)
        is_range = is_rising or match[0] == "–" or is_time_or_price
        return say.signs.get("-") if is_range else None
    if re.search(rf"\d(?: ?[%°]| ?{_MONEY}|[年月日号時时点년월일시])$", lead) and match[0] != "−":
        return say.signs.get("-")
    unit = re.search(r"\d ?([a-z]{1,3})$", lead)
    if unit and re.match(rf"[\d.,]+ ?{unit[1]}", following):
        return say.signs.get("-")
    joins_word = lead and (is_word_character(lead[-1]) or lead[-1] in "-–.)%")
    return None if joins_word and match[0] != "−" else say.minus


@rule("~〜～", r"[~〜～](?= ?[\w$¥₩])")
def _tilde(match: Match, say: Locale) -> str | None:
    """The range of "3月〜5月". With no number before it, a tilde is "about" or a flourish."""
    lead = before(match)[-8:]
    following = after(match)[:6]
    has_number = re.search(r"(?:\d|元年)[^\s,、，。]* ?$", lead) and re.search(r"\d", following)
    return say.range_word(match) if has_number else None


def sign_rules(locale: Locale) -> list[Rule[Locale]]:
    words = {sign: word for sign, word in locale.signs.items() if sign not in _LINKS}
    named = [sign for sign in locale.lexicon.leading if len(sign) == 1 and not sign.isalpha()]

    @rule("".join(sign[0] for sign in [*words, *named]), any_of([*words, *named]))
    def lone_sign(match: Match, say: Locale) -> str | None:
        sign = match[0]
        lead = before(match)
        following = after(match)
        if sign not in words:
            noun = say.lexicon.noun(say.lexicon.symbols[sign])
            # Beside a number that no rule took with it, the name may be on the wrong side.
            is_open = re.match(r" ?\d", following) or re.search(r"\d(?: \w+){1,2} ?$", lead)
            return noun and guess(noun.name("other"), when=is_open)
        if sign[0].isalpha():
            is_label = re.match(r" ?\+?\d", following) and not lead[-1:].isalpha()
            return words[sign] if is_label else None
        if sign == "=" and "=" in lead[-1:] + following[:1]:
            return None
        if sign == "+" and following[:1].islower() and not lead[-1:].isdigit():
            # A stress mark, as in "мол+око".
            return guess(words[sign])
        if sign == "√":
            # The root of "√3/4" may be of the three alone.
            return guess(words[sign], when=re.match(r"\d+/", following))
        is_power = lead[-1:].isdigit() and following[:1] in tuple("-" + DIGITS)
        return words[sign] if sign != "^" or is_power else None

    return [_dash, _tilde, _score_or_size, lone_sign]
