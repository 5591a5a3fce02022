"""What a tokenizer makes of each character."""

import unicodedata
from collections import Counter

from ttsdata.tokenizers import Tokenizer
from ttsdata.tokenizers.base import token_splitter

_LONGEST_QUOTE = 40


class CharacterTable:
    """Remembers what it learns about each character, so it serves one state of one tokenizer."""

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
                counts = Counter(composed)
                lost.update({character: counts[character] for character in lacking})
            else:
                lost.update(map(_shortened, filter(self._tokenizer.loses, stretch.split(" "))))
        return lost or Counter([_shortened(text)])

    def _unusual(self, text: str) -> set[str]:
        """The distinct characters that are lacking or rewritten."""
        if not (rest := text.encode().translate(None, self._plain_ascii)):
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


def _shortened(word: str) -> str:
    return word if len(word) <= _LONGEST_QUOTE else word[:_LONGEST_QUOTE] + "…"
