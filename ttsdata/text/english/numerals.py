"""Numbers that stand by themselves: cardinals, decimals, ordinals and fractions."""

import re

from ttsdata.text.characters import FRACTION_SLASH, digits_of
from ttsdata.text.draft import guess
from ttsdata.text.english.number_words import FRACTION, INTEGER, NUMBER, EnglishNumbers, is_plural
from ttsdata.text.scanner import DIGITS, Match, after, before, rule, word_after, word_before
from ttsdata.text.tables import word_set, word_table

# Unless it is round, a number this long and without separators identifies and does not count.
_IDENTIFIER_DIGITS = 10


@rule(DIGITS, rf"({INTEGER})(?:st|nd|rd|th|ST|ND|RD|TH)(s|ly)?(?![A-Za-z])")
def ordinal(match: Match, say: EnglishNumbers) -> str | None:
    is_weight = re.fullmatch(r"1\dst|\d?[2-9]st", match[0]) or re.match(r" \d+ ?lb", after(match))
    if is_weight:
        return None
    words = say.ordinal(digits_of(match[1]))
    # An ending that does not fit, as in "5rd", is a slip or something else: a road, a street.
    return guess(words, when=words[-2:] not in match[0].lower()) + (match[2] or "")


def is_fraction(written: str) -> bool:
    """Whether a stroke makes a fraction, as in "1 1/2" but not "24/7", "50/50" or "9/11"."""
    if FRACTION_SLASH in written:
        return True
    numerator, denominator = re.findall(r"\d+", written)[-2:]
    proper = int(numerator) < int(denominator) and numerator[0] != "0"
    return proper and written != "9/11"


_RATING = re.compile(r"\b(?:rat(?:ed?|ing)|scor(?:ed?|es|ing)|gave|gives?|marks?|got)\b", re.I)


@rule(DIGITS, r"(?<![\d/])(\d{1,3}(?:\.\d)?)/(5|10|20|100)(?![/.,]?\d|\w)")
def rating(match: Match, say: EnglishNumbers) -> str | None:
    """A mark, as in "rated 8/10", or a share, as in "9/10 dentists"."""
    is_rated = "." in match[1] or _RATING.search(before(match)) or is_plural(word_after(match))
    if not is_rated or word_after(match) == "of" or re.search(r"\d $", before(match)):
        return None
    return f"{say.quantity(match[1])} out of {say.whole(match[2])}"


_MEASURES = word_set("""
    acre cup gallon hour inch liter litre mile ounce pint pound quart tablespoon teaspoon""")


@rule(DIGITS, rf"(?<!\d/)({FRACTION})(?:(?:st|nd|rd|th)s?\b|(?!\.\d))")
def fraction(match: Match, say: EnglishNumbers) -> str | None:
    if not is_fraction(match[1]):
        return None
    words = say.quantity(match[1])
    noun = word_after(match)
    follows_article = re.search(r"\b[Aa]n? $", before(match))
    if words == "one half" and (follows_article or noun in ("a", "an", "the")):
        return "half"
    if noun in _MEASURES and not follows_article:
        return say.counted(match[1], noun, noun + "s").rpartition(" ")[0]
    # "7/12" and "3/25" may be dates or marks.
    is_open = re.fullmatch(r"(?:[2-9]|1[0-2])/(?:[679]|[12]\d|3[01])", match[0]) and noun != "of"
    is_month = re.fullmatch(r"(?:\d|1[0-2])/(?:19|20)(?!00)\d\d", match[0])
    return guess(words, when=is_month or (is_open and not match[0].endswith("/16")))


SCALES = word_table("k K=thousand; m M mn MM mil=million; b B bn Bn=billion; T tn trn=trillion")
# These are measured in metres, or named for their size, more often than they are counted.
_SIZED = word_set("""
    blocks boards boats cables cliffs displays events finals heats hurdles intervals lengths
    monitors panels poles pools races relays repeats runs screens sections sprints steps towers
    videos walls waves""")
_MASSES = word_set("population workforce audience")


@rule(DIGITS, rf"(?<!\w)({NUMBER})(mn|bn|trn|tn|[kKmMB])\b(?![-/^'(]|\.\w)")
def scaled(match: Match, say: EnglishNumbers) -> str | None:
    """A letter for a power of ten: "5m people" and "10k", but not "5m tall" or "a 10k race"."""
    written, letter = match.groups()
    noun = word_after(match)
    counts = (is_plural(noun) and noun not in _SIZED) or noun in _MASSES
    if letter == "k":
        counts |= not re.match(r" (?:race|run|walk|video|screen|tv|gold|res)", after(match), re.I)
    elif letter == "B" and "." not in written:
        # "Flat 4B has" is an address.
        counts &= not word_before(match).istitle()
    words = guess(f"{say.quantity(written)} {SCALES[letter]}", when=letter == "m")
    return words if counts or len(letter) > 1 else None


@rule(DIGITS, r"(?<!\w)([1-9]\d)ers?\b")
def nickname(match: Match, say: EnglishNumbers) -> str:
    """A nickname such as "49ers"."""
    return say.whole(match[1]).removesuffix("e") + match[0][2:]


@rule("'", r"(?<!\w)'(\d\d)(?![\w']|[.,:]\d)")
def short_year(match: Match, say: EnglishNumbers) -> str | None:
    """The year of "class of '99", unless the mark opens a quotation."""
    is_quoted = re.search(r"'(?![\w])", after(match))
    return None if is_quoted else say.year(match[1])


@rule(DIGITS, r"(?<!\w)(\d(?:\.\d{1,20})?)[eE]([-−+]?\d{1,3})\b")
def scientific(match: Match, say: EnglishNumbers) -> str:
    return f"{say.quantity(match[1])} times ten {say.power(match[2])}"


@rule(DIGITS + ".", rf"({NUMBER})(,(?=\d))?")
def number(match: Match, say: EnglishNumbers) -> str:
    """The last resort, which takes any digit. A comma inside "1,2" gains a space."""
    written = match[1]
    comma = ", " if match[2] else ""
    if written.isdigit() and len(written) > 1:
        if written[0] == "0":
            is_year = len(written) == 2 and re.search(r"(?:'|\d{4}[-–/])$", before(match))
            return (say.year(written) if is_year else say.digits(written)) + comma
        if len(written) >= _IDENTIFIER_DIGITS and not written.endswith("000"):
            return guess(say.digits(written)) + comma
    # "2 500" is one number with a space in it, or two numbers.
    is_open = re.fullmatch(r"\d{1,3}", match[0]) and re.match(r" \d{3}(?![.,]?\d)", after(match))
    # "1,25" and "10.000" may have the marks of continental Europe.
    is_continental = comma or re.fullmatch(r"[1-9]\d{0,2}\.000", written)
    return guess(say.quantity(written), when=is_open or is_continental) + comma


@rule(DIGITS, r"(?<!\w)((?:\d?[02-9])?[23])d(?= (?:[A-Z][a-z]|inst\b|day of\b))")
def old_ordinal(match: Match, say: EnglishNumbers) -> str:
    """Older books write "42d Street" and "the 3d inst."."""
    return say.ordinal(match[1])
