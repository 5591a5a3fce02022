"""A number with a unit, a currency or a scale such as "million", on either side of it."""

import re
from collections.abc import Iterable

from ttsdata.text.characters import digits_of
from ttsdata.text.draft import guess, join
from ttsdata.text.scanner import DIGITS, Match, Rule, after, before, word_after
from ttsdata.text.tables import any_of, word_set
from ttsdata.text.world.lexicon import Noun, is_currency
from ttsdata.text.world.locale import FRACTION, Fraction, Locale

# A letter or a mark of a script that sets words off with spaces.
LETTER = r"(?:[^\W\d_\u0e00-\u109f\u1780-\u17ff\u2e80-\ud7ff]|[\u0300-\u036f\u0900-\u0963])"
# In any language, a word that starts so multiplies the amount before it.
_MILLIONS = r"(?:mill?[ijy]+[aoó]|ml[nd]|млн|млрд|милл?и[оаяј]|міль[йя])\w{0,8}"
# These are as often the letter of a seat, a class or a decade. "mw" may be "mW" or "MW".
_LABELS = word_set("A J K st v w mw")
# These are written with a full stop, which need not end the sentence.
_SHORTENED = re.compile(
    r"[а-яё\u0900-\u0963]{1,4}$|(?:Std|Min|Sek|Mio|Mrd|Tsd|Fr|Rs|tys|min|seg|hrs?|gr)$"
)
_RATE = re.compile(r"(?:\d ?[^\d\s/]{0,9}(?:\^?[23])?|[$€£¥₹₩] ?[\d.,]+) ?$")


def amount_rules(locale: Locale) -> list[Rule[Locale]]:
    lexicon = locale.lexicon
    low = rf"(?:(?P<low>{locale.number_pattern}) ?(?P<dash>[-–~〜～]) ?)?"
    number = rf"{low}(?P<number>{FRACTION}|{locale.number_pattern})(?:[.,][-–]{{1,2}}(?!\d))?"
    scales = any_of(lexicon.scales) if lexicon.scales else _MILLIONS
    scale = f" ?(?P<scale>{scales})(?:(?<!{LETTER})|(?!{LETTER}))"
    of = f"(?:{locale.usage.of} |d')?" if locale.usage.of else ""
    name = rf"(?P<name>(?:{_names(lexicon.symbols)})(?:(?<!{LETTER})(?<!\d)|(?!{LETTER}|\^|'\w)))"
    name_first = rf"(?:(?<!{LETTER})(?<!\d)|(?=\W))(?P<name>{_names(lexicon.leading)})\.? ?"
    stop = r"(?P<stop>\.(?!\.))?"
    initials = "".join(sign[0] for sign in lexicon.leading)
    return [
        Rule(initials, rf"{name_first}{number}(?:{scale}{stop})?[元円원]?", _amount),
        Rule(DIGITS, rf"{number}(?:{scale}\.?)? ?{of}{name}{stop}", _amount),
        Rule(DIGITS, number + scale + stop, _scaled),
        Rule("/", rf"/ ?(?:{name}|(?=[^\W\d_]))", _rate),
    ]


def _names(symbols: Iterable[str]) -> str:
    """A pattern for these symbols, and for any other word. A look-up is quicker than a pattern."""
    signs = any_of(each for each in symbols if not re.fullmatch(f"{LETTER}+", each))
    return rf"[°º] [CF]|{signs}|{LETTER}{{1,12}}+"


def _noun(match: Match, say: Locale) -> tuple[str, Noun | None]:
    written = match["name"] or ""
    key = say.lexicon.symbols.get(written) or say.lexicon.symbols.get(written.replace(" ", ""), "")
    return key, say.lexicon.noun(key) if key else None


def _amount(match: Match, say: Locale) -> str | None:
    """Say a number with its unit or its currency, whichever comes first."""
    key, noun = _noun(match, say)
    if not noun or not _is_amount(match, say):
        return None
    name = match["name"]
    written = match["number"]
    scale = match["scale"]
    is_first = match.start("name") == match.start()
    is_detached = match.string[match.start("name") - 1] == " "
    if is_first and name not in say.lexicon.leading:
        return None
    is_word = is_detached and word_after(match) not in ("", say.usage.of) and not match["stop"]
    if (is_word and name in say.usage.other_words.split()) or (name == "K" and not is_detached):
        return None

    say = say.at(match)
    if scale:
        words = say.count_millions(_with_scale(match, say), noun)
    elif is_currency(key) and not match["low"] and not Fraction.parse(written):
        words = _money(written, key, noun, say)
    else:
        words = _count(match, say, noun)
    # The "시속" of "시속 60km/h" is not said twice.
    opening = noun.forms["other"].partition("{}")[0]
    if opening and before(match).rstrip().endswith(opening.rstrip()):
        words = words.replace(opening, "", 1)
    is_open = _is_doubtful(match, say, key, is_detached=is_detached)
    return guess(words, when=is_open) + _stop(match, say, (scale or "") if is_first else name)


