"""Tell a recogniser's slip from a reader's: was the text said, though it was heard otherwise?"""

import re

from ttsdata.models.comparison import word_forms
from ttsdata.models.edits import (
    relative_distance,
)
from ttsdata.segment.hearing import Hearing
from ttsdata.segment.matching import Pair
from ttsdata.segment.script import Script
from ttsdata.segment.sentences import Break

# How much less likely than what it heard a CTC model may find the text, by how the two are alike.
# A changed word typically costs 20 to 80 nats. For Whisper, any likeness will do.
_NATS = {None: 8.0, "letters": 8.0, "consonants": 14.0, "name": 25.0}
_FEW_LETTERS = 0.2
_SPELLINGS = [
    (re.compile(written), sound)
    for written, sound in (
        ("ph", "f"),
        ("^[pk](?=[sn])|^w(?=r)|gh", ""),
        ("t?s?[cs]h|t?z|c(?=[eiy])", "s"),
        ("[cq]", "k"),
        ("x", "ks"),
        (r"(.)\1+", r"\1"),
        ("[aeiouyhw]", ""),
    )
]


def agrees(text: Script, hearing: Hearing, pair: Pair) -> bool:
    heard = [hearing.script.words[n] for n in pair.heard]
    readings = [[(text.spellings[n], text.words[n]) for n in pair.text]]
    tokens = [text.tokens[n].text for n in text.tokens_of(pair.text)] if pair.text else []
    written = "".join(tokens)
    # "i.e." is also read as its letters. A sign such as "&" has none, and must be said.
    if not any(map(str.isdigit, written)) and all(map(word_forms, tokens)):
        readings.append(word_forms(written))
    for reading in readings:
        words = [plain for _, plain in reading]
        if "".join(words) == "".join(heard):
            return True
        likeness = _likeness(words, heard, is_name=_is_name(text, pair.text))
        if hearing.emissions is None:
            if likeness:
                return True
        elif hearing.surprise([own for own, _ in reading], pair.heard) <= _NATS[likeness]:
            return True
    return False


def _likeness(words: list[str], heard: list[str], *, is_name: bool) -> str | None:
    """Why two spellings may stand for one sound. A whole word more or less is never a spelling."""
    ours, theirs = "".join(words), "".join(heard)
    if min(len(ours), len(theirs)) < 3 or theirs in _shortened(words) or ours in _shortened(heard):
        return None
    if any(map(str.isdigit, ours + theirs)):  # 1900 and 1990 look alike, and do not sound it
        return None
    apart = relative_distance(_consonants(ours), _consonants(theirs))
    if is_name and apart <= 1 / 3:
        return "name"
    if apart == 0:
        return "consonants"
    return "letters" if relative_distance(ours, theirs) < _FEW_LETTERS else None


def _shortened(words: list[str]) -> list[str]:
    return ["".join(words[:n] + words[n + 1 :]) for n in range(len(words))]


def _consonants(letters: str) -> str:
    """Roughly as they sound."""
    for pattern, sound in _SPELLINGS:
        letters = pattern.sub(sound, letters)
    return letters


def _is_name(text: Script, words: range) -> bool:
    """Whether a word has a capital that does not come from the start of a sentence."""
    return any(
        text.spellings[n].istitle() and text.break_before(n) is not Break.SENTENCE for n in words
    )
