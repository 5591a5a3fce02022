"""The nouns that a language says after a number: units, currencies, their cents, and millions.

Most come from the Unicode Common Locale Data Repository (CLDR), by way of Babel.
"""

import re
import unicodedata
from collections.abc import Callable
from datetime import date
from functools import cache
from typing import NamedTuple

import babel
from babel import numbers
from babel.core import get_global, parse_locale
from babel.localedata import exists
from babel.units import format_unit

from ttsdata.common.languages import Tag
from ttsdata.text.tables import word_set, word_table
from ttsdata.text.world.usage import Usage

# A name in each of CLDR's plural categories, with "{}" for the number. "other" is always there.
Forms = dict[str, str]

# Between them, these numbers fall in every plural category of every language.
_SAMPLES = (0, 1, 2, 3, 4, 5, 6, 11, 20, 21, 100, 1_000_000, 1.5)
# Fixed, so that a reading does not depend on the day on which it is made.
_CURRENT = date(2020, 1, 1), date(2025, 1, 1)

# Each unit by its name in CLDR. Its first symbol is its key in a language's tables.
_CLDR_UNITS = word_table("""
    %=concentr-percent; ‰=concentr-permille; °=angle-degree; °C ℃ °С=temperature-celsius;
    °F ℉=temperature-fahrenheit; K °K=temperature-kelvin;
    km км=length-kilometer; m м=length-meter; dm дм=length-decimeter; cm см=length-centimeter;
    mm мм=length-millimeter; µm мкм=length-micrometer; nm нм=length-nanometer; ft=length-foot;
    yd=length-yard; mi=length-mile; ha га=area-hectare; km^2 км^2=area-square-kilometer;
    m^2 м^2=area-square-meter; cm^2 см^2=area-square-centimeter; ft^2=area-square-foot;
    mi^2=area-square-mile; yd^2=area-square-yard; ft^3=volume-cubic-foot;
    km^3 км^3=volume-cubic-kilometer; m^3 м^3=volume-cubic-meter;
    cm^3 см^3=volume-cubic-centimeter; l L л=volume-liter; hl=volume-hectoliter;
    dl=volume-deciliter; cl=volume-centiliter; ml mL мл=volume-milliliter; gal=volume-gallon;
    qt=volume-quart; tsp=volume-teaspoon; tbsp=volume-tablespoon;
    t т=mass-tonne; kg кг=mass-kilogram; g gr г гр=mass-gram; mg мг=mass-milligram;
    µg mcg мкг=mass-microgram; lb lbs=mass-pound; oz=mass-ounce; st=mass-stone;
    yr=duration-year; h hr hrs ч=duration-hour; min мин=duration-minute;
    s sec с сек=duration-second; ms мс=duration-millisecond; µs мкс=duration-microsecond;
    ns нс=duration-nanosecond; km/h kmh kph kmph км/ч=speed-kilometer-per-hour;
    m/s м/с=speed-meter-per-second; mph=speed-mile-per-hour;
    m/s^2 м/с^2=acceleration-meter-per-square-second;
    Hz Гц=frequency-hertz; kHz кГц=frequency-kilohertz; MHz МГц=frequency-megahertz;
    GHz ГГц=frequency-gigahertz; V v В=electric-volt; A=electric-ampere;
    mA мА=electric-milliampere; Ω Ом=electric-ohm; W w Вт=power-watt; mW мВт=power-milliwatt;
    kW кВт=power-kilowatt; MW МВт=power-megawatt; GW ГВт=power-gigawatt; hp=power-horsepower;
    kWh кВт·ч кВтч=energy-kilowatt-hour; J Дж=energy-joule; kJ кДж=energy-kilojoule;
    cal=energy-calorie; kcal ккал=energy-kilocalorie; Pa Па=pressure-pascal;
    hPa гПа=pressure-hectopascal; kPa кПа=pressure-kilopascal; MPa МПа=pressure-megapascal;
    atm атм=pressure-atmosphere; mbar=pressure-millibar; mmHg=pressure-millimeter-ofhg;
    kB КБ Кб=digital-kilobyte; MB МБ Мб=digital-megabyte; GB ГБ Гб=digital-gigabyte;
    TB ТБ Тб=digital-terabyte; Mbit Мбит=digital-megabit; Gbit Гбит=digital-gigabit;
    px=graphics-pixel; psi=pressure-pound-force-per-square-inch; lx=light-lux;
    eV=energy-electronvolt""")
_KEYS = {unit: symbol for symbol, unit in reversed(_CLDR_UNITS.items())}
# A key, to its unit in CLDR.
_UNITS = {key: unit for unit, key in _KEYS.items()}

