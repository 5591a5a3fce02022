"""How a language says numbers. One with a grammar of its own overrides these methods."""

import copy
import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import Any, ClassVar, NamedTuple, Self, cast

from unicode_rbnf.engine import NoRuleForNumberError
from unicode_rbnf.plural_rules import get_plural_category

from ttsdata.common.languages import Tag
from ttsdata.text.characters import FRACTION_SLASH, GROUP_SPACE, digits_of
from ttsdata.text.draft import guess, join
from ttsdata.text.numbers import MAX_DIGITS, NumberWords
from ttsdata.text.scanner import Match, Rule, after, word_after, word_before
from ttsdata.text.tables import word_table
from ttsdata.text.world.lexicon import FEMININE, MASCULINE, NO_GENDER, Cldr, Gender, Lexicon, Noun
from ttsdata.text.world.usage import USAGE, Usage

FRACTION = rf"(?:\d{{1,4}}[ {GROUP_SPACE}])?\d{{1,9}}[/{FRACTION_SLASH}]\d{{1,9}}(?![/.,]?\d)"
_PLAIN_STYLES = "cardinal-masculine cardinal-neuter cardinal-common cardinal numbering"


@lru_cache(maxsize=4096)
def _plural_category(language: str, number: str) -> str:
    return get_plural_category(language, Decimal(number) if "." in number else int(number))


class Fraction(NamedTuple):
    whole: int
    numerator: int
    denominator: int

    @classmethod
    def parse(cls, written: str) -> "Fraction | None":
        if "/" not in written and FRACTION_SLASH not in written:
            return None
        *whole, numerator, denominator = map(int, re.findall(r"\d+", written))
        return cls(whole[0] if whole else 0, numerator, denominator)

    @property
    def is_half(self) -> bool:
        return self.numerator == 1 and self.denominator == 2


class Case(NamedTuple):
    """A grammatical case, by its name in the spell-out rules. The nominative is ""."""

    name: str = ""
    is_guess: bool = False
    # Whether a verb may call for the accusative instead.
    may_be_object: bool = False


