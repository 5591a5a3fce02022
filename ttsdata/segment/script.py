"""A text as it is written and as it is said: its words, and how strong a break follows each."""

import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from ttsdata.models.comparison import UNSPACED, opcodes, plain_words, spelled_out, word_forms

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

# A text without stops is spelled out in parts of this many tokens.
_LONGEST_SENTENCE = 200
_QUOTED = 120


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
    """Split a text into tokens, which joined are the text with single spaces.

    Lines may be wrapped anywhere. In a script without spaces, each character is a word.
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
    """Split a text into words. Lone punctuation goes with the word that it opens or closes."""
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


class Script:
    """A text as `tokens` are written and as `words` are said: "£5" is one token and two words.

    `words` are in plain letters, and `spellings` are the same in the language's own. `edges` maps
    each position among the words at which the text can be cut to its position among the tokens.
    """

    def __init__(self, tokens: list[Token], language: str) -> None:
        self.tokens = tokens
        self.words: list[str] = []
        self.spellings: list[str] = []
        self.edges = {0: 0}
        done = 0
        for sentence in by_sentence(tokens):
            for start in range(0, len(sentence), _LONGEST_SENTENCE):
                part = [token.text for token in sentence[start : start + _LONGEST_SENTENCE]]
                forms = word_forms(spelled_out("".join(part), language))
                said = [plain for _, plain in forms]
                self.edges |= {len(self.words) + w: done + t for w, t in _edges(part, said) if w}
                self.words += said
                self.spellings += [spelling for spelling, _ in forms]
                done += len(part)

    def tokens_of(self, words: range) -> range:
        """The fewest tokens that hold these words."""
        first = next(n for n in range(words.start, -1, -1) if n in self.edges)
        after = next(n for n in itertools.count(words.stop) if n in self.edges)
        return range(self.edges[first], self.edges[after])

    def letters(self, words: range) -> str:
        """Return these words as they are said, in plain letters without spaces."""
        return "".join(self.words[words.start : words.stop])

    def written(self, words: range) -> str:
        return "".join(self.tokens[n].text for n in self.tokens_of(words))

    def quoted(self, words: range) -> str:
        """The words for a message, without the middle of a long passage."""
        text = self.written(words).strip()
        if len(text) > _QUOTED:
            text = f"{text[: _QUOTED // 2]} … {text[-_QUOTED // 2 :]}"
        return f'"{text}"'

    def line_of(self, word: int) -> int:
        return self.tokens[self.tokens_of(range(word, word + 1)).start].line

    def break_before(self, word: int) -> Break:
        if word not in self.edges:
            return Break.NONE
        return self.tokens[self.edges[word] - 1].after if word else Break.SENTENCE

    @cached_property
    def trigrams(self) -> dict[tuple[str, ...], list[int]]:
        """Where each run of three words starts."""
        places = defaultdict(list)
        for start in range(len(self.words) - 2):
            places[tuple(self.words[start : start + 3])].append(start)
        return dict(places)


def _edges(tokens: list[str], said: list[str]) -> Iterator[tuple[int, int]]:
    """Yield (word, token) for each token's edge that has one sure place among the said words."""
    words = [plain_words(token) for token in tokens]
    written = list(itertools.chain.from_iterable(words))
    places = defaultdict(set)
    for block in opcodes(written, said):
        if block.tag == "equal":
            for step in range(block.src_end - block.src_start + 1):
                places[block.src_start + step].add(block.dest_start + step)
    for token, position in enumerate(itertools.accumulate(map(len, words[:-1])), 1):
        if len(places[position]) == 1:
            [word] = places[position]
            if 0 < word < len(said):
                yield word, token
    yield len(said), len(tokens)
