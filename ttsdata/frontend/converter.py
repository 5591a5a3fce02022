"""Written text to what a tokenizer is given: spell out, then fold, then report the rest."""

import re
import unicodedata
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ttsdata.errors import TextError
from ttsdata.frontend.characters import CharacterTable
from ttsdata.frontend.folding import Fold, fold, lower, may_be_spoken
from ttsdata.frontend.report import ENGLISH, Fate, TextReport
from ttsdata.frontend.scripts import (
    MARK,
    MARKED_WORD,
    count_letters,
    other_script,
    script_beside_number,
)
from ttsdata.frontend.settings import AssumedLanguage, TextSettings
from ttsdata.frontend.spelling import normalizer_for, spell_out
from ttsdata.languages import base_language
from ttsdata.text import TextNormalizer
from ttsdata.tokenizers.base import IdRows, checked_text
from ttsdata.tokenizers.sentencepiece_model import changes_sound

# Caches of spoken text are keyed by this. Raise it whenever folding or the report changes.
CONVERTER_VERSION = 3

_SPACES = re.compile("  +")
_NUMBER = re.compile(r"\d+")
_base = cache(base_language)


@dataclass
class RowNotes:
    """What is worth knowing of a row, beside its text."""

    unknown: str = ""
    folded: str = ""
    doubts: list[str] = field(default_factory=list)
    #: Why the row cannot be read at all.
    fault: str = ""


class ConvertedRows(NamedTuple):
    """Spoken texts, their lengths in tokens, and notes for the rows that needed work."""

    texts: list[str]
    tokens: NDArray[np.int64]
    notes: dict[int, RowNotes]


@dataclass
class RowInProgress:
    """A row while it is converted."""

    tag: str
    id: str | None
    report: TextReport
    #: The text with its neighbours, whose script tells whether English can be assumed.
    context: str
    notes: RowNotes = field(default_factory=RowNotes)

    @property
    def language(self) -> str:
        return _base(self.tag)

    def doubt(self, stretches: list[str]) -> None:
        known = self.notes.doubts
        known += [stretch for stretch in stretches if stretch not in known]

    def note_marked_words(self, text: str, lacking: Container[str]) -> None:
        for word in MARKED_WORD.findall(text):
            if marks := "".join(mark for mark in MARK.findall(word) if mark in lacking):
                self.report.remark("marked word", self.language, self.id, word, marks)

    def note(self, character: str, fate: Fate, becomes: str, count: int) -> None:
        self.report.note(character, fate, becomes, self.language, count, self.id)