class Locale(NumberWords):
    """One language's numbers, dates and times. This base gives the plainest forms, as guesses."""

    # These go before the rules that all languages share.
    rules: ClassVar[Sequence[Rule[Any]]] = ()
    usage = Usage()
    case = Case()
    # The gender of every noun, unless `gender_of` is overridden.
    noun_gender = Gender("masculine", is_guess=True)
    # What joins the parts of a date. With None a space does, and the date is a guess.
    date_link: ClassVar[str | None] = None
    # What joins the groups of a phone number, if all of them go digit by digit.
    phone_link: ClassVar[str | None] = None

    def __init__(self, tag: Tag) -> None:
        super().__init__(tag)
        self.language = tag.language
        usage = USAGE.get(tag.language, self.usage)
        self.usage = usage
        self.cldr = Cldr(tag)
        self.lexicon = Lexicon(self.cldr, usage, self.gender_of)
        self.signs = word_table(usage.signs)
        self._before_nouns = word_table(usage.before_nouns)
        self._in_case: dict[Case, Any] = {self.case: self}
        self._cardinal_styles = [
            style for style in self.styles() if re.match("cardinal(?!.*(?:verb|financ))", style)
        ]

        uses_comma = self.cldr.uses_decimal_comma
        group = f"[. '{GROUP_SPACE}]" if uses_comma else f"[,'{GROUP_SPACE}]"
        lakhs = "" if uses_comma else r"|[1-9]\d?(?:,\d\d){1,5},\d{3}(?!\d)"
        # A number in the other convention is read as meant where it can be nothing else.
        mark = "," if uses_comma else r"\."
        other = r"\." if uses_comma else ","
        foreign = rf"(?:{mark}\d{{3}})(?:(?:{mark}\d{{3}}){{1,4}}(?!\d)|(?={other}\d))"
        grouped = rf"[1-9]\d{{0,2}}(?:(?:{group}\d{{3}}(?!\d))+|{foreign})"
        self.integer_pattern = rf"(?:{grouped}{lakhs}|\d++)"
        self._integer = re.compile(self.integer_pattern)
        # A mark that does not set off groups of three can only be a decimal one.
        self.number_pattern = rf"{self.integer_pattern}(?:[.,]\d++)?"
        self.decimal_mark = "," if uses_comma else "."
        self.point = usage.point or self._added_to_seven("7.7")
        self.minus = self.signs.get("−") or self._added_to_seven("-7")

    def _added_to_seven(self, sample: str) -> str | None:
        """Find the word for "point" or "minus": spell "7.7" or "-7", and take the sevens out."""
        for style in filter(self.has, _PLAIN_STYLES.split()):
            with suppress(NoRuleForNumberError):
                return self.spell(sample, style).replace(self.spell(7, style), "").strip()
        return None

    def at(self, match: Match) -> Self:
        """This locale, in the case that the words around `match` call for."""
        return self.in_case(self.case_at(match))

    def in_case(self, case: Case) -> Self:
        if case not in self._in_case:
            self._in_case[case] = copy.copy(self)
            self._in_case[case].case = case
        return cast(Self, self._in_case[case])

    def case_at(self, match: Match) -> Case:
        return Case(is_guess=word_before(match).lower() in self.usage.prepositions.split())

    def gender_of(self, noun: str) -> Gender:
        return self.noun_gender

    def split(self, written: str) -> tuple[str, str]:
        """The digits before and after the decimal mark of what `number_pattern` matched."""
        if written.isdigit():
            return written, ""
        whole = self._integer.findall(written)[0]
        return digits_of(whole), digits_of(written[len(whole) :])

    def number(self, written: str, gender: Gender = NO_GENDER) -> str:
        """Say what `number_pattern` matched, before a noun of that gender."""
        whole, decimals = self.split(written)
        if decimals:
            mark = written[-len(decimals) - 1]
            words = self.decimal(whole, decimals)
            # In the other convention's mark, "2.30" may be a time, a date or a version.
            is_open = mark != self.decimal_mark and written[: -len(decimals) - 1].isdigit()
            words = words if self.point else words.replace(self.decimal_mark, mark)
            return guess(words, when=is_open)
        if whole[0] == "0" and len(whole) > 1:
            return self.digits(whole)
        is_open = self.case.is_guess
        if gender.is_guess:
            is_open |= self.cardinal(whole, FEMININE) != self.cardinal(whole, MASCULINE)
        return guess(self.cardinal(whole, gender), when=is_open)

    def cardinal(self, digits: str, gender: Gender) -> str:
        if gender.name == "none":
            return self.whole(digits)
        styles = (f"cardinal-{gender.name}", "cardinal-common", "cardinal", "numbering")
        words = self.whole(digits, next(filter(self.has, styles)))
        return self._before_nouns.get(words, words)

    def decimal(self, whole: str, decimals: str) -> str:
        in_pairs = self.usage.decimals_in_pairs and decimals[0] != "0"
        tail = self.whole(decimals) if in_pairs and len(decimals) == 2 else self.digits(decimals)
        # Those who say "point fourteen" group longer decimals in any of several ways.
        is_open = not self.point or (in_pairs and len(decimals) > 2)
        return guess(join([self.whole(whole), self.point or self.decimal_mark, tail]), when=is_open)

    def in_sentence(self, match: Match) -> str:
        """Say a number that has no unit, as the words around it call for."""
        written = match[0]
        if self.usage.years_in_hundreds and re.fullmatch(r"1[1-9]\d\d", written):
            lead = word_before(match).lower()
            if lead in self.usage.before_years.split() or lead in map(str.lower, self.cldr.months):
                return self.year(written)
            return guess(self.whole(written) if self.is_counting(match) else self.year(written))
        words = self.number(written)
        if not written.isdigit() or not word_after(match):
            return words
        # Where this number has several forms, the next word would choose among them.
        forms = {self.whole(written, style) for style in self._cardinal_styles}
        is_year = self.usage.prepositions and re.fullmatch(r"1\d{3}|20\d\d", written)
        is_day = word_after(match) in self.cldr.months
        return guess(words, when=forms - {words} or is_year or is_day)

    def is_counting(self, match: Match) -> bool:
        """Whether the word after a number seems to be what it counts."""
        return word_after(match) not in ("", "en", "tot", "och", "till", "og", "til")

    def count(self, written: str, noun: Noun, *, low: str = "") -> str:
        """Say a number or a fraction with a noun, each agreeing with the other.

        `low` holds the words of a range up to its last number.
        """
        if fraction := Fraction.parse(written):
            number = self.fraction(fraction, noun.gender)
            category = "other" if fraction.whole or self.usage.of == "" else "one"
            return self.inflect(noun, category).format(join([low, number or ""]))
        whole, decimals = self.split(written)
        category = "other"
        if len(whole + decimals) <= MAX_DIGITS:
            category = _plural_category(self.language, f"{whole}.{decimals}".rstrip("."))
        number = self.number(written if decimals else whole.lstrip("0") or "0", noun.gender)
        return self.inflect(noun, category).format(join([low, number]))

    def inflect(self, noun: Noun, category: str) -> str:
        """The form of `noun` after a number of that plural category, with "{}" for the number."""
        return noun.form(category)

    def count_millions(self, amount: str, noun: Noun) -> str:
        """Name what an amount in thousands or millions counts: "deux millions d'euros"."""
        form = noun.form("many")
        if self.usage.of and not amount.endswith((" mil", " mille")):
            form = form.replace("{}", "{} " + self.usage.of)
        return form.format(amount)

    def per(self, noun: Noun) -> str:
        """Say the "/h" of "km/h"."""
        return join([self.signs["/"], noun.name()])

    def fraction(self, fraction: Fraction, gender: Gender = NO_GENDER) -> str | None:
        """With no words for fractions, 1½ is said as 1.5. None leaves the stroke unread."""
        whole, numerator, denominator = fraction
        if denominator not in (2, 4, 5, 8, 10) or numerator >= denominator:
            return None
        return guess(self.decimal(*str(whole + numerator / denominator).split(".")))

    def year(self, digits: str) -> str:
        if digits[0] == "0":
            return self.digits(digits)
        return self.whole(digits, "numbering-year" if self.usage.years_in_hundreds else None)

    def day(self, match: Match, day: int) -> str:
        """Say the day of a month."""
        return self.whole(str(day))

    def date(self, match: Match, day: int, month: int, year: str) -> str:
        """Say a date. It may lack its day, which is then 0, or its year."""
        days = self.day(match, day) if day else ""
        parts = [days, self.cldr.months[month - 1], year and self.year(year)]
        said = filter(None, parts[::-1] if self.cldr.writes_year_first else parts)
        return guess((self.date_link or " ").join(said), when=self.date_link is None)

    def time(self, match: Match, hour: int, minute: int) -> str:
        zero = self.whole("0") if 0 < minute < 10 else ""
        return guess(" ".join(filter(None, [self.whole(str(hour)), zero, self.minutes(minute)])))

    def minutes(self, minute: int) -> str:
        """The minutes of a time as a plain number, or "" on the hour."""
        return self.whole(str(minute)) if minute else ""

    def duration(self, *parts: int) -> str:
        return ("" if self.usage.is_unspaced else " ").join(self.duration_parts(*parts))

    def duration_parts(self, *parts: int) -> list[str]:
        """Hours, minutes and seconds, each with its name. The last two are left out if zero."""
        words = []
        for count, key in zip(parts, ("h", "min", "s"), strict=False):
            noun = self.lexicon.noun(key)
            if count or key == "h":
                digits = str(count)
                words.append(self.count(digits, noun) if noun else guess(self.whole(digits)))
        return words

    def phone(self, groups: list[str]) -> str:
        """Say a phone number's groups digit by digit or, with no `phone_link`, a pair as one."""
        if self.phone_link:
            return self.phone_link.join(map(self.digits, groups))
        words = (self.number(each) if len(each) == 2 else self.digits(each) for each in groups)
        return ", ".join(words)

    def range_word(self, match: Match) -> str | None:
        """The word for the tilde of a range."""
        return self.signs.get("-")

    def final_stop(self, match: Match) -> str:
        """The full stop that ends a match if it also ends the sentence, and otherwise ""."""
        return "." if match[0].endswith(".") and self.ends_sentence(match) else ""

    def ends_sentence(self, match: Match) -> bool:
        """Whether the full stop that ends an abbreviation also ends its sentence."""
        following = after(match).lstrip(" \"'»”")
        return not following or following[0] in "\r\n" or following[0].isupper()