def _is_doubtful(match: Match, say: Locale, key: str, *, is_detached: bool) -> bool:
    """Whether the symbol of an amount may mean something else, or be said in another way."""
    name = match["name"]
    written = match["number"]
    is_open = name in _LABELS or (name == "s" and not is_detached and written[-1] == "0")
    is_open |= name in say.usage.other_words.split() and len(name) < 3
    is_open |= name[-1].isalpha() and after(match)[:1].isdigit() and not match["stop"]
    # "08 h" is a time of day, and the "л" of "2 л.с." only starts its unit.
    is_open |= bool(re.match(r"0\d", written)) and not is_currency(key) and name != "%"
    is_open |= bool(match["stop"]) and after(match)[:1].islower()
    # The country in a name such as "peso argentino" is as often left out.
    return is_open or (is_currency(key) and say.lexicon.is_formal(key))


def _is_amount(match: Match, say: Locale) -> bool:
    """Whether a match's fraction is proper and its range rises. If not, it is no one amount."""
    if fraction := Fraction.parse(match["number"]):
        is_proper = 0 < fraction.numerator < fraction.denominator
        return is_proper and not match["low"] and say.fraction(fraction) is not None
    if not match["low"]:
        return True
    low, high = (say.split(match[each])[0] for each in ("low", "number"))
    is_spaced = " " in match[0][len(match["low"]) :][:2]
    return not is_spaced and (len(low), low) <= (len(high), high)


def _count(match: Match, say: Locale, noun: Noun) -> str:
    """Say a number or a range with a noun that agrees with it."""
    written = match["number"]
    low = ""
    if match["low"]:
        low = join([say.number(match["low"], noun.gender), say.signs.get("-") or guess("-")])
    is_millions = digits_of(written).endswith("000000") and match.groupdict().get("name") != "%"
    if is_millions and say.usage.of and not Fraction.parse(written) and not say.split(written)[1]:
        return say.count_millions(join([low, say.number(written)]), noun)
    return say.count(written, noun, low=low)


def _money(written: str, key: str, noun: Noun, say: Locale) -> str:
    """Say a price, with its hundredths if the language names them."""
    whole, cents = say.split(written)
    if cents.strip("0") and (len(cents) > 2 or key not in say.lexicon.cents):
        # A speaker may name hundredths that have no name here, and "2,500" may be thousands.
        return guess(say.count(written, noun))
    is_millions = say.usage.of and whole.endswith("000000")
    words = say.count_millions(say.number(whole), noun) if is_millions else say.count(whole, noun)
    if not cents.strip("0"):
        return guess(words, when=len(cents) == 3)
    change = say.count(cents.ljust(2, "0"), say.lexicon.cents[key])
    words = join([words, say.usage.cents_link, change]) if whole.strip("0") else change
    # A price has two decimals. With one, it is as often said as a plain decimal.
    return guess(words, when=len(cents) == 1)


def _with_scale(match: Match, say: Locale) -> str:
    """Say "1 Mio." as "eine Million"."""
    scale = match["scale"]
    unlisted = Noun({"other": "{} " + scale}, say.gender_of(scale))
    noun = say.lexicon.scales.get(scale, unlisted)
    if say.usage.of and scale in map(noun.name, noun.forms):
        # Usage varies between "1,2 milhão" and "1,2 milhões", so the writer's choice stays.
        noun = Noun(unlisted.forms, noun.gender)
    words = _count(match, say, noun)
    return guess(words, when=scale not in say.lexicon.scales and len(scale) < 5)


def _scaled(match: Match, say: Locale) -> str | None:
    # A single letter, as in "5 M€", is a scale only before a currency.
    if len(match["scale"]) < 2 or not say.lexicon.scales or not _is_amount(match, say):
        return None
    return _with_scale(match, say.at(match)) + _stop(match, say, match["scale"])


def _stop(match: Match, say: Locale, word: str) -> str:
    """The full stop after an amount's last `word`, or "" if it only shortens that word."""
    is_inner = _SHORTENED.match(word.rpartition(".")[2].strip()) and not say.ends_sentence(match)
    return "." if match["stop"] and not is_inner else ""


def _rate(match: Match, say: Locale) -> str | None:
    """The end of "5 mg/ml" or "10 €/Monat"."""
    if "/" not in say.signs or not _RATE.search(before(match)):
        return None
    if noun := _noun(match, say)[1]:
        # The "об" of "5 об/мин" is a unit that no table has.
        unit = re.search(rf"\d ?({LETTER}{{1,3}})$", before(match))
        is_known = not unit or unit[1] in say.lexicon.symbols
        return guess(say.per(noun), when=not is_known)
    # In "3月/四月" or "Seite 5/Kapitel 2" the stroke is no "per".
    has_currency = re.search(r"[$€£¥₹₩元円원đ][\d., ]*$", before(match))
    is_priced = has_currency and len(match["name"] or "") > 2
    return guess(join([say.signs["/"], match["name"] or ""]), when=not is_priced)