class TextConverter:
    """Serves one state of one tokenizer, with one set of settings."""

    def __init__(self, settings: TextSettings) -> None:
        self.settings, self._tokenizer = settings, settings.tokenizer
        self._characters = CharacterTable(settings.tokenizer)
        self._changes_all = bool(callable(settings.normalizer) or settings.lowercase)
        self._folds: dict[tuple[str, str], Fold | None] = {}

    def new_report(self) -> TextReport:
        return TextReport(self.settings.normalizer is not None, self.settings.fold_letters)

    def needs_nothing(self, texts: list[str]) -> bool:
        return not self._changes_all and self._characters.holds(texts)

    def convert(
        self, texts: list[str], tags: Sequence[str], ids: Sequence[str | None], report: TextReport
    ) -> ConvertedRows:
        """Convert rows, and add what happened to `report`."""
        spoken, changed = list(texts), {}
        tokens = np.zeros(len(texts), np.int64)
        chosen: Sequence[int] = range(len(texts))
        if not self._changes_all:
            rows = self._encode(texts, ids)
            tokens = rows.lengths
            chosen = sorted({*rows.holding(self._tokenizer.unknown_id), *self._rewritten(texts)})
        for row in chosen:
            context = _context(texts, tags, row)
            current = changed[row] = RowInProgress(tags[row], ids[row], report, context)
            spoken[row] = self._as_held(self._convert(texts[row], current), current)
            if current.notes.doubts:
                report.remark("doubt", current.language, current.id, current.notes.doubts[0])
        if chosen:
            rows = self._encode([spoken[row] for row in chosen], [ids[row] for row in chosen])
            tokens[chosen] = rows.lengths
            for row in (chosen[n] for n in rows.holding(self._tokenizer.unknown_id)):
                lost = self._characters.lost(spoken[row])
                changed[row].notes.unknown = "".join(lost)
                for character, count in lost.items():
                    changed[row].note(character, "unknown", "", count)
        report.letters += count_letters("".join(spoken))
        return ConvertedRows(spoken, tokens, {row: each.notes for row, each in changed.items()})

    def _rewritten(self, texts: list[str]) -> list[int]:
        if not self._characters.may_rewrite(" ".join(texts)):
            return []
        return [row for row, text in enumerate(texts) if self._characters.may_rewrite(text)]

    def _encode(self, texts: list[str], ids: Sequence[str | None]) -> IdRows:
        try:
            return self._tokenizer.encode_rows(texts, sample=False)
        except TextError:
            for text, id in zip(texts, ids, strict=True):
                try:
                    self._tokenizer.encode(text)
                except TextError as error:
                    raise TextError(f"{id}: {error}" if id else str(error)) from None
            raise

    def _convert(self, text: str, row: RowInProgress) -> str:
        settings = self.settings
        text = self._normalize(text, row)
        mends = settings.normalizer is not None and not self._characters.holds([text])
        mends = mends and self._tokenizer.loses(text)
        if mends and settings.normalizer == "auto":
            text = self._between_tokens(text, lambda part: self._spell_out(part, row))
        if settings.lowercase:
            text = self._between_tokens(text, lambda part: lower(part, row.language))
        if mends or (settings.lowercase and settings.normalizer is not None):
            text = self._between_tokens(text, lambda part: self._fold(part, row))
        if mends:
            text = _SPACES.sub(" ", text).strip(" ")
        return text

    def _between_tokens(self, text: str, change: Callable[[str], str]) -> str:
        parts = self._characters.whole_tokens.split(text)
        parts[::2] = map(change, parts[::2])
        return "".join(parts)

    def _normalize(self, text: str, row: RowInProgress) -> str:
        """Apply a normaliser that was given."""
        rules = self.settings.normalizer
        if (function := self.settings.function) is not None:
            return checked_text(function(text), f"What the normaliser returns for {text!r:.40}")
        if not isinstance(rules, TextNormalizer):
            return text
        # A saved normaliser gives way to a language that an option or the clip states.
        if isinstance(rules.language, AssumedLanguage) and not isinstance(row.tag, AssumedLanguage):
            if _rules_for(row) is None:
                return text
            rules = _in_language(rules, row.tag)
        return self._read(text, rules, row)

    def _read(self, text: str, rules: TextNormalizer, row: RowInProgress) -> str:
        if self._assumes_english(text, rules, row):
            return text
        spoken, doubts = rules.read(text)
        row.doubt(doubts)
        # English is a TextNormalizer's default, so it may not have been meant for this text.
        if _base(rules.language) == ENGLISH != row.language:
            row.notes.doubts = row.notes.doubts or _NUMBER.findall(text)
        return spoken

    def _spell_out(self, text: str, row: RowInProgress) -> str:
        text = unicodedata.normalize("NFC", text)
        lacking = self._characters.lacking(text)
        if not any(map(may_be_spoken, lacking)):
            return text
        row.note_marked_words(text, lacking)
        if (rules := _rules_for(row)) is None or self._assumes_english(text, rules, row):
            return text
        spoken, doubts = spell_out(text, rules, self._characters.lacking)
        row.doubt(doubts)
        for character in lacking:
            if (gone := text.count(character) - spoken.count(character)) > 0:
                row.note(character, "spelled out", "", gone)
        return spoken

    def _assumes_english(self, text: str, rules: TextNormalizer, row: RowInProgress) -> bool:
        """Whether English words would go into another script unasked. If so, that is reported."""
        is_asked = row.language == ENGLISH and not isinstance(row.tag, AssumedLanguage)
        if is_asked or _base(rules.language) != ENGLISH:
            return False
        if row.context.isascii() or not any(map(may_be_spoken, text)):
            return False
        is_mixed = other_script(text, share=0) is not None
        script = other_script(text) or script_beside_number(text)
        if is_mixed or not any(map(str.isalpha, text)):
            script = script or other_script(row.context)
        if script is None and is_mixed:
            # Mostly Latin letters may be English with a foreign word, or the other way round.
            row.doubt(_NUMBER.findall(text))
        if script is None or rules.spell_out(text) == text:
            return False
        row.notes.fault = f"a number or sign in {script} text would be read in English"
        row.report.remark("other script", row.language, row.id, text)
        return True

    def _fold(self, text: str, row: RowInProgress) -> str:
        written = text = unicodedata.normalize("NFC", text)
        for character in self._characters.lacking(written):
            if (key := (character, row.language)) not in self._folds:
                any_letter = self.settings.fold_letters
                self._folds[key] = fold(*key, self._tokenizer, any_letter=any_letter)
            if (found := self._folds[key]) is not None:
                row.note(character, *found, written.count(character))
                text = text.replace(character, found.becomes)
                if found.fate == "folded" and character not in row.notes.folded:
                    row.notes.folded += character
        return text

    def _as_held(self, text: str, row: RowInProgress) -> str:
        """The text after the tokenizer's own rules, which turn "ﬁ" into "fi" and "ʰ" into "h"."""
        held = self._tokenizer.normalized(text) if self._characters.may_rewrite(text) else text
        if held == text:
            return text
        # Rules that do more on a second pass would change the ids.
        ids = self._tokenizer.encode_rows([text, held], sample=False)
        first, second = np.split(ids.ids, ids.lengths[:1])
        if not np.array_equal(first, second):
            return text
        for character, becomes in self._characters.rewritten(text).items():
            fate: Fate = "merged" if changes_sound(character) else "replaced"
            row.note(character, fate, becomes, text.count(character))
        return held


def _rules_for(row: RowInProgress) -> TextNormalizer | None:
    """The rules of the row's language. That it has none goes into the report."""
    rules = normalizer_for(row.tag)
    if rules is None and row.language not in row.report.unsupported:
        row.report.unsupported.append(row.language)
    return rules


def _context(texts: list[str], tags: Sequence[str], row: int) -> str:
    """A text with its neighbours, unless it is plainly in Latin letters."""
    if texts[row].isascii() and any(map(str.isalpha, texts[row])):
        return texts[row]
    near = range(max(row - 2, 0), min(row + 3, len(texts)))
    return " ".join(texts[other] for other in near if tags[other] == tags[row])


@cache
def _in_language(rules: TextNormalizer, tag: str) -> TextNormalizer:
    return TextNormalizer(str(tag), replacements=rules.replacements)
