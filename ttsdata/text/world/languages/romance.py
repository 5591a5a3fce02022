"""What Spanish, French, Italian and Portuguese share: a number agrees with the noun it counts."""

import re
from typing import ClassVar

from ttsdata.text.characters import digits_of
from ttsdata.text.draft import guess, join
from ttsdata.text.scanner import DIGITS, Match, after, rule, stands_alone, word_after, word_before
from ttsdata.text.tables import word_set, word_table
from ttsdata.text.world.calendar import DAY
from ttsdata.text.world.lexicon import FEMININE, MASCULINE, NO_GENDER, Gender
from ttsdata.text.world.locale import Fraction, Locale

MASCULINE_ORDINAL = "ordinal-masculine"
FEMININE_ORDINAL = "ordinal-feminine"
INDICATORS = word_table(f"º .º={MASCULINE_ORDINAL}; ª .ª={FEMININE_ORDINAL}")

_LABELS = word_set("""
    año ano artículo artigo articolo capítulo capitolo chapitre día dia nivel número numero numéro
    página pagina page parte paso fase""")
_ARTICLES = word_set("il al del dal nel el o no do ao le au du")


class Romance(Locale):
    # Words after a number that are no nouns.
    function_words: ClassVar[frozenset[str]]
    # Patterns for nouns, in order: those that may have either gender, exceptions that are
    # masculine, the feminine ones, then the masculine ones.
    either: ClassVar[str] = "(?!)"
    exceptions: ClassVar[str]
    feminine: ClassVar[str]
    masculine: ClassVar[str]
    # "And", the masculine and feminine of "half" before a noun, and what joins the parts of a date.
    conjunction: ClassVar[str]
    halves: ClassVar[tuple[str, str]]
    date_link: ClassVar[str] = " "

    def gender_of(self, noun: str) -> Gender:
        noun = re.split("[ -]", noun.lower())[0]
        is_open = bool(re.fullmatch(self.either, noun))
        if re.fullmatch(self.exceptions, noun):
            return Gender("masculine", is_guess=is_open)
        if re.fullmatch(self.feminine, noun):
            return Gender("feminine", is_guess=is_open)
        return Gender("masculine", is_guess=is_open or not re.fullmatch(self.masculine, noun))

    def is_counting(self, match: Match) -> bool:
        noun = word_after(match)
        return noun.islower() and noun not in self.function_words and noun not in self.cldr.months

    def in_sentence(self, match: Match) -> str:
        written = match[0]
        noun = word_after(match)
        month = re.match(r"(?: de)? (\w+)", after(match))
        if written == "1" and month and month[1] in self.cldr.months:
            return self.day(1)
        if len(written) <= 2 and word_before(match).lower() in self.cldr.months:
            # A speaker may turn "enero 5" round.
            return guess(self.number(written), when=not self.is_counting(match))
        if word_before(match).lower() in ("la", "las", "às", "das") and not self.is_counting(match):
            return self.number(written, FEMININE if self.language != "it" else NO_GENDER)
        # What is not plural is not counted: "en 1800 llega" has a verb.
        agrees = written == "1" or noun.endswith(("s", "x")) or noun == "mil"
        if not (agrees and self.is_counting(match)) or word_before(match).lower() in _LABELS:
            return self.number(written)
        if digits_of(written).endswith("000000") and not self.split(written)[1]:
            # French would join its "de" to a vowel, which is beyond this match.
            is_elided = self.language == "fr" and noun[0] in "aeéiouh"
            return guess(join([self.number(written), self.usage.of]), when=is_elided)
        return self.number(written, self.gender_of(noun))

    def part(self, denominator: int) -> str | None:
        """The name of one part in `denominator`, such as "quinto", if it has one."""
        raise NotImplementedError

    def plural(self, part: str) -> str:
        return part if part.endswith("s") else part + "s"

    def fraction(self, fraction: Fraction, gender: Gender = NO_GENDER) -> str:
        whole, numerator, denominator = map(str, fraction)
        part = self.part(fraction.denominator)
        if not part:
            words = join([self.whole(numerator), self.signs["⁄"], self.whole(denominator)])
        elif fraction.is_half and (fraction.whole or gender != NO_GENDER):
            words = guess(self.halves[gender.name == "feminine"], when=gender.is_guess)
        else:
            of = self.usage.of if gender != NO_GENDER and not fraction.whole else ""
            parts = self.plural(part) if fraction.numerator > 1 else part
            words = join([self.cardinal(numerator, MASCULINE), parts, of])
        if not fraction.whole:
            return words
        # A speaker may put the noun after the whole part: "una hora y media".
        rest = re.sub("une? demi", "demi", words)
        return guess(join([self.whole(whole), self.conjunction, rest]), when=gender != NO_GENDER)

    def duration(self, *parts: int) -> str:
        # The last part follows "and": "dos horas y cinco segundos".
        *earlier, last = self.duration_parts(*parts)
        return " ".join([*earlier, self.conjunction, last]) if earlier else last

    def day(self, day: int) -> str:
        """Say the day of a month, which is an ordinal only if it is the first."""
        return self.whole(str(day), MASCULINE_ORDINAL if day == 1 else None)

    def date(self, match: Match, day: int, month: int, year: str) -> str:
        days = self.day(day) if day else ""
        parts = [days, self.cldr.months[month - 1], year and self.year(year)]
        return self.date_link.join(filter(None, parts))


@rule(DIGITS, r"(?<![\d.,])[1-9]\d{0,2}(?= mil ([^\W\d]{3,}s)\b)")
def thousands(match: Match, say: Romance) -> str:
    """Make the number before "mil" agree with the noun after it: "duas mil pessoas"."""
    return say.number(match[0], say.gender_of(match[1]))


@rule(DIGITS, rf"(?<![\d.,]){DAY} (?P<name>[^\W\d]{{4,10}})\b(?: (?P<year>[12]\d{{3}})\b)?")
def date_without_links(match: Match, say: Romance) -> str | None:
    """Say "10 mayo 1990" with the "de" that was left out."""
    if match["name"].lower() not in say.cldr.months:
        return None
    month = say.cldr.months.index(match["name"].lower()) + 1
    return say.date(match, int(match["day"]), month, match["year"] or "")


@rule(DIGITS, r"([1-9]\d{0,2})°(?! ?[CFKNSEOWcf]\b|\d)")
def degree_as_indicator(match: Match, say: Romance) -> str | None:
    """Say "il 1° maggio" and "3° lugar" with ordinals: keyboards have "°" and not "º"."""
    has_article = word_before(match).lower() in _ARTICLES
    if has_article or (say.is_counting(match) and say.language != "fr"):
        return guess(say.whole(match[1], MASCULINE_ORDINAL), when=not has_article)
    degrees = say.lexicon.noun("°")
    return guess(say.count(match[1], degrees)) if degrees and stands_alone(match) else None


@rule(
    DIGITS,
    r"(?<![\d:.,])(1[3-9]|2[0-3])(?:[:h]([0-5]\d)|h)(?= d(?:a|e la) (?:tarde|noite|noche)\b)",
)
def late_hour(match: Match, say: Romance) -> str:
    """Doubt "20h da noite", which a speaker may turn into eight in the evening."""
    return guess(say.time(match, int(match[1]), int(match[2] or 0)))


# The rules that Spanish and Portuguese share.
IBERIAN_RULES = (thousands, late_hour, date_without_links)
