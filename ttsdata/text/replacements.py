"""The user's own readings: literal, whole words, longest first."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping

from ttsdata.text.characters import is_word_character
from ttsdata.text.draft import Draft, Edit

_TOKEN = re.compile(r"[A-Za-z0-9]+|\S")
_INSIDE_NUMBER = re.compile(r"(?<=\d)[.,]\d|(?<=\d[.,])\d")


class Replacements:
    """A table of written to spoken forms. Its size has little effect on speed."""

    def __init__(self, table: Mapping[str, str], readings: Callable[[str], Iterable[str]]) -> None:
        """`readings` gives what the built-in rules may go on to make of a spoken form."""
        # Given "Lee" -> "Dr. Lee", both "Dr. Lee" and "Doctor Lee" must stay, or each pass would
        # add to them.
        grown = [spoken.strip() for written, spoken in table.items() if written in spoken]
        kept = {form: form for spoken in grown for form in (spoken, *readings(spoken)) if form}
        self._table = kept | dict(table)
        self._by_first_token: dict[str, list[str]] = {}
        for written in sorted(self._table, key=len, reverse=True):
            self._by_first_token.setdefault(_TOKEN.findall(written)[0], []).append(written)

    def apply(self, draft: Draft) -> None:
        if not self._table:
            return
        text = draft.text
        edits: list[Edit] = []
        done = 0
        for token in _TOKEN.finditer(text):
            start = token.start()
            for written in self._by_first_token.get(token[0], ()) if start >= done else ():
                end = start + len(written)
                is_whole = text.startswith(written, start) and _is_edge(text, start)
                if is_whole and _is_edge(text, end):
                    edits.append((start, end, self._table[written]))
                    done = end
                    break
        draft.edit(edits)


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
