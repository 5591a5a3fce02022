"""What the rules take from the Unicode Common Locale Data Repository, by way of Babel."""

import re
import unicodedata
from collections.abc import Callable
from datetime import date

import babel
from babel import numbers
from babel.core import get_global, parse_locale
from babel.localedata import exists
from babel.units import format_unit

from ttsdata.common.languages import Tag

# A name in each of CLDR's plural categories, with "{}" for the number. "other" is always there.
Forms = dict[str, str]

# Between them, these numbers fall in every plural category of every language.
_SAMPLES = (0, 1, 2, 3, 4, 5, 6, 11, 20, 21, 100, 1_000_000, 1.5)
# Fixed, so that a reading does not depend on the day on which it is made.
_CURRENT = date(2020, 1, 1), date(2025, 1, 1)


class Cldr:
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
