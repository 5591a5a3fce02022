"""Amounts of money, from "$1.5bn" to "£2 10s. 6d."."""

import re
from typing import NamedTuple

from ttsdata.text.draft import guess
from ttsdata.text.english.neighbours import is_attribute
from ttsdata.text.english.number_words import INNER_STOP, INTEGER, NUMBER, QUANTITY, EnglishNumbers
from ttsdata.text.english.numerals import SCALES, is_fraction
from ttsdata.text.scanner import DIGITS, Match, after, rule, word_after, word_before
from ttsdata.text.tables import any_of, word_set, word_table


class Currency(NamedTuple):
    one: str
    many: str
    hundredth: str = ""
    hundredths: str = ""


_CURRENCIES = {
    sign: Currency(*names.split("/"))
    for sign, names in word_table("""
        $=dollar/dollars/cent/cents; £ GBP=pound/pounds/penny/pence; € EUR=euro/euros/cent/cents;
        US$ USD=US dollar/US dollars/cent/cents; ¥ JPY=yen/yen; CNY RMB=yuan/yuan; ¢=cent/cents;
        C$ CA$ CAD=Canadian dollar/Canadian dollars/cent/cents; ₩ KRW=won/won;
        A$ AU$ AUD=Australian dollar/Australian dollars/cent/cents; ₺=lira/lira; ₪=shekel/shekels;
        NZ$ NZD=New Zealand dollar/New Zealand dollars/cent/cents; ₱=peso/pesos; ₫=dong/dong;
        HK$ HKD=Hong Kong dollar/Hong Kong dollars/cent/cents; ₦=naira/naira; ฿=baht/baht;
        S$ SGD=Singapore dollar/Singapore dollars/cent/cents; R$ BRL=real/reais/centavo/centavos;
        ₹ Rs Rs. INR=rupee/rupees/paisa/paise; ₽=ruble/rubles/kopek/kopeks; ₴=hryvnia/hryvnias;
        CHF=Swiss franc/Swiss francs/centime/centimes; ₿ BTC=bitcoin/bitcoins""").items()
}
_SIGNS = "".join(sign for sign in _CURRENCIES if len(sign) == 1)
_CURRENCY = any_of(_CURRENCIES)

_SCALE = (
    r"((?:[ -](?i:hundred|thousand|[mb]illion|trillion|lakh|crore)\b){1,2}"
    rf"|(?:{any_of(SCALES)})\b| (?:bn|mn|mil|m)\b)?"
)
_PER = word_set("a an per")
_TOKENS = word_set("note notes bill bills coin coins banknote banknotes")


def _amount(say: EnglishNumbers, written: str, currency: Currency, *, singular: bool) -> str:
    """Say "3.50" of a currency with its hundredths. `singular` is for "a five pound note"."""
    one = currency.one
    many = currency.one if singular else currency.many
    whole, _, cents = written.partition(".")
    if not currency.hundredth or len(cents) not in (1, 2):
        return say.counted(written, one, many)
    cents = str(int(cents.ljust(2, "0")))
    parts = [say.counted(whole or "0", one, many)] if whole.strip("0") or cents == "0" else []
    if cents != "0":
        hundredths = currency.hundredth if singular and not parts else currency.hundredths
        parts.append(say.counted(cents, currency.hundredth, hundredths))
    return " and ".join(parts)


def _money(match: Match, say: EnglishNumbers, sign: str, written: str, scale: str = "") -> str:
    currency = _CURRENCIES[sign]
    singular = is_attribute(match) or word_after(match) in _TOKENS
    singular |= re.match("-(?!to-)[a-z]", after(match)) is not None
    if not scale:
        decimals = written.partition(".")[2]
        # "€1.500" is more often fifteen hundred euros, and only a rate has a use for the last zero.
        is_open = len(decimals) == 3 and currency.one == "euro"
        is_open |= len(decimals) > 2 and decimals[-1] == "0" and word_after(match) not in _PER
        is_open |= len(decimals) == 2 and not currency.hundredth
        return guess(_amount(say, written, currency, singular=singular), when=is_open)
    name = currency.one if singular else currency.many
    return f"{say.quantity(written)} {_scale_words(scale)} {name}"


def _scale_words(scale: str) -> str:
    return SCALES.get(scale.strip(), scale.replace("-", " ").strip())


