"""Every language but English: numbers, percentages, money and a few units."""

import re

from ttsdata.languages import Tag
from ttsdata.text.characters import FRACTION_SLASH, is_word_character
from ttsdata.text.draft import Draft, guess, join
from ttsdata.text.scanner import DIGITS, Match, Rule, Scanner, after, before, rule, word_after
from ttsdata.text.tables import any_of, word_set
from ttsdata.text.world import calendar, ordinals
from ttsdata.text.world.gender import gender_after
from ttsdata.text.world.locale import Locale
from ttsdata.text.world.usage import CYRILLIC_UNITS

# In any language, a word that starts so multiplies the amount before it.
_MILLIONS = r"(?:mill?[ijy]+[aoó]|ml[nd]|млн|млрд|милл?и[оаяј]|міль[йя])\w{0,8}"
_FRACTION = re.compile(
    rf"(?<![\d.,/])(?:(\d{{1,4}})\s)?([1-9])([/{FRACTION_SLASH}])([2-58]|10)(?![/.,]?\d)"
)
# "Un livre" is a book, and "une livre" a pound.
_TWO_GENDERS = {"livre", "livres"}
_OPENERS = word_set("Aber Damit Das Der Die Dies Doch Er Es Im In Sie Und Wir")
# The end of a word. The scripts from Thai on put no space after one.
_END = r"(?![^\W\d_\u0e00-\uffff])"


class WorldReader:
    def __init__(self, tag: Tag) -> None:
        self._locale = locale = Locale(tag)
        self._scanner = Scanner(
            [
                *ordinals.RULES.get(tag.language, ()),
                *calendar.RULES,
                _phone_number,
                *_amount_rules(locale),
                _number_rule(locale),
                _minus,
                _score,
                _sign_rule(locale),
            ]
        )

    def spell_out(self, draft: Draft) -> None:
        draft.sub(_FRACTION, self._as_decimal)
        self._scanner.rewrite(draft, self._locale)

    read = spell_out

    def _as_decimal(self, match: Match) -> str | None:
        """Name a fraction, or else write 1½ as 1.5, which every language can say."""
        whole, numerator, stroke, denominator = match.groups()
        if not whole and (name := self._locale.fractions.get(f"{numerator}/{denominator}")):
            return " " * before(match)[-1:].isalpha() + name + " " * after(match)[:1].isalpha()
        # With a plain stroke, "3/5" is as likely a date or a mark.
        if denominator == "3" or (stroke == "/" and (numerator, denominator) != ("1", "2")):
            return None
        value = int(whole or 0) + int(numerator) / int(denominator)
        return f"{value:.10g}".replace(".", self._locale.decimal_mark)


def _amount_rules(locale: Locale) -> list[Rule[Locale]]:
    """Rules for a number with a currency or a unit, on either side of it."""
    currencies = set(locale.currencies.values())
    keys = {key: key for key in locale.names if key not in currencies}
    # A name that is written out still decides between "uno" and "un".
    for key, forms in locale.names.items() if locale.usage.cents else ():
        names = {form.format("").strip() for form in forms.values() if form.startswith("{} ")}
        keys |= dict.fromkeys(names - _TWO_GENDERS, key)
    keys |= {written: key for written, key in CYRILLIC_UNITS.items() if key in keys}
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
        is_last = match[0].endswith(".") and (not after(match) or word_after(match) in _OPENERS)
        return say.scaled(match["number"], match["scale"]) + ("." if is_last else "")

    starts = "".join(sign[0] for sign in leading)
    return [rule(starts, name_first)(amount), rule(DIGITS, name_last)(amount), scaled]


def _number_rule(locale: Locale) -> Rule[Locale]:
    @rule(DIGITS, rf"(?P<number>{locale.number_pattern})(?![.,]?\d)|\d++(?:[.,]\d++)*")
    def number(match: Match, say: Locale) -> str:
        if not match["number"]:
            # A date, a version or a list: its marks stay.
            return guess(re.sub(r"\d+", lambda part: say.number(part[0]), match[0]))
        if calendar.is_year(match, say):
            return say.whole(match[0], "numbering-year")
        return say.number(match[0], gender_after(match, say.language))

    return number


@rule(
    DIGITS + "+(",
    r"(?<![\w.,/-])(?:\+\d{1,3}(?: \(0\))?|\(0\d{1,4}\)|0\d{1,4})"
    r"(?:(?:[ ./\u202f-]| [/-] )\d{1,8}){1,6}(?![.,]?\d)",
)
def _phone_number(match: Match, say: Locale) -> str | None:
    """A number with a trunk or country code goes by digits, except for its pairs."""
    groups = re.findall(r"\d+", match[0])
    is_date = len(groups) == 3 and len(groups[0] + groups[1]) <= 4 and len(groups[2]) == 4
    is_amount = (
        match[0][0] == "+" and all(len(group) == 3 for group in groups[1:]) and "000" in groups
    )
    if len("".join(groups)) < 8 or is_date or is_amount:
        return None
    words = ", ".join(say.number(each) if len(each) == 2 else say.digits(each) for each in groups)
    return join([say.signs.get("+", "+"), words]) if match[0][0] == "+" else words


@rule(":", r"(?<=\d):(?=\d)")
def _score(match: Match, say: Locale) -> str | None:
    is_chain = re.search(r":\d+$", before(match)) or re.match(r"\d+:", after(match))
    return None if is_chain else say.signs.get(":")


@rule("-–−", r"[-–−](?=[$£€]?\d)")
def _minus(match: Match, say: Locale) -> str | None:
    lead = before(match)
    if lead[-1:].isdigit() and match[0] != "−":
        # A hyphen also joins the parts of codes, so it takes a rising pair to make a range.
        low = re.search(r"(?<![\w.,-])[1-9]\d{0,3}$", lead)
        high = re.match(r"[1-9]\d{0,3}(?!-?\d)", after(match))
        is_range = match[0] == "–" or (low and high and int(low[0]) < int(high[0]))
        return say.signs.get("-") if is_range else None
    joins_word = lead and (is_word_character(lead[-1]) or lead[-1] in "-–.)%")
    return None if joins_word and match[0] != "−" else say.minus


def _sign_rule(locale: Locale) -> Rule[Locale]:
    """The rule for a sign with no number to go with."""
    words = {sign: word for sign, word in locale.signs.items() if sign not in ("-", ":")}
    for sign, key in (locale.currencies | {"%": "%"}).items():
        if len(sign) == 1 and not sign.isalpha() and key in locale.names:
            words[sign] = locale.names[key]["other"].format("").strip()

    @rule("".join(sign[0] for sign in words), any_of(words))
    def lone_sign(match: Match, say: Locale) -> str | None:
        if match[0][0].isalpha():
            is_label = re.match(r" ?\d", after(match)) and not before(match)[-1:].isalpha()
            return words[match[0]] if is_label else None
        if match[0] == "=" and "=" in before(match)[-1:] + after(match)[:1]:
            return None
        is_power = before(match)[-1:].isdigit() and after(match)[:1] in tuple("-" + DIGITS)
        return words[match[0]] if match[0] != "^" or is_power else None

    return lone_sign
