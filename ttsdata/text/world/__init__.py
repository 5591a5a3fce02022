"""Every language but English: numbers, percentages, money and a few units."""

import re

from ttsdata.text.characters import FRACTION_SLASH, is_word_character
from ttsdata.text.scanner import (
    DIGITS,
    Match,
    Rule,
    Scanner,
    after,
    any_of,
    before,
    rule,
    word_after,
    word_before,
    word_set,
)
from ttsdata.text.tags import Tag
from ttsdata.text.world import ordinals
from ttsdata.text.world.locale import Locale

# In any language, a word that starts so multiplies the amount before it.
_MILLIONS = r"(?:mill?[ijy]+[aoó]|ml[nd]|млн|млрд|милл?и[оаяј]|міль[йя])\w{0,8}"
_FRACTION = re.compile(rf"(?<![\d.,])(?:(\d{{1,4}})\s)?(\d){FRACTION_SLASH}([2458]|10)(?!\d)")
_BEFORE_YEARS = word_set("jahr jahre jahres seit anno in sinds år")
# "Un livre" is a book, and "une livre" a pound.
_TWO_GENDERS = {"livre", "livres"}
# The end of a word. The scripts from Thai on put no space after one.
_END = r"(?![^\W\d_\u0e00-\uffff])"


class WorldReader:
    def __init__(self, tag: Tag) -> None:
        self._locale = locale = Locale(tag)
        self._scanner = Scanner(
            [
                *ordinals.RULES.get(tag.language, ()),
                *_amount_rules(locale),
                _number_rule(locale),
                _minus,
                _sign_rule(locale),
            ]
        )

    def spell_out(self, text: str) -> str:
        return self._scanner.rewrite(_FRACTION.sub(self._as_decimal, text), self._locale)

    read = spell_out

    def _as_decimal(self, match: Match) -> str:
        """Write 1½ as 1.5, which every language can say."""
        value = int(match[1] or 0) + int(match[2]) / int(match[3])
        return f"{value:.10g}".replace(".", self._locale.decimal_mark)


def _amount_rules(locale: Locale) -> list[Rule[Locale]]:
    """Rules for a number with a currency or a unit, on either side of it."""
    currencies = set(locale.currencies.values())
    keys = {key: key for key in locale.names if key not in currencies}
    # A name that is written out still decides between "uno" and "un".
    for key, forms in locale.names.items() if locale.usage.cents else ():
        names = {form.format("").strip() for form in forms.values() if form.startswith("{} ")}
        keys |= dict.fromkeys(names - _TWO_GENDERS, key)
    keys |= locale.currencies
    leading = [sign for sign in (*locale.currencies, "%") if sign in keys]

    number = rf"(?P<number>{locale.number_pattern})(?:[.,][-–]{{1,2}}(?!\d))?"
    scale = f"(?: ?(?P<scale>{any_of(locale.scales) if locale.scales else _MILLIONS}){_END})?"
    of = f"(?:{locale.usage.of} |d')?" if locale.usage.of else ""
    name_first = rf"(?:(?<!\w)|(?=\W))(?P<name>{any_of(leading)}) ?{number}{scale}[元円]?"
    name_last = rf"{number}{scale} ?{of}(?P<name>{any_of(keys)})(?:(?<!\w)|{_END}(?!\^|'\w))"

    def amount(match: Match, say: Locale) -> str:
        key = keys[match["name"]]
        if match["scale"] or key in currencies:
            return say.money(match["number"], key, match["scale"])
        return say.count(match["number"], key)

    # A single letter, as in "5 M€", is a scale only before a currency.
    scale_words = any_of(word for word in locale.scales if len(word) > 2)

    @rule(DIGITS, f"{number} (?P<scale>{scale_words}){_END}")
    def scaled(match: Match, say: Locale) -> str:
        return say.scaled(match["number"], match["scale"])

    starts = "".join(sign[0] for sign in leading)
    return [rule(starts, name_first)(amount), rule(DIGITS, name_last)(amount), scaled]


def _number_rule(locale: Locale) -> Rule[Locale]:
    @rule(DIGITS, rf"(?P<number>{locale.number_pattern})(?![.,]?\d)|\d++(?:[.,]\d++)*")
    def number(match: Match, say: Locale) -> str:
        if not match["number"]:
            # A date, a version or a list: its marks stay.
            return re.sub(r"\d+", lambda part: say.number(part[0]), match[0])
        if _is_year(match, say):
            return say.whole(match[0], "numbering-year")
        return say.number(match[0])

    return number


def _is_year(match: Match, say: Locale) -> bool:
    if not say.usage.years_in_hundreds or not re.fullmatch(r"1[1-9]\d\d", match[0]):
        return False
    # A German noun has a capital, and a number before one counts it.
    return word_before(match).lower() in _BEFORE_YEARS or not word_after(match).istitle()


@rule("-–−", r"[-–−](?=[$£€]?\d)")
def _minus(match: Match, say: Locale) -> str | None:
    lead = before(match)
    if lead[-1:].isdigit() and match[0] != "−":
        # A hyphen also joins the parts of dates and phone numbers, so only a dash is a range.
        return say.signs.get("-") if match[0] == "–" else None
    joins_word = lead and (is_word_character(lead[-1]) or lead[-1] in "-–.)%")
    return None if joins_word and match[0] != "−" else say.minus


def _sign_rule(locale: Locale) -> Rule[Locale]:
    """The rule for a sign with no number to go with."""
    words = {sign: word for sign, word in locale.signs.items() if sign != "-"}
    for sign, key in (locale.currencies | {"%": "%"}).items():
        if len(sign) == 1 and not sign.isalpha() and key in locale.names:
            words[sign] = locale.names[key]["other"].format("").strip()

    @rule("".join(words), ".")
    def lone_sign(match: Match, say: Locale) -> str | None:
        is_power = before(match)[-1:].isdigit() and after(match)[:1] in tuple("-" + DIGITS)
        return words[match[0]] if match[0] != "^" or is_power else None

    return lone_sign
