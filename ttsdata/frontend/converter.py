"""Written text to what a tokenizer is given: spell out, then fold, then report the rest."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from ttsdata.common.arrays import Ints
from ttsdata.common.sound_notes import NOTE_MARKS, has_notes, without_notes
from ttsdata.common.text_checks import checked_text, checked_texts
from ttsdata.errors import TextError, TTSDataError, UsageError, UsageTypeError
from ttsdata.frontend import espeak
from ttsdata.frontend.characters import CharacterTable, fold
from ttsdata.frontend.report import Fate, TextReport
from ttsdata.frontend.scripts import MARK, count_letters, is_letter, lower
from ttsdata.frontend.settings import TextSettings
from ttsdata.frontend.spelling import Row, apply_rules, normalizer_for, spell_out_lacking
from ttsdata.text import TextNormalizer
from ttsdata.tokenizers.base import IdRows
from ttsdata.tokenizers.sentencepiece_model import changes_sound

_SPACES = re.compile("  +")
# SentencePiece's rules make other numbers of these: "102" of "10²", and "11⁄2" of "1½".
_RUN_TOGETHER = re.compile(r"(?<!\d)\d++[¹²³⁰⁴-⁹₀-₉¼-¾⅐-⅞]+")


@dataclass(frozen=True)
class TextColumns:
    """A corpus's texts, languages and ids, as lists or Arrow arrays. The last two may be None."""

    texts: Any
    languages: Any
    ids: Any

    def __post_init__(self) -> None:
        for name, column in vars(self).items():
            if column is None and name != "texts":
                continue
            if isinstance(column, str | bytes) or not hasattr(column, "__len__"):
                raise UsageTypeError(
                    f"{name} must be a list with an entry a row, not {column!r:.60}."
                )
            if len(column) != len(self.texts):
                raise UsageError(f"There are {len(self.texts)} texts, but {len(column)} {name}.")


class TextSlice:
    """Consecutive rows of a corpus, as lists. `language` is for those that name none."""

    def __init__(self, columns: TextColumns, rows: range, language: str) -> None:
        self._columns = columns
        self._rows = rows
        self.texts = self._listed(columns.texts)
        self.tags = [language] * len(rows)
        if columns.languages is not None:
            self.tags = [tag or language for tag in self._listed(columns.languages)]
        try:
            checked_texts(self.texts)
        except TTSDataError:
            for text, id in zip(self.texts, self.ids, strict=True):
                checked_text(text, f"The text of {id}")

    @cached_property
    def ids(self) -> list[str]:
        """The rows' names, which are fetched only if a row needs work."""
        if self._columns.ids is None:
            return [f"row {row}" for row in self._rows]
        return list(map(str, self._listed(self._columns.ids)))

    def _listed(self, column: Any) -> list[Any]:
        part = column[self._rows.start : self._rows.stop]
        return list(part.to_pylist() if hasattr(part, "to_pylist") else part)


