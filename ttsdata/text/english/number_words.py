"""What the English rules share: how a number is written and said, and the words beside it."""

import re

from ttsdata.common.languages import Tag
from ttsdata.text.characters import FRACTION_SLASH, GROUP_SPACE, digits_of
from ttsdata.text.numbers import NumberWords
from ttsdata.text.scanner import Match, after, before
from ttsdata.text.tables import word_set

_GROUPED = rf"[1-9]\d{{0,2}}(?:[,{GROUP_SPACE}]\d{{3}}(?!\d))+"
_LAKHS = r"[1-9]\d?(?:,\d\d){1,5},\d{3}(?!\d)"
# Plain spaces group digits only where the groups cannot be numbers in a row: "10 000".
_SPACED = r"(?:[1-9]\d{0,2}(?: \d{3}){0,3} 0\d\d(?: \d{3}){0,3}|[1-9]\d?(?: \d{3}){2,3})(?!\d)"
INTEGER = rf"(?:{_GROUPED}|{_SPACED}|{_LAKHS}|\d++)"
NUMBER = rf"(?:{INTEGER}(?:\.\d++)?|(?<![\w.)\"'])\.\d++)"
FRACTION = rf"(?:\d{{1,4}}[ {GROUP_SPACE}-])?\d{{1,3}}[/{FRACTION_SLASH}][1-9]\d{{0,3}}(?!/?\d)"
# The number ends here: no decimals follow, and no further group.
NUMBER_END = rf"(?![.,]?\d|{GROUP_SPACE}\d| 0\d\d(?!\d))"
QUANTITY = rf"(?:{FRACTION}|{NUMBER})"
# The full stop of an abbreviation, where the sentence plainly goes on.
INNER_STOP = r"(?:\.(?=[,;:?!)]| [a-z(\d]))?"

_BRITISH_REGIONS = word_set("GB UK IE AU NZ ZA IN")
_DENOMINATORS = {"2": ("half", "halves"), "4": ("quarter", "quarters")}

FUNCTION_WORDS = word_set("""
    a about after an and apiece are as at before but by each for from had has he her his i if in
    into is it its more of off on or our out over per she so than that the their then there these
    they this to until was we were what when which while who will with would you""")

_PLURALS = word_set("people men women children police cattle sheep staff")
_NOT_PLURAL = word_set("""
    across afterwards always as does has his is its marks onwards perhaps plus remains seems shows
    this thus towards unless us versus was whereas""")
_NOT_NOUNS = word_set("""
    above across ago along apart around away behind below between can could deep down due east far
    high left long may must north old short should south tall thick through under up west wide""")
_ARTICLE = re.compile(
    r"\b(?:(an?)|the|his|her|its|our|their|my) (?:\w+-\w+,? |[\d.]+\S{0,3} ?[x×] ?)?$"
)


class EnglishNumbers(NumberWords):
    """Numbers in English words. With `british`, 105 is "one hundred and five"."""

    def __init__(self, tag: Tag) -> None:
        self.british = tag.region in _BRITISH_REGIONS
        super().__init__(tag, style="numbering-verbose" if self.british else "numbering")

    def quantity(self, written: str) -> str:
        """Say anything that QUANTITY matches."""
        if written.isdigit():
            return self.whole(written)
        if "/" in written or FRACTION_SLASH in written:
            return self._fraction(written)
        whole, point, decimals = written.partition(".")
        words = [self.whole(digits_of(whole))] if whole else []
        return " ".join([*words, "point", self.digits(decimals)] if point else words)

    def counted(self, written: str, one: str, many: str) -> str:
        """A quantity of a unit: "one inch", "two inches", "half an inch"."""
        if re.fullmatch(rf"\d+[/{FRACTION_SLASH}]\d+", written) and one != many:
            part = re.sub("^one half of$", "half", f"{self.quantity(written)} of")
            return f"{part} {'an' if re.match('[aio]|hour', one) else 'a'} {one}"
        return f"{self.quantity(written)} {one if written == '1' else many}"

    def ordinal(self, digits: str) -> str:
        return self.whole(digits, "ordinal-verbose" if self.british else "ordinal")

    def power(self, exponent: str) -> str:
        """Say what raising to `exponent` adds: "squared", "to the power of minus five"."""
        digits = exponent.lstrip("-−+")
        if exponent in ("2", "3"):
            return "squared" if exponent == "2" else "cubed"
        return f"to the power of {'minus ' if exponent[0] in '-−' else ''}{self.whole(digits)}"

    def year(self, digits: str) -> str:
        if digits[0] == "0":
            return self.digits(digits).replace("zero", "oh")
        if len(digits) < 4 or digits[1:3] == "00":
            return self.whole(digits)
        return self.in_pairs(digits)

    def in_pairs(self, digits: str) -> str:
        """Say three or four digits as on a door: "one sixty-two", "nineteen oh five"."""
        if digits[0] == "0":
            return self.digits(digits)
        if digits.endswith("000"):
            return self.whole(digits)
        head = digits[:-2]
        tail = digits[-2:]
        return f"{self.whole(head)} {'hundred' if tail == '00' else self.year(tail)}"

    def _fraction(self, written: str) -> str:
        *whole, numerator, denominator = re.findall(r"\d+", written)
        if denominator == "1" or (int(denominator) > 100 and denominator != "1000"):
            part = f"{self.whole(numerator)} over {self.whole(denominator)}"
        else:
            name = re.sub("^one ", "", self.ordinal(denominator))
            part = self.counted(numerator, *_DENOMINATORS.get(denominator, (name, name + "s")))
            if whole and numerator == "1":
                part = ("an" if name[0] == "e" else "a") + part.removeprefix("one")
        return f"{self.whole(whole[0])} and {part}" if whole else part


def is_plural(word: str) -> bool:
    """Whether a word in lower case looks like a plural noun."""
    has_ending = re.fullmatch("[a-z]+[^su]s", word) is not None
    return word in _PLURALS or (has_ending and word not in _NOT_PLURAL)


def is_attribute(match: Match, *, after_the: bool = False) -> bool:
    """Whether an amount describes the next word, as in "a £5 note", and so is singular.

    "The 10 km race" does too, but "the £5 left him" does not, so that reading is on request.
    """
    following = re.match(r"\.? ([A-Za-z]+)", after(match))
    if not following or following[1].lower() in FUNCTION_WORDS:
        return False
    article = _ARTICLE.search(before(match).lower())
    if not article:
        return False
    is_noun = following[1] not in _NOT_NOUNS and not following[1].endswith(("ed", "ing", "ly"))
    return bool(article[1]) or (after_the and is_noun)
