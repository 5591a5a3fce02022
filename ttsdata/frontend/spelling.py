"""Numbers and signs to words, by the rules of each row's language."""

import re
import unicodedata
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from functools import cache

from ttsdata.common.languages import base_language
from ttsdata.errors import UsageError
from ttsdata.frontend.characters import CharacterTable
from ttsdata.frontend.report import ENGLISH, Change, Fate, Remark, RemarkKind, TextReport
from ttsdata.frontend.scripts import (
    MARK,
    MARKED_WORD,
    may_be_spoken,
    other_script,
    script_beside_number,
)
from ttsdata.frontend.settings import AssumedLanguage
from ttsdata.text import TextNormalizer

_NUMBER = re.compile(r"\d+")
_base_language = cache(base_language)


@dataclass
class Row:
    """One text while it is converted. The last four fields become columns of `SpokenTexts`."""

    tag: str
    id: str
    report: TextReport
    #: The text with its neighbours, whose script tells whether English can be assumed.
    context: str
    unknown: str = ""
    folded: str = ""
    doubts: list[str] = field(default_factory=list)
    fault: str = ""

    @property
    def language(self) -> str:
        return _base_language(self.tag)

    def doubt(self, stretches: list[str]) -> None:
        self.doubts += [stretch for stretch in stretches if stretch not in self.doubts]

    def note(self, character: str, fate: Fate, becomes: str, count: int) -> None:
        ids = [self.id] if self.id else []
        self.report.add_change(Change(character, fate, becomes, self.language, count, ids))

    def remark(self, kind: RemarkKind, quote: str, marks: str = "") -> None:
        examples = [[self.id, quote]]
        self.report.add_remark(Remark(kind, self.language, count=1, examples=examples, marks=marks))

    def remark_marked_words(self, text: str, lacking: Container[str]) -> None:
        for word in MARKED_WORD.findall(text):
            if marks := {mark for mark in MARK.findall(word) if mark in lacking}:
                self.remark("marked word", word, marks="".join(sorted(marks)))


@cache
def normalizer_for(tag: str) -> TextNormalizer | None:
    """The TextNormalizer of a language, or None if there are no rules for it."""
    try:
        return TextNormalizer(str(tag))
    except UsageError:
        return None


def spell_out(
    text: str, rules: TextNormalizer, lacking: Callable[[str], list[str]]
) -> tuple[str, list[str]]:
    """The spoken text and its doubts. A word such as "ni3" stays if none of it is lacking."""
    spoken = ""
    doubts = []
    start = 0
    kept = [
        word.span()
        for word in MARKED_WORD.finditer(text)
        if not any(map(may_be_spoken, lacking(word[0])))
    ]
    for stop, after in [*kept, (len(text), len(text))]:
        said, guessed = rules.read(text[start:stop], spell_out=True)
        spoken += said + text[stop:after]
        doubts += guessed
        start = after
    return spoken, doubts


def apply_rules(text: str, rules: TextNormalizer, row: Row) -> str:
    """Read the whole text by the rules, whatever the tokenizer lacks."""
    # A saved normaliser gives way to a language that an option or the clip states.
    if isinstance(rules.language, AssumedLanguage) and not isinstance(row.tag, AssumedLanguage):
        if _rules_for(row) is None:
            return text
        rules = rules.in_language(row.tag)
    if _assumes_english(text, rules, row):
        return text
    spoken, doubts = rules.read(text)
    row.doubt(doubts)
    # English is a TextNormalizer's default, so it may not have been meant for this text.
    if base_language(rules.language) == ENGLISH != row.language:
        row.doubts = row.doubts or _NUMBER.findall(text)
    return spoken


def spell_out_lacking(text: str, characters: CharacterTable, row: Row) -> str:
    """Spell out a text if the tokenizer lacks one of its digits or signs."""
    text = unicodedata.normalize("NFC", text)
    lacking = characters.lacking(text)
    if not any(map(may_be_spoken, lacking)):
        return text
    row.remark_marked_words(text, lacking)
    rules = _rules_for(row)
    if rules is None or _assumes_english(text, rules, row):
        return text
    spoken, doubts = spell_out(text, rules, characters.lacking)
    row.doubt(doubts)
    for character in lacking:
        gone = text.count(character) - spoken.count(character)
        if gone > 0:
            row.note(character, "spelled out", "", gone)
    return spoken


def _assumes_english(text: str, rules: TextNormalizer, row: Row) -> bool:
    """Whether English words would go into another script unasked. If so, that is reported."""
    is_asked = row.language == ENGLISH and not isinstance(row.tag, AssumedLanguage)
    if is_asked or base_language(rules.language) != ENGLISH:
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
    row.fault = f"a number or sign in {script} text would be read in English"
    row.remark("other script", text)
    return True


def _rules_for(row: Row) -> TextNormalizer | None:
    """The rules of the row's language. That it has none goes into the report."""
    rules = normalizer_for(row.tag)
    if rules is None and row.language not in row.report.unsupported:
        row.report.unsupported.append(row.language)
    return rules
