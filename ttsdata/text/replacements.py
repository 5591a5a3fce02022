"""The user's own readings: literal, whole words, longest first."""

import re
from collections.abc import Mapping

from ttsdata.text.characters import is_word_character
from ttsdata.text.scanner import join

_TOKEN = re.compile(r"[A-Za-z0-9]+|\S")
_INSIDE_NUMBER = re.compile(r"(?<=\d)[.,]\d|(?<=\d[.,])\d")


class Replacements:
    """A table of written to spoken forms. Its size has little effect on speed."""

    def __init__(self, table: Mapping[str, str]) -> None:
        # Given "Bill" -> "Bill Gates", a "Bill Gates" must stay, or each pass would add to it.
        grown = {spoken for written, spoken in table.items() if written in spoken}
        self._table = {spoken: spoken for spoken in map(str.strip, grown)} | dict(table)
        self._by_first_token: dict[str, list[str]] = {}
        for written in sorted(self._table, key=len, reverse=True):
            self._by_first_token.setdefault(_TOKEN.findall(written)[0], []).append(written)

    def apply(self, text: str) -> str:
        if not self._table:
            return text
        pieces: list[str] = []
        done = 0
        for token in _TOKEN.finditer(text):
            start = token.start()
            for written in self._by_first_token.get(token[0], ()) if start >= done else ():
                end = start + len(written)
                if (
                    text.startswith(written, start)
                    and _is_edge(text, start)
                    and _is_edge(text, end)
                ):
                    pieces += text[done:start], self._table[written]
                    done = end
                    break
        return join([*pieces, text[done:]])


def _is_edge(text: str, position: int) -> bool:
    if position in (0, len(text)):
        return True
    in_word = is_word_character(text[position - 1]) and is_word_character(text[position])
    return not in_word and not _INSIDE_NUMBER.match(text, position)
