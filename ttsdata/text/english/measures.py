"""A number with its unit: 5 kg, 60 mph, 20 °C, 3%, 5'10"."""

import re

from ttsdata.text.draft import guess
from ttsdata.text.english.neighbours import FUNCTION_WORDS, is_attribute
from ttsdata.text.english.number_words import INNER_STOP, NUMBER, QUANTITY, EnglishNumbers
from ttsdata.text.english.numerals import is_fraction
from ttsdata.text.scanner import DIGITS, Match, after, before, rule, word_after
from ttsdata.text.tables import word_set, word_table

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
    return _forms(unit)[0] if unit in _UNITS else unit if unit in _PERIODS else None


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
    is_open = not gap and (
        unit in ("m", "pt", "pts") or (unit in ("s", "l") and after(match)[:1] == ".")
    )
    is_decade = unit == "s" and re.search(r"(?:\b(?:1\d|20)|the )\d0$", before(match) + amount)
    is_old_money = not gap and unit in ("s", "l") and match["stop"]
    return guess(words, when=(is_open and not power) or is_old_money or is_decade)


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
    return not (match["gap"] and is_initial) and (
        unit in ("h", "ft") or not following[:1].isdigit()
    )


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
