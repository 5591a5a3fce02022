"""What to write in place of one character that a tokenizer lacks."""

import unicodedata
from typing import NamedTuple

from anyascii import anyascii

from ttsdata.frontend.alphabets import sentence_mark
from ttsdata.frontend.report import ENGLISH, Fate
from ttsdata.frontend.scripts import is_letter
from ttsdata.tokenizers import Tokenizer

# Unicode files these under punctuation, but they are words, and must not just be dropped.
_WORDS = "%‰‱&@#§％＆＠＃٪﹪"
# And these under symbols or letters, though in a transcript they are punctuation.
_PUNCTUATION = "`´^|~¦<>−ʹʺʻʼʽʾʿ"
# The full stop "।" is often typed as "|", and a raised dot ends a clause in Greek.
_LOCAL_MARKS = {
    **{(language, "|"): "." for language in ("as", "bn", "hi", "mr", "ne", "or", "pa", "sa")},
    ("el", "·"): ",",
}
_NEAREST = {
    **dict.fromkeys("«»„“”‟「」『』《》〝〞〟", ('"', "'")),
    **dict.fromkeys("‹›‚〈〉`´ʻʼʽʾʿ", ("'",)),
    **dict.fromkeys("―⸺⸻", ("—", "-")),
    **dict.fromkeys("—–", ("-",)),
    "、": (",",),
}


class Fold(NamedTuple):
    fate: Fate
    becomes: str


def may_be_spoken(character: str) -> bool:
    """Whether this is a digit or a sign, for which the normaliser may have words."""
    return unicodedata.category(character)[0] in "NS" or character in _WORDS + "*"


def fold(character: str, language: str, tokenizer: Tokenizer, *, any_letter: bool) -> Fold | None:
    """The character's stand-in, or None if it has to stay and become unknown."""
    category = unicodedata.category(character)
    if character.isspace():
        return Fold("replaced", " ")
    if category in ("Cc", "Cf") or "VARIATION SELECTOR" in unicodedata.name(character, ""):
        return Fold("replaced", "")
    if character in _PUNCTUATION or (category[0] == "P" and character not in _WORDS):
        return _punctuation(character, language, tokenizer)
    if not is_letter(character):
        return None
    uncased = tokenizer.knows("e") and not any(map(tokenizer.knows, "AEIST"))
    if uncased and (small := _first_known(tokenizer, lower(character, language))):
        return Fold("lower-cased", small)
    if any_letter or (language == ENGLISH and _is_latin(character)):
        plain = anyascii(character)
        if plain or category[0] == "M" or any_letter:
            known = _first_known(tokenizer, plain, plain.lower())
            return None if known is None else Fold("folded", known)
    return None


def _punctuation(mark: str, language: str, tokenizer: Tokenizer) -> Fold:
    plain = _LOCAL_MARKS.get((language, mark)) or sentence_mark(mark) or anyascii(mark)
    nearest = [*_NEAREST.get(mark, ()), *([plain] if not any(map(str.isalnum, plain)) else [])]
    if known := _first_known(tokenizer, *filter(None, nearest)):
        return Fold("replaced", known)
    # WordPiece vocabularies often have a mark only as a word of its own.
    if alone := next((text for text in [mark, *nearest] if text and not tokenizer.loses(text)), ""):
        return Fold("replaced", f" {alone} ")
    return Fold("dropped", "" if plain == "'" else " ")


def _first_known(tokenizer: Tokenizer, *choices: str) -> str | None:
    return next((text for text in choices if all(map(tokenizer.knows, text))), None)


def lower(text: str, language: str) -> str:
    if language in ("tr", "az"):
        text = text.replace("I", "ı").replace("İ", "i")
    return text.lower()


def _is_latin(letter: str) -> bool:
    accent = "\u0300" <= letter <= "\u036f"
    return accent or "LATIN" in unicodedata.name(unicodedata.normalize("NFKD", letter)[0], "")
