"""How one language writes a number, and how it says one with a unit or a currency."""

import json
import re
from contextlib import suppress
from decimal import Decimal
from importlib.resources import files

from unicode_rbnf.engine import NoRuleForNumberError
from unicode_rbnf.plural_rules import get_plural_category

from ttsdata.languages import Tag
from ttsdata.text.characters import GROUP_SPACE
from ttsdata.text.draft import join
from ttsdata.text.numbers import MAX_DIGITS, NumberWords
from ttsdata.text.tables import word_table
from ttsdata.text.world.usage import OTHER_SIGNS, PESO_REGIONS, USAGE, Usage

# A name in each of CLDR's plural categories, with "{}" for the number. "other" is always there.
Forms = dict[str, str]

_PLAIN_STYLES = (
    "cardinal-masculine",
    "cardinal-neuter",
    "cardinal-common",
    "cardinal",
    "numbering",
)


def _forms(table: str) -> dict[str, Forms]:
    found = {}
    for key, names in word_table(table).items():
        forms = [name if "{}" in name else "{} " + name for name in names.split("/")]
        categories = (*("one", "few", "many")[: len(forms) - 1], "other")
        found[key] = dict(zip(categories, forms, strict=True))
    return found


class Locale(NumberWords):
    def __init__(self, tag: Tag) -> None:
        super().__init__(tag)
        self.language = tag.language
        self.usage = USAGE.get(tag.language, Usage())
        everything = json.loads(files(__package__).joinpath("cldr.json").read_bytes())
        cldr = everything.get(f"{tag.language}-{tag.script}") or everything[tag.language]
        self.names: dict[str, Forms] = cldr["names"] | _forms(self.usage.names)
        self.scales = _forms(self.usage.scales)
        self.signs = word_table(self.usage.signs)
        if self.usage.equals:
            self.signs["="] = self.usage.equals
        self.fractions = word_table(self.usage.fractions)
        self._cents = _forms(self.usage.cents)
        self._before_nouns = word_table(self.usage.before_nouns)
        self._genders = word_table(self.usage.genders)

        # What is written, to its key in `names`.
        signs = OTHER_SIGNS | cldr["signs"] | {code: code for code in cldr["signs"].values()}
        self.currencies: dict[str, str] = {s: c for s, c in signs.items() if c in self.names}
        if tag.language == "es" and tag.region in PESO_REGIONS:
            self.currencies["$"] = "peso"
        if tag.region in ("CH", "LI") and "CHF" in self.names:
            self.currencies["Fr."] = "CHF"

        uses_comma = (cldr["decimal"] == ",") != (tag.region in cldr["exceptions"])
        group = f"[. '{GROUP_SPACE}]" if uses_comma else f"[,'{GROUP_SPACE}]"
        lakhs = "" if uses_comma else r"|[1-9]\d?(?:,\d\d){1,5},\d{3}(?!\d)"
        # A number in the other convention is read as meant where it can be nothing else.
        mark, other = (",", r"\.") if uses_comma else (r"\.", ",")
        foreign = rf"(?:{mark}\d{{3}})(?:(?:{mark}\d{{3}}){{1,4}}(?!\d)|(?={other}\d))"
        grouped = rf"[1-9]\d{{0,2}}(?:(?:{group}\d{{3}}(?!\d))+|{foreign})"
        self._integer = re.compile(rf"{grouped}{lakhs}|\d++")
        # A mark that does not set off groups of three can only be a decimal one.
        self.number_pattern = rf"(?:{self._integer.pattern})(?:[.,]\d++)?"

        self._point = self.usage.point or self._added_to_seven("7.7")
        if tag.language == "es" and not uses_comma:
            self._point = "punto"
        self.decimal_mark = "," if uses_comma else "."
        self.minus = self.signs.get("−") or self._added_to_seven("-7")

    def _added_to_seven(self, sample: str) -> str | None:
        """The word that the rules add to the sevens of `sample`, if they can say it."""
        for style in filter(self.has, _PLAIN_STYLES):
            with suppress(NoRuleForNumberError):
                return self.spell(sample, style).replace(self.spell(7, style), "").strip()
        return None

    def _style_for(self, gender: str) -> str:
        styles = (f"cardinal-{gender}", "cardinal-common", "cardinal")
        return next(
            (style for style in styles if gender != "none" and self.has(style)), "numbering"
        )

    def split(self, written: str) -> tuple[str, str]:
        """The digits before and after the decimal mark of what `number_pattern` matched."""
        whole = self._integer.findall(written)[0]
        return re.sub(r"\D", "", whole), re.sub(r"\D", "", written[len(whole) :])

    def number(self, written: str, gender: str = "none") -> str:
        whole, decimals = self.split(written)
        if decimals:
            point = self._point or written[-len(decimals) - 1]
            is_pair = self.usage.decimals_in_pairs and len(decimals) == 2 and decimals[0] != "0"
            tail = self.whole(decimals) if is_pair else self.digits(decimals)
            return join([self.whole(whole), point, tail])
        if whole[0] == "0":
            return self.digits(whole)
        return self.whole(whole, self._style_for(gender))

    def count(self, written: str, key: str) -> str:
        """Say a number with the unit or currency `names[key]`, each agreeing with the other."""
        whole, decimals = self.split(written)
        if self.usage.of and key != "%" and whole.endswith("000000") and not decimals:
            return self._of(self.number(written), key)
        return self._agree(written, self.names[key], self._genders.get(key, "masculine"))

    def scaled(self, written: str, scale: str) -> str:
        """Say "1 Mio." as "eine Million"."""
        forms = self.scales[scale]
        name = forms.get("one", forms["other"]).format("").strip()
        return self._agree(written, forms, self._genders.get(name, "masculine"))

    def money(self, written: str, key: str, scale: str | None) -> str:
        if scale in self.scales:
            return self._of(self.scaled(written, scale), key)
        if scale:
            return self._of(f"{self.number(written)} {scale}", key)
        whole, cents = self.split(written)
        if cents in ("0", "00"):
            return self.count(whole, key)
        if len(cents) not in (1, 2) or key not in self._cents:
            return self.count(written, key)
        gender = self._genders.get(f"{key}/100", "masculine")
        change = self._agree(str(int(cents.ljust(2, "0"))), self._cents[key], gender)
        if not whole.strip("0"):
            return change
        return join([self.count(whole, key), self.usage.cents_link, change])

    def _of(self, amount: str, key: str) -> str:
        """Name the unit of an amount in millions: "deux millions d'euros"."""
        form = self.names[key].get("many", self.names[key]["other"])
        if self.usage.of and not amount.endswith((" mil", " mille")):
            form = form.replace("{}", "{} " + self.usage.of)
        if self.language == "fr":
            form = form.replace(" de e", " d'e")
        return form.format(amount)

    def _agree(self, written: str, forms: Forms, gender: str) -> str:
        whole, decimals = self.split(written)
        category = "other"
        if len(whole + decimals) <= MAX_DIGITS:
            value = Decimal(f"{whole}.{decimals}") if decimals else int(whole)
            category = get_plural_category(self.language, value)
        number = self.number(written, gender)
        if gender != "none":
            number = self._before_nouns.get(number, number)
        return forms.get(category, forms["other"]).format(number)
