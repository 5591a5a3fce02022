"""Signs, and the punctuation that is read aloud next to a number."""

import re

from ttsdata.text.characters import is_word_character
from ttsdata.text.draft import guess
from ttsdata.text.scanner import DIGITS, Match, Rule, after, before, rule
from ttsdata.text.tables import any_of
from ttsdata.text.world.calendar import is_near_score_word
from ttsdata.text.world.locale import Locale

# These keys of `Usage.signs` are read only between numbers.
_LINKS = ("-", ":", "/", "x", "−")
_MONEY = "[$£€¥₹₩]"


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
