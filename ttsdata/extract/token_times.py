"""From the times of a spoken text's characters to the times of a tokenizer's ids.

A place in a text is a number from 0 to its length, and lies between two characters.
"""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from anyascii import anyascii
from numpy.typing import NDArray

from ttsdata.models.comparison import common_prefix, common_subsequence
from ttsdata.tokenizers import Tokenizer

_WORD = re.compile(r"[^\W_]+")
_SPACE_MARKS = " ▁Ġ"  # as characters, SentencePiece and byte-level BPE write a space
# Letters and IPA symbols that often stand for each other.
_ALIKE = {
    symbol: group[0]
    for group in ("aeiouyæɐɑɒɔəɘɛɜɤɨɪʉʊʌʏøœɯᵻ", "kcqx", "szʃʒ", "tθðɾʔ", "rɹɚɝʁʀ", "nŋɲ", "gɡ")
    for symbol in group
}

Anchors = list[tuple[int, int]]


def token_places(tokenizer: Tokenizer, ids: Sequence[int]) -> tuple[str, NDArray[np.int64]]:
    """The text that the ids hold, and the place at which each of them starts.

    A piece such as "▁the" starts at its first letter, so a pause falls to the token before it.
    """
    text = tokenizer.decode(ids, skip_special_tokens=True)
    place = 0
    starts = []
    for count, piece in enumerate(tokenizer.pieces(ids), 1):
        end = common_prefix(text, tokenizer.decode(ids[:count], skip_special_tokens=True))
        if piece and not piece.strip(_SPACE_MARKS) and text[place : place + 1].isspace():
            end = max(end, place + 1)  # decoding drops a space at the end
        own = text[place:end]
        starts.append(place + (len(own) - len(own.lstrip()) if own.strip() else 0))
        place = max(place, end)
    return text, np.array(starts, np.int64)


def times_of_places(
    text: str, said: str, times: NDArray[np.float64], *, is_phonemes: bool
) -> NDArray[np.float64]:
    """The time of each place in `text`, from the `times` of the places in `said`.

    `said` is the same speech in words, where `text` may have digits, or be phonemes. Between
    the places that the two share, time is spread evenly over the characters that make a sound.
    """
    anchors = _alike_sounds(text, said) if is_phonemes else _same_words(text, said)
    here, there = np.array([(0, 0), *anchors, (len(text), len(said))]).T
    # The slight weight of the rest keeps the places apart, as `interp` needs.
    weights = np.cumsum([0, *(1 if _sounds(character) else 1e-6 for character in text)])
    here, last = np.unique(here[::-1], return_index=True)
    return np.asarray(np.interp(weights, weights[here], times[there[::-1][last]]))


def _same_words(text: str, said: str) -> Anchors:
    ours = list(_WORD.finditer(text))
    theirs = list(_WORD.finditer(said))
    spellings = ([word[0].casefold() for word in words] for words in (ours, theirs))
    anchors: Anchors = []
    last_here = last_there = -1
    for here, there in [*common_subsequence(*spellings), (len(ours), len(theirs))]:
        words = ours[last_here + 1 : here]
        others = theirs[last_there + 1 : there]
        if words and others:  # such as a number, and the words that it is read as
            anchors += [(words[0].start(), others[0].start()), (words[-1].end(), others[-1].end())]
        if here < len(ours):
            word = ours[here]
            other = theirs[there]
            anchors += zip(range(*word.span()), range(*other.span()), strict=False)
            anchors.append((word.end(), other.end()))
        last_here = here
        last_there = there
    return anchors


def _alike_sounds(text: str, said: str) -> Anchors:
    ours = [n for n, character in enumerate(text) if _sounds(character)]
    theirs = [n for n, character in enumerate(said) if _sounds(character)]
    pairs: dict[int, int] = {}
    kinds = [_kind(text[n]) for n in ours], [_kind(said[n]) for n in theirs]
    for here, there in common_subsequence(*kinds):
        pairs.setdefault(here, there)
        if text[ours[here]] == " " and here + 1 < len(ours) and there + 1 < len(theirs):
            pairs[here + 1] = there + 1  # it starts its word, however that is spelled
    return [(ours[here], theirs[there]) for here, there in pairs.items()]


def _sounds(character: str) -> bool:
    """Whether a character takes time: punctuation and the marks of stress and length do not."""
    category = unicodedata.category(character)
    return category[0] in "LNSZ" and category not in ("Lm", "Sk")


def _kind(character: str) -> str:
    lower = character.lower()
    plain = anyascii(lower)[:1].lower()
    return _ALIKE.get(lower) or _ALIKE.get(plain, plain)
