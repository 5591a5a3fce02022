"""The one form in which a text is compared with what was heard, and the edits between two.

Edit distances are rapidfuzz's, which comes with the extras that bring a recogniser.
"""

import functools
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from types import ModuleType
from typing import Any

from anyascii import anyascii

from ttsdata.errors import require
from ttsdata.frontend import normalizer_for

# Thai, Lao, Burmese, Khmer, kana and Chinese characters, as the inside of a regex's [...].
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"

_UNSPACED_LETTER = re.compile(f"[{UNSPACED}]")
_INVISIBLE = re.compile("[\u00ad\u200c\u200d]")

# The letters of a string, or a list of words.
Items = Sequence[str]


@dataclass(frozen=True)
class ErrorCounts:
    """Edits, and the length of the reference. Add them up with `sum(counts, ErrorCounts())`."""

    word_errors: int = 0
    words: int = 0
    character_errors: int = 0
    characters: int = 0

    def __add__(self, other: "ErrorCounts") -> "ErrorCounts":
        return ErrorCounts(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    @property
    def wer(self) -> float:
        """The word error rate, which insertions can take above 1."""
        return self.word_errors / max(self.words, 1)

    @property
    def cer(self) -> float:
        """The character error rate, without spaces."""
        return self.character_errors / max(self.characters, 1)


def count_errors(reference: str, heard: str, language: str = "en") -> ErrorCounts:
    """Compare what is said: "£5" equals "five pounds", and "per cent" equals "percent"."""
    wanted = spoken_words(reference, language)
    found = spoken_words(heard, language)
    letters = "".join(wanted)
    pairs = [(wanted[place], theirs) for place, theirs in differences(wanted, found)]
    return ErrorCounts(
        word_errors=sum(distance(_joined(a, b), _joined(b, a)) for a, b in pairs),
        words=len(wanted),
        character_errors=distance(letters, "".join(found)),
        characters=len(letters),
    )


def spelled_out(text: str, language: str) -> str:
    """Numbers, signs and abbreviations as words, in a language that has rules for them."""
    normalizer = normalizer_for(language)
    return normalizer(text) if normalizer else text


def spoken_words(text: str, language: str) -> list[str]:
    """The words that are said, in the form of `plain_words`."""
    return plain_words(spelled_out(text, language))


def spoken_form(text: str, language: str) -> str:
    """The letters that are said: no digits, case, accents, punctuation or spaces."""
    return "".join(spoken_words(text, language))


def plain_words(text: str) -> list[str]:
    """Words in lower-case Latin letters, so that two scripts of one language compare as equal."""
    return [plain for _, plain in word_forms(text)]


def word_forms(text: str) -> list[tuple[str, str]]:
    """Each word in its own letters and in plain ones, without the punctuation around it.

    In a script without spaces, each character counts as a word.
    """
    text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text))
    said = "".join(c if unicodedata.category(c)[0] in "LMN" or c in "'’" else " " for c in text)
    words = (word.strip("'’") for word in _UNSPACED_LETTER.sub(r" \g<0> ", said).split())
    forms = ((word, "".join(filter(str.isalnum, anyascii(word))).lower()) for word in words)
    return [(word, plain) for word, plain in forms if plain]


def differences(wanted: list[str], found: list[str]) -> Iterator[tuple[slice, list[str]]]:
    """Yield each stretch of `wanted` in whose place `found` has other words, with those words.

    A word that is only split or joined is no difference.
    """
    for is_equal, group in itertools.groupby(opcodes(wanted, found), lambda op: op.tag == "equal"):
        run = list(group)
        place = slice(run[0].src_start, run[-1].src_end)
        theirs = found[run[0].dest_start : run[-1].dest_end]
        if not is_equal and "".join(wanted[place]) != "".join(theirs):
            yield place, theirs


def _joined(words: list[str], others: list[str]) -> list[str]:
    """Join the neighbours that `others` has as one word."""
    result: list[str] = []
    for word in words:
        if result and result[-1] + word in others:
            result[-1] += word
        else:
            result.append(word)
    return result


@functools.cache
def load_metrics() -> ModuleType:
    """Import rapidfuzz. Call it early, lest a long run fail at its first comparison."""
    return require("rapidfuzz.distance", extra="train", purpose="Comparing texts")


def distance(one: Items, other: Items) -> int:
    """Return Levenshtein's distance."""
    return int(load_metrics().Levenshtein.distance(one, other))


def relative_distance(one: Items, other: Items) -> float:
    """Return Levenshtein's distance as a share of the longer one's length."""
    return float(load_metrics().Levenshtein.normalized_distance(one, other))


def opcodes(one: Items, other: Items) -> Any:
    """Blocks with a `tag`, and `src_start`, `src_end`, `dest_start` and `dest_end`."""
    return load_metrics().Levenshtein.opcodes(one, other)


def common_prefix(one: Items, other: Items) -> int:
    """Return the length of the start that both have."""
    return int(load_metrics().Prefix.similarity(one, other))


def common_subsequence(one: Items, other: Items) -> list[tuple[int, int]]:
    """Return the positions in both of a longest subsequence that they share."""
    blocks = load_metrics().Indel.editops(one, other).as_matching_blocks()
    return [(block.a + n, block.b + n) for block in blocks for n in range(block.size)]
