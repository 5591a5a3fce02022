"""Written text to what a tokenizer is given: spell out, then fold, then report the rest."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ttsdata.common.sound_notes import NOTE_MARKS, without_notes
from ttsdata.errors import TextError
from ttsdata.frontend.characters import CharacterTable
from ttsdata.frontend.folding import Fold, fold, lower
from ttsdata.frontend.report import Fate, TextReport
from ttsdata.frontend.row import RowInProgress, RowNotes, with_neighbours
from ttsdata.frontend.scripts import count_letters, is_letter
from ttsdata.frontend.settings import TextSettings
from ttsdata.frontend.spelling import apply_normalizer, spell_out_lacking
from ttsdata.tokenizers.base import IdRows
from ttsdata.tokenizers.sentencepiece_model import changes_sound

# Caches of spoken text are keyed by this. Raise it whenever folding or the report changes.
CONVERTER_VERSION = 5

_SPACES = re.compile("  +")
# SentencePiece's rules make other numbers of these: "102" of "10²", and "11⁄2" of "1½".
_RUN_TOGETHER = re.compile(r"(?<!\d)\d++[¹²³⁰⁴-⁹₀-₉¼-¾⅐-⅞]+")


class ConvertedRows(NamedTuple):
    """Spoken texts, their lengths in tokens, and notes for the rows that needed work."""

    texts: list[str]
    tokens: NDArray[np.int64]
    notes: dict[int, RowNotes]


class TextConverter:
    """Serves one state of one tokenizer, with one set of settings."""

    def __init__(self, settings: TextSettings) -> None:
        self.settings, self._tokenizer = settings, settings.tokenizer
        self._characters = CharacterTable(settings.tokenizer)
        self._changes_all = bool(callable(settings.normalizer) or settings.lowercase)
        self._folds: dict[tuple[str, str], Fold | None] = {}
        is_written = settings.g2p or not settings.has_phonemes
        self._drops_notes = bool(is_written) and settings.normalizer is not None
        replaced = getattr(settings.normalizer, "replacements", None) or ()
        self._kept_notes = {*self._characters.tokens, *replaced}

    def new_report(self) -> TextReport:
        return TextReport(self.settings.normalizer is not None, self.settings.fold_letters)

    def needs_nothing(self, texts: list[str]) -> bool:
        return not self._changes_all and self._characters.holds(texts) and not self._noted(texts)

    def convert(
        self, texts: list[str], tags: Sequence[str], ids: Sequence[str | None], report: TextReport
    ) -> ConvertedRows:
        """Convert rows, and add what happened to `report`."""
        if self.settings.function is None:
            texts = self._without_notes(texts)
        spoken, changed = list(texts), {}
        tokens = np.zeros(len(texts), np.int64)
        chosen: Sequence[int] = range(len(texts))
        if not self._changes_all:
            rows = self._encode(texts, ids)
            tokens = rows.lengths
            chosen = sorted({*rows.holding(self._tokenizer.unknown_id), *self._rewritten(texts)})
        for row in chosen:
            context = with_neighbours(texts, tags, row)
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

    def _noted(self, texts: list[str]) -> set[int]:
        """The rows that may have a sound note."""
        joined = "".join(texts) if self._drops_notes else ""
        marks = [mark for mark in NOTE_MARKS if mark in joined]
        return {row for mark in marks for row, text in enumerate(texts) if mark in text}

    def _without_notes(self, texts: list[str]) -> list[str]:
        """A note stays if the vocabulary has a token for it, or the normaliser a replacement."""
        said = list(texts)
        for row in self._noted(texts):
            said[row] = without_notes(texts[row], kept=self._kept_notes)
        return said

    def _normalized(self, text: str, row: RowInProgress) -> str:
        """A user's function sees the sound notes, since it may turn them into tokens."""
        text = apply_normalizer(text, self.settings, row)
        return self._without_notes([text])[0] if self.settings.function else text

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
        text = self._normalized(text, row)
        mends = settings.normalizer is not None and not self._characters.holds([text])
        mends = mends and self._tokenizer.loses(text)
        if mends and settings.normalizer == "auto":
            text = self._between_tokens(
                text, lambda part: spell_out_lacking(part, self._characters, row)
            )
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
            is_merged = changes_sound(character) or _is_other_letter(character, becomes)
            fate: Fate = "merged" if is_merged else "replaced"
            row.note(character, fate, becomes, text.count(character))
        row.doubt([number for number in _RUN_TOGETHER.findall(text) if number not in held])
        return held


def _is_other_letter(character: str, becomes: str) -> bool:
    """Whether a letter changes in more than case and form, as "ö" does in an uncased BERT."""
    old, new = (unicodedata.normalize("NFKD", text).casefold() for text in (character, becomes))
    return is_letter(character) and old.strip() != new.strip()
