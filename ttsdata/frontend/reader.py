"""Written text to text that a tokenizer can hold: spell out, then fold, then report the rest."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ttsdata.errors import TextError, TTSDataError, UsageError
from ttsdata.frontend.folding import Fold, fold, may_be_spoken
from ttsdata.frontend.report import Report, is_letter
from ttsdata.text import TextNormalizer, base_language
from ttsdata.tokenizers import Tokenizer
from ttsdata.tokenizers.base import Rows, any_of, checked_text, checked_texts

Normalizer = Literal["auto"] | TextNormalizer | Callable[[str], str] | None

# Caches of spoken text are keyed by this. Raise it whenever folding or the report changes.
READER_VERSION = 1

_ASCII_LETTERS = string.ascii_letters.encode()
_SPACES = re.compile("  +")
_LONGEST_QUOTE = 40


class Lines(NamedTuple):
    """Spoken texts, their lengths in tokens, and by row what is unknown and what was folded."""

    texts: list[str]
    tokens: NDArray[np.int64]
    unknown: dict[int, str]
    folded: dict[int, str]


class Reader:
    """Remembers what it learns about each character, so it serves one state of one tokenizer."""

    def __init__(self, tokenizer: Tokenizer, normalizer: Normalizer, fold_letters: bool) -> None:
        self._tokenizer, self._normalizer, self._fold_letters = tokenizer, normalizer, fold_letters
        unknown = [] if tokenizer.unknown_id is None else tokenizer.pieces([tokenizer.unknown_id])
        self._unknown_tokens = list(filter(None, unknown))
        self._whole = any_of([*tokenizer.whole_tokens(), *self._unknown_tokens])
        self._known: set[str] = set()
        self._lacking: set[str] = set()
        self._known_ascii = b""
        self._folds: dict[tuple[str, str], Fold | None] = {}

    @property
    def empty_length(self) -> int:
        """The tokens of a text with nothing in it."""
        return len(self._tokenizer.encode(""))

    def new_report(self) -> Report:
        return Report(self._normalizer is not None, self._fold_letters)

    def is_plain(self, texts: list[str], joined: str) -> bool:
        """Whether the texts surely need nothing, judged without encoding them."""
        # Two known characters, such as "a" and a macron, can compose into an unknown one.
        if callable(self._normalizer) or not unicodedata.is_normalized("NFKC", joined):
            return False
        if self._lacks(joined) or any(t in joined for t in self._unknown_tokens):
            return False
        limit = self._tokenizer.max_input_chars_per_word
        return limit is None or all(
            len(word) <= limit for text in texts if len(text) > limit for word in text.split(" ")
        )

    def read(
        self,
        texts: list[str],
        languages: Sequence[str],
        ids: Sequence[str | None],
        report: Report,
    ) -> Lines:
        """Read rows, and add what happened to `report`."""
        if callable(normalize := self._normalizer):
            texts = [
                checked_text(normalize(text), f"What the normaliser returns for {text!r:.40}")
                for text in texts
            ]
        texts = list(texts)
        rows = self._encode(texts, ids)
        lines = Lines(texts, rows.lengths, {}, {})
        lossy = rows.holding(self._tokenizer.unknown_id)
        if lossy and self._normalizer is not None:
            for row in lossy:
                texts[row], folded = self._mend(texts[row], languages[row], ids[row], report)
                if folded:
                    lines.folded[row] = folded
            rows = self._tokenizer.encode_rows([texts[row] for row in lossy], sample=False)
            lines.tokens[lossy] = rows.lengths
            lossy = [lossy[row] for row in rows.holding(self._tokenizer.unknown_id)]
        for row in lossy:
            lost = self._lost(texts[row])
            lines.unknown[row] = "".join(lost)
            for character, count in lost.items():
                report.note(character, "unknown", "", _base(languages[row]), count, ids[row])
        report.letters += count_letters("".join(texts))
        return lines

    def _encode(self, texts: list[str], ids: Sequence[str | None]) -> Rows:
        try:
            return self._tokenizer.encode_rows(texts, sample=False)
        except TextError:
            for text, id in zip(texts, ids, strict=True):
                try:
                    self._tokenizer.encode(text)
                except TextError as error:
                    raise TextError(f"{id}: {error}" if id else str(error)) from None
            raise

    def _lacks(self, text: str) -> list[str]:
        """The distinct characters that the tokenizer lacks, in a fixed order."""
        doubtful = set(text.encode().translate(None, self._known_ascii).decode()) - self._known
        for character in doubtful - self._lacking:
            known = self._tokenizer.knows(character)
            (self._known if known else self._lacking).add(character)
            if known and character.isascii():
                self._known_ascii += character.encode()
        return sorted(doubtful & self._lacking)

    def _mend(self, text: str, tag: str, id: str | None, report: Report) -> tuple[str, str]:
        """The text with what can be mended, and the letters folded. Tokens such as <mask> stay."""
        language = _base(tag)
        parts = self._whole.split(text)
        folded = ""
        for number in range(0, len(parts), 2):
            part = unicodedata.normalize("NFC", parts[number])
            lacking = self._lacks(part)
            if self._normalizer == "auto" and any(map(may_be_spoken, lacking)):
                part = _spell_out(part, lacking, tag, id, report)
                lacking = self._lacks(part)
            written = part
            for character in lacking:
                if (found := self._fold(character, language)) is not None:
                    fate, becomes = found
                    report.note(character, fate, becomes, language, written.count(character), id)
                    part = part.replace(character, becomes)
                    folded += character if fate == "folded" else ""
            parts[number] = _SPACES.sub(" ", part) if "  " in part else part
        return "".join(parts).strip(" "), folded and "".join(dict.fromkeys(folded))

    def _fold(self, character: str, language: str) -> Fold | None:
        key = (character, language)
        if key not in self._folds:
            self._folds[key] = fold(*key, self._tokenizer, any_letter=self._fold_letters)
        return self._folds[key]

    def _lost(self, text: str) -> Counter[str]:
        """The characters of a text that become unknown or, where none is to blame, the words."""
        parts = self._whole.split(text)
        lost = Counter(token for token in parts[1::2] if token in self._unknown_tokens)
        limit = self._tokenizer.max_input_chars_per_word
        rest = " ".join(parts[::2])
        stretches = [rest] if limit is None else filter(self._tokenizer.loses, rest.split(" "))
        for stretch in stretches:
            composed = unicodedata.normalize("NFC", stretch)
            if lacking := self._lacks(composed):
                counts = Counter(composed)
                lost.update({character: counts[character] for character in lacking})
            else:
                lost.update(map(_shortened, filter(self._tokenizer.loses, stretch.split(" "))))
        return lost or Counter([_shortened(text)])


def checked_rows(texts: Sequence[str], ids: Sequence[str | None]) -> list[str]:
    """The texts as a list, or an error that names the first row that holds no text."""
    try:
        return checked_texts(texts)
    except TTSDataError:
        for text, id in zip([] if isinstance(texts, str) else texts, ids, strict=False):
            checked_text(text, f"The text of {id}" if id else "The text")
        raise


def count_letters(text: str) -> int:
    encoded = text.encode()
    rest = encoded.translate(None, _ASCII_LETTERS)
    letters = len(encoded) - len(rest)
    if not text.isascii():
        counts = np.bincount(np.frombuffer(rest.decode().encode("utf-32-le"), np.uint32))
        letters += sum(int(counts[c]) for c in counts.nonzero()[0].tolist() if is_letter(chr(c)))
    return letters


def _spell_out(text: str, lacking: list[str], tag: str, id: str | None, report: Report) -> str:
    language, normalizer = _base(tag), normalizer_for(tag)
    if normalizer is None:
        if language not in report.unsupported:
            report.unsupported.append(language)
        return text
    spoken = normalizer.spell_out(text)
    for character in lacking:
        if (gone := text.count(character) - spoken.count(character)) > 0:
            report.note(character, "spelled out", "", language, gone, id)
    return spoken


@cache
def normalizer_for(tag: str) -> TextNormalizer | None:
    """None for a language without rules."""
    try:
        return TextNormalizer(tag)
    except UsageError:
        return None


_base = cache(base_language)


def _shortened(word: str) -> str:
    return word if len(word) <= _LONGEST_QUOTE else word[:_LONGEST_QUOTE] + "…"
