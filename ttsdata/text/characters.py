"""The many ways in which Unicode writes a digit, a space or a sign, cut down to one each."""

import re
import unicodedata
from functools import lru_cache

from ttsdata.text.tables import word_table

FRACTION_SLASH = "\u2044"
GROUP_SPACE = "\u202f"

_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_LOWER = str.maketrans(_RAISED + "⁻", "0123456789-")
_NUMERATOR = re.compile(f"[{_RAISED}]{{1,3}}[/{FRACTION_SLASH}](?=[₀-₉])")
_EXPONENT = re.compile(f"⁻?[{_RAISED}]+")
_ORDINAL_ENDINGS = word_table("ˢᵗ=st; ⁿᵈ=nd; ʳᵈ=rd; ᵗʰ=th; ᵉʳ=er; ʳᵉ=re; ᵉ=e")
_RAISED_ENDING = re.compile(rf"(?:(?<=\d)|(?<=\d\.))(?:{'|'.join(_ORDINAL_ENDINGS)})")
_RAISED_OTHERS = "⁻" + "".join(_ORDINAL_ENDINGS)
_NUMERAL_RUN = re.compile(f"[0-9][0-9./{FRACTION_SLASH}]*")
# The characters seen so far that are no numerals, so that most texts need only one look.
_NOT_NUMERALS: set[str] = set()

_SPACES = "\xa0\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f"
_LOOKALIKES = {
    " ": _SPACES, "-": "\u2010\u2011\u2012－", "'": "‘’′ʼ", '"': "“”″", "%": "％٪﹪", "$": "＄﹩",
    "£": "￡₤", "¥": "￥", "¢": "￠", "₩": "￦", "&": "＆", "+": "＋", "=": "＝",
    "#": "＃", "@": "＠", "µ": "μ",
}  # fmt: skip
_PLAIN = {ord(c): plain for plain, others in _LOOKALIKES.items() for c in others}
_IN_NUMBERS = {"．": ".", "：": ":", "／": "/", "٫": ".", "٬": GROUP_SPACE}
_IN_NUMBERS |= dict.fromkeys(_SPACES, GROUP_SPACE)
_SEPARATOR = re.compile(rf"(?<=\d)(?:[．：／٫٬](?=\d)|[{_SPACES}](?=\d{{3}}(?!\d)))")
_NOT_PLAIN = re.compile(f"[{''.join(_LOOKALIKES.values())}{''.join(_IN_NUMBERS)}]")
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR")


def numeral_edits(text: str) -> list[tuple[int, int, str]]:
    """Edits that write every numeral with 0-9: "٣" as "3", "1½" as "1 1⁄2", "m²" as "m^2"."""
    if text.isascii() or _NOT_NUMERALS.issuperset(text):
        return []
    characters = set(text)
    numerals = {c for c in characters if _is_numeral(c)}
    _NOT_NUMERALS.update(characters - numerals)
    runs = _NUMERAL_RUN.finditer(text.translate(dict.fromkeys(map(ord, numerals), "0")))
    edits = [(*run.span(), _ascii_digits(text[run.start() : run.end()])) for run in runs]
    return [(start, end, digits) for start, end, digits in edits if digits != text[start:end]]


def _is_numeral(character: str) -> bool:
    is_digit = unicodedata.category(character) in ("Nd", "No") and not character.isascii()
    return is_digit or character in _RAISED_OTHERS


@lru_cache(maxsize=1024)
def _ascii_digits(text: str) -> str:
    text = _NUMERATOR.sub(lambda m: "\u2064" + m[0][:-1].translate(_LOWER) + FRACTION_SLASH, text)
    text = _EXPONENT.sub(lambda m: "^" + m[0].translate(_LOWER), text)
    text = _RAISED_ENDING.sub(lambda m: _ORDINAL_ENDINGS[m[0]], text)
    numerals = {ord(c): _in_digits(c) for c in set(text) if unicodedata.category(c) in ("Nd", "No")}
    # An invisible plus marks each edge of a numeral that must not merge with a digit beside it.
    text = re.sub(r"(?<=\d)\u2064+(?=\d)", " ", text.translate(numerals))
    return re.sub(r"\u2064(?=\d)|(?<=\d)\u2064", "", text)


def _in_digits(numeral: str) -> str:
    if numeral.isdecimal() or "₀" <= numeral <= "₉":
        return str(unicodedata.digit(numeral))
    spelled = unicodedata.normalize("NFKC", numeral)
    if not re.fullmatch(rf"\d+{FRACTION_SLASH}\d+", spelled):
        spelled = f"{unicodedata.numeric(numeral, 0):f}".rstrip("0").rstrip(".")
    return f"\u2064{spelled}\u2064"


def digits_of(text: str) -> str:
    """The digits of a number, without its separators."""
    return re.sub(r"\D", "", text)


def plain_view(text: str) -> str:
    """The text with plain spaces, quotes and signs, character for character.

    A thin or non-breaking space between groups of digits becomes GROUP_SPACE.
    """
    if text.isascii() or not _NOT_PLAIN.search(text):
        return text
    view = list(text.translate(_PLAIN))
    for separator in _SEPARATOR.finditer(text):
        view[separator.start()] = _IN_NUMBERS[separator[0]]
    return "".join(view)


@lru_cache(maxsize=4096)
def is_word_character(character: str) -> bool:
    """Whether this is a letter, mark or digit of a script that sets words off from numbers."""
    if unicodedata.category(character)[0] not in "LMN":
        return False
    return not unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS)
