"""What kind of writing a text is: its letters, its script, and the marks inside its words."""

import re
import string
import unicodedata
from collections import Counter
from functools import lru_cache

import numpy as np

_ASCII_LETTERS = string.ascii_letters.encode()
_IS_ASCII_LETTER = bytes(code in _ASCII_LETTERS for code in range(256))
_WORDS = re.compile(r"[^\x00-\x7f]+")
_OTHER_SCRIPT_SHARE = 0.25
_BESIDE_NUMBER = re.compile(r"[^\x00-\x7f]{1,2}(?= ?\d)|(?:(?<=\d)|(?<=\d ))[^\x00-\x7f]{1,2}")
# Thai, Lao, Tibetan, Burmese, Khmer, Chinese, Japanese and Korean put numbers against letters.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u2e80-\ud7ff"
_LETTER = rf"[^\W\d_{_UNSPACED}]"
_SIGN = r"[$*+<=>&#@%|~^`]"
#: A word such as "ni3", "прив+ет" or "$ukran", but not "1st" or "$5m".
MARKED_WORD = re.compile(
    rf"(?<!\S)(?=[^\s\d]*?(?:{_LETTER}(?:\d|{_SIGN})|{_SIGN}{_LETTER}))[^\s{_UNSPACED}]+(?!\S)"
)
MARK = re.compile(rf"\d|{_SIGN}")


def is_letter(character: str) -> bool:
    """Marks count, since in many scripts they are the vowels."""
    return len(character) == 1 and unicodedata.category(character)[0] in "LM"


def count_letters(text: str) -> int:
    encoded = text.encode()
    letters = int(np.count_nonzero(np.frombuffer(encoded.translate(_IS_ASCII_LETTER), bool)))
    if not text.isascii():
        rest = encoded.translate(None, _ASCII_LETTERS).decode()
        counts = np.bincount(np.frombuffer(rest.encode("utf-32-le"), np.uint32))
        letters += sum(int(counts[c]) for c in counts.nonzero()[0].tolist() if is_letter(chr(c)))
    return letters


@lru_cache(maxsize=1 << 14)
def script_of(character: str) -> str | None:
    """As in "LATIN" or "DEVANAGARI". None for what is no letter, and for accents and modifiers."""
    plain = unicodedata.normalize("NFKD", character)[0]
    script = unicodedata.name(plain, "").partition(" ")[0]
    return script if is_letter(plain) and script not in ("COMBINING", "MODIFIER", "") else None


def other_script(text: str, share: float = _OTHER_SCRIPT_SHARE) -> str | None:
    """The script, as in "Devanagari", of a text with over `share` of its letters not Latin."""
    if text.isascii():
        return None
    found: Counter[str | None] = Counter()
    for word in _WORDS.findall(text):
        scripts = [script for script in map(script_of, word) if script not in (None, "LATIN")]
        if scripts != ["GREEK"]:  # alone, it is a symbol, as in "5 μm"
            found.update(scripts)
    if found.total() <= share * count_letters(text):
        return None
    script = str(found.most_common(1)[0][0])
    return script if script == "CJK" else script.title()


def script_beside_number(text: str) -> str | None:
    """The script, other than Latin, of a word that stands right before or after a number."""
    if text.isascii():
        return None
    return other_script(" ".join(_BESIDE_NUMBER.findall(text)), share=0)


def is_in_capitals(text: str) -> bool:
    """Whether it reads like "HE HOPED", and not like "A" or Chinese with "DNA" in it."""
    return text.isupper() and sum(map(str.isupper, text)) > max(len(text) // 2, 3)
