"""A text on its way from written to spoken, which remembers where each word came from.

Its leftovers are what the rules left unread, although a speaker must have said something for it.
Those checks know no language, so they also cover the shapes for which a language has no rule.
"""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ttsdata.text.characters import is_word_character, plain_view
from ttsdata.text.tables import word_set

# The start and the end of a stretch of text, and the words that take its place.
Edit = tuple[int, int, str]

# This marks words as a guess. It is a lone surrogate, which no accepted text can hold.
_GUESS = "\ud800"
_LONGEST_WORD = 30

# These stand for the characters of a reading: at an end that was a digit, and anywhere else.
# They are lone surrogates, which no accepted text can hold.
READ_NUMBER = "\ud801"
READ_WORDS = "\ud802"
_READ = READ_NUMBER + READ_WORDS
CONSONANT = "[b-df-hj-np-tv-xzбвгджзк-нп-тф-щ]"

# Currencies, mathematics, Roman numerals of one character, and units of one character such as "㎏".
_SIGN = re.compile(r"[#$%&/@¢-¥§°±×÷‰⁄₠-⃀℃℉№Ⅰ-ⅿ∀-⋿㌀-㍗㍱-㏟]|[IVX](?<!\w.)[IVX]{1,6}(?:ème|e)?\b")
_WEB_ADDRESS = re.compile(
    r"\.(?:(?<=\bwww\.)|(?<=\w\w\.)(?:com|org|net|edu|gov|info|io|br|cn|de|es|fr|jp|kr|ru|uk|vn)\b)"
)
# What is shortened before a number: a word with no vowel, as in "kr 50" and "стр. 5", one too
# short for the sentence that its full stop would end, as in "lun. 3", and a few common labels.
_LABEL = re.compile(
    rf"(?<![\w'\u0300-\u036f-])(?:{CONSONANT}(?:\.|(?-i:{CONSONANT}{{1,2}})\.?)"
    r"|(?:^|(?<=[,;] )|(?<=\())[a-zà-ÿа-я]{1,4}\.|(?:abs|art|cap|fig|no|p[aá]g|vol|рис)\.) ?$"
    r"|str\. ?$",
    re.IGNORECASE,
)
_LONGEST_LABEL = 6
_READING = re.compile(f"[{_READ}]++")
_SIGN_BEFORE = re.compile(r"[*+<=>\\^~〜～] ?$")
_SIGN_AFTER = re.compile(
    rf" ?[*+<=>\\^~〜～]|[-–](?=[{_READ}])|(?:[:.,_·]| [-–] )(?={READ_NUMBER})"
)
# The ending of "5-ти", "5:e" or "5'te". In "5-to-1" and "Apollo 11's" nothing is left to say.
_ENDING = re.compile(r"(?:[-:]|\.(?=[a-z])|'(?!s\b))([^\W\d_]{1,2})(?![\w-])|'[^\W\d_]{3,}")
_SHORT_WORD = re.compile(r" ([^\W\d_]{1,5})(?![\w'-])(\.(?= ?[^\W\d_]))?")
_ALPHABETIC = re.compile("[A-Za-zµΩÅа-яА-Я]+")
_VOWEL = re.compile("[aeiouyаеиоуыэюяъ]", re.IGNORECASE)
# These have no vowel, but are whole words: Slavic prepositions, Welsh words and English titles.
_WORDS = word_set("b k s v w z в к с з й б ж Dr Mr Mrs Ms St vs pm")
_UNITS_WITH_VOWELS = word_set("atm cal gal kcal mol oz psi sec Pa Gy Ah eV")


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
        return [self._written[start:end].strip() for start, end in self.doubted_spans()]

    def span_now(self, start: int, end: int) -> tuple[int, int]:
        """Where a stretch of the written text is in `text`."""
        for step in self._steps:
            changes = [_Change(c.old_start, c.old_end, c.start, c.end, False) for c in step.changes]
            start, end = _span_before(changes, start, end)
        return start, end

    def doubted_spans(self) -> list[tuple[int, int]]:
        """Where the `doubts` are in the written text, in order. Those that touch are joined."""
        spans = _find_leftovers(self.text, self._masked(), self.unread)
        for step in reversed(self._steps):
            spans = [_span_before(step.changes, *span) for span in spans]
            spans += [(each.old_start, each.old_end) for each in step.changes if each.is_guess]
        merged: list[tuple[int, int]] = []
        for start, end in sorted(_whole_words(self._written, *span) for span in spans):
            if merged and start <= merged[-1][1]:
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            else:
                merged.append((start, end))
        return merged

    def _masked(self) -> str:
        """The text with all that was read blanked out, character for character."""
        mask = self._written
        for step in self._steps:
            pieces: list[str] = []
            done = 0
            for start, end, old_start, old_end, _ in step.changes:
                words = step.text[start:end]
                if step.is_reading:
                    words = _blank_out(step.old_text[old_start:old_end], len(words))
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


