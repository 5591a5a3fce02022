"""Signs, and the punctuation that is read aloud next to a number."""

import re

from ttsdata.text.draft import guess
from ttsdata.text.english.amounts import unit_name
from ttsdata.text.english.number_words import INNER_STOP, EnglishNumbers
from ttsdata.text.scanner import DIGITS, Match, after, before, rule, word_before

_AMOUNT = r"[$£€¥₹]?\.?\d"
_ENDS_IN_NUMBER = re.compile(r"(?:\d(?:%|°[CF]?|st|nd|rd|th|s| ?[aApP]\.?[mM]\.?)?) ?$")
_ENDS_IN_LENGTH = re.compile(r"\d(?:[\"']| ?(?:[cm]?m|in|ft)\.?) ?$")
_CONTAINER = re.compile(r" ?[\d.]+ ?(?:k?g|ml|oz|lb|mg)\b")
_SIZE = re.compile(r" ?(?:\d{3}|[\d.]+ ?(?:[cm]?m|in|inch|inches|ft|feet)\b)")
_BEFORE_HOURS = ("from", "open", "work", "working")
_OPERATORS = {"x": "by", "X": "by", "×": "by", "*": "times", "·": "times", ":": "to", "⁄": "over"}


def _spaced(match: Match, words: str) -> str:
    """Words for a sign, set off from whatever touches it, except brackets and punctuation."""
    left = " " if before(match)[-1:] in tuple(").%") else ""
    right = " " if after(match)[:1] in tuple("(") else ""
    return left + words + right


@rule("-–—−~xX×*·:/⁄", rf"(.)(?= ?[-−]?{_AMOUNT})")
def between_numbers(match: Match, say: EnglishNumbers) -> str | None:
    """Say the sign in "10-15", "2x4", "1:3" or "5 - 2 = 3"."""
    sign = match[0]
    lead = before(match)
    following = after(match)
    if lead.endswith(" ") != following.startswith(" "):
        return None
    if not _ENDS_IN_NUMBER.search(lead):
        return "by" if sign in "x×" and _ENDS_IN_LENGTH.search(lead) else None
    is_spaced = lead.endswith(" ")
    is_sum = re.match(r"[-+−×x*/ \d.,]+=", following) is not None
    if sign in "-–—" and not is_sum and (is_spaced or sign == "—") and _is_aside(lead, following):
        return None
    if sign == "—":
        return None if is_spaced else "to"
    if sign in "-–−~":
        if sign == "−" or is_sum:
            return "minus"
        # A hyphen in a code makes no range: "A12-345", "Boeing 737-800".
        is_code = re.search(r"(?:\b[A-Z]\d+|Boeing \d+)$", lead) and following[0].isdigit()
        # Numbers that fall are a score, a code or a sum sooner than a range.
        low = re.search(r"(?<![\d.,:])\d{1,3}$", lead)
        high = re.match(r"\d{1,3}(?![.,:]?\d)", following)
        is_open = low and high and int(low[0]) >= int(high[0])
        return None if is_code and sign == "-" else guess(_spaced(match, "to"), when=is_open)
    if sign == "/":
        return guess("divided by" if is_sum or is_spaced else " ", when=not is_sum)
    if sign == ":" and re.search(r"\d:\d+$", lead):
        return guess(" ")
    is_product = re.match(r" ?10\^", following) or (sign == "×" and not _SIZE.match(following))
    is_pack = sign in "xX×" and _CONTAINER.match(following)
    return "times" if is_sum or is_product or is_pack else _OPERATORS[sign]


def _is_aside(lead: str, following: str) -> bool:
    """Whether a dash is punctuation after a year, as in "in 1990 - 5 years later"."""
    return bool(re.search(r"\b\d{4} ?$", lead) and re.match(r" ?\d{1,3}(?: [a-z]|,\d)", following))


@rule(DIGITS, r"(?<![\w.,/-])(\d\d?)[-–](\d\d?)(?![-.,/:]?\d|[\w%])")
def score(match: Match, say: EnglishNumbers) -> str | None:
    """A draw, as in "2-2", and in Britain any score: "two-nil". Others read as ranges do."""
    first, second = map(int, match.groups())
    is_hours = word_before(match).lower() in _BEFORE_HOURS or match[0] == "9-5"
    is_lost = first == 0 or word_before(match) in ("lost", "losing", "trailed", "trailing")
    is_result = say.british and (second < first or is_lost) and first < 10 and not is_hours
    if (first != second and not is_result) or re.fullmatch(r"0\d", match[2]):
        return None
    is_goals = say.british and 6 not in (first, second)
    return "-".join("nil" if n == "0" and is_goals else say.whole(n) for n in match.groups())


