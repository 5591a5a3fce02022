"""One pass over a text, in which the first rule that fits at a place rewrites it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from ttsdata.text.characters import plain_view
from ttsdata.text.draft import Draft, Edit

Match = re.Match[str]
Context = TypeVar("Context")

DIGITS = "0123456789"
# How many characters a rule sees on each side of its match.
_REACH = 40
_NEXT_WORD = re.compile(r"\s([^\W\d_]+)")
# A Latin letter starts a rule only beside a number, as in "10x" and "USD 5". Most are in words.
_IF_NEAR_DIGIT = r"(?:(?<![A-Za-z])|(?<=\d.)|(?=[^\s\d]{0,4} ?[^\w\s]{0,2}\d))"


@dataclass(frozen=True)
class Rule(Generic[Context]):
    """A pattern that is tried at each character in `starts`, and how to say what it matches.

    `say` gives None to let the next rule try. If it cannot tell which reading is meant, it gives
    the likeliest, marked with `guess`.

    Time stays linear as long as a rule that can fail reads a bounded stretch of text, or one
    that a later rule consumes whole.
    """

    starts: str
    pattern: str
    say: Callable[[Match, Context], str | None]

    @cached_property
    def match(self) -> Callable[[str, int], Match | None]:
        """The pattern's `match`. It is compiled on first use, which keeps the import quick."""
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
        self._start = re.compile(f"[{re.escape(''.join(self._rules))}]{_IF_NEAR_DIGIT}")

    def rewrite(self, draft: Draft, context: Context) -> None:
        view = plain_view(draft.text)
        edits: list[Edit] = []
        position = 0
        while start := self._start.search(view, position):
            position = start.start()
            for each in self._rules[start[0]]:
                match = each.match(view, position)
                spoken = each.say(match, context) if match else None
                if match and spoken is not None:
                    edits.append((position, match.end(), spoken))
                    position = match.end()
                    break
            else:
                position += 1
        draft.edit(edits)


def before(match: Match) -> str:
    """The few words that lead up to a match."""
    return match.string[max(0, match.start() - _REACH) : match.start()]


def after(match: Match) -> str:
    """The few words that follow a match."""
    return match.string[match.end() : match.end() + _REACH]


def stands_alone(match: Match) -> bool:
    """Whether a match has no neighbour that could tell what it means."""
    return not (before(match) + after(match)).strip(" \t\r\n.,;:!?()\"'«»")


def word_before(match: Match, back: int = 1) -> str:
    """The word `back` places before a match, without an opening quote or bracket, or ""."""
    words = before(match).rsplit(None, back)
    return words[-back].lstrip("([\"'“‘") if len(words) >= back else ""


def word_after(match: Match) -> str:
    """The word that follows a match after one space, or ""."""
    found = _NEXT_WORD.match(after(match))
    return found[1] if found else ""