def _blank_out(written: str, length: int) -> str:
    """The mask for a reading of `written` that has `length` characters."""
    first = READ_NUMBER if written[:1].isdigit() else READ_WORDS
    last = READ_NUMBER if written[-1:].isdigit() else READ_WORDS
    return last.rjust(length, first) if length else ""


def _find_leftovers(
    spoken: str, mask: str, unread: Iterable[re.Pattern[str]]
) -> list[tuple[int, int]]:
    """The spans of signs, endings and units that remain, and of whatever matches `unread`.

    `mask` has the readings blanked out.
    """
    mask = plain_view(mask)
    patterns = (_SIGN, _WEB_ADDRESS, *unread)
    spans = [found.span() for pattern in patterns for found in pattern.finditer(mask)]
    for reading in _READING.finditer(mask):
        start, end = reading.span()
        if sign := _SIGN_BEFORE.search(mask, max(0, start - 2), start):
            spans.append((sign.start(), end))
        if reading[0][0] == READ_NUMBER:
            label = _LABEL.search(mask, max(0, start - _LONGEST_LABEL), start)
            if label and label[0].strip() not in _WORDS:
                spans.append((label.start(), end))
        if rest := _SIGN_AFTER.match(mask, end):
            if reading[0][-1] == READ_NUMBER or rest[0] not in ".,":
                spans.append((start, rest.end()))
        elif length := _unread_after(spoken, mask, end):
            spans.append((start, end + length))
        if not spoken.isascii() and _is_latin_amid_other_script(spoken, start, end):
            spans.append((start, end))
    return spans


def _unread_after(spoken: str, mask: str, position: int) -> int:
    """The length of the ending or the unknown unit after the reading that ends here, or 0."""
    word = _SHORT_WORD.match(mask, position)
    if mask[position - 1] != READ_NUMBER and not (word and word[1].islower()):
        # After a unit or a scale, a word with a capital is a name sooner than another unit.
        return 0
    if position < len(mask) and is_word_character(mask[position]):
        return 1
    ending = _ENDING.match(mask, position)
    if ending and not ending[0].isupper():
        return len(ending[0])
    if not word or not _ALPHABETIC.fullmatch(word[1]):
        return 0
    if word[1] in _WORDS:
        # No sentence ends in a preposition, so "19 в." has an abbreviation.
        return 2 if len(word[1]) == 1 and mask.startswith(".", position + 2) else 0
    is_foreign = word[1].isascii() and word[1].islower() and _is_other_script(spoken[position - 1])
    return len(word[0]) if is_foreign or _is_abbreviation(word) else 0


def _is_latin_amid_other_script(spoken: str, start: int, end: int) -> bool:
    """Whether a reading in Latin letters stands beside another script: "पास twenty-five"."""
    neighbours = spoken[max(0, start - 2) : start].rstrip()[-1:], spoken[end : end + 2].lstrip()[:1]
    # A Greek letter is as often a symbol.
    return spoken[start:end].isascii() and any(
        _is_other_script(each) and "GREEK" not in unicodedata.name(each, "") for each in neighbours
    )


def _is_abbreviation(word: re.Match[str]) -> bool:
    letters = word[1]
    following = word.string[word.end() : word.end() + 2].lstrip()
    if letters.isupper() and len(letters) > 1:
        return len(letters) < 4 and not _VOWEL.search(letters) and letters != "BC"
    has_inner_capital = not letters[1:].islower() and len(letters) > 1
    has_inner_stop = bool(word[2]) and following[:1].islower() and len(letters) > 1
    is_unit = letters in _UNITS_WITH_VOWELS or not _VOWEL.search(letters)
    return is_unit or has_inner_capital or has_inner_stop


def _is_other_script(character: str) -> bool:
    is_letter = character > "\u036f" and unicodedata.category(character)[0] in "LM"
    return is_letter and not unicodedata.name(character, "").startswith("LATIN")
