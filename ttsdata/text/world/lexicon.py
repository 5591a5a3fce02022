"""The nouns that a language says after a number: units, currencies, their cents, and millions."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from ttsdata.text.tables import word_table
from ttsdata.text.world.cldr import Cldr, Forms
from ttsdata.text.world.symbols import UNITS, currency_symbols, is_currency, unit_symbols
from ttsdata.text.world.usage import Usage


class Gender(NamedTuple):
    """ "masculine", "feminine", "neuter", or "none" for a number that counts nothing."""

    name: str = "none"
    is_guess: bool = False


NO_GENDER, MASCULINE, FEMININE = Gender(), Gender("masculine"), Gender("feminine")


class Noun(NamedTuple):
    forms: Forms
    gender: Gender

    def name(self, category: str = "one") -> str:
        return self.forms.get(category, self.forms["other"]).format("").strip()


class Lexicon:
    """A language's `Usage` goes before CLDR. `gender_of` tells the gender of a name."""

    def __init__(self, cldr: Cldr, usage: Usage, gender_of: Callable[[str], Gender]) -> None:
        self._cldr, self._gender_of = cldr, gender_of
        self._space = "" if usage.is_unspaced else " "
        self._genders = word_table(usage.genders)
        self._names = self._parse(usage.names)
        self.cents = {k: self._noun(f"{k}/100", v) for k, v in self._parse(usage.cents).items()}
        self.scales = {k: self._noun(k, v) for k, v in self._parse(usage.scales).items()}

        own = {sign: code for sign, code in cldr.own_currencies().items() if sign != "$"}
        # What is written, to its key.
        self.symbols = unit_symbols() | currency_symbols() | own | word_table(usage.symbols)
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
        forms = self._cldr.unit(UNITS[key], key) if key in UNITS else self._cldr.currency(key)
        if not forms:
            return None
        return self._noun(key, {k: form.replace(" ", self._space) for k, form in forms.items()})

    def _noun(self, key: str, forms: Forms) -> Noun:
        name = Noun(forms, NO_GENDER).name()
        listed = self._genders.get(key) or self._genders.get(name)
        return Noun(forms, Gender(listed) if listed else self._gender_of(name))

    def _parse(self, table: str) -> dict[str, Forms]:
        found = {}
        for key, names in word_table(table).items():
            forms = [n if "{}" in n else "{}" + self._space + n for n in names.split("/")]
            categories = (*("one", "few", "many")[: len(forms) - 1], "other")
            found[key] = dict(zip(categories, forms, strict=True))
        return found
