"""TextNormalizer: checks its input, applies the user's replacements, then a language's rules."""

import re
import reprlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from typing import Any

from ttsdata.common.languages import Tag, parse_tag
from ttsdata.common.text_checks import checked_text
from ttsdata.errors import UsageError, UsageTypeError
from ttsdata.text.characters import is_word_character, numeral_edits
from ttsdata.text.draft import Draft, Edit

# Caches of spoken text are keyed by this. Raise it whenever a change alters any output.
RULES_VERSION = 6

_MAX_PASSES = 6

_TOKEN = re.compile(r"[A-Za-z0-9]+|\S")
_SPACED_TOKEN = re.compile(rf"\s*+(?:{_TOKEN.pattern})")
_INSIDE_NUMBER = re.compile(r"(?<=\d)[.,]\d|(?<=\d[.,])\d")


class TextNormalizer:
    """Turns written text into what a voice says: "£5 in 1850" to "five pounds in eighteen fifty".

    No digit is left, and over 15 in a row go one by one. Normalising twice changes nothing, so
    text may be partly spelled out. A sign for which the language has no word here stays as it is.
    Outside English so do Roman numerals, web addresses and abbreviations. Japanese numbers become
    kanji, which do not show how they sound with a counter. Number words and the names of units,
    currencies and months come from Unicode's CLDR, by way of unicode-rbnf and Babel.

    Args:
        language: A tag such as "en", "en-GB" or "pt_BR".
        replacements: Written forms and how to say them. They match whole words, with case
            and longest first, before the built-in rules and again on what those say. One never
            rewrites what another says, unless the text is normalised again.
    """

    def __init__(self, language: str = "en", *, replacements: dict[str, str] | None = None) -> None:
        self._language = language
        self._tag = _supported(language)
        self._table = _checked(replacements)
        self._replacements = Replacements(self._table, self._readings)
        self._after_rules = Replacements(unchained(self._table), self._readings)
        self._in_language: dict[str, TextNormalizer] = {}

    @property
    def language(self) -> str:
        """The tag as it was given."""
        return self._language

    @property
    def replacements(self) -> dict[str, str]:
        """A copy of the user's replacements."""
        return dict(self._table)

    def __call__(self, text: str) -> str:
        return self.draft(text, spell_out=False).text

    def spell_out(self, text: str) -> str:
        """Expand digits, signs and replacements, and leave words such as "Mr." as they are."""
        return self.draft(text, spell_out=True).text

    def doubts(self, text: str) -> list[str]:
        """The stretches of `text` whose reading is a guess, in order, as they are written.

        These are ambiguous shapes such as the date "3/4/2021", numbers whose case, gender or
        counter the rules cannot decide, and signs, endings and units that the rules left unread.
        """
        return self.read(text)[1]

    def read(self, text: str, *, spell_out: bool = False) -> tuple[str, list[str]]:
        """The spoken text and its `doubts`, in one pass. With `spell_out`, read as that does."""
        draft = self.draft(text, spell_out=spell_out)
        return draft.text, draft.doubts()

    def in_language(self, tag: str) -> "TextNormalizer":
        """Internal: the same replacements, with the rules of another language."""
        if tag not in self._in_language:
            self._in_language[tag] = TextNormalizer(str(tag), replacements=self._table)
        return self._in_language[tag]

    def _readings(self, text: str) -> tuple[str, str]:
        plain = TextNormalizer(self._language)
        return plain.spell_out(text).strip(), plain(text).strip()

    def draft(self, text: str, *, spell_out: bool) -> Draft:
        """Internal: the spoken text, which knows where each of its words was written."""
        checked_text(text)
        rules = _rules(self._tag)
        draft = Draft(text)
        # One rewrite can give a neighbour the context it lacked, so go on until nothing changes.
        for count in range(_MAX_PASSES):
            (self._after_rules if count else self._replacements).apply(draft)
            draft.edit(numeral_edits(draft.text), is_reading=False)
            previous = draft.text
            rules(draft, spell_out=spell_out)
            if draft.text == previous:
                break
        return draft

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TextNormalizer):
            return NotImplemented
        return self._tag == parse_tag(other.language) and self._table == other.replacements

    def __hash__(self) -> int:
        return hash((self._tag, frozenset(self._table.items())))

    def __repr__(self) -> str:
        options = f", replacements={self._table!r}" if self._table else ""
        return f"TextNormalizer({self._language!r}{options})"

    def __getstate__(self) -> dict[str, object]:
        return {"language": self._language, "replacements": self._table}

    def __setstate__(self, state: dict[str, Any]) -> None:
        TextNormalizer.__init__(self, **state)


