"""What a tokenizer makes of each character, and what to write in place of one that it lacks."""

import unicodedata
from collections import Counter

from anyascii import anyascii

from ttsdata.errors import shortened
from ttsdata.frontend.report import ENGLISH, Fate
from ttsdata.frontend.scripts import SPOKEN_PUNCTUATION, is_letter, lower, sentence_mark
from ttsdata.tokenizers import Tokenizer
from ttsdata.tokenizers.base import token_splitter

# Unicode files these under symbols or letters, though in a transcript they are punctuation.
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


class CharacterTable:
    """The characters that a tokenizer lacks or rewrites. It holds until the vocabulary changes."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        unknown = [] if tokenizer.unknown_id is None else tokenizer.pieces([tokenizer.unknown_id])
        self._unknown_tokens = list(filter(None, unknown))
        self.tokens = {*tokenizer.whole_tokens(), *self._unknown_tokens}
        #: Splits a text around tokens such as <mask>, which are never changed.
        self.whole_tokens = token_splitter(self.tokens)
        self._rewrites = type(tokenizer).normalized is not Tokenizer.normalized
        self._plain: set[str] = set()
        self._plain_ascii = b""
        self._lacking: set[str] = set()
        self._rewritten: dict[str, str] = {}

    def lacking(self, text: str) -> list[str]:
        """The distinct characters that have no id, in a fixed order."""
        return sorted(self._unusual(text) & self._lacking)

    def rewritten(self, text: str) -> dict[str, str]:
        """The characters that the tokenizer itself turns into others, with those."""
        found = self._unusual(text) & self._rewritten.keys()
        return {character: self._rewritten[character] for character in sorted(found)}

    def may_rewrite(self, text: str) -> bool:
        """Whether the tokenizer may hold something other than this very text."""
        return self._rewrites and (
            _is_untidy(text) or not self._unusual(text).isdisjoint(self._rewritten)
        )

    def holds(self, texts: list[str]) -> bool:
        """Whether the texts surely keep every character, judged without encoding them."""
        joined = " ".join(texts)
        if self._unusual(joined) or (self._rewrites and _is_untidy(joined)):
            return False
        # Every character is plain by now, so a token that starts with another cannot occur.
        if any(token[0] in self._plain and token in joined for token in self._unknown_tokens):
            return False
        limit = self._tokenizer.max_input_chars_per_word
        return limit is None or all(
            len(word) <= limit for text in texts if len(text) > limit for word in text.split(" ")
        )

    def lost(self, text: str) -> Counter[str]:
        """The characters of a text that become unknown or, where none is to blame, the words."""
        parts = self.whole_tokens.split(text)
        lost = Counter(token for token in parts[1::2] if token in self._unknown_tokens)
        limit = self._tokenizer.max_input_chars_per_word
        rest = " ".join(parts[::2])
        stretches = [rest] if limit is None else filter(self._tokenizer.loses, rest.split(" "))
        for stretch in stretches:
            composed = unicodedata.normalize("NFC", stretch)
            if lacking := self.lacking(composed):
                lost.update({character: composed.count(character) for character in lacking})
            else:
                lost.update(map(shortened, filter(self._tokenizer.loses, stretch.split(" "))))
        return lost or Counter([shortened(text)])

    def _unusual(self, text: str) -> set[str]:
        """The distinct characters that are lacking or rewritten."""
        rest = text.encode().translate(None, self._plain_ascii)
        if not rest:
            return set()
        found = set(rest.decode()) - self._plain
        for character in found - self._lacking - self._rewritten.keys():
            self._learn(character)
        return found - self._plain

    def _learn(self, character: str) -> None:
        # Between two marks, since a space at either end of a text is dropped.
        held = self._tokenizer.normalized(f".{character}.")[1:-1]
        if held != character:
            self._rewritten[character] = held
        if not self._tokenizer.knows(character):
            self._lacking.add(character)
        elif held == character:
            self._plain.add(character)
            self._plain_ascii += character.encode() if character.isascii() else b""


def _is_untidy(text: str) -> bool:
    """Whether it has spare spaces, or characters that compose, as "a" and a macron do."""
    return "  " in text or text != text.strip(" ") or not unicodedata.is_normalized("NFC", text)


def fold(
    character: str, language: str, tokenizer: Tokenizer, *, any_letter: bool
) -> tuple[Fate, str] | None:
    """Return a lacking character's fate and its stand-in, or None if it must become unknown."""
    category = unicodedata.category(character)
    if character.isspace():
        return "replaced", " "
    if category in ("Cc", "Cf") or "VARIATION SELECTOR" in unicodedata.name(character, ""):
        return "replaced", ""
    if character in _PUNCTUATION or (category[0] == "P" and character not in SPOKEN_PUNCTUATION):
        return _punctuation(character, language, tokenizer)
    if not is_letter(character):
        return None
    uncased = tokenizer.knows("e") and not any(map(tokenizer.knows, "AEIST"))
    small = lower(character, language)
    if uncased and _first_known(tokenizer, small):
        return "lower-cased", small
    if any_letter or (language == ENGLISH and _is_latin(character)):
        plain = anyascii(character)
        if plain or category[0] == "M" or any_letter:
            known = _first_known(tokenizer, plain, plain.lower())
            return None if known is None else ("folded", known)
    return None


def _punctuation(mark: str, language: str, tokenizer: Tokenizer) -> tuple[Fate, str]:
    plain = _LOCAL_MARKS.get((language, mark)) or sentence_mark(mark) or anyascii(mark)
    nearest = list(_NEAREST.get(mark, ()))
    if plain and not any(map(str.isalnum, plain)):
        nearest.append(plain)
    if known := _first_known(tokenizer, *nearest):
        return "replaced", known
    # WordPiece vocabularies often have a mark only as a word of its own.
    for alone in [mark, *nearest]:
        if not tokenizer.loses(alone):
            return "replaced", f" {alone} "
    return "dropped", "" if plain == "'" else " "


def _first_known(tokenizer: Tokenizer, *choices: str) -> str | None:
    return next((text for text in choices if all(map(tokenizer.knows, text))), None)


def _is_latin(letter: str) -> bool:
    accent = "\u0300" <= letter <= "\u036f"
    return accent or "LATIN" in unicodedata.name(unicodedata.normalize("NFKD", letter)[0], "")
