"""Numbers that name and do not count: phones, serials, rooms, houses, versions, calibres."""

import re

from ttsdata.text.draft import guess
from ttsdata.text.english.amounts import COUNTED, UNIT_WORDS
from ttsdata.text.english.number_words import NUMBER_END, EnglishNumbers
from ttsdata.text.scanner import DIGITS, Match, after, before, rule, word_after, word_before
from ttsdata.text.tables import word_set

_READ_IN_PAIRS = word_set("""
    apartment boeing bus channel flight form gate highway interstate
    model number numbers room rooms route suite #""")
_ANY_LABELS = word_set("number numbers #")
_READ_BY_DIGIT = word_set("""
    account box code extension id isbn passcode password phone pin postcode serial tel telephone
    zip""")
_EMERGENCY_NUMBERS = word_set("911 999 112 111 311 411")
_CALLS = word_set("call called calling calls dial dialed dialled dialing ring rang")
_BEFORE_RANGES = word_set("about ad between lines pages years")
_ABOUT_PHONES = re.compile(r"(?i)\b(?:call|dial|fax|number|r[ai]ng|tel\b|(?:tele)?phon)")
_STREET = re.compile(
    r"(?:-?[A-Z])? (?:(?:North|South|East|West|[NSEW]\.) [A-Z\d]|(?:[A-Z\d]\w+ ){1,3}"
    r"(?:Street|St|Avenue|Ave|Road|Rd|Boulevard|Blvd|Lane|Drive|Place|Way|Court|Parkway)\b)"
)


def _groups(written: str, say: EnglishNumbers) -> str:
    return ", ".join(map(say.digits, re.findall(r"\d+", written)))


@rule(
    DIGITS + "(+",
    r"(?<![\w.])(?:\+\d{1,3}(?:[ .\u202f-]?\(\d{1,4}\))?(?:[ .\u202f-]\d{1,8}){2,6}|\+\d{8,15}"
    r"|(?:1[ .-])?(?:\(\d{3}\)[ \u202f]?|\d{3}[ .\u202f-])\d{3}[ .-]\d{4}"
    r"|(?:\(0\d{1,4}\)|0\d{1,4})(?:[ \u202f-]\d{3,6}){1,3}|\d{4}(?: \d{4}){3}"
    r"|(?P<local>\d{3}-\d{4}|\d{5}-\d{4}))(?![-.,]?\d)",
)
def phone_number(match: Match, say: EnglishNumbers) -> str | None:
    """Say "+1 (650) 555-1234" or "555-0147" by its digits, group by group."""
    is_round = all(part.endswith("0") for part in match[0].split("-"))
    if match["local"] and (is_round or word_before(match).lower() in _BEFORE_RANGES):
        return None
    # "256-1024" has the shape of a range too, which "555-0147" has not.
    may_be_range = re.fullmatch(r"[1-9]\d\d-[1-9]\d{3}", match[0])
    is_open = may_be_range and not _ABOUT_PHONES.search(before(match))
    if is_open and word_after(match) in COUNTED:
        return None
    words = _groups(match[0], say).replace("eight zero zero,", "eight hundred,")
    return guess("plus " + words if match[0][0] == "+" else words, when=is_open)


@rule(DIGITS, r"(?<![\w-])1-(8\d\d)-(?=[A-Z]{2})")
def lettered_phone_number(match: Match, say: EnglishNumbers) -> str:
    """Say the digits that open "1-800-FLOWERS"."""
    return f"one, {'eight hundred' if match[1] == '800' else say.digits(match[1])}, "


@rule(DIGITS, r"(?<!\w)(40[13]|457) ?(?:\(([a-z])\)|([kK])\b)")
def savings_plan(match: Match, say: EnglishNumbers) -> str:
    """The plans named for a section of the US tax code, such as "401(k)"."""
    return f"{say.in_pairs(match[1])} {match[2] or match[3]}"


@rule(DIGITS, r"\d++(?:-\d++){2,}")
def hyphenated_digits(match: Match, say: EnglishNumbers) -> str:
    """A formation such as "4-4-2", or an identifier such as "978-0-306-40615-7"."""
    if re.search(r"\d{3}|\b0\d", match[0]):
        return _groups(match[0], say)
    return "-".join(map(say.whole, match[0].split("-")))