_CURRENCY_SIGNS = word_table("""
    $ US$ us$=USD; €=EUR; £=GBP; ¥=JPY; ₹ Rs rs=INR; ₩=KRW; ₽ руб=RUB; ₺ TL=TRY; ₴ грн=UAH; ₫=VND;
    ₪=ILS; ฿=THB; ₱=PHP; ₦=NGN; ₡=CRC; ₲=PYG; ₸=KZT; ৳=BDT; R$=BRL; HK$=HKD; NT$=TWD; A$=AUD;
    C$ CA$=CAD; MX$=MXN; zł=PLN; Kč=CZK; lei=RON; RMB=CNY""")
# These codes are more often words.
_WORDS = word_set("ALL AMD BAM BOB CUP GEL MAD MOP PEN PHP SOS TOP")
# In another case these are words or initials: "pa", "ma", "Mi", "St".
_EXACT_ONLY = word_set("Pa mA mi st eV ha mW")
_IN_LOWER_CASE = word_set("eur usd inr rub aud cad mxn ars cop")


class Cldr:
    """What CLDR says of one language: its months, its decimal mark, its units and currencies."""

    def __init__(self, tag: Tag) -> None:
        language = "_".join(filter(None, [tag.language, tag.written_script]))
        names = (f"{language}_{tag.region}", language, tag.language)
        locale = babel.Locale.parse(next(filter(exists, names)))
        self._locale = locale
        self.uses_decimal_comma = numbers.get_decimal_symbol(locale) == ","
        self.writes_year_first = locale.date_formats["long"].pattern.lstrip("G ").startswith("y")
        months = locale.months["format"]
        self.months = [months["wide"][month] for month in range(1, 13)]
        self.short_months = [months["abbreviated"][month] for month in range(1, 13)]
        likely = get_global("likely_subtags")
        home = parse_locale(likely.get(language) or likely.get(tag.language, "und"))[1]
        self._territories = [each for each in (home, tag.region) if each]

    def own_currencies(self) -> dict[str, str]:
        """The signs of the money that the language's speakers use, with their ISO 4217 codes."""
        codes = (code for each in self._territories for code in _currencies_of(each))
        signs = ((numbers.get_currency_symbol(code, self._locale), code) for code in codes)
        return {_visible(sign).rstrip("."): code for sign, code in signs}

    def unit(self, unit: str, symbol: str) -> Forms | None:
        """The name of a unit such as "length-meter", unless CLDR has only a symbol for it."""
        in_root = format_unit(5, unit, length="long", locale="root").strip("5 ")
        return self._forms(
            lambda number: format_unit(number, unit, "long", format="0.#", locale=self._locale),
            unless=(symbol, in_root),
        )

    def currency(self, code: str) -> Forms | None:
        # Babel lacks this order for the currencies of Swahili and Ewe, but has it for their units.
        two_meters = format_unit(2, "length-meter", length="long", locale=self._locale)
        is_name_first = not two_meters.startswith("2")

        def say(number: float) -> str:
            name = numbers.get_currency_name(code, number, self._locale)
            if self._locale.language in ("pt", "vi"):
                name = name[0].lower() + name[1:]
            pattern = numbers.get_currency_unit_pattern(code, number, self._locale)
            return f"{name} 0" if is_name_first else pattern.format(0, name)

        return self._forms(say, unless=(code,))

    def _forms(self, say: Callable[[float], str], *, unless: tuple[str, ...]) -> Forms | None:
        """Collect what `say` gives in each plural category. A name in `unless` is no name."""
        forms: Forms = {}
        for number in _SAMPLES:
            form, count = re.subn(r"[0-9]+(?:[.,][0-9])?", "{}", _visible(say(number)))
            name = form.replace("{}", "").strip()
            is_excluded = name.lower() in map(str.lower, unless)
            is_symbol = is_excluded or re.search(r"[%٪°/²³‰]|^\S+\.$", name)
            if count == 1 and not is_symbol:
                forms.setdefault(self._locale.plural_form(number), form)
        return forms if "other" in forms else None


def currency_codes() -> set[str]:
    return {code for each in get_global("territory_currencies") for code in _currencies_of(each)}


def _currencies_of(territory: str) -> list[str]:
    return [str(code) for code in numbers.get_territory_currencies(territory, *_CURRENT)]


def _visible(text: str) -> str:
    return " ".join("".join(c for c in text if unicodedata.category(c) != "Cf").split())


def is_currency(key: str) -> bool:
    return len(key) == 3 and key.isupper()


