"""A number with its unit: 5 kg, 60 mph, 20 °C, 3%, 5'10"."""

import re

from ttsdata.text.english.numerals import is_fraction
from ttsdata.text.english.speaker import INNER_STOP, QUANTITY, Speaker, is_attribute
from ttsdata.text.scanner import DIGITS, Match, after, before, rule, word_set, word_table

# "*" stands where the plural takes an "s", and "/" comes before a plural of another kind.
_UNITS = word_table("""
    km kms=kilometer*; m=meter*; cm=centimeter*; mm=millimeter*; µm=micrometer*; nm=nanometer*;
    mi=mile*; yd yds=yard*; ft=foot/feet; in ins=inch/inches; ha=hectare*;
    kg kgs Kg KG=kilogram*; g gm=gram*; mg=milligram*; µg mcg=microgram*; lb lbs=pound*;
    oz ozs=ounce*; cwt=hundredweight; l L=liter*; ml mL=milliliter*; cl=centiliter*;
    dl dL=deciliter*; cc=cubic centimeter*; gal gals=gallon*; qt qts=quart*; doz=dozen;
    tsp tsps Tsp=teaspoon*; tbsp tbsps Tbsp tbs=tablespoon*; pt pts=point*;
    s sec secs=second*; ms=millisecond*; µs=microsecond*; ns=nanosecond*; min mins=minute*;
    h hr hrs=hour*; wk wks=week*; mo mos=month*; yr yrs=year*;
    mph MPH m.p.h=mile* per hour; kph kmh=kilometer* per hour; mpg=mile* per gallon; kn kts=knot*;
    rpm RPM r.p.m=revolution* per minute; bpm=beat* per minute; fps=frame* per second;
    Hz=hertz; kHz=kilohertz; MHz=megahertz; GHz=gigahertz; dB=decibel*; px=pixel*; MP=megapixel*;
    kB KB kb=kilobyte*; MB=megabyte*; GB gb=gigabyte*; TB=terabyte*; PB=petabyte*;
    KiB=kibibyte*; MiB=mebibyte*; GiB=gibibyte*; Mb=megabit*; Gb=gigabit*;
    kbps Kbps=kilobit* per second; Mbps=megabit* per second; Gbps=gigabit* per second;
    V=volt*; mV=millivolt*; kV=kilovolt*; mA=milliamp*; mAh=milliamp hour*; Ω Ω=ohm*; W=watt*;
    kW=kilowatt*; MW=megawatt*; GW=gigawatt*; Wh=watt hour*; kWh=kilowatt hour*;
    MWh=megawatt hour*; hp=horsepower; kJ=kilojoule*; cal=calorie*; kcal=kilocalorie*;
    Nm=newton meter*; Pa=pascal*; hPa=hectopascal*; kPa=kilopascal*; psi=pound* per square inch;
    mmHg=millimeter* of mercury; mol=mole*; mmol=millimole*; ppm=part* per million;
    ° º deg=degree*; °C ºC ℃=degree* Celsius; °F ºF ℉=degree* Fahrenheit; %=percent; ‰=per mille;
    k=thousand; bn=billion""")
# After a number and a space these are more often words or initials, as in "1 in 5".
_ONLY_ATTACHED = word_set("in ins k MP Pa")
_POWERS = {"^2": "square ", "^3": "cubic ", "sq": "square ", "cu": "cubic ", "fl": "fluid "}
_LENGTHS = word_set("km m cm mm mi yd yds ft in")
_PERIODS = word_set("""
    second minute hour day night week month year person head share unit item gallon liter litre
    pound kilo ton mile user""")


def _forms(unit: str) -> tuple[str, str]:
    one, _, many = _UNITS[unit].partition("/")
    return one.replace("*", ""), many or one.replace("*", "s")


def unit_name(unit: str) -> str | None:
    """The singular of a unit, as it is said after "per"."""
    return _forms(unit)[0] if unit in _UNITS else unit if unit in _PERIODS else None


UNIT_WORDS = frozenset(word for unit in _UNITS for word in _forms(unit)) | word_set(
    "days tons tonnes acres metres kilometres litres square"
)


@rule(
    DIGITS + ".",
    rf"(?P<amount>{QUANTITY})(?P<gap>[ -]?)(?:(?P<prefix>sq|cu|fl)\.? ?)?"
    r"(?P<unit>[°º] ?[CF]\b|[°º℃℉%‰]|[mr]\.p\.[hm]\b|[A-Za-zµΩΩ]{1,5}(?![^\W\d]|['&]\w))"
    rf"(?P<power>\^[23](?!\d)|(?<=m)[23]\b)?(?P<stop>{INNER_STOP})",
)
def measure(match: Match, say: Speaker) -> str | None:
    amount, gap, unit = match["amount"], match["gap"], match["unit"].replace(" ", "")
    if unit not in _UNITS or ("/" in amount and not is_fraction(amount)):
        return None
    if not _is_unit_here(match, unit):
        return None
    if unit == "m" and re.search(r"\dh ?$", before(match)):
        unit = "min"
    one, many = _forms(unit)
    power = _POWERS.get(match["prefix"] or "^" + (match["power"] or "").lstrip("^"), "")
    suffix = match["stop"] if not unit[-1].isalpha() else ""
    if power and not match["prefix"] and unit not in _LENGTHS:
        power, suffix = "", " squared" if power == "square " else " cubed"
    if gap == "-" or is_attribute(match):
        return f"{say.quantity(amount)}{gap or ' '}{power}{one}{suffix}"
    return say.counted(amount, power + one, power + many) + suffix


def _is_unit_here(match: Match, unit: str) -> bool:
    if not unit.isalpha() or match["prefix"] or match["power"]:
        return True
    following = after(match)
    if unit in _ONLY_ATTACHED and match["gap"]:
        return unit.startswith("in") and bool(match["stop"] or following.startswith((" x ", " × ")))
    if len(unit) == 1 and re.match(r"\.\w|-[a-z]|\d{3}", following):
        return False
    # "5 W. Main Street" has an initial, and "3L9" is a code.
    is_initial = len(unit) == 1 and unit.isupper() and re.match(r"\. [A-Z]", following)
    return not (match["gap"] and is_initial) and (unit == "h" or not following[:1].isdigit())


@rule(
    DIGITS,
    rf"(?:(?P<feet>\d{{1,4}}) ?'(?!\w[a-z]|s|')(?:[ -]?(?P<rest>{QUANTITY})(?:\"|'')?)?"
    rf"|(?P<inches>{QUANTITY})(?:\"|''))",
)
def feet_and_inches(match: Match, say: Speaker) -> str | None:
    """Marks for feet and inches or, after degrees, minutes and seconds; never a closing quote."""
    lead = match.string[max(0, match.start() - 300) : match.start()]
    if not match["rest"]:
        mark = "'" if match["feet"] else '"'
        opened = re.search(rf"(?<![\w.,!?]){mark}(?! )[^{mark}]*$", lead)
        ends_phrase = not re.match(r" ?[x×] ?\d| [a-z]|[,.;)]|[NSEW]\b|$", after(match))
        if opened or ends_phrase or re.fullmatch(r"(?:1[5-9]|20)\d\d.", match[0]):
            return None
    is_angle = before(match).rstrip().endswith("°")
    large = ("minute", "minutes") if is_angle else ("foot", "feet")
    small = ("second", "seconds") if is_angle else ("inch", "inches")
    plural = 0 if is_attribute(match) else 1
    parts = (match["feet"], large), (match["rest"] or match["inches"], small)
    return " ".join(say.counted(n, names[0], names[plural]) for n, names in parts if n)
