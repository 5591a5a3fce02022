"""Ask a second recogniser about the words that the first one heard otherwise than written."""

import bisect
import itertools
import os
import statistics
from collections.abc import Iterator

from ttsdata.audio.decode import Recording
from ttsdata.common.languages import base_language
from ttsdata.errors import UsageError
from ttsdata.models.comparison import distance, opcodes, plain_words, relative_distance
from ttsdata.models.recognizer import Word
from ttsdata.models.recognizers import load_recognizer
from ttsdata.segment.alignment import Pair
from ttsdata.segment.script import Script
from ttsdata.segment.transcript import Transcript
from ttsdata.segment.voice_activity import RATE

# Whisper mends a reader's slips and drops repeated words. So the first recogniser must have
# heard about as many letters as the text has, and some of the same.
_MOST_WRONG_SHARE = 0.7
_MOST_EXTRA_SHARE = 0.4
_SPARE_LETTERS = 2
_FEW_WORDS = 6
_OTHER_SPEECH = 0.55


class SecondOpinion:
    """A second recogniser, which is loaded when it is first needed."""

    def __init__(self, model: str | os.PathLike[str], transcript: Transcript, language: str):
        self._model = model
        self._transcript = transcript
        self._language = language
        self._heard: dict[float, list[Word]] = {}

    def confirmed(self, text: Script, gap: Pair) -> Iterator[tuple[Pair, float]]:
        """Yield the parts of a gap in which it hears the text's very words, with its confidence."""
        said = self._transcript.script.words
        parts = [part for part in _parts(text.words, said, gap) if _may_be(text.words, said, part)]
        # A long passage that is mostly unlike the text is other speech, and not worth the time.
        if len(gap.heard) > _FEW_WORDS and _unlikeness(text.words, said, gap) > _OTHER_SPEECH:
            return
        for part in parts:
            start, end = self._transcript.time_of(part.heard)
            windows = [w for w in self._transcript.windows if w[0] < end and start < w[1]]
            words = [word for window in windows for word in self._listen(*window)]
            # The text on either side shows where in those windows the part belongs.
            before = text.words[
                max(part.text.start - self._count(windows[0][0], start), 0) : part.text.start
            ]
            after = text.words[part.text.stop : part.text.stop + self._count(end, windows[-1][1])]
            own = [text.words[n] for n in part.text]
            # Digits stay as they are, since they do not show how a number was read.
            found = plain_words("".join(word.text for word in words))
            if _has_between(found, before, own, after):
                yield part, statistics.fmean(word.confidence for word in words)

    def _count(self, start: float, end: float) -> int:
        """Return how many words the first recogniser heard between two times."""
        words = self._transcript.words
        first = bisect.bisect_left(words, start, key=lambda word: word.start)
        return bisect.bisect_left(words, end, key=lambda word: word.start) - first

    def _listen(self, start: float, end: float) -> list[Word]:
        if start not in self._heard:
            try:
                recognizer = load_recognizer(self._model)
            except UsageError as error:
                advice = "It gives the second opinion. To do without, pass second_model=None"
                raise UsageError(f"{error}\n{advice} (--second-model none).") from error
            if recognizer.languages and base_language(self._language) not in recognizer.languages:
                return []
            sound = Recording(self._transcript.channel.sound(start, end), RATE)
            self._heard[start] = recognizer.listen(sound, self._language).words
        return self._heard[start]


def _parts(text: list[str], said: list[str], gap: Pair) -> Iterator[Pair]:
    """Divide a gap wherever its letters, once aligned, have the end of a word on both sides."""
    ours = " ".join(text[n] for n in gap.text)
    theirs = " ".join(said[n] for n in gap.heard)
    edges = [(gap.text.start, gap.heard.start)]
    for block in opcodes(ours, theirs):
        for n in range(block.src_start, block.src_end):
            if block.tag == "equal" and ours[n] == " ":
                other = block.dest_start + n - block.src_start
                word = gap.text.start + ours.count(" ", 0, n + 1)
                edges.append((word, gap.heard.start + theirs.count(" ", 0, other + 1)))
    edges.append((gap.text.stop, gap.heard.stop))
    for first, after in itertools.pairwise(edges):
        yield Pair(range(first[0], after[0]), range(first[1], after[1]))


def _unlikeness(text: list[str], said: list[str], gap: Pair) -> float:
    ours = "".join(text[n] for n in gap.text)
    return relative_distance(ours, "".join(said[n] for n in gap.heard))


def _may_be(text: list[str], said: list[str], part: Pair) -> bool:
    ours = "".join(text[n] for n in part.text)
    theirs = "".join(said[n] for n in part.heard)
    return (
        all(part)
        and distance(ours, theirs) <= _MOST_WRONG_SHARE * len(ours) + _SPARE_LETTERS
        and len(theirs) - len(ours) <= _MOST_EXTRA_SHARE * len(ours) + _SPARE_LETTERS
    )


def _has_between(found: list[str], before: list[str], own: list[str], after: list[str]) -> bool:
    """Whether `found` has the words `own` where they belong, and no word more beside them."""
    first = len(before)
    last = first + len(own)
    words = [*before, *own, *after]
    blocks = opcodes(words, found)
    for is_equal, group in itertools.groupby(blocks, lambda block: block.tag == "equal"):
        run = list(group)
        start = run[0].src_start
        end = run[-1].src_end
        heard = found[run[0].dest_start : run[-1].dest_end]
        is_inside = start < last and first < end
        is_added = start <= last and first <= end and len(heard) > end - start
        if not is_equal and (is_inside or is_added) and "".join(words[start:end]) != "".join(heard):
            return False
    return True
