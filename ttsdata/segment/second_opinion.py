"""Ask a second recogniser about the words that the first one heard otherwise than written."""

import bisect
import itertools
import os
import statistics
from collections.abc import Iterator
from pathlib import Path

from ttsdata.common.languages import base_language
from ttsdata.errors import UsageError
from ttsdata.models.comparison import distance, opcodes, plain_words, relative_distance
from ttsdata.models.load import device_named
from ttsdata.models.recognizer import Word
from ttsdata.models.recognizers import unload_recognizers
from ttsdata.segment.alignment import Pair
from ttsdata.segment.listener import Listener, Span
from ttsdata.segment.script import Script
from ttsdata.segment.transcript import Transcript

# Whisper mends a reader's slips and drops repeated words. So the first recogniser must have
# heard about as many letters as the text has, and some of the same.
_MOST_WRONG_SHARE = 0.7
_MOST_EXTRA_SHARE = 0.4
_SPARE_LETTERS = 2
_FEW_WORDS = 6
_OTHER_SPEECH = 0.55
# Beside the work on so long a recording, loading a model again costs a CPU little.
_LONG_SECONDS = 300


class SecondOpinion:
    """A second recogniser, which is loaded only if it is needed. `folder` is its Listener's."""

    def __init__(
        self, model: str | os.PathLike[str], transcript: Transcript, language: str, folder: Path
    ) -> None:
        self._model = model
        self._transcript = transcript
        self._language = language
        self._folder = folder

    def confirmed(self, text: Script, gaps: list[Pair]) -> dict[Pair, dict[Pair, float]]:
        """For each gap, return the parts in which it hears the very text, with its confidence."""
        said = self._transcript.script.words
        parts = [(gap, part) for gap in gaps for part in _worth_asking(text.words, said, gap)]
        heard = self._listen(sorted({span for _, part in parts for span in self._windows(part)}))
        confirmed: dict[Pair, dict[Pair, float]] = {gap: {} for gap in gaps}
        for gap, part in parts:
            start, end = self._transcript.time_of(part.heard)
            windows = self._windows(part)
            words = [word for window in windows for word in heard.get(window, [])]
            # The text on either side shows where in those windows the part belongs.
            before = text.words[
                max(part.text.start - self._count(windows[0][0], start), 0) : part.text.start
            ]
            after = text.words[part.text.stop : part.text.stop + self._count(end, windows[-1][1])]
            own = [text.words[n] for n in part.text]
            # Digits stay as they are, since they do not show how a number was read.
            found = plain_words("".join(word.text for word in words))
            if _has_between(found, before, own, after):
                confirmed[gap][part] = statistics.fmean(word.confidence for word in words)
        return confirmed

    def _windows(self, part: Pair) -> list[Span]:
        start, end = self._transcript.time_of(part.heard)
        return [span for span in self._transcript.windows if span[0] < end and start < span[1]]

    def _count(self, start: float, end: float) -> int:
        """Return how many words the first recogniser heard between two times."""
        words = self._transcript.words
        first = bisect.bisect_left(words, start, key=lambda word: word.start)
        return bisect.bisect_left(words, end, key=lambda word: word.start) - first

    def _listen(self, windows: list[Span]) -> dict[Span, list[Word]]:
        """For a long recording on a CPU, hold one model and one window at a time."""
        if not windows:
            return {}
        if self._transcript.seconds < _LONG_SECONDS or device_named(None) != "cpu":
            return self._words_in(windows, spares_memory=False)
        unload_recognizers()
        words = self._words_in(windows, spares_memory=True)
        unload_recognizers()
        return words

    def _words_in(self, windows: list[Span], *, spares_memory: bool) -> dict[Span, list[Word]]:
        try:
            listener = Listener(self._model, self._language, self._folder)
        except UsageError as error:
            advice = "It gives the second opinion. To do without, pass second_model=None"
            raise UsageError(f"{error}\n{advice} (--second-model none).") from error
        if listener.languages and base_language(self._language) not in listener.languages:
            return {}
        sounds = ((start, self._transcript.channel.sound(start, end)) for start, end in windows)
        heard = listener.listen(sounds, self._transcript.seconds, spares_memory=spares_memory)
        return {span: one.words for span, one in zip(windows, heard.values(), strict=True)}


def _worth_asking(text: list[str], said: list[str], gap: Pair) -> list[Pair]:
    """Return the parts of a gap that may be the text after all."""
    # A long passage that is mostly unlike the text is other speech, and not worth the time.
    if len(gap.heard) > _FEW_WORDS and _unlikeness(text, said, gap) > _OTHER_SPEECH:
        return []
    return [part for part in _parts(text, said, gap) if _may_be(text, said, part)]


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