class TextConverter:
    """Converts text for one tokenizer. It holds until the vocabulary or a setting changes."""

    def __init__(self, settings: TextSettings) -> None:
        self.settings = settings
        self._tokenizer = settings.tokenizer
        self._characters = CharacterTable(settings.tokenizer)
        self._changes_all = (
            callable(settings.normalizer) or settings.lowercase or settings.has_phonemes
        )
        self._stand_in = cache(
            partial(fold, tokenizer=settings.tokenizer, any_letter=settings.fold_letters)
        )
        self._drops_notes = settings.reads_words and settings.normalizer is not None
        replaced = getattr(settings.normalizer, "replacements", None) or ()
        self._kept_notes = {*self._characters.tokens, *replaced}

    def new_report(self) -> TextReport:
        return TextReport(
            normalized=self.settings.normalizer is not None,
            fold_letters=self.settings.fold_letters,
            extend=self._tokenizer.how_to_extend,
        )

    def needs_nothing(self, texts: list[str]) -> bool:
        """Whether `convert` would surely leave the texts as they are, and report no loss."""
        return not self._changes_all and self._characters.holds(texts) and not self._noted(texts)

    def convert(
        self, written: TextSlice, report: TextReport
    ) -> tuple[list[str], Ints, dict[int, Row]]:
        """The spoken texts, their lengths in tokens, and the rows that needed work, by number."""
        texts = written.texts
        if self.settings.function is None:
            texts = self._without_notes(texts)
        unknown_id = self._tokenizer.unknown_id
        tokens = np.zeros(len(texts), np.int64)
        chosen = list(range(len(texts)))
        if not self._changes_all:
            encoded = self._encode(texts, written, chosen)
            tokens = encoded.lengths
            chosen = sorted({*encoded.holding(unknown_id), *self._lost_with_ids(texts)})
        spoken = list(texts)
        rows = {}
        for number in chosen:
            context = _with_neighbours(texts, written.tags, number)
            row = rows[number] = Row(written.tags[number], written.ids[number], report, context)
            text = self._normalized(texts[number], row)
            if self.settings.has_phonemes:
                text = self._phonemes(text, row)
            else:
                text = self._mended(text, row)
            spoken[number] = self._as_held(text, row)
            if row.doubts:
                row.remark("doubt", row.doubts[0])
        if chosen:
            encoded = self._encode(spoken, written, chosen)
            tokens[chosen] = encoded.lengths
            for number in (chosen[place] for place in encoded.holding(unknown_id)):
                for character, count in self._characters.lost(spoken[number]).items():
                    rows[number].unknown += character
                    rows[number].note(character, "unknown", becomes="", count=count)
        report.rows += len(texts)
        report.words += len(texts) + "".join(written.texts).count(" ")
        report.letters += count_letters("".join(spoken))
        return spoken, tokens, rows

    def _noted(self, texts: list[str]) -> set[int]:
        """The rows that have a sound note."""
        joined = "".join(texts) if self._drops_notes else ""
        marks = [mark for mark in NOTE_MARKS if mark in joined]
        marked = {row for mark in marks for row, text in enumerate(texts) if mark in text}
        return {row for row in marked if has_notes(texts[row])}

    def _without_notes(self, texts: list[str]) -> list[str]:
        """A note stays if the vocabulary has a token for it, or the normaliser a replacement."""
        said = list(texts)
        for row in self._noted(texts):
            said[row] = without_notes(texts[row], kept=self._kept_notes)
        return said

    def _normalized(self, text: str, row: Row) -> str:
        """The text after a normaliser that was given."""
        function = self.settings.function
        if function is not None:
            # It sees the sound notes, since it may turn them into tokens.
            text = checked_text(function(text), f"What the normaliser returns for {text!r:.40}")
            return self._without_notes([text])[0]
        rules = self.settings.normalizer
        return apply_rules(text, rules, row) if isinstance(rules, TextNormalizer) else text

    def _lost_with_ids(self, texts: list[str]) -> Iterator[int]:
        """Yield the rows that the tokenizer shuns or rewrites, which no unknown id gives away."""
        if shunned := self._tokenizer.shunned:
            yield from (row for row, text in enumerate(texts) if shunned.search(text))
        if self._characters.may_rewrite(" ".join(texts)):
            yield from (row for row, text in enumerate(texts) if self._characters.may_rewrite(text))

    def _encode(self, texts: list[str], written: TextSlice, chosen: list[int]) -> IdRows:
        """The ids of the chosen texts. An error names its row."""
        try:
            return self._tokenizer.encode_rows([texts[number] for number in chosen], sample=False)
        except TextError:
            for number in chosen:
                try:
                    self._tokenizer.encode(texts[number])
                except TextError as error:
                    id = written.ids[number]
                    raise TextError(f"{id}: {error}" if id else str(error)) from None
            raise

    def _phonemes(self, text: str, row: Row) -> str:
        """Return the phonemes, or "" and set the row's fault. A phoneme is never folded."""
        settings = self.settings
        has_rules = settings.normalizer == "auto" and espeak.needs_rules(text, settings.g2p)
        rules = normalizer_for(row.tag) if has_rules else None
        if rules is not None:
            if MARK.search(text):
                # eSpeak has no use for a digit or a sign, so all of them are spelled out.
                row.remark_marked_words(text, lacking=text)
            text = apply_rules(text, rules, row)
        if row.fault:
            return ""
        if settings.lowercase:
            text = lower(text, row.language)
        try:
            if settings.g2p:
                text, guesses = espeak.phonemize(text, str(row.tag), settings.g2p, dash=self._dash)
                row.doubt(guesses)
            self._check_symbols(text)
        except TextError as error:
            row.fault = str(error).removesuffix(".")
            row.remark("no phonemes", row.fault)
            return ""
        return text

    @cached_property
    def _dash(self) -> str:
        # Piper's voices were trained with a semicolon for a dash.
        return " —" if self._tokenizer.knows("—") else ";"

    def _check_symbols(self, phonemes: str) -> None:
        if not getattr(self._tokenizer, "separator", None) and self._characters.holds([phonemes]):
            return
        self._tokenizer.encode_rows([phonemes], sample=False)
        if self._tokenizer.loses(phonemes):
            lost = " ".join(self._characters.lost(phonemes))
            raise TextError(f"The tokenizer lacks the phonemes {lost}. Use a PhonemeTokenizer")

    def _mended(self, text: str, row: Row) -> str:
        """The text with what the tokenizer lacks spelled out or folded."""
        settings = self.settings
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

    def _fold(self, text: str, row: Row) -> str:
        written = text = unicodedata.normalize("NFC", text)
        for character in self._characters.lacking(written):
            if found := self._stand_in(character, row.language):
                fate, becomes = found
                row.note(character, fate, becomes, written.count(character))
                text = text.replace(character, becomes)
                if fate == "folded" and character not in row.folded:
                    row.folded += character
        return text

    def _as_held(self, text: str, row: Row) -> str:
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


def _with_neighbours(texts: list[str], tags: list[str], row: int) -> str:
    """A text with its neighbours, unless it is plainly in Latin letters."""
    if texts[row].isascii() and any(map(str.isalpha, texts[row])):
        return texts[row]
    near = range(max(row - 2, 0), min(row + 3, len(texts)))
    return " ".join(texts[other] for other in near if tags[other] == tags[row])


def _is_other_letter(character: str, becomes: str) -> bool:
    """Whether a letter changes in more than case and form, as "ö" does in an uncased BERT."""
    old, new = (unicodedata.normalize("NFKD", text).casefold() for text in (character, becomes))
    return is_letter(character) and old.strip() != new.strip()
