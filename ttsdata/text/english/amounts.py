"""A number with its unit or its currency: 5 kg, 20 °C, 3%, $1.5bn, £2 10s. 6d."""

import re
from typing import NamedTuple

from ttsdata.text.draft import guess
from ttsdata.text.english.number_words import (
    FUNCTION_WORDS,
    INNER_STOP,
    INTEGER,
    NUMBER,
    QUANTITY,
    EnglishNumbers,
    is_attribute,
)
from ttsdata.text.english.numerals import SCALES, is_fraction
from ttsdata.text.scanner import DIGITS, Match, after, before, rule, word_after, word_before
from ttsdata.text.tables import any_of, word_set, word_table

# "*" stands where the plural takes an "s", and "/" comes before a plural of another kind.
_UNITS = word_table("""
    km kms Km KM=kilometer*; m=meter*; cm=centimeter*; mm=millimeter*; µm=micrometer*;
    nm=nanometer*; mi=mile*; yd yds=yard*; ft=foot/feet; in ins=inch/inches; ha=hectare*;
    kg kgs Kg KG=kilogram*; g gm=gram*; mg=milligram*; µg mcg=microgram*; lb lbs Lb Lbs=pound*;
    oz ozs=ounce*; cwt=hundredweight; l L=liter*; ml mL ML=milliliter*; cl=centiliter*;
    dl dL=deciliter*; cc=cubic centimeter*; gal gals=gallon*; qt qts=quart*; doz=dozen;
    tsp tsps Tsp=teaspoon*; tbsp tbsps Tbsp tbs=tablespoon*; pt pts=point*; s sec secs=second*;
    ms=millisecond*; µs=microsecond*; ns=nanosecond*; min mins=minute*; h hr hrs=hour*;
    wk wks=week*; mo mos=month*; yr yrs=year*; mph Mph MPH m.p.h=mile* per hour;
    kph kmh=kilometer* per hour; mpg=mile* per gallon; kn kts=knot*;
    rpm RPM r.p.m=revolution* per minute; bpm=beat* per minute; fps=frame* per second; Hz=hertz;
    kHz=kilohertz; MHz=megahertz; GHz=gigahertz; dB=decibel*; px=pixel*; MP=megapixel*;
    kB KB kb=kilobyte*; MB=megabyte*; GB gb=gigabyte*; TB=terabyte*; PB=petabyte*; KiB=kibibyte*;
    MiB=mebibyte*; GiB=gibibyte*; Mb Mbit=megabit*; Gb Gbit=gigabit*; kbps Kbps=kilobit* per second;
    Mbps=megabit* per second; Gbps=gigabit* per second; V=volt*; mV=millivolt*; kV=kilovolt*;
    mA=milliamp*; mAh=milliamp hour*; Ω Ω=ohm*; W=watt*; kW=kilowatt*; MW=megawatt*; GW=gigawatt*;
    Wh=watt hour*; kWh=kilowatt hour*; MWh=megawatt hour*; hp=horsepower; kJ=kilojoule*;
    cal=calorie*; kcal=kilocalorie*; Nm=newton meter*; Pa=pascal*; hPa=hectopascal*;
    kPa=kilopascal*; psi=pound* per square inch; mmHg=millimeter* of mercury; mol=mole*;
    mmol=millimole*; ppm=part* per million; ° º deg=degree*; °C ºC ℃=degree* Celsius;
    °F ºF ℉=degree* Fahrenheit; %=percent; ‰=per mille; pc=percent; K=kelvin; GWh=gigawatt hour*;
    ppb=part* per billion; st=stone""")
# After a number and a space these are more often words or initials, as in "1 in 5".
_ONLY_ATTACHED = word_set("in ins MP Pa pc st")
_DIRECTIONS = word_table("N=north; S=south; E=east; W=west")
_POWERS = {"^2": "square ", "^3": "cubic ", "sq": "square ", "cu": "cubic ", "fl": "fluid "}
_LENGTHS = word_set("km m cm mm mi yd yds ft in")
_PERIODS = word_set("""
    second minute hour day night week month year person head share unit item gallon liter litre
    pound kilo ton mile user""")


