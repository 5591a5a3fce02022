"""Numbers and signs to words, by the rules of each text's language."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

from ttsdata.common.languages import base_language
from ttsdata.errors import UsageError
from ttsdata.frontend.characters import CharacterTable
from ttsdata.frontend.folding import may_be_spoken
from ttsdata.frontend.report import ENGLISH
from ttsdata.frontend.row import RowInProgress
from ttsdata.frontend.scripts import MARKED_WORD, other_script, script_beside_number
from ttsdata.frontend.settings import AssumedLanguage, TextSettings
from ttsdata.text import TextNormalizer
from ttsdata.tokenizers.base import checked_text

_NUMBER = re.compile(r"\d+")


@cache
def normalizer_for(tag: str) -> TextNormalizer | None:
    """None for a language without rules."""
    try:
        return TextNormalizer(str(tag))
    except UsageError:
        return None


def spell_out(
    text: str, rules: TextNormalizer, lacking: Callable[[str], list[str]]
) -> tuple[str, list[str]]:
    """The spoken text and its doubts. A word such as "ni3" stays if none of it is lacking."""
    spoken, doubts, start = "", [], 0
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


def apply_normalizer(text: str, settings: TextSettings, row: RowInProgress) -> str:
    """Apply a normaliser that was given."""
    rules = settings.normalizer
    if (function := settings.function) is not None:
        return checked_text(function(text), f"What the normaliser returns for {text!r:.40}")
    if not isinstance(rules, TextNormalizer):
        return text
    # A saved normaliser gives way to a language that an option or the clip states.
    if isinstance(rules.language, AssumedLanguage) and not isinstance(row.tag, AssumedLanguage):
        if _rules_for(row) is None:
            return text
        rules = _in_language(rules, row.tag)
    return read_row(text, rules, row)


def read_row(text: str, rules: TextNormalizer, row: RowInProgress) -> str:
    """Apply all of the rules, whatever the tokenizer lacks."""
    if _assumes_english(text, rules, row):
        return text
    spoken, doubts = rules.read(text)
    row.doubt(doubts)
    # English is a TextNormalizer's default, so it may not have been meant for this text.
    if base_language(rules.language) == ENGLISH != row.language:
        row.notes.doubts = row.notes.doubts or _NUMBER.findall(text)
    return spoken


def spell_out_lacking(text: str, characters: CharacterTable, row: RowInProgress) -> str:
    """Spell out a text if the tokenizer lacks one of its digits or signs."""
    text = unicodedata.normalize("NFC", text)
    lacking = characters.lacking(text)
    if not any(map(may_be_spoken, lacking)):
        return text
    row.note_marked_words(text, lacking)
    if (rules := _rules_for(row)) is None or _assumes_english(text, rules, row):
        return text
    spoken, doubts = spell_out(text, rules, characters.lacking)
    row.doubt(doubts)
    for character in lacking:
        if (gone := text.count(character) - spoken.count(character)) > 0:
            row.note(character, "spelled out", "", gone)
    return spoken


def _assumes_english(text: str, rules: TextNormalizer, row: RowInProgress) -> bool:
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
    row.notes.fault = f"a number or sign in {script} text would be read in English"
    row.report.remark("other script", row.language, row.id, text)
    return True


def _rules_for(row: RowInProgress) -> TextNormalizer | None:
    """The rules of the row's language. That it has none goes into the report."""
    rules = normalizer_for(row.tag)
    if rules is None and row.language not in row.report.unsupported:
        row.report.unsupported.append(row.language)
    return rules


@cache
def _in_language(rules: TextNormalizer, tag: str) -> TextNormalizer:
    return TextNormalizer(str(tag), replacements=rules.replacements)