@cache
def _rules(tag: Tag) -> Callable[..., None]:
    """Load a language's rules, once a process and only when there is text to read."""
    if tag.language == "en":
        from ttsdata.text.english import number_words, rewrite

        return partial(rewrite, say=number_words.EnglishNumbers(tag))
    from ttsdata.text.world import WorldReader

    return WorldReader(tag).rewrite


def _supported(language: str) -> Tag:
    from ttsdata.text.numbers import supported_languages

    tag = parse_tag(language)
    if tag.language not in supported_languages():
        raise UsageError(
            f"TextNormalizer has no rules for the language {language!r}. Spell numbers out in the "
            f"transcripts, or choose one of: {', '.join(supported_languages())}."
        )
    return tag


def _checked(replacements: Mapping[str, str] | None) -> dict[str, str]:
    if replacements is None:
        return {}
    if not isinstance(replacements, Mapping):
        raise UsageTypeError(
            "replacements must map written forms to spoken ones, as in {'GIF': 'jif'}, "
            f"not be {reprlib.repr(replacements)}."
        )
    for written, spoken in replacements.items():
        for side in (written, spoken):
            checked_text(side, f"Each side of the replacement {written!r}: {spoken!r}")
        if not written or written != written.strip():
            raise UsageError(
                f"The replacement for {written!r} cannot match a whole word: "
                "a written form must not be empty, or start or end with a space."
            )
    return dict(replacements)


class Replacements:
    """The user's readings: literal, whole words, longest first. Many are as quick as a few."""

    def __init__(self, table: Mapping[str, str], readings: Callable[[str], Iterable[str]]) -> None:
        """`readings` gives what the built-in rules may go on to make of a spoken form."""
        # Given "Lee" -> "Dr. Lee", both "Dr. Lee" and "Doctor Lee" must stay, or each pass would
        # add to them.
        grown = [spoken.strip() for written, spoken in table.items() if written in spoken]
        kept = {form: form for spoken in grown for form in (spoken, *readings(spoken)) if form}
        # A tree with a branch for each token. Where a written form ends, "" holds the spoken one.
        self._tree: dict[str, Any] = {}
        for written, spoken in (kept | dict(table)).items():
            node = self._tree
            for token in _SPACED_TOKEN.findall(written):
                node = node.setdefault(token, {})
            node[""] = spoken

    def apply(self, draft: Draft) -> None:
        if not self._tree:
            return
        edits: list[Edit] = []
        done = 0
        for token in _TOKEN.finditer(draft.text):
            may_start = token[0] in self._tree and token.start() >= done
            if may_start and (edit := self._longest_at(draft.text, token.start())):
                edits.append(edit)
                _, done, _ = edit
        draft.edit(edits)

    def _longest_at(self, text: str, start: int) -> Edit | None:
        """Follow the text down the tree, and return the edit for the last whole form on the way."""
        longest = None
        node = self._tree
        end = start
        while (token := _SPACED_TOKEN.match(text, end)) and token[0] in node:
            node = node[token[0]]
            end = token.end()
            if "" in node and _is_edge(text, start) and _is_edge(text, end):
                longest = (start, end, node[""])
        return longest


def unchained(table: Mapping[str, str]) -> dict[str, str]:
    """The entries that cannot match what another entry says, and so are safe to apply again."""
    said = Counter(token for spoken in table.values() for token in set(_TOKEN.findall(spoken)))

    def is_safe(written: str, spoken: str) -> bool:
        """Whether `written` has a token that no other entry says."""
        own = Counter(set(_TOKEN.findall(spoken)))
        return any(said[token] == own[token] for token in _TOKEN.findall(written))

    return {written: spoken for written, spoken in table.items() if is_safe(written, spoken)}


def _is_edge(text: str, position: int) -> bool:
    if position in (0, len(text)):
        return True
    in_word = is_word_character(text[position - 1]) and is_word_character(text[position])
    return not in_word and not _INSIDE_NUMBER.match(text, position)