_HEAT = re.compile(
    r"(?i)\b(?:oven|(?:pre)?heat|bak[ei]|roast|temp|fever|highs?\b|lows?\b|fan\b)|[-−]$"
)
# Things that are named for their size, as in "35 mm film".
_SIZED = word_set("""
    bag bags batteries battery bottle bottles bulb bulbs cable can cans chunks cubes dose doses film
    final freestyle hurdles jar jars lens pack packs pieces race relay slices sprint tablet tablets
    tin tins""")
# These are written with a full stop, which before a digit does not end the sentence.
_CUSTOMARY = word_set("ft yd yds mi lb lbs st cwt gal gals qt qts hr hrs min mins yr yrs")
_LIQUIDS = word_set("of beer cream milk stock water")


def _forms(unit: str) -> tuple[str, str]:
    """The singular and the plural of a unit."""
    one, _, many = _UNITS[unit].partition("/")
    return one.replace("*", ""), many or one.replace("*", "s")


def unit_name(unit: str) -> str | None:
    """The singular of a unit, as it is said after "per"."""
    if unit in _UNITS:
        return _forms(unit)[0]
    return unit if unit in _PERIODS else None


UNIT_WORDS = frozenset(word for unit in _UNITS for word in _forms(unit)) | word_set(
    "days tons tonnes acres metres kilometres litres square"
)
# After a number, these show that it is a count, and neither a year nor a code.
COUNTED = UNIT_WORDS | word_set("""
    people persons men women children police cattle sheep staff times dollars euros pages
    words copies votes calories points steps items bytes bits pixels characters samples tokens
    students employees workers soldiers troops residents inhabitants members users books cars
    houses""")


@rule(
    DIGITS + ".",
    rf"(?P<amount>{QUANTITY})(?:\^(?P<exponent>[-−]?\d{{1,3}})(?= ))?(?P<gap>[ -]?)"
    r"(?:(?P<prefix>sq|cu|fl)\.? ?)?"
    r"(?P<unit>[°º] ?[CF]\b|[°º℃℉%‰]|[mr]\.p\.[hm]\b|[A-Za-zµΩΩ]{1,5}(?![^\W\d]|['&]\w))"
    rf"(?P<power>\^[23](?!\d)|(?<=m)[23]\b)?(?P<stop>{INNER_STOP})"
    r"(?:(?<=°) ?(?P<direction>[NSEW])\b)?",
)
def measure(match: Match, say: EnglishNumbers) -> str | None:
    """Say a quantity with its unit: "5 kg", "2 sq ft", "40°N"."""
    amount = match["amount"]
    gap = match["gap"]
    unit = match["unit"].replace(" ", "")
    if unit in ("C", "F") and (_HEAT.search(before(match)) or "." in amount):
        unit = "°" + unit
    if unit not in _UNITS or ("/" in amount and not is_fraction(amount)):
        return None
    if not _is_unit_here(match, unit):
        return None
    if unit == "m" and re.search(r"\dh ?$", before(match)):
        unit = "min"
    is_pint = unit in ("pt", "pts") and word_after(match) in _LIQUIDS
    one, many = ("pint", "pints") if is_pint else _forms(unit)
    power = _POWERS.get(match["prefix"] or "^" + (match["power"] or "").lstrip("^"), "")
    opens_with_digit = after(match)[1:2].isdigit() and unit not in _CUSTOMARY
    suffix = match["stop"] if opens_with_digit or not unit[-1].isalpha() else ""
    if power and not match["prefix"] and unit not in _LENGTHS:
        suffix = " squared" if power == "square " else " cubed"
        power = ""
    if match["direction"]:
        suffix += " " + _DIRECTIONS[match["direction"]]
    if match["exponent"]:
        return f"{say.quantity(amount)} {say.power(match['exponent'])} {power}{many}{suffix}"
    is_height = unit == "ft" and re.match(r"\d\d?\b(?! ?in)", after(match))
    is_size = gap == "-" or is_height or word_after(match) in _SIZED
    if is_size or is_attribute(match, after_the=True):
        size = re.sub("^one half$", "half", say.quantity(amount))
        return f"{size}{gap or ' '}{power}{one}{suffix}"
    words = say.counted(amount, power + one, power + many) + suffix
    # "5m" may be millions or minutes, and in old books "5s." is shillings and "5l." pounds.
    is_open = not gap and not power and unit in ("m", "pt", "pts")
    has_stop = match["stop"] or (after(match)[:1] == "." and not power)
    is_old_money = not gap and unit in ("s", "l") and has_stop
    is_decade = unit == "s" and re.search(r"(?:\b(?:1\d|20)|the )\d0$", before(match) + amount)
    return guess(words, when=is_open or is_old_money or is_decade)


