"""One pass over a text, in which the first rule that fits at a place rewrites it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from ttsdata.text.characters import is_word_character, plain_view

Match = re.Match[str]
Context = TypeVar("Context")

DIGITS = "0123456789"
_REACH = 40


@dataclass(frozen=True)
class Rule(Generic[Context]):
    """`say` gives the words for a match, or None to let the next rule try.

    Time stays linear as long as a rule that can fail reads a bounded stretch of text, or one
    that a later rule consumes whole.
    """

    starts: str
    pattern: str
    say: Callable[[Match, Context], str | None]

    @cached_property
    def match(self) -> Callable[[str, int], Match | None]:
        """Compiled when first tried, since compiling is most of the time that a start takes."""
        return re.compile(self.pattern).match


def rule(
    starts: str, pattern: str
) -> Callable[[Callable[[Match, Context], str | None]], Rule[Context]]:
    """Make a function the rule for `pattern`, tried at each of the characters in `starts`."""
    return lambda say: Rule(starts, pattern, say)


class Scanner(Generic[Context]):
    """Rules in order of precedence. They see the `plain_view` of the text as it was written."""

    def __init__(self, rules: Iterable[Rule[Context]]) -> None:
        self._rules: dict[str, list[Rule[Context]]] = {}
        for each in rules:
            for character in set(each.starts):
                self._rules.setdefault(character, []).append(each)
        self._start = re.compile(f"[{re.escape(''.join(self._rules))}]")

    def rewrite(self, text: str, context: Context) -> str:
        view = plain_view(text)
        pieces: list[str] = []
        done = position = 0
        while start := self._start.search(view, position):
            position = start.start()
            for each in self._rules[start[0]]:
                match = each.match(view, position)
                if match and (spoken := each.say(match, context)) is not None:
                    pieces += text[done:position], spoken
                    done = position = match.end()
                    break
            else:
                position += 1
        return join([*pieces, text[done:]]) if pieces else text


def join(pieces: Iterable[str]) -> str:
    """Concatenate, with a space wherever two words would otherwise run together."""
    joined: list[str] = []
    for piece in filter(None, pieces):
        if joined and is_word_character(joined[-1][-1]) and is_word_character(piece[0]):
            joined.append(" ")
        joined.append(piece)
    return "".join(joined)


def before(match: Match) -> str:
    """The few words that lead up to a match."""
    return match.string[max(0, match.start() - _REACH) : match.start()]


def after(match: Match) -> str:
    """The few words that follow a match."""
    return match.string[match.end() : match.end() + _REACH]


def word_before(match: Match, back: int = 1) -> str:
    """The word `back` places before a match, without an opening quote or bracket, or ""."""
    words = before(match).rsplit(None, back)
    return words[-back].lstrip("([\"'“‘") if len(words) >= back else ""


def word_after(match: Match) -> str:
    """The word that follows a match after one space, or ""."""
    found = _NEXT_WORD.match(after(match))
    return found[1] if found else ""


_NEXT_WORD = re.compile(r"\s([^\W\d_]+)")


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def word_table(entries: str) -> dict[str, str]:
    """Read "kg kgs=kilogram; lb=pound" as {"kg": "kilogram", "kgs": "kilogram", "lb": "pound"}."""
    pairs = (entry.split("=") for entry in entries.split(";") if entry.strip())
    return {key: " ".join(value.split()) for keys, value in pairs for key in keys.split()}


def any_of(words: Iterable[str]) -> str:
    """A pattern for the longest of `words` that fits. With no words, nothing fits."""
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"