@rule(
    "".join(sign[0] for sign in _CURRENCIES),
    rf"(?:(?<!\w)|(?=\W))({_CURRENCY}) ?(?:({NUMBER}){_SCALE}([-–]\1?| to \1))?({QUANTITY}){_SCALE}"
    r"( (?:dollars?|pounds?|euros?|USD)\b)?",
)
def sign_first(match: Match, say: EnglishNumbers) -> str | None:
    """Say an amount or a range after its currency: "$5", "£1.5bn", "$5-$10"."""
    sign, low, low_scale, link, written, scale, repeated = match.groups()
    if "/" in written and not is_fraction(written):
        return None
    said = "USD" if repeated == " USD" and sign == "$" else sign
    # The name in "£5 dollars" does not repeat the sign.
    is_at_odds = repeated not in (None, " USD") and repeated.strip() not in _CURRENCIES[sign].many
    is_at_odds |= repeated == " USD" and _CURRENCIES[said] != _CURRENCIES["USD"]
    words = guess(_money(match, say, said, written, scale), when=is_at_odds)
    if low and not (scale or low_scale) and ("." in low or link.startswith(" to")):
        return f"{_money(match, say, sign, low)} to {words}"
    if low:
        return " ".join([say.quantity(low), *_scale_words(low_scale or "").split(), "to", words])
    return words


_COMMA_CENTS = r"(\d{1,3}(?:\.\d{3}){0,4}),(\d\d)(?!,?\d)"


@rule("€" + DIGITS, rf"€ ?{_COMMA_CENTS}|(?<![\d,]){_COMMA_CENTS} ?€")
def continental(match: Match, say: EnglishNumbers) -> str:
    """A price in euros, copied with its decimal comma: "€2,50", "1.234,56 €"."""
    whole, cents = filter(None, match.groups())
    return _money(match, say, "€", f"{whole.replace('.', '')}.{cents}")


@rule(_SIGNS, rf"(.)[-−]({NUMBER}){_SCALE}")
def debt(match: Match, say: EnglishNumbers) -> str:
    return "minus " + _money(match, say, *match.groups())


@rule(DIGITS, rf"({NUMBER}){_SCALE} ?({_CURRENCY})(?!\w| ?\d)")
def sign_last(match: Match, say: EnglishNumbers) -> str:
    return _money(match, say, match[3], match[1], match[2])


@rule(_SIGNS, ".")
def lone_sign(match: Match, say: EnglishNumbers) -> str:
    currency = _CURRENCIES[match[0]]
    is_named = word_before(match).lower() in ("a", "the") or word_after(match) in ("sign", "symbol")
    return currency.one if is_named else currency.many


_PENCE = r"\d{1,2}(?: [13][/⁄][24])?"


def _old_money(
    say: EnglishNumbers, *, pounds: str | None = None, shillings: str | None, pence: str | None
) -> str:
    names = ("pound", "pounds"), ("shilling", "shillings"), ("penny", "pence")
    units = zip((pounds, shillings, pence), names, strict=True)
    parts = [say.counted(amount, *name) for amount, name in units if amount and amount.strip("0")]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]])) or "zero pence"


@rule(
    "£",
    rf"£ ?({INTEGER})(?:/(1?\d)/(1?\d|-)(?!\d)"
    rf"|[,.]? (?=\d)(?:(1?\d) ?s\b)?(?:\.?,? ?({_PENCE}) ?d\b)?(?<=[sd]){INNER_STOP})",
)
def sterling(match: Match, say: EnglishNumbers) -> str:
    """Pounds, shillings and pence: "£2 10s. 6d." and "£2/10/6"."""
    pence = (match[3] or match[5] or "").strip("-")
    return _old_money(say, pounds=match[1], shillings=match[2] or match[4], pence=pence)


@rule(
    DIGITS,
    rf"(?<![\w'-])(?:(?P<s>\d{{1,3}})(?:/-| ?s\.?,? (?P<sd>{_PENCE}) ?d\b)|(?P<p>\d\d?)p\b)"
    rf"{INNER_STOP}",
)
def shillings_and_pence(match: Match, say: EnglishNumbers) -> str:
    """Small change that can be nothing else: "10s. 6d.", "10/-" and "50p"."""
    return _old_money(say, shillings=match["s"], pence=match["sd"] or match["p"])


_OLD_MONEY = re.compile(r"£|\d ?s\.?,? \d+ ?d\b|\b(?:shilling|pence|penny|guinea|farthing)")


@rule(DIGITS, rf"(?<![\w'-])(?:(?P<s>\d\d?)s|(?P<d>{_PENCE})d)(?=\.){INNER_STOP}")
def lone_shillings(match: Match, say: EnglishNumbers) -> str | None:
    """Say "5s." and "6d." as money, but only near other old money: they may be seconds and days."""
    nearby = match.string[max(0, match.start() - 100) : match.end() + 100]
    words = _old_money(say, shillings=match["s"], pence=match["d"])
    return guess(words) if _OLD_MONEY.search(nearby) else None