@cache
def _unit_symbols() -> dict[str, str]:
    """Every way to write a unit, to its key. "Km", "m2" and "㎏" are among them."""
    exact = {symbol: _KEYS[unit] for symbol, unit in _CLDR_UNITS.items()}
    exact |= {symbol.replace("^", ""): key for symbol, key in exact.items()}
    exact |= {symbol.replace("°", "º"): key for symbol, key in exact.items()}
    squares = {c: unicodedata.normalize("NFKC", c) for c in map(chr, range(0x3380, 0x33E0))}
    exact |= {c: exact[symbol] for c, symbol in squares.items() if symbol in exact}
    loose = [symbol for symbol in exact if len(symbol) > 1 and symbol not in _EXACT_ONLY]
    variants = {
        form: exact[s] for s in loose for form in (s.lower(), s.capitalize()) if s.isascii()
    }
    variants |= {s.lower(): exact[s] for s in loose if s[0] in "°º"}
    variants |= {s.upper(): exact[s] for s in ("km", "kg", "cm", "ml", "kW", "kB", "kWh", "km/h")}
    return variants | exact


@cache
def _currency_symbols() -> dict[str, str]:
    """Every sign and code of a currency, to its code."""
    codes = {code: code for code in currency_codes() - _WORDS}
    lower = {code.lower(): code for code in codes}
    unmistakable = {
        s: c for s, c in lower.items() if s in _IN_LOWER_CASE or not set(s) & {*"aeiou"}
    }
    return codes | unmistakable | _CURRENCY_SIGNS


class Gender(NamedTuple):
    """A noun's gender: "masculine", "feminine", "neuter", or "none" where nothing is counted."""

    name: str = "none"
    is_guess: bool = False


NO_GENDER = Gender()
MASCULINE = Gender("masculine")
FEMININE = Gender("feminine")


class Noun(NamedTuple):
    forms: Forms
    gender: Gender

    def form(self, category: str) -> str:
        """The noun in a plural category, with "{}" for the number."""
        return self.forms.get(category, self.forms["other"])

    def name(self, category: str = "one") -> str:
        return self.form(category).format("").strip()


class Lexicon:
    """A language's nouns by key ("km", "USD"), from its `Usage` or, failing that, from CLDR."""

    def __init__(self, cldr: Cldr, usage: Usage, gender_of: Callable[[str], Gender]) -> None:
        self._cldr = cldr
        self._gender_of = gender_of
        self._space = "" if usage.is_unspaced else " "
        self._genders = word_table(usage.genders)
        self._names = self._parse(usage.names)
        self.cents = {k: self._noun(f"{k}/100", v) for k, v in self._parse(usage.cents).items()}
        self.scales = {k: self._noun(k, v) for k, v in self._parse(usage.scales).items()}

        own = {sign: code for sign, code in cldr.own_currencies().items() if sign != "$"}
        # What is written, to its key.
        self.symbols = _unit_symbols() | _currency_symbols() | own | word_table(usage.symbols)
        # These may also stand before their number.
        self.leading = ["%", *(sign for sign, key in self.symbols.items() if is_currency(key))]
        # With its currency written out, "12,50 Euro" still has cents.
        for code in self.cents.keys() & self._names.keys():
            written = {form.format("").strip() for form in self._names[code].values()}
            self.symbols |= dict.fromkeys(written - set(usage.other_words.split()), code)
        self.noun = cache(self._look_up)

    def is_formal(self, code: str) -> bool:
        """Whether a currency has only CLDR's long name, such as "peso argentino"."""
        noun = self.noun(code)
        return code not in self._names and noun is not None and " " in noun.name()

    def _look_up(self, key: str) -> Noun | None:
        if key in self._names:
            return self._noun(key, self._names[key])
        forms = self._cldr.unit(_UNITS[key], key) if key in _UNITS else self._cldr.currency(key)
        if not forms:
            return None
        return self._noun(key, {k: form.replace(" ", self._space) for k, form in forms.items()})

    def _noun(self, key: str, forms: Forms) -> Noun:
        name = Noun(forms, NO_GENDER).name()
        listed = self._genders.get(key) or self._genders.get(name)
        return Noun(forms, Gender(listed) if listed else self._gender_of(name))

    def _parse(self, table: str) -> dict[str, Forms]:
        """Read a `Usage` table such as "USD=dólar/dólares" into each key's plural forms."""
        found = {}
        for key, names in word_table(table).items():
            forms = [n if "{}" in n else "{}" + self._space + n for n in names.split("/")]
            categories = (*("one", "few", "many")[: len(forms) - 1], "other")
            found[key] = dict(zip(categories, forms, strict=True))
        return found
