"""Numbers that stand by themselves: cardinals, decimals, ordinals and fractions."""

import re

from ttsdata.text.characters import FRACTION_SLASH
from ttsdata.text.english.speaker import FRACTION, INTEGER, NUMBER, Speaker
from ttsdata.text.scanner import DIGITS, Match, before, rule

# Unless it is round, a number this long and without separators identifies and does not count.
_IDENTIFIER_DIGITS = 10


@rule(DIGITS, rf"({INTEGER})(?:st|nd|rd|th|ST|ND|RD|TH)(s|ly)?(?![A-Za-z])")
def ordinal(match: Match, say: Speaker) -> str:
    return say.ordinal(re.sub(r"\D", "", match[1])) + (match[2] or "")


def is_fraction(written: str) -> bool:
    """True of "3/4" and "1 1/2", and not of "24/7", "50/50" or "9/11"."""
    if FRACTION_SLASH in written:
        return True
    numerator, denominator = re.findall(r"\d+", written)[-2:]
    proper = int(numerator) < int(denominator) and numerator[0] != "0"
    return proper and written != "9/11"


@rule(DIGITS, rf"(?<!\d/)({FRACTION})(?:(?:st|nd|rd|th)s?\b|(?!\.\d))")
def fraction(match: Match, say: Speaker) -> str | None:
    return say.quantity(match[1]) if is_fraction(match[1]) else None


@rule(DIGITS, r"(?<!\w)(\d(?:\.\d{1,20})?)[eE]([-−+]?)(\d{1,3})\b")
def scientific(match: Match, say: Speaker) -> str:
    minus = "" if match[2] in "+" else "minus "
    return f"{say.quantity(match[1])} times ten to the power of {minus}{say.whole(match[3])}"


@rule(DIGITS + ".", rf"({NUMBER})(,(?=\d))?")
def number(match: Match, say: Speaker) -> str:
    """The last resort, which takes any digit. A comma inside "1,2" gains a space."""
    written, comma = match[1], ", " if match[2] else ""
    if written.isdigit() and len(written) > 1:
        if written[0] == "0":
            is_year = len(written) == 2 and re.search(r"(?:'|\d{4}[-–/])$", before(match))
            return (say.year(written) if is_year else say.digits(written)) + comma
        if len(written) >= _IDENTIFIER_DIGITS and not written.endswith("000"):
            return say.digits(written) + comma
    return say.quantity(written) + comma
