"""Writing systems: letters, signs and scripts, and each language's alphabet from Unicode's CLDR."""

import json
import re
import string
import unicodedata
from collections import Counter
from functools import cache, lru_cache
from importlib import resources

import numpy as np

from ttsdata.common.languages import parse_tag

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
#: Unicode files these under punctuation, but they are words, and must not just be dropped.
SPOKEN_PUNCTUATION = "%‰‱&@#§％＆＠＃٪﹪"


def is_letter(character: str) -> bool:
    """Whether this is one letter. Marks count, since in many scripts they are the vowels."""
    return len(character) == 1 and unicodedata.category(character)[0] in "LM"


def may_be_spoken(character: str) -> bool:
    """Whether this is a digit or a sign, for which the normaliser may have words."""
    return unicodedata.category(character)[0] in "NS" or character in SPOKEN_PUNCTUATION + "*"


def lower(text: str, language: str) -> str:
    if language in ("tr", "az"):
        text = text.replace("I", "ı").replace("İ", "i")
    return text.lower()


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
    """A letter's script, such as "LATIN". None for accents, modifiers and what is no letter."""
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


@cache
def alphabet(tag: str) -> str:
    """A language's letters in both cases, and its sentence marks. "" if CLDR lacks it."""
    parsed = parse_tag(tag)
    in_script = _table().get(f"{parsed.language}-{parsed.written_script}")
    listed = in_script or _table().get(parsed.language, "")
    small = re.sub("(.)-(.)", _spanned, listed)
    capitals = [letter.upper() for letter in small if len(letter.upper()) == 1]
    return "".join(dict.fromkeys([*small, *capitals]))


@cache
def scripts_of(tag: str) -> frozenset[str]:
    """The scripts that a language is written in, as `script_of` names them."""
    language = parse_tag(tag).language
    tags = [name for name in _table() if name.partition("-")[0] == language]
    return frozenset(filter(None, map(script_of, "".join(map(alphabet, tags)))))


def sentence_mark(character: str) -> str | None:
    """The ASCII mark for what ends a sentence or a clause in any script, as "." for "।"."""
    name = unicodedata.name(character, "")
    if unicodedata.category(character) != "Po" or re.search("INVERTED|TURNED|INITIAL", name):
        return None
    for word, mark in {"QUESTION": "?", "EXCLAMATION": "!", "COMMA": ",", "SEMICOLON": ";"}.items():
        if word in name.split():
            return mark
    return "." if character in _table()["sentence ends"] + ".།" else None


@cache
def _table() -> dict[str, str]:
    return dict(json.loads(resources.files(__package__).joinpath("alphabets.json").read_bytes()))


def _spanned(ends: re.Match[str]) -> str:
    return "".join(map(chr, range(ord(ends[1]), ord(ends[2]) + 1)))