@rule(
    DIGITS, rf"({NUMBER} (?:thousand|[mb]illion|trillion)) ([A-Za-zµ]{{1,4}})(\^[23])?(?![\w'&-])"
)
def scaled_measure(match: Match, say: EnglishNumbers) -> str | None:
    """The unit of "100 million kg"."""
    if match[2] not in _UNITS or match[2] in _ONLY_ATTACHED:
        return None
    amount, scale = match[1].rsplit(" ", 1)
    return f"{say.quantity(amount)} {scale} {_POWERS.get(match[3], '')}{_forms(match[2])[1]}"


def _is_unit_here(match: Match, unit: str) -> bool:
    """Whether the letters after a number are that unit, and no word, initial or code."""
    if not unit.isalpha() or match["prefix"] or match["power"]:
        return True
    following = after(match)
    if unit == "K":
        # "300 K" is a temperature, and "10K" and "10 K race" are not.
        is_last = word_after(match) in FUNCTION_WORDS or re.match(r"[,;)]|\.?$", following)
        return bool(match["gap"] == " " and is_last)
    if unit in _ONLY_ATTACHED and match["gap"]:
        is_size = re.search(r"(?:ft\.?|[x×]) ?$", before(match)) and not following[1:2].isdigit()
        is_named = re.match(r" (?:[x×]|long|wide|tall|high|thick|deep)\b", following)
        return unit.startswith("in") and bool(match["stop"] or is_size or is_named)
    if unit == "pc":
        return not word_after(match).endswith(("set", "kit", "pack"))
    if len(unit) == 1 and re.match(r"\.\w|-[a-z]|\d{3}", following):
        return False
    # "5 W. Main Street" has an initial, and "3L9" is a code.
    is_initial = len(unit) == 1 and unit.isupper() and re.match(r"\. [A-Z]", following)
    is_code = following[:1].isdigit() and unit not in ("h", "ft")
    return not (match["gap"] and is_initial) and not is_code


@rule(
    DIGITS,
    rf"(?<!\d\+)(?:(?P<feet>\d{{1,4}}) ?'(?!\w[a-z]|s|'|\d{{3}})"
    rf"(?:[ -]?(?P<rest>{QUANTITY})(?:\"|'')?)?"
    rf"|(?P<inches>{QUANTITY})(?:\"|''))(?: ?(?P<direction>[NSEW])\b)?",
)
def feet_and_inches(match: Match, say: EnglishNumbers) -> str | None:
    """Say the marks of 5'10" as feet and inches or, after degrees, as minutes and seconds."""
    lead = match.string[max(0, match.start() - 300) : match.start()]
    if not match["rest"]:
        mark = "'" if match["feet"] else '"'
        opened = re.search(rf"(?<![\w.,!?]){mark}(?! )[^{mark}]*$", lead)
        goes_on = match["direction"] or re.match(r" ?[x×] ?\d| [a-z]|[,.;)]|$", after(match))
        if opened or not goes_on or re.fullmatch(r"(?:1[5-9]|20)\d\d.", match[0]):
            return None
    is_angle = before(match).rstrip().endswith("°")
    large = ("minute", "minutes") if is_angle else ("foot", "feet")
    small = ("second", "seconds") if is_angle else ("inch", "inches")
    is_singular = is_attribute(match)
    parts = (match["feet"], large), (match["rest"] or match["inches"], small)
    words = [say.counted(n, one, one if is_singular else many) for n, (one, many) in parts if n]
    direction = match["direction"]
    return " ".join([*words, _DIRECTIONS[direction]] if direction else words)


@rule(DIGITS, r"(\d{2,3})/(\d{2,3})(?= ?mm ?Hg)")
def blood_pressure(match: Match, say: EnglishNumbers) -> str:
    # The second number stays, for the rule that reads it with its unit.
    return f"{say.whole(match[1])} over {match[2]}"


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