@rule(DIGITS, r"\d++(?:\.\d++){2,}")
def dotted_digits(match: Match, say: EnglishNumbers) -> str:
    """A version, a section or an IP address."""
    parts = match[0].split(".")
    # "1.250.000" is also how much of Europe writes a large number.
    is_grouped = len(parts[0]) <= 3 and all(len(part) == 3 for part in parts[1:])
    if len(parts) == 4 and any(len(part) == 3 for part in parts):
        return guess(" dot ".join(map(say.digits, parts)), when=is_grouped and len(parts[0]) < 3)
    words = " point ".join(say.digits(p) if p[0] == "0" else say.whole(p) for p in parts)
    return guess(words, when=is_grouped)


_CALIBRES = word_set("22 25 30 32 38 40 44 45 50 223 303 308 357 380 410")
_GUN = re.compile(
    r"[ -](?:cal|special|magnum|rifle|pistol|revolver|automatic|colt|smith|bullet|cartridge|acp)",
    re.IGNORECASE,
)


@rule(".", r"(?<![\w.])\.(\d{2,3})(?:-(\d\d))?(?!\d)")
def calibre(match: Match, say: EnglishNumbers) -> str | None:
    """The calibre of a gun: a ".38" is a "thirty-eight"."""
    digits = match[1]
    is_owned = word_before(match).lower() in ("a", "the", "his", "her", "my")
    stands_alone = is_owned and digits in _CALIBRES and not re.match(r"%|[ -]?[a-z]", after(match))
    if not (stands_alone or _GUN.match(after(match))):
        return None
    words = say.in_pairs(digits) if len(digits) == 3 else say.whole(digits)
    return f"{words} {say.year(match[2])}" if match[2] else words


@rule(DIGITS, r"(?<=[A-Za-z])\d++(?!\.\d|,\d{3})")
def digits_after_letter(match: Match, say: EnglishNumbers) -> str | None:
    """In a code, "B12" is "B twelve" and "C2766" goes digit by digit. "2x400" is no code."""
    digits = match[0]
    if re.search(r"\d[xXh]$|\b(?:AD|FY)$", before(match)):
        return None
    return say.digits(digits) if len(digits) > 2 or digits[0] == "0" else say.whole(digits)


@rule(DIGITS, rf"\d{{3,}}+{NUMBER_END}")
def labelled_number(match: Match, say: EnglishNumbers) -> str | None:
    """A number whose label says how to read it: "Room 214", "Box 2915", "call 911"."""
    digits = match[0]
    label, earlier = (word_before(match, n).lower().rstrip(":") for n in (1, 2))
    if label in ("is", "was") and (earlier in _READ_BY_DIGIT or len(digits) > 4):
        label = earlier
    if label in ("to", "and", "through") and earlier.isdigit():
        # Both ends of "rooms 210 to 225" are read alike.
        label = word_before(match, 3).lower()
        label = label if label.endswith("s") and len(earlier) == len(digits) else ""
    if word_after(match) in UNIT_WORDS:
        # In "an account 250 miles away", the number belongs to the word after it.
        return None
    is_round_count = label in _ANY_LABELS and len(digits) > 4 and digits.endswith("000")
    may_count = word_after(match) in COUNTED or (is_round_count and earlier not in _READ_BY_DIGIT)
    if may_count and label in _READ_BY_DIGIT | _READ_IN_PAIRS:
        # As in "opened the box 150 times" and "the number was 25000".
        return guess(say.whole(digits))
    is_zip = len(digits) == 5 and re.search(r", [A-Z]{2} $", before(match))
    is_dialled = label in _CALLS and (digits in _EMERGENCY_NUMBERS or len(digits) > 6)
    if label in _READ_BY_DIGIT or is_zip or is_dialled:
        return say.digits(digits)
    if label in _READ_IN_PAIRS:
        if len(digits) > 4 or earlier in _READ_BY_DIGIT:
            return say.digits(digits)
        # "Number 250" is as often said in full.
        return guess(say.in_pairs(digits), when=label in _ANY_LABELS)
    if len(digits) > 4 and re.search("[A-Z]-$", before(match)):
        return say.digits(digits)
    has_letter = re.match(r"(?:-?[A-Z]|p)\b(?!\.[A-Z])", after(match))
    return guess(say.in_pairs(digits)) if has_letter and len(digits) <= 4 else None


@rule(DIGITS, rf"[1-9]\d{{2,4}}{NUMBER_END}")
def house_number(match: Match, say: EnglishNumbers) -> str | None:
    """Say the number before a street in pairs: "1600 Main Street" has "sixteen hundred"."""
    digits = match[0]
    if not _STREET.match(after(match)):
        return None
    if len(digits) == 5:
        return say.digits(digits)
    # Three digits are said in any of three ways.
    return guess(say.in_pairs(digits), when=len(digits) == 3)
