"""Split written text into words, and say how strong a break follows each."""

import itertools
import re
import unicodedata
from enum import IntEnum
from typing import NamedTuple

from ttsdata.models.comparison import UNSPACED

# A character of a script without spaces, or what comes up to a space, such a character or a dash.
_WORD = re.compile(
    rf"(?:[{UNSPACED}]|\S+?(?:(?:—|--+)(?=\w)|(?=[\s{UNSPACED}（「『【《]|$)|(?<=[。！？，])(?=“)))\s*"
)
_CLOSERS = "\"'”’“»«›)]}）」』】》*_ \n\t"
_OPENERS = "“‘„«¿¡([{（「『【《$£€¥#§"
_STOPS = tuple(".!?…。！？।॥؟۔։።")
_SEMICOLONS = tuple(";:；：؛—–-")
_COMMAS = tuple(",，、،")
_INITIALS = re.compile(r"(?:[^\W\d_]\.)+")
_TITLES = """
mr mrs ms messrs dr prof st mt ft rev hon gen col capt lt lieut sgt maj gov sen rep pres supt insp
vs cf viz ca approx sr sra srta dra dott sig mme mlle hr fr bzw vgl ул им
""".split()  # noqa: SIM905
# These are abbreviations only before a number.
_LABELS = """
no nos nr vol pp ch chap fig sec art op jan feb mar apr jun jul aug sep sept oct nov dec
""".split()  # noqa: SIM905
# A line is a heading if it has at most this share of the next one's length.
_HEADING_WIDTH = 0.5


class Break(IntEnum):
    """What follows a word, from the weakest to the strongest."""

    NONE = 0
    LINE = 1
    COMMA = 2
    CLAUSE = 3
    SENTENCE = 4


class Paragraph(NamedTuple):
    """What one person says in one paragraph or turn. No clip reaches from one into the next."""

    number: int = 0
    speaker: str | None = None


class Token(NamedTuple):
    """A word with its punctuation, and with a space if one follows it. Lines count from 1."""

    text: str
    after: Break
    line: int
    paragraph: Paragraph = Paragraph()


def by_sentence(tokens: list[Token]) -> list[list[Token]]:
    ends = [n for n, token in enumerate(tokens[:-1], 1) if token.after is Break.SENTENCE]
    return [tokens[a:b] for a, b in itertools.pairwise([0, *ends, len(tokens)]) if a < b]


def split_words(text: str) -> list[Token]:
    """Joined, the tokens are the text with single spaces. Lines may be wrapped anywhere.

    In a script without spaces, each character is a word.
    """
    words = _words(text)
    widths = [len(line.strip()) for line in text.split("\n")]
    tokens: list[Token] = []
    line = 1 + text[: len(text) - len(text.lstrip())].count("\n")
    for word, following in itertools.zip_longest(words, words[1:], fillvalue=""):
        after = break_between(word, following)
        line_ends = word.count("\n")
        if line_ends > 1:
            after = Break.SENTENCE
        elif line_ends and after is Break.NONE:
            is_heading = widths[line - 1] <= _HEADING_WIDTH * widths[line] and (
                not tokens or tokens[-1].line == line or tokens[-1].after is Break.SENTENCE
            )
            is_heading &= _first_letter(following).isupper() and not _is_abbreviation(word, "")
            after = Break.SENTENCE if is_heading else Break.LINE
        tokens.append(Token(re.sub(r"\s+", " ", word), after, line))
        line += line_ends
    return tokens


def break_between(word: str, following: str) -> Break:
    """The break that punctuation makes. `following` is "" at the end of the text."""
    core = word.rstrip().rstrip(_CLOSERS)
    first = _first_letter(following)
    if not following:
        return Break.SENTENCE
    if core.endswith(_STOPS):
        if _is_abbreviation(word, first):
            return Break.NONE
        return Break.COMMA if first.islower() else Break.SENTENCE
    if core.endswith(_SEMICOLONS):
        return Break.CLAUSE
    if core.endswith(_COMMAS) or word.rstrip().endswith(")") or following.startswith("("):
        return Break.COMMA
    return Break.NONE


def _words(text: str) -> list[str]:
    """Punctuation that stands alone goes with the word that it opens or closes."""
    words: list[str] = []
    opening = ""
    for piece in _WORD.findall(text):
        if any(unicodedata.category(c)[0] in "LN" or c in "&+=@" for c in piece):
            words.append(opening + piece)
            opening = ""
        elif opening or not words or "\n" in words[-1] or _opens(piece, words[-1]):
            opening += piece
        else:
            words[-1] += piece
    return [*words[:-1], "".join(words[-1:]) + opening] if words or opening else []


def _opens(piece: str, previous: str) -> bool:
    begins_speech = piece[0] in "—–-" and previous.rstrip(_CLOSERS).endswith(_STOPS)
    return piece[0] in _OPENERS or begins_speech


def _is_abbreviation(word: str, next_letter: str) -> bool:
    core = word.strip().lstrip(_OPENERS + _CLOSERS)
    if not core.endswith("."):
        return False
    name = core[:-1].lower()
    return (
        name in _TITLES
        or (name in _LABELS and next_letter.isdigit())
        or (core != "I." and _INITIALS.fullmatch(core) is not None)
    )


def _first_letter(word: str) -> str:
    return next(filter(str.isalnum, word), "")
