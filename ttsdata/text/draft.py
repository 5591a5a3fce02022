"""A text on its way from written to spoken, which remembers where each word came from."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ttsdata.text.characters import is_word_character
from ttsdata.text.leftovers import blank_out, find_leftovers

# The start and the end of a stretch of text, and the words that take its place.
Edit = tuple[int, int, str]

# This marks words as a guess. It is a lone surrogate, which no accepted text can hold.
_GUESS = "\ud800"
_LONGEST_WORD = 30


def guess(words: str, *, when: object = True) -> str:
    """Mark `words` as a guess if `when` is true. The mark carries over into longer strings."""
    return _GUESS + words if when else words


def join(pieces: Iterable[str]) -> str:
    """Concatenate, with a space wherever two words would otherwise run together."""
    joined = ""
    for piece in pieces:
        joined += " " + piece if _run_together(joined, piece.lstrip(_GUESS)) else piece
    return joined


def _run_together(left: str, right: str) -> bool:
    return bool(left and right) and is_word_character(left[-1]) and is_word_character(right[0])


class _Change(NamedTuple):
    """Where an edit's words stand in the new text, and what they replaced in the old one."""

    start: int
    end: int
    old_start: int
    old_end: int
    is_guess: bool


class _Step(NamedTuple):
    old_text: str
    text: str
    changes: list[_Change]
    is_reading: bool


class Draft:
    """Rules edit `text` step by step, and `doubts` traces their guesses to the written text."""

    __slots__ = ("_steps", "_written", "text", "unread")

    def __init__(self, written: str) -> None:
        self.text = written
        self._written = written
        self._steps: list[_Step] = []
        # What the language counts as a doubt where it remains, beside every language's leftovers.
        self.unread: set[re.Pattern[str]] = set()

    def edit(self, edits: list[Edit], *, is_reading: bool = True) -> None:
        """Apply edits that are in order, with a space where two words would run together.

        Edits that only respell a numeral, as "٣" to "3", are no reading and gain no spaces.
        """
        if not edits:
            return
        old = self.text
        pieces: list[str] = []
        changes: list[_Change] = []
        done = 0  # How much of the old text is used up.
        length = 0  # How long the new text is so far.
        last = ""  # The last piece that was not empty.
        for number, (start, end, marked) in enumerate(edits, 1):
            words = marked.replace(_GUESS, "")
            is_guess = len(words) < len(marked)
            kept = old[done:start]
            last = kept or last
            if is_reading:
                if _run_together(last, words):
                    words = " " + words
                touches_next = number < len(edits) and edits[number][0] == end
                if not touches_next and _run_together(words or last, old[end : end + 1]):
                    words += " "
            pieces += kept, words
            length += len(kept) + len(words)
            changes.append(_Change(length - len(words), length, start, end, is_guess))
            done = end
            last = words or last
        self.text = "".join(pieces) + old[done:]
        self._steps.append(_Step(old, self.text, changes, is_reading))

    def sub(self, pattern: re.Pattern[str], say: Callable[[re.Match[str]], str | None]) -> None:
        """Replace each match by what `say` gives for it. None leaves it as it is."""
        found = ((match, say(match)) for match in pattern.finditer(self.text))
        self.edit([(*match.span(), words) for match, words in found if words is not None])

    def doubts(self) -> list[str]:
        """The written stretches that a rule guessed at, or that the rules left unread."""
        spans = find_leftovers(self.text, self._masked(), self.unread)
        for step in reversed(self._steps):
            spans = [_span_before(step.changes, *span) for span in spans]
            spans += [(each.old_start, each.old_end) for each in step.changes if each.is_guess]
        merged: list[tuple[int, int]] = []
        for start, end in sorted(_whole_words(self._written, *span) for span in spans):
            if merged and start <= merged[-1][1]:
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            else:
                merged.append((start, end))
        return [self._written[start:end].strip() for start, end in merged]

    def _masked(self) -> str:
        """The text with all that was read blanked out, character for character."""
        mask = self._written
        for step in self._steps:
            pieces: list[str] = []
            done = 0
            for start, end, old_start, old_end, _ in step.changes:
                words = step.text[start:end]
                if step.is_reading:
                    words = blank_out(step.old_text[old_start:old_end], len(words))
                pieces += mask[done:old_start], words
                done = old_end
            mask = "".join(pieces) + mask[done:]
        return mask


def _span_before(changes: list[_Change], start: int, end: int) -> tuple[int, int]:
    """Where a stretch was before the changes. One that reaches into a change takes all of it."""
    if index := bisect_right(changes, start, key=lambda change: change.start):
        change = changes[index - 1]
        start = change.old_start if start < change.end else start - change.end + change.old_end
    if index := bisect_left(changes, end, key=lambda change: change.start):
        change = changes[index - 1]
        end = change.old_end + max(0, end - change.end)
    return start, end


def _whole_words(text: str, start: int, end: int) -> tuple[int, int]:
    """Widen a stretch to the edges of the words that it touches."""
    first = max(0, start - _LONGEST_WORD)
    last = min(len(text), end + _LONGEST_WORD)
    while start > first and is_word_character(text[start - 1]):
        start -= 1
    while end < last and is_word_character(text[end]):
        end += 1
    return start, end
