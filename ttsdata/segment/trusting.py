"""Without a text, decide which of a recogniser's words to believe."""

import itertools
import re
from collections.abc import Iterator

from ttsdata.common.languages import base_language
from ttsdata.segment.hearing import Hearing
from ttsdata.segment.results import Omission, Piece

_LEAST_CONFIDENCE = 0.2
# A word must have some speech this near it.
_NEAR_SECONDS = 0.4
# So many copies of a phrase in a row are a recogniser that is stuck.
_COPIES, _LONGEST_PHRASE = 4, 12
# Whisper learnt from captions, and all its brackets are a caption's notes.
_DESCRIPTION = re.compile(
    r"\[[^\[\]]{,60}\]|\([^()]{,30}\)|\*[^*]{,60}\*|[♪♫][^♪♫]{,120}[♪♫]|[♪♫]|>>"
)
# Speech in these is often taken for another of its group.
_CLOSE_LANGUAGES = ["no nb nn da", "hr sr bs", "id ms", "hi ur", "zh yue", "es gl", "cs sk"]


def trust(hearing: Hearing, language: str) -> tuple[list[list[Piece]], list[Omission]]:
    """The stretches of words that are believed, and what is left out between them."""
    doubts = dict(_doubts(hearing, base_language(language)))
    stretches, omissions = [], []
    tokens, words = hearing.script.tokens, hearing.words
    for doubt, group in itertools.groupby(range(len(words)), doubts.get):
        run = list(group)
        if doubt is None:
            stretches.append(
                [Piece(*tokens[n][:2], range(n, n + 1), words[n].confidence) for n in run]
            )
        else:
            kind, cause = doubt
            heard = "".join(tokens[n].text for n in run).strip()
            message = f'"{heard:.120}" was heard, but {cause}'
            omissions.append(Omission(kind, words[run[0]].start, words[run[-1]].end, message))
    return stretches, omissions


def _doubts(hearing: Hearing, language: str) -> Iterator[tuple[int, tuple[str, str]]]:
    """Words by their index, each with a kind of problem and its cause. A later one overrules."""
    for n, word in enumerate(hearing.words):
        if word.confidence < _LEAST_CONFIDENCE:
            yield n, ("unsure", "the recogniser is unsure of it.")
        if not hearing.pauses.speech_between(word.start - _NEAR_SECONDS, word.end + _NEAR_SECONDS):
            yield n, ("invented", "nobody speaks there.")
    texts = [word.text for word in hearing.words]
    for n in _repeated([text.lower().strip(" .,!?") for text in texts]):
        yield n, ("invented", "the recogniser repeats itself.")
    owners = [n for n, text in enumerate(texts) for _ in text]
    for description in _DESCRIPTION.finditer("".join(texts)):
        for n in owners[description.start() : description.end()]:
            yield n, ("invented", "that is a caption's note, and not speech.")
    same = next((g.split() for g in _CLOSE_LANGUAGES if language in g.split()), [language])
    for n, heard in enumerate(hearing.languages):
        if heard is not None and heard not in same:
            cause = f"the speech is in {heard!r} and not in {language!r}. Name it with language=."
            yield n, ("other_language", cause)


def _repeated(words: list[str]) -> Iterator[int]:
    for length in range(1, _LONGEST_PHRASE + 1):
        echoes = [n for n in range(length, len(words)) if words[n] == words[n - length]]
        for _, group in itertools.groupby(enumerate(echoes), lambda item: item[1] - item[0]):
            run = [n for _, n in group]
            if len(run) >= (_COPIES - 1) * length:
                yield from range(run[0] - length, run[-1] + 1)