_PREFIXES = {"~": "about", "<": "less than", ">": "more than"}


@rule("-–−~<>xX", rf"[-–−](?={_AMOUNT})|[~<>](?= ?-?{_AMOUNT})|(?<=\d)[xX]\b")
def before_number(match: Match, say: EnglishNumbers) -> str | None:
    """A minus, "~5" or "<5"; and the "x" of "10x"."""
    sign = match[0]
    lead = before(match)
    if sign in "xX":
        return "times"
    if sign in _PREFIXES:
        return None if re.search(r"[-=<>]$|<[^ ]+$|\d $", lead) else _PREFIXES[sign]
    is_negative = re.search(r"(?:^|[\s(\[=\"'~<>:]|\b(?i:GMT|UTC))$", lead)
    return "minus" if sign == "−" or is_negative else None


@rule("^", r"\^([-−]?(\d++))")
def exponent(match: Match, say: EnglishNumbers) -> str:
    """A power of a number or a letter. After a word, a raised number marks a footnote."""
    number = say.whole(match[2])
    lead = before(match)
    if not re.search(r"(?:\d|\)|(?<![A-Za-z])[^\W\d]{1,2})$", lead):
        return number if not lead or lead[-1].isspace() else " " + number
    return _spaced(match, say.power(match[1]))


@rule("/", rf"/([A-Za-z]{{1,6}})\b{INNER_STOP}")
def rate(match: Match, say: EnglishNumbers) -> str | None:
    """The end of "$5/month" or "50 km/h"."""
    name = unit_name(match[1])
    follows_amount = re.search(r"\d ?(?:%|[A-Za-zµ]{1,8})?(?:/[A-Za-z]{1,2})?$", before(match))
    return _spaced(match, f"per {name}") if name and follows_amount else None


@rule("#", r"(?<!#)#(?!#)")
def hash_sign(match: Match, say: EnglishNumbers) -> str | None:
    if re.search(r"\b[A-G]$", before(match)):
        return "sharp"
    if re.match(r" ?\d", after(match)):
        return "number"
    return "hashtag" if after(match)[:1].isalpha() else None


_SIGNS = {
    "&": "and", "&amp;": "and", "&c": "et cetera", "%": "percent", "‰": "per mille", "@": "at",
    "+": "plus", "−": "minus", "=": "equals", "==": "equals", "×": "times", "÷": "divided by",
    "±": "plus or minus", "+/-": "plus or minus", "≈": "approximately", "≠": "is not equal to",
    "!=": "is not equal to", "<": "is less than", ">": "is greater than", "≤": "at most",
    "<=": "at most", "≥": "at least", ">=": "at least", "√": "the square root of",
    "∞": "infinity", "π": "pi", "°": "degrees", "°C": "degrees Celsius", "℃": "degrees Celsius",
    "°F": "degrees Fahrenheit", "℉": "degrees Fahrenheit", "§": "section", "§§": "sections",
    "¶": "paragraph", "№": "number", "Nº": "number",
    "©": "copyright", "®": "registered", "™": "trademark",
}  # fmt: skip


@rule(
    "".join(sign[0] for sign in _SIGNS),
    r"(&amp;|(?<!\w)&c\b|°[CF]\b|§§|\+/-|[<>]=|(?<= )!=|(?<=\w )[<>](?= \w|\d)"
    r"|(?<!=)==?(?![=>])"
    r"|(?<![^\W\d])π(?![^\W\d])|(?<=(?i:copyright) )© ?|Nº|[^<>=!πN])"
    rf"(?:(?<=&c){INNER_STOP})?",
)
def sign(match: Match, say: EnglishNumbers) -> str:
    """A sign with one reading. Lines of "===", arrows and the brackets of markup stay unread."""
    if match[1].strip() == "©" and before(match).lower().endswith("copyright "):
        return ""
    return _spaced(match, _SIGNS[match[1]])
